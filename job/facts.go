package job

import "time"

// Facts are what a table's way of finding changes relies on, as a job last saw them. Every job compares
// them with the source's, because a row can change with them and leave no trace.
type Facts struct {
	Structure
	// Zones are all those in which writers have been seen to set a cursor that has none.
	Zones []string `json:"zones,omitempty"`
	// Withheld are the source's columns that the config leaves out.
	Withheld []WithheldColumn `json:"withheld,omitempty"`
	// Choice is set with `cursor: auto`.
	Choice *Choice `json:"choice,omitempty"`
	// Publication and ServerStarted are set with `changes: log`.
	Publication   Publication `json:"publication,omitzero"`
	ServerStarted time.Time   `json:"server_started,omitzero"`
}

// AnyZone stands for a zone that cannot be known: none is further west.
const AnyZone = "-12:00"

// Structure fingerprints a relation in the catalog, with its partitions, heirs and the tables behind its views.
type Structure struct {
	Files   string `json:"files"`
	Columns string `json:"columns"`
	// Definitions covers views, generated columns, composite types and the key's collation.
	Definitions string `json:"definitions"`
	// Labels covers the enum labels up to the one whose oid is LastLabel.
	Labels    string `json:"labels,omitempty"`
	LastLabel uint32 `json:"last_label,omitempty"`
	// Attached lists the transactions that made an existing table a partition or an heir.
	Attached []int64 `json:"attached,omitempty"`
}

// WithheldColumn is a column by its name, and by the number that survives a rename.
type WithheldColumn struct {
	Name   string `json:"name"`
	Number int    `json:"number"`
}

// Publication identifies a publication. Version changes whenever it is altered, even if it is altered back.
type Publication struct {
	OID     uint32 `json:"oid"`
	Version string `json:"version"`
}
