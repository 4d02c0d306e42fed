package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/tidemark-dev/tidemark/job"
)

// AddPendingDeletes counts keys that the commit adds to a list.
type AddPendingDeletes struct {
	List string
	Keys int64
}

func (t AddPendingDeletes) apply(r *Receipt) {
	SetPendingDeletes{List: t.List, Keys: r.Ledger.PendingDeletes[t.List] + t.Keys}.apply(r)
}

// SetPendingDeletes says how many keys a list has left.
type SetPendingDeletes struct {
	List string
	Keys int64
}

func (t SetPendingDeletes) apply(r *Receipt) {
	l := &r.Ledger
	if t.Keys == 0 {
		delete(l.PendingDeletes, t.List)
		return
	}
	if l.PendingDeletes == nil {
		l.PendingDeletes = map[string]int64{}
	}
	l.PendingDeletes[t.List] = t.Keys
}

// CompareCounts ends a commit after which the replica has every key of one snapshot. Equal counts then rule out
// deletes; otherwise the keys must be compared.
type CompareCounts struct {
	At         time.Time
	SourceRows int64
	// Proves is false if a row can appear with an old xmin, and so make up for one that was deleted.
	Proves bool
}

func (t CompareCounts) apply(r *Receipt) {
	if t.Proves && t.SourceRows == r.Ledger.Rows-r.flagged {
		r.Ledger.verify(proof{At: t.At, Deletes: true})
	} else {
		r.requireReconcile(job.Keys, "")
	}
}

// FinishComparison ends a comparison of the whole table, all of whose repairs and deletes have committed or
// commit with it.
type FinishComparison struct {
	Comparison job.Comparison
	// Filtered says that row security may have hidden rows, so none was deleted.
	Filtered bool
	// Drift is what the job's earlier commits repaired.
	Drift int64
}

func (t FinishComparison) apply(r *Receipt) {
	l, c := &r.Ledger, t.Comparison
	l.endPendingReconcile(c.Level, c.Seq)
	found := proof{At: c.At, Deletes: !t.Filtered}
	if c.Level != job.Keys {
		found.Writes, found.Values = c.Level != job.Quick || c.SweepsAll, c.Level == job.Values
		if c.Level != job.Quick || c.From.Xmin != 0 {
			found.Baseline = &c.Baseline
		}
		l.Verified.Level, l.Verified.Drift, l.Verified.Unverified = c.Level, t.Drift+r.Counts.Drift, c.Unverified
		l.StaleHashes = l.StaleHashes && !c.Rehash
	}
	l.verify(found)
}

// requireReconcile makes the next job run a comparison of at least a level.
func (r *Receipt) requireReconcile(level job.Level, cause string) {
	l := &r.Ledger
	l.PendingReconcile, l.PendingSince, l.PendingCause = Deeper(l.PendingReconcile, level), r.Seq, cmp.Or(l.PendingCause, cause)
}

// endPendingReconcile takes a comparison that began after a receipt, if that was late enough and deep enough.
func (l *Ledger) endPendingReconcile(level job.Level, seq int64) {
	if l.PendingSince <= seq && Deeper(level, l.PendingReconcile) == level {
		l.PendingReconcile, l.PendingSince, l.PendingCause = "", 0, ""
	}
}

// MustCompareRows reports whether the pending comparison reads every row.
func (l *Ledger) MustCompareRows() bool {
	return l.PendingReconcile == job.Hashes || l.PendingReconcile == job.Values
}

var levels = []job.Level{"", job.Keys, job.Quick, job.Hashes, job.Values}

// Deeper returns the level that finds more.
func Deeper(a, b job.Level) job.Level {
	return levels[max(slices.Index(levels, a), slices.Index(levels, b))]
}
