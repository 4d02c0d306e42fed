package job

import (
	"math"
	"time"

	"github.com/tidemark-dev/tidemark/internal/packed"
)

// Job is a request with all that is needed to carry it out, or to carry on after it yielded.
type Job struct {
	// ID is random, so that it is not reused after Temporal is restored.
	ID       string    `json:"id"`
	Request  Request   `json:"request,omitzero"`
	Settings Settings  `json:"settings"`
	Position Position  `json:"position"`
	AskedAt  time.Time `json:"asked_at"`
	// Trace is the W3C traceparent of whoever asked first.
	Trace    string   `json:"trace,omitempty"`
	Approval Approval `json:"approval,omitzero"`

	// Pass is the pass under way, if the job yielded in the middle of one.
	Pass *Pass `json:"pass,omitempty"`
	// Comparison is the comparison under way.
	Comparison *Comparison `json:"comparison,omitempty"`
	// Narrow says that its ranges must be small enough for every row of one to differ.
	Narrow bool `json:"narrow,omitempty"`
	// Begun says that the job has been planned once.
	Begun bool `json:"begun,omitempty"`
	// Loaded says that the job's own pass has finished.
	Loaded bool `json:"loaded,omitempty"`
	// Compared says that its own comparison has.
	Compared bool `json:"compared,omitempty"`
	// Deadline is when the job is due to end.
	Deadline time.Time `json:"deadline,omitzero"`
	// GateSince is when the job began to wait for a gate that is still closed.
	GateSince time.Time `json:"gate_since,omitzero"`
	// Scheduled says that nobody is watching, so that an outage is worth waiting out.
	Scheduled bool `json:"scheduled,omitempty"`
	// Rate is the table's last measured rows per second, for projections.
	Rate float64 `json:"rate,omitempty"`
	// Held is why the table was held when the job started, if it was.
	Held HoldReason `json:"held,omitempty"`
	// Run is the run that the job's workflow was started as. A step of any other comes from a reset.
	Run string `json:"run,omitempty"`
	// Chosen are the members that a group's job is about; none means all. Members is what its workflow knows of them.
	Chosen  packed.List[Chosen] `json:"chosen,omitempty"`
	Members packed.List[Member] `json:"members,omitempty"`
	// Counts is what the job has done so far.
	Counts Counts `json:"counts,omitzero"`
}

// Approval lifts a guard for one job, up to what the operator was shown.
type Approval struct {
	Deletes int64 `json:"deletes,omitempty"`
	Volume  bool  `json:"volume,omitempty"`
	// Columns may be loaded as they are, although they were masked or left out before.
	Columns []string `json:"columns,omitempty"`
	Actor   Actor    `json:"actor,omitzero"`
}

// Position is how far a table has been loaded. The table's workflow owns it; receipts confirm it.
type Position struct {
	// Lineage is made when the workflow starts from nothing, and is written into every receipt.
	Lineage string `json:"lineage"`
	// Owner names the Temporal that the workflow was started in.
	Owner string `json:"owner"`
	// Seq is the last receipt's sequence number.
	Seq  int64 `json:"seq,omitempty"`
	Mark Mark  `json:"mark,omitzero"`
	// LSN is how far the log has been loaded, with `changes: log`.
	LSN uint64 `json:"lsn,omitempty"`
	// Slot names the replication slot that the receipts name.
	Slot string `json:"slot,omitempty"`
	// Choice is the one in the receipts, with `cursor: auto`.
	Choice *Choice `json:"choice,omitempty"`
	// LastRead is set while the last sync's is known to hold.
	LastRead *LastRead `json:"last_read,omitempty"`
}

// Mark is a watermark, with what the next reading of the source's clock needs to know about it.
type Mark struct {
	At time.Time `json:"at"`
	// Clock is the source's time at the reading. At is earlier if a transaction was open.
	Clock time.Time `json:"clock"`
	// Hidden holds, for each open transaction that hides its start, an instant before it began.
	Hidden map[string]time.Time `json:"hidden,omitempty"`
	// PinnedBy describes the session that keeps At behind Clock.
	PinnedBy string `json:"pinned_by,omitempty"`
	// Behind is how far Clock is behind, on a standby that has not replayed all that its primary has written.
	Behind time.Duration `json:"behind,omitempty"`
	// Sequence is set if the cursor is one.
	Sequence *SequenceMark `json:"sequence,omitempty"`
}

// SequenceMark is the watermark of a cursor that is a sequence.
type SequenceMark struct {
	// ID is one up to which every row is loaded, or NoID.
	ID int64 `json:"id"`
	// Next takes its place once the Open transactions have ended.
	Next int64    `json:"next"`
	Open []string `json:"open,omitempty"`
	// File identifies the sequence. It changes with a restart.
	File string `json:"file,omitempty"`
}

