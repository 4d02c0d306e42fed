package plan

import (
	"slices"

	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/job"
)

// FullPass returns the transition that starts a backfill, a reload or an adoption. The caller gives
// the pass its watermark and its chunks, and adds the hash format.
func FullPass(f TableFacts, step Step) ledger.StartFullPass {
	pass := job.Pass{Kind: job.Reread}
	switch {
	// A copy without a key is empty, or it would not be adopted.
	case step.Do == StartAdoption && len(f.Relation.Layout.Key) > 0:
		pass.Kind = job.Adoption
	case f.Replica.Rows == 0:
		pass.Kind = job.Backfill
	default:
		// A reload that also stands in for a repair, a fill or an earlier `since` must be finished.
		pass.Optional = len(Holds(f)) == 0 && f.Ledger.Complete && !f.Ledger.HasPendingWork() && f.Unseen == "" && TablesAreCurrent(f) && !f.sinceChanged()
	}
	start := ledger.StartFullPass{Table: f.table().ID(), Scope: f.scope(), StaysComplete: pass.Kind == job.Reread && len(ColumnChangesOf(f).Narrowed) == 0}
	start.OtherRows = pass.Kind != job.Reread || sourceHold(f) != nil || scopeHold(f) != nil
	if replaced := f.Ledger.Pass; replaced != nil && replaced.Kind == job.ExtendSince {
		start.Scope.Admit(replaced.From)
	}
	if f.sinceChanged() || f.Seq == 0 {
		start.Scope.Since = f.table().Since
		start.Scope.Admit(f.admitted())
	}
	if pass.Kind != job.Reread {
		start.Scope.Kept = nil
	}
	if !f.refreshes() || pass.Kind == job.Adoption {
		start.Pass = &pass
	}
	return start
}

// needsPendingPass reports whether the ledger is behind the config, or has columns to fill.
func needsPendingPass(f TableFacts) bool {
	if f.refreshes() {
		_, changed := RefreshScope(f)
		return changed
	}
	return f.sinceChanged() || f.Ledger.Rewrite || len(f.Ledger.Unfilled) > 0
}

// PendingPass returns the transition that starts the pass which a new column, or an earlier `since`, calls for,
// and whether one is due. The caller gives the pass its chunks.
func PendingPass(f TableFacts) (ledger.StartPendingPass, bool) {
	start := ledger.StartPendingPass{Scope: f.scope(), Pass: fill(f)}
	if start.Pass == nil && f.sinceChanged() {
		start.Scope.Since = f.table().Since
		if admitted := f.admitted(); admitted.Before(start.Scope.Admitted) {
			start.Pass = &job.Pass{Kind: job.ExtendSince, From: admitted, To: start.Scope.Admitted}
		} else {
			start.Scope.Admit(admitted)
		}
	}
	return start, !f.refreshes() && f.Ledger.Pass == nil && needsPendingPass(f)
}

// fill returns the pass that gives old rows their values in new columns, or nil if none is needed.
func fill(f TableFacts) *job.Pass {
	// A column may have been dropped again since it was added.
	columns := slices.DeleteFunc(slices.Clone(f.Ledger.Unfilled), func(name string) bool {
		return !slices.ContainsFunc(f.Relation.Layout.Columns, func(c schema.Column) bool { return c.Source == name })
	})
	switch {
	case f.Ledger.Rewrite:
		return &job.Pass{Kind: job.Fill}
	case len(columns) > 0:
		return &job.Pass{Kind: job.Fill, Columns: columns}
	default:
		return nil
	}
}

// RefreshScope returns the transition that takes the settings of a table that is refreshed in full, and whether
// one is due.
func RefreshScope(f TableFacts) (ledger.ChangeRefreshScope, bool) {
	was, now := f.Ledger.Scope, f.scope()
	changed := f.sinceChanged() || len(f.Ledger.Unfilled) > 0 || f.keyChanged() ||
		was.Cursor != now.Cursor || was.Where != now.Where || was.DeletedWhen != now.DeletedWhen || was.FromLog != now.FromLog || was.FromXmin != now.FromXmin
	if f.sinceChanged() {
		now.Since, now.Admitted, now.Kept = f.table().Since, f.admitted(), nil
	}
	return ledger.ChangeRefreshScope{Scope: now, KeyChanged: f.keyChanged()}, f.refreshes() && f.Ledger.Pass == nil && changed
}
