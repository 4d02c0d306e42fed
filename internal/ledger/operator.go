package ledger

import (
	"maps"
	"time"

	"github.com/tidemark-dev/tidemark/job"
)

// Reseed resumes where the operator asks. The receipt's mark is the new watermark.
type Reseed struct {
	Table string
	// SkipsTo is set if the watermark passes over changes that were not loaded. Rereads says that it goes back to
	// what is known to be loaded, which makes up for an earlier skip.
	SkipsTo time.Time
	Rereads bool
	// Scope is set if the reseed accepts other settings or another slot.
	Scope *Scope
	// OtherRows says that what was loaded and verified was so of another source or selection.
	OtherRows bool
	// NewSource says that it accepts another source.
	NewSource bool
	// PassMark, if set, replaces the watermark that the pass under way would end with.
	PassMark *job.Mark
}

// Compares reports whether the next sync must compare every row.
func (t Reseed) Compares() bool { return t.Scope != nil || t.NewSource }

func (t Reseed) apply(r *Receipt) {
	l := &r.Ledger
	l.Table = t.Table
	if !t.SkipsTo.IsZero() || t.Rereads {
		l.SkippedTo = t.SkipsTo
	}
	if t.OtherRows {
		l.withdrawClaims()
	}
	if t.Scope != nil {
		history := l.Scope.History // It changes with the history table.
		l.Scope = *t.Scope
		l.Scope.History = history
	}
	if t.Compares() {
		r.requireReconcile(job.Hashes, "a reseed accepted another source, slot or setting")
	}
	if t.PassMark != nil && l.Pass != nil && !l.Pass.Mark.At.IsZero() {
		l.Pass.Mark = *t.PassMark
	}
}

// Cancel drops what a cancelled job left for later ones: deletes that were not approved, and the rest of a
// reload that the replica does not need.
type Cancel struct {
	// Compared is the level of a comparison that had only its deletes left, and Seq the receipt that it began after.
	Compared job.Level
	Seq      int64
	// KeepsSyncDeletes leaves the deletes that a sync has listed to the next job.
	KeepsSyncDeletes bool
}

// Drops reports whether the deletes of a list are dropped.
func (t Cancel) Drops(list string) bool { return list != SyncDeletes || !t.KeepsSyncDeletes }

func (t Cancel) apply(r *Receipt) {
	l := &r.Ledger
	maps.DeleteFunc(l.PendingDeletes, func(list string, _ int64) bool { return t.Drops(list) })
	if l.Pass != nil && l.Pass.Optional {
		l.Pass = nil
	} else {
		l.Verified.Unverified = "rows that are gone from the source were kept, by cancel"
	}
	// An unfinished comparison stays pending: nothing else would bring the changes that it is there to find.
	if t.Compared != "" {
		l.endPendingReconcile(t.Compared, t.Seq)
	}
	if l.PendingReconcile == job.Keys {
		l.endPendingReconcile(job.Keys, r.Seq)
	}
}

// Rename follows a table that the source has renamed.
type Rename struct{ From, To string }

func (t Rename) apply(r *Receipt) { r.Ledger.RenamedFrom, r.Ledger.Table = t.From, t.To }