// NoID stands for the highest id of an empty table.
const NoID = math.MinInt64 + 1

// FromID is the lowest id that may not be loaded, or nil if that is not known.
func (m Mark) FromID() *int64 {
	if m.Sequence == nil {
		return nil
	}
	return new(min(m.Sequence.ID, math.MaxInt64-1) + 1)
}

// Before reports whether a sync from this mark starts earlier than one from another.
func (m Mark) Before(other Mark) bool {
	if a, b := m.Sequence, other.Sequence; a != nil && b != nil && a.File == b.File && m.At.Equal(other.At) {
		return a.ID < b.ID
	}
	return m.At.Before(other.At)
}

// LongPinnedBy names the session that keeps the watermark back, unless it has only just begun.
func (m Mark) LongPinnedBy() string {
	if m.Clock.Sub(m.At) >= time.Second {
		return m.PinnedBy
	}
	return ""
}

// LoadedThrough is the instant before which every change that a table's method can see is in the replica.
// The watermark only says where the next sync starts, so a limit applies while earlier changes may be missing.
func (m Mark) LoadedThrough(limit *time.Time) time.Time {
	if limit != nil && limit.Before(m.At) {
		return *limit
	}
	return m.At
}

// Lease is a job's right to commit.
type Lease struct {
	Epoch int64 `json:"epoch"`
	// Seq is the last receipt when the epoch was claimed; a session that sees less is stale.
	Seq int64 `json:"seq"`
	// Shape fingerprints the columns that the job planned for.
	Shape string `json:"shape"`
	// Since is the instant before which rows are not admitted.
	Since time.Time `json:"since,omitzero"`
	// ComparedSince, if set, is the earlier instant from which rows were once admitted, and so are compared.
	ComparedSince *time.Time `json:"compared_since,omitempty"`
	// Zones are those in which writers may set a cursor that has none.
	Zones []string `json:"zones,omitempty"`
	// Baseline is where the next sync starts, with `changes: xmin`.
	Baseline Baseline `json:"baseline,omitzero"`
	// Slot names the table's replication slot.
	Slot string `json:"slot,omitempty"`
	// Long says that the steps hold their connections for long, so they must leave room for short ones.
	Long bool `json:"long,omitempty"`
	// SourceSystem and SourceDatabase identify the database that was planned for.
	SourceSystem   string `json:"source_system,omitempty"`
	SourceDatabase uint32 `json:"source_database,omitempty"`
	// SourceTimeline, SourceLSN and SourceXid say how far the source had come, to notice a rewind.
	SourceTimeline int64  `json:"source_timeline,omitempty"`
	SourceLSN      uint64 `json:"source_lsn,omitempty"`
	SourceXid      uint64 `json:"source_xid,omitempty"`
	// Partial says that the replica has columns that the job does not write.
	Partial bool `json:"partial,omitempty"`
}

// Step is one activity's share of a job.
type Step struct {
	Job   Job   `json:"job"`
	Lease Lease `json:"lease"`
	// Index numbers the chunk, range or round.
	Index int `json:"index"`
	// Pass is the pass that a chunk belongs to.
	Pass *Pass `json:"pass,omitempty"`
	// Retry says that an earlier attempt may have committed, or left files behind.
	Retry bool `json:"-"`
}

// Counts is what a batch or a job did.
type Counts struct {
	// RowsRead counts full rows fetched from the source.
	RowsRead  int64 `json:"rows_read"`
	Inserted  int64 `json:"inserted"`
	Updated   int64 `json:"updated"`
	Deleted   int64 `json:"deleted"`
	BadValues int64 `json:"bad_values,omitempty"`
	Bytes     int64 `json:"bytes,omitempty"`
	// Drift counts the rows that a comparison repaired and that no sync would have brought.
	Drift int64 `json:"drift,omitempty"`
}

// Add adds other to c.
func (c *Counts) Add(other Counts) {
	c.RowsRead += other.RowsRead
	c.Inserted += other.Inserted
	c.Updated += other.Updated
	c.Deleted += other.Deleted
	c.BadValues += other.BadValues
	c.Bytes += other.Bytes
	c.Drift += other.Drift
}

// Minus returns what c has beyond an earlier count.
func (c Counts) Minus(earlier Counts) Counts {
	c.Add(Counts{-earlier.RowsRead, -earlier.Inserted, -earlier.Updated, -earlier.Deleted, -earlier.BadValues, -earlier.Bytes, -earlier.Drift})
	return c
}

// Written is how many rows of the replica changed.
func (c Counts) Written() int64 { return c.Inserted + c.Updated + c.Deleted }
