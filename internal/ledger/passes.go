package ledger

import (
	"time"

	"github.com/tidemark-dev/tidemark/job"
)

// StartFullPass makes the ledger agree with the source and the config, and starts the pass that will make the
// rows agree too: a backfill, a reload or an adoption.
type StartFullPass struct {
	Table      string
	HashFormat int
	Scope      Scope
	// Pass is nil for a table that each sync reads whole.
	Pass *job.Pass
	// StaysComplete says that the replica is whole, and may be read, while the pass runs.
	StaysComplete bool
	// OtherRows says that what was loaded and verified was so of another source, selection or replica.
	OtherRows bool
}

func (t StartFullPass) apply(r *Receipt) {
	l := &r.Ledger
	if t.OtherRows {
		l.withdrawClaims()
	}
	// Without a pass, nothing else would keep a limited claim from coming back before the rows are read.
	l.Complete = l.Complete && t.StaysComplete && (t.Pass != nil || l.ClaimLimit == nil)
	l.Table, l.HashFormat, l.Scope = t.Table, t.HashFormat, t.Scope
	l.PendingReconcile, l.PendingCause, l.PendingDeletes = "", "", nil
	l.startPass(t.Pass)
}

// StartPendingPass takes a new `since`, and starts the pass, if any, that it or a new column calls for.
type StartPendingPass struct {
	Scope Scope
	Pass  *job.Pass
}

func (t StartPendingPass) apply(r *Receipt) {
	r.Ledger.Scope = t.Scope
	r.Ledger.startPass(t.Pass)
}

func (l *Ledger) startPass(pass *job.Pass) {
	l.Pass, l.Unfilled, l.Rewrite = nil, nil, false
	if pass != nil {
		l.Pass = new(*pass)
		l.Pass.RenewsHashes = pass.Kind != job.ExtendSince && len(pass.Columns) == 0 && l.Scope.Kept == nil
	}
}

// SplitPassAgain gives the pass under way other chunks. Those that are loaded count only if it keeps its id.
type SplitPassAgain struct{ Pass job.Pass }

func (t SplitPassAgain) apply(r *Receipt) { r.Ledger.Pass = &t.Pass }

// FinishPass ends a pass, all of whose chunks have committed or commit with it.
type FinishPass struct{ Pass job.Pass }

func (t FinishPass) apply(r *Receipt) {
	l, pass := &r.Ledger, t.Pass
	if l.Pass != nil && l.Pass.ID == pass.ID {
		l.StaleHashes, l.Pass = l.StaleHashes && !l.Pass.RenewsHashes, nil
	}
	switch pass.Kind {
	case job.Backfill:
		// Every row has just been read into an empty replica, so nothing older has drifted.
		l.Complete, l.Verified = true, job.Verification{}
		l.verify(proof{At: pass.Mark.At, Deletes: true, Writes: true, Baseline: &pass.Baseline})
	case job.Reread, job.Adoption:
		if l.Complete = true; l.Scope.Kept != nil {
			r.requireReconcile(job.Hashes, "the replica has rows from before `since`, which were not read again")
		}
		l.verify(proof{At: pass.Mark.At, Writes: true, Baseline: &pass.Baseline})
		r.requireReconcile(job.Keys, "")
	case job.Xmin:
		l.verify(proof{At: pass.Mark.At, Writes: true, Baseline: &pass.Baseline})
		if pass.Chunks > 1 {
			r.requireReconcile(job.Keys, "") // No one snapshot has counted the table.
		}
	case job.Refresh:
		l.Complete = true
	case job.ExtendSince:
		l.Scope.Admit(pass.From)
	case job.Fill, job.Window, job.Rerun, job.ApplyLog:
	}
}

// ReplaceRows records that the commit holds the whole table, as of an instant.
type ReplaceRows struct {
	At time.Time
	// Filtered says that row security may have hidden rows, so none was deleted.
	Filtered bool
}

func (t ReplaceRows) apply(r *Receipt) {
	r.Ledger.StaleHashes, r.Ledger.Rewrite = false, false
	r.Ledger.verify(proof{At: t.At, Writes: true, Deletes: !t.Filtered})
}
