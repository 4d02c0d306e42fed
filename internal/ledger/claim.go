package ledger

import (
	"time"

	"github.com/tidemark-dev/tidemark/job"
)

// LoadedThrough is what _tm_status claims, or the zero time while the first backfill is unfinished.
func (l Ledger) LoadedThrough() time.Time {
	if !l.Complete {
		return time.Time{}
	}
	return l.Mark.LoadedThrough(l.ClaimLimit)
}

// proof is what a finished read of the whole table has ruled out, as of an instant.
type proof struct {
	At                      time.Time
	Deletes, Writes, Values bool
	// Baseline, if set, is where the next sweep may start.
	Baseline *job.Baseline
}

// verify is the only way in which a table comes to be verified. A read proves nothing while a comparison
// of every row is pending, since the cause may be older than the read.
func (l *Ledger) verify(p proof) {
	if l.PendingReconcile != "" && l.PendingReconcile != job.Keys {
		return
	}
	for through, proven := range map[*time.Time]bool{&l.Verified.Deletes: p.Deletes, &l.Verified.Writes: p.Writes, &l.Verified.Values: p.Values} {
		if proven && p.At.After(*through) {
			*through = p.At
		}
	}
	if p.Baseline != nil {
		l.Baseline = *p.Baseline
	}
}

func (l *Ledger) withdrawClaims() {
	l.ClaimLimit, l.Verified = &time.Time{}, job.Verification{}
	l.Books.breakOff("since the last close, the replica has been adopted or filled anew, or its source or scope has changed")
}

// limitClaim ends every commit. It keeps the claim of the commit before for as long as changes may be missing.
func (l *Ledger) limitClaim(before time.Time) {
	if !l.Verified.Writes.Before(l.SkippedTo) {
		l.SkippedTo = time.Time{}
	}
	limit := job.Mark{At: before}.LoadedThrough(l.ClaimLimit)
	l.ClaimLimit = nil
	// Only the log and xmin claim to see deletes, which are all that a comparison of keys finds.
	compare := l.PendingReconcile != "" && (l.PendingReconcile != job.Keys || l.Scope.FromLog || l.Scope.FromXmin)
	if compare || l.Pass != nil || !l.SkippedTo.IsZero() || l.PendingDeletes[SyncDeletes] > 0 {
		l.ClaimLimit = &limit
	}
}
