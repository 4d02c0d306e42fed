// Package job holds the messages that pass between commands, workflows and activities.
// They are stored in Temporal's histories: add fields and never rename them, and keep rows, keys,
// totals and secrets out.
package job

import (
	"time"

	"github.com/tidemark-dev/tidemark/config"
)

// Kind is a sort of job.
type Kind string

// The kinds of job.
const (
	Sync      Kind = "sync"
	Reconcile Kind = "reconcile"
	Reload    Kind = "reload"
	Adopt     Kind = "adopt"
	Close     Kind = "close"
	Reseed    Kind = "reseed"
	Signoff   Kind = "signoff"
	Remove    Kind = "remove"
	// Accept records the decision that a closed period may stay as loads have left it.
	Accept Kind = "accept"
	// Inspect only looks for a reason to hold the table.
	Inspect Kind = "inspect"
	// Discard follows a cancel, to drop what the cancelled job left for later ones to finish.
	Discard Kind = "discard"
)

// ReadsRows reports whether the job reads the table, and so waits for gates and pauses.
func (k Kind) ReadsRows() bool {
	return k == Sync || k == Reconcile || k == Reload || k == Adopt || k == Close
}

// Level is how deeply a reconciliation looks.
type Level string

// The levels. Keys is not offered to users: it is the part of Quick that ends a reload or an adoption.
const (
	Keys   Level = "keys"
	Quick  Level = "quick"
	Hashes Level = "hashes"
	Values Level = "values"
)

// Offered reports whether users may ask for the level.
func (l Level) Offered() bool { return l == Quick || l == Hashes || l == Values }

// Request says what to do. Equal requests that pile up become one job.
type Request struct {
	Kind Kind `json:"kind"`

	// From and To make a sync re-read a cursor range and leave the watermark.
	From  time.Time `json:"from,omitzero"`
	To    time.Time `json:"to,omitzero"`
	Force bool      `json:"force,omitempty"`
	// FromID, ToID and WatermarkID stand for From, To and Watermark if the cursor is a sequence.
	FromID      *int64 `json:"from_id,omitempty"`
	ToID        *int64 `json:"to_id,omitempty"`
	WatermarkID *int64 `json:"watermark_id,omitempty"`

	Level Level  `json:"level,omitempty"`
	Where string `json:"where,omitempty"`

	// Schedule limits a group's scheduled job to the members that have this schedule for it.
	Schedule config.Schedule `json:"schedule,omitzero"`

	// Watermark is where a reseed resumes; zero means where the target's receipts end.
	Watermark    time.Time `json:"watermark,omitzero"`
	TakeOver     bool      `json:"take_over,omitempty"`
	AcceptSource bool      `json:"accept_source,omitempty"`
	// RenamedFrom makes a reseed resume from the replica that the table had under this name.
	RenamedFrom string `json:"renamed_from,omitempty"`

	// Period is what to close, sign or accept. A scheduled close leaves it empty, for the month before.
	Period string `json:"period,omitempty"`
	// Evidence is the hash, or its start, of the close that the signer read. Empty means the latest.
	Evidence string `json:"evidence,omitempty"`
	// Statement is the text that a signer signed with a key, and Signature its detached SSH signature.
	Statement string `json:"statement,omitempty"`
	Signature string `json:"signature,omitempty"`

	// Compared tells a Discard that the cancelled job had compared every row, and had only deletes left.
	Compared bool `json:"compared,omitempty"`
	// ComparedSeq is the last receipt when that comparison began. Level is its level.
	ComparedSeq int64 `json:"compared_seq,omitempty"`
	// KeepDeletes tells it to leave the pending deletes to the next job.
	KeepDeletes bool `json:"keep_deletes,omitempty"`
	// KeepSyncDeletes tells it to leave those that a sync has listed, and drop only a comparison's.
	KeepSyncDeletes bool `json:"keep_sync_deletes,omitempty"`

	Actor Actor `json:"actor,omitzero"`
}

// Known reports whether this release can carry out a request. A later one may send others.
func (r Request) Known() bool {
	switch r.Kind {
	case Reconcile:
		return r.Level.Offered()
	case Reseed, Signoff, Accept, Remove, Inspect, Discard:
		return true
	default:
		return r.Kind.ReadsRows()
	}
}

// IsRerun reports whether a sync re-reads a given cursor range.
func (r Request) IsRerun() bool {
	return !r.From.IsZero() || !r.To.IsZero() || r.FromID != nil || r.ToID != nil
}

// Name is how the request is shown, as in "reconcile hashes".
func (r Request) Name() string {
	switch {
	case r.Kind == Reconcile:
		return "reconcile " + string(r.Level)
	case r.Kind == Sync && r.IsRerun():
		return "rerun"
	default:
		return string(r.Kind)
	}
}

// Actor is who made a decision, and why.
type Actor struct {
	// Name is what the person gave; nothing verifies it.
	Name string `json:"name,omitempty"`
	// Client is the operating-system account that ran the command, as that machine reports it.
	Client string `json:"client,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// IsDueFor reports whether a group's scheduled request is for one of its members.
func (r Request) IsDueFor(table config.Table) bool {
	own := map[Level]config.Schedule{Quick: table.Reconcile.Quick, Hashes: table.Reconcile.Hashes, Values: table.Reconcile.Values}
	return r.Schedule == config.Schedule{} || r.Schedule == own[r.Level]
}

// Settings is what a table's workflow knows of the config.
type Settings struct {
	// Format is raised by a release that adds a setting which an older worker must not ignore.
	Format   int          `json:"format"`
	Pipeline string       `json:"pipeline"`
	Timezone string       `json:"timezone"`
	Table    config.Table `json:"table"`
	// Group is set if Table stands for one.
	Group *config.Group `json:"group,omitempty"`
	// HeartbeatTimeout is zero for the default.
	HeartbeatTimeout time.Duration `json:"heartbeat_timeout,omitempty"`
	// Searchable says that the namespace has Tidemark's search attributes.
	Searchable bool `json:"searchable,omitempty"`
	// Ends is the source and the target that the sender meant. A worker with others refuses the table's jobs.
	Ends config.Ends `json:"ends,omitzero"`
}
