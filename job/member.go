package job

import "time"

// Chosen is a member that a request to a group is about.
type Chosen struct {
	Table string `json:"table"`
}

// Member is what a group's workflow tells a job about one table. One of which there is nothing to say is left out.
type Member struct {
	Table       string    `json:"table"`
	Paused      bool      `json:"paused,omitempty"`
	PausedUntil time.Time `json:"paused_until,omitzero"`
	// Busy says that a job of its own writes to it, or is about to. It sits out, and keeps no other member waiting.
	Busy bool `json:"busy,omitempty"`
	// Stopped says that a guard holds it. Troubled says that it was held or failed the last time.
	Stopped  bool     `json:"stopped,omitempty"`
	Troubled bool     `json:"troubled,omitempty"`
	Approval Approval `json:"approval,omitzero"`
	// KeepRows counts the deletes that a guard stopped, if they were cancelled, and KeptBy is who cancelled them.
	KeepRows int64 `json:"keep_rows,omitempty"`
	KeptBy   Actor `json:"kept_by,omitzero"`
	// Force says that a `sync --force` has waited for a job of its own, so the next cut that has it carries that out.
	Force bool `json:"force,omitempty"`
	// Listed is a comparison whose keys wait for a cut.
	Listed *Comparison `json:"listed,omitempty"`
	// HandedOver is how far the table's own workflow had come. It is empty if there was none, and nil until asked.
	HandedOver *Position `json:"handed_over,omitempty"`
}

// MemberReport is what a group's job found out about one table.
type MemberReport struct {
	Schema string `json:"schema"`
	Name   string `json:"name"`
	// Chosen says that the request was about it.
	Chosen bool `json:"chosen,omitempty"`
	// Status has what the target says of it, or is nil if that was not read.
	Status *Status `json:"status,omitempty"`
	// Ending is empty if the job did nothing about it.
	Ending   Ending   `json:"ending,omitempty"`
	Counts   Counts   `json:"counts,omitzero"`
	Hold     *Hold    `json:"hold,omitempty"`
	Error    string   `json:"error,omitempty"`
	Class    Class    `json:"class,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	Accepted *int64   `json:"accepted,omitempty"`
	Estimate int64    `json:"estimate,omitempty"`
	// Needs is a job of its own that the table needs, from Position.
	Needs    *Request `json:"needs,omitempty"`
	Position Position `json:"position,omitzero"`
	// ReplacesListing says that this job compares the table in place of a listing that had too many keys.
	ReplacesListing bool `json:"replaces_listing,omitempty"`
	// AskTable says that the table was loaded by a workflow of its own, which must hand it over.
	AskTable bool `json:"ask_table,omitempty"`
}

// Table is the member's name in commands.
func (r MemberReport) Table() string { return r.Schema + "." + r.Name }
