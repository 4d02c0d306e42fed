package ledger

import (
	"cmp"
	"time"

	"github.com/tidemark-dev/tidemark/job"
)

// Member is what a group's cuts record about a table, beside its receipts. A table that has not changed gets no
// receipt, so this is how it moves on. It is stored as JSON: add fields and never rename them.
type Member struct {
	Schema string `json:"schema"`
	Name   string `json:"name"`
	// Relation is its oid, by which a rename is told from a drop.
	Relation uint32 `json:"relation,omitempty"`
	// Cut is the last that the table was in. It holds for as long as the table's latest receipt is Standing.Seq.
	Cut MemberCut `json:"cut,omitzero"`
	Log MemberLog `json:"log,omitzero"`
}

// MemberCut is a member as of a cut.
type MemberCut struct {
	At          time.Time    `json:"at"`
	CommittedAt time.Time    `json:"committed_at"`
	Standing    job.Standing `json:"standing"`
	Mark        job.Mark     `json:"mark,omitzero"`
	// Fingerprint covers the table's settings and its catalog entries. While it is the same, Probe is enough to
	// tell whether the table has changed. It is empty if the next cut must look at everything.
	Fingerprint string `json:"fingerprint,omitempty"`
	Probe       Probe  `json:"probe,omitzero"`
}

// Probe is what it takes to ask the source whether a member has changed.
type Probe struct {
	Cursors []job.Cursor `json:"cursors,omitempty"`
	Zones   []string     `json:"zones,omitempty"`
	// Xmin is the snapshot's, if a row can change only by a write to the table itself.
	Xmin uint64 `json:"xmin,omitempty"`
	// Rows is how many the source had, if the table is read by xmin or whole.
	Rows int64 `json:"rows,omitempty"`
}

// MemberLog is a member's share of its group's slot. Every cut that moves the slot accounts for every member.
type MemberLog struct {
	// LSN is where that cut left the slot. If the group is elsewhere, the member has missed changes.
	LSN uint64 `json:"lsn"`
	// Published identifies the entries that put the table into the publication.
	Published string `json:"published,omitempty"`
	// Horizon is set until the transactions before it have ended. What they wrote may never be decoded.
	Horizon uint64   `json:"horizon,omitempty"`
	Key     []string `json:"key,omitempty"`
	// Pending counts the keys that wait in PendingKeys. Incomplete says that they are not all, so that the table
	// must be compared.
	Pending    int64 `json:"pending,omitempty"`
	Incomplete bool  `json:"incomplete,omitempty"`
	// OldSlot is the table's own slot, which is no longer read and may still have to be dropped.
	OldSlot string `json:"old_slot,omitempty"`
}

// PendingKeys names the list of keys that the log gave while a member sat out.
const PendingKeys = "pending"

// CutOf is a member after the receipt that a cut wrote for it.
func CutOf(r Receipt, at time.Time) MemberCut {
	cut := MemberCut{At: at, CommittedAt: r.CommittedAt, Standing: *r.Standing(), Mark: r.Ledger.Mark}
	cut.Mark.Hidden = nil // The group's watermark has them.
	return cut
}

// Unchanged is a member after a cut that found no change in it. Verifies says that the probe would have seen
// every write and every delete.
func (c MemberCut) Unchanged(at time.Time, mark job.Mark, xmin uint64, verifies bool) MemberCut {
	c.At, c.Mark, c.Mark.Hidden = at, mark, nil
	if c.Probe.Xmin != 0 {
		c.Probe.Xmin = xmin
	}
	if verifies {
		c.Standing.Verified.Deletes, c.Standing.Verified.Writes = mark.At, mark.At
	}
	return c
}

// After is the member's standing after a receipt that wrote no row. Cuts may have verified more than it knows.
func (c MemberCut) After(r Receipt) job.Standing {
	s, was := *r.Standing(), c.Standing.Verified
	for through, at := range map[*time.Time]time.Time{&s.Verified.Deletes: was.Deletes, &s.Verified.Writes: was.Writes} {
		if at.After(*through) {
			*through = at
		}
	}
	return s
}

// LoadedThrough is what _tm_status claims for the member.
func (c MemberCut) LoadedThrough() time.Time { return c.Mark.LoadedThrough(c.Standing.ClaimLimit) }

// RecordCut is the transition of a group's own receipt.
type RecordCut struct {
	Group string
	// Watermark is set if a member has a cursor.
	Watermark job.Mark
	// Slot and LSN are the group's slot, and where it may be advanced to.
	Slot          string
	LSN           uint64
	Publication   uint32
	ServerStarted time.Time
}

func (t RecordCut) apply(r *Receipt) {
	l := &r.Ledger
	l.Table, l.Complete, l.Slot, l.LSN, l.Facts = t.Group, true, t.Slot, t.LSN, &job.Facts{Publication: job.Publication{OID: t.Publication}, ServerStarted: t.ServerStarted}
	if !t.Watermark.At.IsZero() {
		l.Watermark = t.Watermark
	}
}

// RequireComparison makes the next job compare the whole table.
type RequireComparison struct {
	// Level is job.Hashes if empty.
	Level job.Level
	Cause string
}

func (t RequireComparison) apply(r *Receipt) {
	r.requireReconcile(cmp.Or(t.Level, job.Hashes), t.Cause)
}
