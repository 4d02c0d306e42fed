// Package ledger is what the target knows about a table: receipts, and the named transitions that lead from
// one to the next. It does no I/O.
package ledger

import (
	"time"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/job"
)

// Ledger is all that the target knows about a table. Each receipt carries the whole of it, so the
// latest one is enough to resume from after Temporal's state is lost.
type Ledger struct {
	Table      string `json:"table"`
	Owner      string `json:"owner"`
	Lineage    string `json:"lineage"`
	HashFormat int    `json:"hash_format"`
	// RenamedFrom is the name that the table had before its last rename, if any.
	RenamedFrom string `json:"renamed_from,omitempty"`
	// Group is the one whose workflow made the commit, if any.
	Group string `json:"group,omitempty"`

	Source  Source          `json:"source"`
	Scope   Scope           `json:"scope"`
	Columns []schema.Column `json:"columns"`
	// Relation is the oid within which the columns' numbers hold.
	Relation uint32 `json:"relation"`

	// Facts is nil in an older ledger, until a job has recorded them.
	Facts *job.Facts `json:"facts,omitempty"`
	// Slot names the replication slot and publication that are this replica's. It is recorded before they
	// are made, and LSN is zero until then.
	Slot string `json:"slot,omitempty"`

	// Complete is false until the first backfill has finished.
	Complete bool `json:"complete"`
	// Rows counts the replica's rows, soft-deleted ones too.
	Rows     int64            `json:"rows"`
	Mark     job.Mark         `json:"mark,omitzero"`
	LSN      uint64           `json:"lsn,omitempty"`
	Baseline job.Baseline     `json:"baseline,omitzero"`
	Verified job.Verification `json:"verified,omitzero"`

	// Watermark is a group's last reading for its members' cursors.
	Watermark job.Mark `json:"watermark,omitzero"`

	// Pass is one that must finish before any other work.
	Pass *job.Pass `json:"pass,omitempty"`
	// Unfilled names new columns whose old rows have not been read yet.
	Unfilled []string `json:"unfilled,omitempty"`
	// Rewrite says that every row must be read again, because a column may hold stale values.
	Rewrite bool `json:"rewrite,omitempty"`
	// PendingReconcile is a comparison that the next job must run. PendingSince is the receipt that asked for it,
	// and PendingCause says why.
	PendingReconcile job.Level `json:"owed,omitempty"`
	PendingSince     int64     `json:"owed_since,omitempty"`
	PendingCause     string    `json:"owed_for,omitempty"`
	// StaleHashes says that the stored hashes include a column that has been dropped.
	StaleHashes bool `json:"stale_hashes,omitempty"`
	// SkippedTo is the watermark of a reseed that passed over changes, until a comparison has covered them.
	SkippedTo time.Time `json:"skipped_to,omitzero"`
	// ClaimLimit keeps LoadedThrough behind the watermark while earlier changes may be missing.
	ClaimLimit *time.Time `json:"claim_limit,omitempty"`
	// HardDeletes says that the replica holds no row that a soft delete flagged.
	HardDeletes bool `json:"hard_deletes,omitempty"`
	// ToolColumns are those of another tool that every commit keeps true.
	ToolColumns []schema.ToolColumn `json:"tool_columns,omitempty"`
	// LoadedAt is the highest _tm_loaded_at that a load has written.
	LoadedAt time.Time `json:"loaded_at,omitzero"`
	// Written leaves out what the first release wrote.
	Written job.Written `json:"written,omitzero"`
	// Bronze is the schema of the bronze table that the commit used. The first release did not record it.
	Bronze string `json:"bronze,omitempty"`
	// PendingDeletes counts the keys that wait to be deleted, by list.
	PendingDeletes map[string]int64 `json:"vanished,omitempty"`

	Books Books `json:"books,omitzero"`
}

// SyncDeletes names the list of keys that a sync has found deleted, and that are still in the replica.
const SyncDeletes = "vanished-sync"

// HasPendingWork reports whether any job must do more before it ends.
func (l Ledger) HasPendingWork() bool {
	return l.Pass != nil || l.Rewrite || len(l.Unfilled) > 0 || l.PendingReconcile != "" || l.PendingDeletes[SyncDeletes] > 0
}

// Source identifies the database that was read, and how far it had come.
type Source struct {
	System   string `json:"system"`
	Database string `json:"database"`
	OID      uint32 `json:"oid"`
	Timeline int64  `json:"timeline"`
	LSN      uint64 `json:"lsn"`
	Xid      uint64 `json:"xid"`
}

// SameDatabase ignores a system identifier that the source refused to tell.
func (s Source) SameDatabase(other Source) bool {
	return s.OID == other.OID && (s.System == other.System || s.System == "" || other.System == "")
}

// Scope is the settings that decide which rows the replica holds, and how they are found.
type Scope struct {
	Key            []string          `json:"key"`
	Cursor         string            `json:"cursor,omitempty"`
	CursorTimezone string            `json:"cursor_timezone,omitempty"`
	Where          string            `json:"where,omitempty"`
	DeletedWhen    string            `json:"deleted_when,omitempty"`
	FromLog        bool              `json:"from_log,omitempty"`
	FromXmin       bool              `json:"from_xmin,omitempty"`
	CursorUnit     config.CursorUnit `json:"cursor_unit,omitempty"`
	History        bool              `json:"history,omitempty"`
	// Since is the setting, and Admitted the instant that it was fixed at.
	Since    config.Since `json:"since,omitzero"`
	Admitted time.Time    `json:"admitted,omitzero"`
	// Kept, if set, is an earlier instant from which rows were once admitted. The replica still has them.
	Kept *time.Time `json:"kept,omitempty"`
}

// Admit moves the instant from which rows are admitted.
func (s *Scope) Admit(at time.Time) {
	kept := s.ComparedSince()
	if s.Admitted, s.Kept = at, nil; kept.Before(at) {
		s.Kept = &kept
	}
}

// ComparedSince is the instant from which the replica has rows.
func (s Scope) ComparedSince() time.Time {
	if s.Kept != nil {
		return *s.Kept
	}
	return s.Admitted
}
