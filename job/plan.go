package job

import "time"

// PassKind says which rows a pass reads. The names appear in receipts.
type PassKind string

// The passes.
const (
	// Backfill reads every admitted row into an empty replica.
	Backfill PassKind = "backfill"
	// ExtendSince reads the rows that an earlier `since` admits.
	ExtendSince PassKind = "widen"
	// Fill reads the rows that have a value in a new column.
	Fill PassKind = "fill"
	// Reread reads every admitted row again, for a reload.
	Reread PassKind = "reload"
	// Adoption reads every admitted row and compares it with another tool's copy.
	Adoption PassKind = "adopt"
	// Window reads the rows changed since the watermark.
	Window PassKind = "window"
	// Xmin reads the rows written since the last snapshot.
	Xmin PassKind = "xmin"
	// Rerun reads a cursor range that the operator gave.
	Rerun PassKind = "rerun"
	// Refresh reads the whole table in one snapshot and replaces the replica.
	Refresh PassKind = "refresh"
	// ApplyLog reads the rows that the log names.
	ApplyLog PassKind = "log"
)

// IsWindow reports whether a pass reads the rows written between two watermarks.
func (k PassKind) IsWindow() bool { return k == Window || k == Xmin }

// Pass is one reading of some rows, split by key into chunks. The chunks' bounds are in the target.
type Pass struct {
	ID   string   `json:"id"`
	Kind PassKind `json:"kind"`
	// From and To bound the cursor; a zero time is no bound.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
	// FromID and ToID do the same for a cursor that is a sequence.
	FromID *int64 `json:"from_id,omitempty"`
	ToID   *int64 `json:"to_id,omitempty"`
	// WrittenSince is where an Xmin pass starts, and a Window that leaves out the rows which the last one read.
	// SourceRows is set if an Xmin pass's plan found nothing to read.
	WrittenSince Baseline `json:"written_since,omitzero"`
	SourceRows   *int64   `json:"source_rows,omitempty"`
	// Skipped is the overlap of such a Window.
	Skipped time.Duration `json:"skipped,omitempty"`
	// CountFindsDeletes says of an Xmin pass that equal counts rule out deletes.
	CountFindsDeletes bool `json:"count_finds_deletes,omitempty"`
	// Columns are the new columns of a Fill; with none, it reads every row.
	Columns []string `json:"columns,omitempty"`
	Chunks  int      `json:"chunks"`
	// Pages is set if the first of them are ranges of the table's pages.
	Pages PageChunks `json:"pages,omitzero"`
	// Rows estimates how many rows the pass reads.
	Rows int64 `json:"rows"`
	// Mark becomes the watermark when the pass ends. It is zero for a pass that leaves the watermark.
	Mark Mark `json:"mark,omitzero"`
	// Baseline becomes the next sweep's, when a pass over every row ends.
	Baseline Baseline `json:"baseline,omitzero"`
	// Force rewrites rows whose hash is equal.
	Force bool `json:"force,omitempty"`
	// WasBackfill says that a Reread began as a Backfill, and was split again.
	WasBackfill bool `json:"was_backfill,omitempty"`
	// Optional says that the replica is sound without the pass, so cancel may drop it.
	Optional bool `json:"optional,omitempty"`
	// RenewsHashes says that the pass hashes every row of the replica with the columns that it has now.
	RenewsHashes bool `json:"renews_hashes,omitempty"`
	// LSN is where an ApplyLog pass ends.
	LSN uint64 `json:"lsn,omitempty"`
	// Read is what the pass's end will report, as far as its plan knows.
	Read *LastRead `json:"read,omitempty"`
}

// Span is the stretch of the source's time whose writes a window reads.
func (p Pass) Span() time.Duration { return p.Mark.Clock.Sub(p.From) - p.Skipped }

// PageChunks are Count ranges of Size pages each. The pass's later chunks are key ranges of the rows that were written
// since its baseline.
type PageChunks struct {
	Count int   `json:"count"`
	Size  int64 `json:"size"`
	// KeysSplit says that the ranges of pages have committed, and the key ranges are known.
	KeysSplit bool `json:"keys_split,omitempty"`
}

// Comparison is a reconciliation's walk over key ranges. The ranges' bounds are in the target.
type Comparison struct {
	// Level is what runs, which may be deeper than what was asked for.
	Level  Level `json:"level"`
	Ranges int   `json:"ranges"`
	Rows   int64 `json:"rows"`
	// Next is the first range that has not been compared.
	Next int `json:"next,omitempty"`
	// At is the source's time when the comparison began: what it verifies holds as of then.
	At time.Time `json:"at"`
	// From is where the xmin sweep starts, and Baseline where the next one will.
	From     Baseline `json:"from,omitzero"`
	Baseline Baseline `json:"baseline,omitzero"`
	// SweepsAll says that the sweep sees every write, which it does not through a view.
	SweepsAll bool `json:"sweeps_all,omitempty"`
	// Unverified says what this level cannot see in this table.
	Unverified string `json:"unverified,omitempty"`
	// Seq is the last receipt when the comparison began.
	Seq int64 `json:"seq"`
	// Rehash says that a dropped column has outdated the stored hashes, so differences are not drift.
	Rehash bool `json:"rehash,omitempty"`
	// List names the lists of a member's comparison, which only lists the keys that differ. Banded says that it had a filter.
	List   string `json:"list,omitempty"`
	Banded bool   `json:"banded,omitempty"`
}

// Baseline is where an xmin sweep starts.
type Baseline struct {
	// Xmin is a snapshot's 64-bit xmin.
	Xmin uint64 `json:"xmin"`
	// Storage fingerprints the timeline and the table's files. If they change, old xmins prove nothing.
	Storage string `json:"storage"`
	// Started is when the server started.
	Started time.Time `json:"started,omitzero"`
}

// Part is a part of a job that is planned in one step, and then run.
type Part string

// The parts.
const (
	// PartBackfill is a pass that the ledger remembers: over the whole table, a new column or an earlier `since`.
	PartBackfill   Part = "backfill"
	PartSchema     Part = "schema"
	PartChanges    Part = "changes"
	PartDeletes    Part = "deletes"
	PartComparison Part = "comparison"
	PartClose      Part = "close"
)

// Action is what a plan calls for.
type Action string

// The actions.
const (
	RunPass      Action = "pass"
	Compare      Action = "compare"
	ApplyDeletes Action = "purge"
	ClosePeriod  Action = "certify"
	Done         Action = "done"
)

// Plan is how to run a part of a job, decided from the source, the target and the job's progress.
type Plan struct {
	// First names another part that the table needs before this one. Nothing has been planned then.
	First  Part   `json:"first,omitempty"`
	Action Action `json:"action"`
	Lease  Lease  `json:"lease,omitzero"`
	Pass   *Pass  `json:"pass,omitempty"`
	// Own says that the pass is the job's own, and not one that was pending.
	Own bool `json:"own,omitempty"`
	// Todo lists unfinished chunks, at most a bounded number; Left counts all of them.
	Todo       []int       `json:"todo,omitempty"`
	Left       int         `json:"left,omitempty"`
	Comparison *Comparison `json:"comparison,omitempty"`
	Report     Report      `json:"report,omitzero"`
}
