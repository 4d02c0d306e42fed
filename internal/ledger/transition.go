package ledger

import (
	"maps"
	"slices"
	"time"
)

// Transition is one named change to a ledger. Only this package can make one, so it lists every way in which
// a ledger changes.
type Transition interface{ apply(r *Receipt) }

// Apply gives a receipt the ledger that follows from the one before. It leaves that one as it was.
func (r *Receipt) Apply(before Ledger, transitions ...Transition) {
	r.Ledger = before.clone()
	if !r.Mark.At.IsZero() {
		r.Ledger.Mark = r.Mark
	}
	for _, transition := range transitions {
		transition.apply(r)
	}
	r.Ledger.limitClaim(before.LoadedThrough())
}

// clone copies all that a transition changes in place.
func (l Ledger) clone() Ledger {
	l.PendingDeletes, l.Unfilled = maps.Clone(l.PendingDeletes), slices.Clone(l.Unfilled)
	l.Books.Periods, l.Books.Stored = slices.Clone(l.Books.Periods), slices.Clone(l.Books.Stored)
	if l.Pass != nil {
		l.Pass = new(*l.Pass)
	}
	if l.Facts != nil {
		l.Facts = new(*l.Facts)
	}
	if l.Books.Last != nil {
		l.Books.Last = new(*l.Books.Last)
	}
	return l
}

// StoreRows is the target's own part of every commit.
type StoreRows struct {
	// Flagged counts the soft-deleted among the Rows, if a CompareCounts follows.
	Rows, Flagged int64
	LoadedAt      time.Time
	Bronze        string
	// Soft says that the commit's deletes are soft, and RemovedFlagged that it removed the rows of earlier ones.
	Soft, RemovedFlagged bool
}

func (t StoreRows) apply(r *Receipt) {
	l := &r.Ledger
	l.Rows, l.LoadedAt, l.Bronze = t.Rows, t.LoadedAt, t.Bronze
	l.Written = l.Written.After(r.Batch, r.Counts)
	r.flagged = t.Flagged
	l.HardDeletes = (l.HardDeletes || t.RemovedFlagged) && !t.Soft
}

// SetOwner names the workflow that made the commit.
type SetOwner struct{ Owner, Lineage, Group string }

func (t SetOwner) apply(r *Receipt) {
	r.Ledger.Owner, r.Ledger.Lineage, r.Ledger.Group = t.Owner, t.Lineage, t.Group
}

// SetSource records the source as a plan saw it, once the plan has accepted it.
type SetSource struct{ Source Source }

func (t SetSource) apply(r *Receipt) { r.Ledger.Source = t.Source }

// AdvanceSource records how far the source had come when rows were read. A zero Xid leaves all but the LSN.
type AdvanceSource struct {
	Timeline int64
	LSN, Xid uint64
}

func (t AdvanceSource) apply(r *Receipt) {
	source := &r.Ledger.Source
	if source.LSN = max(source.LSN, t.LSN); t.Xid != 0 {
		source.Timeline, source.Xid = t.Timeline, t.Xid
	}
}
