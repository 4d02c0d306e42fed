package job

import (
	"time"

	"github.com/tidemark-dev/tidemark/internal/packed"
)

// Report is what a step tells its workflow.
type Report struct {
	Counts Counts `json:"counts,omitzero"`
	// Standing is the table as of the step's receipt, or nil if it saw none.
	Standing *Standing `json:"standing,omitempty"`
	// Mark is the new watermark, if the step moved it.
	Mark Mark  `json:"mark,omitzero"`
	Hold *Hold `json:"hold,omitempty"`
	// More says that the job has further work, which the next plan will find.
	More bool `json:"more,omitempty"`
	// Deletes says that some of that work is deletes which a sync has listed.
	Deletes bool `json:"deletes,omitempty"`
	// Again says that the step must run again.
	Again    bool     `json:"again,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// RetainedWAL is how many bytes the table's slot keeps on the source.
	RetainedWAL int64 `json:"retained_wal,omitempty"`
	// Estimate is about how many rows the sync after a reseed will read.
	Estimate int64   `json:"estimate,omitempty"`
	Closed   *Closed `json:"closed,omitempty"`
	// Accepted counts the changes to a closed period that the step has accepted. It is nil if it accepted nothing.
	Accepted *int64 `json:"accepted,omitempty"`
	// LastRead is set by the step that ends a sync's read.
	LastRead *LastRead `json:"last_read,omitempty"`
	// Members has every table of a group, and Window the rows of all their windows.
	Members packed.List[MemberReport] `json:"members,omitempty"`
	Window  *Volume                   `json:"window,omitempty"`
}

// Standing is what the latest receipt says about a table.
type Standing struct {
	Seq      int64        `json:"seq"`
	Complete bool         `json:"complete"`
	Rows     int64        `json:"rows"`
	Since    time.Time    `json:"since,omitzero"`
	LSN      uint64       `json:"lsn,omitempty"`
	Slot     string       `json:"slot,omitempty"`
	Verified Verification `json:"verified,omitzero"`
	Choice   *Choice      `json:"choice,omitempty"`
	// ClaimLimit is the limit of Mark.LoadedThrough.
	ClaimLimit *time.Time `json:"claim_limit,omitempty"`
	// Changed are the closed periods whose changes await a decision.
	Changed []ChangedPeriod `json:"changed_periods,omitempty"`
	Written Written         `json:"written,omitzero"`
}

// ChangedPeriod counts the rows that loads have moved in a closed period. One that moved twice counts twice.
type ChangedPeriod struct {
	Period string `json:"period"`
	Rows   int64  `json:"rows"`
	// Lapsed says that some loads were not watched, so there may be more.
	Lapsed bool `json:"lapsed,omitempty"`
}

// Verification says, in the source's time, up to when each kind of drift has been ruled out.
type Verification struct {
	Deletes time.Time `json:"deletes,omitzero"`
	// Writes covers those that bypassed the cursor.
	Writes time.Time `json:"writes,omitzero"`
	// Values covers edits made in the warehouse too.
	Values time.Time `json:"values,omitzero"`
	// Level, Drift and Unverified describe the latest reconciliation.
	Level      Level  `json:"level,omitempty"`
	Drift      int64  `json:"drift"`
	Unverified string `json:"unverified,omitempty"`
}

// Closed refers to a close's evidence in the target.
type Closed struct {
	Period   string `json:"period"`
	Revision int    `json:"revision"`
	Hash     string `json:"hash"`
	Matched  bool   `json:"matched"`
}

// HoldReason says why a table is held.
type HoldReason string

// The reasons. The runbook has an entry for each.
const (
	NoState       HoldReason = "no_state"
	OtherOwner    HoldReason = "other_owner"
	ForeignTable  HoldReason = "foreign_table"
	StateAhead    HoldReason = "state_ahead"
	ReplicaGone   HoldReason = "replica_missing"
	RowCount      HoldReason = "row_count"
	SourceChanged HoldReason = "source_changed"
	ScopeChanged  HoldReason = "scope_changed"
	SchemaChanged HoldReason = "schema_changed"
	SlotLost      HoldReason = "slot"
	TooManyGone   HoldReason = "deletes"
	TooManyRows   HoldReason = "max_rows"
	PlainValues   HoldReason = "plain_values"
	Renamed       HoldReason = "renamed"
	// MemberStopped holds a group for the sake of one of its tables.
	MemberStopped HoldReason = "member"
)

// Hold is a decision that an operator must make.
type Hold struct {
	Reason HoldReason `json:"reason"`
	// Cause says what happened and what is safe.
	Cause string `json:"cause"`
	// Ways are the ways out, the likeliest first.
	Ways []Way `json:"ways"`
	// Rows is how many rows a guard stopped.
	Rows int64 `json:"rows,omitempty"`
	// Columns are those whose plain values a guard stopped.
	Columns []string `json:"columns,omitempty"`
}

// Way is one way out of a hold.
type Way struct {
	To      string `json:"to"`
	Command string `json:"command"`
}

// NeedsApproval reports whether the hold keeps a job, which approve releases and cancel drops.
// Other holds are findings, and each new job checks whether they still stand.
func (h Hold) NeedsApproval() bool {
	return h.Reason == TooManyGone || h.Reason == TooManyRows || h.Reason == PlainValues
}

// Describe writes the hold for a person.
func (h Hold) Describe(table string) string {
	text := table + " is held: " + h.Cause
	for _, way := range h.Ways {
		text += "\n  " + way.To + ":  " + way.Command
	}
	return text
}

// Heartbeat is what a running step says about itself.
type Heartbeat struct {
	Rows int64 `json:"rows,omitempty"`
	// Waiting says what the step is waiting for, if anything.
	Waiting string `json:"waiting,omitempty"`
}
