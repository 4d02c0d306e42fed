package evidence

import "time"

// Figures is a number of rows and their sums, in the order of Close.Sum, as exact decimals. Any may be negative.
type Figures struct {
	Rows string   `json:"rows"`
	Sums []string `json:"sums"`
}

// Line is the figures of the rows that share the values of the By columns.
type Line struct {
	// Labels has nil for NULL.
	Labels []*string `json:"labels"`
	Figures
}

// RollForward leads from the last close's totals of the whole table to this one's.
type RollForward struct {
	// From is that close. If it is nil, this close starts a new baseline, and Baseline says why.
	From     *Reference `json:"from,omitempty"`
	Baseline string     `json:"baseline,omitempty"`
	Lines    []Rolled   `json:"lines,omitempty"`
	// FormerName is the table's in From, if it has been renamed since.
	FormerName string `json:"former_name,omitempty"`
}

// Rolled is one line of a roll-forward. Opening and Closing are the source's, and the rest is from the loads between:
//
//	Opening + Inserted + Changed + Deleted + Remainder = Closing
type Rolled struct {
	Labels   []*string `json:"labels"`
	Opening  Figures   `json:"opening"`
	Inserted Figures   `json:"inserted"`
	// Changed has rows if they came from another line, or went to one.
	Changed Figures `json:"changed"`
	Deleted Figures `json:"deleted"`
	// Remainder is zero unless something other than a load has changed the replica.
	Remainder Figures `json:"remainder"`
	Closing   Figures `json:"closing"`
	// Repaired is the part of Inserted, Changed and Deleted that a comparison or a reload brought, and no sync.
	Repaired Figures `json:"repaired"`
	// Undone is what undoing edits made in the warehouse did to the replica. It is no movement of the source.
	Undone Figures `json:"undone"`
}

// SinceSigned is how a later revision's totals for the period differ from those of the last signed one.
type SinceSigned struct {
	Signed Reference `json:"signed"`
	// Lines has those that differ: this revision's figures less the signed ones.
	Lines []Line `json:"lines"`
	// Incomparable says that the close's settings have changed, so there are no lines.
	Incomparable bool `json:"incomparable,omitempty"`
}

// ChangedPeriod is what loads have done to a period after it was closed.
type ChangedPeriod struct {
	Period   string `json:"period"`
	Revision int    `json:"revision"`
	// WatchedFrom is set if the first release closed the period. Changes before then are not known.
	WatchedFrom time.Time `json:"watched_from,omitzero"`
	// Rows counts the rows that have moved. Changes may have only the first of them.
	Rows    int64    `json:"rows"`
	Changes []Change `json:"changes"`
	// Net is what they have added to the period.
	Net []Line `json:"net"`
	// Accepted are the decisions to accept changes, and Pending says that some have none.
	Accepted []Event `json:"accepted,omitempty"`
	Pending  bool    `json:"pending,omitempty"`
	// Incomplete says that some loads were not watched, or that rows of _tm_changes were deleted.
	Incomplete bool `json:"incomplete,omitempty"`
}

// Change is one row that has moved in a closed period.
type Change struct {
	// Key is as in "id=7". For a table with no key it is empty, and Old and New are the totals of a day.
	Key string `json:"key"`
	// Old is nil for a row that was inserted, and New for one that was deleted.
	Old *Entry `json:"old"`
	New *Entry `json:"new"`
	// At is the last load that moved it. Repaired says that a comparison or a reload found that, and no sync.
	At       time.Time `json:"at"`
	Repaired bool      `json:"repaired,omitempty"`
}

// Entry is a row as far as a close's totals go.
type Entry struct {
	// Day is that of its period column in the period's time zone, or empty if that is NULL.
	Day    string    `json:"day"`
	Labels []*string `json:"labels"`
	// Sums has nil for NULL.
	Sums []*string `json:"sums"`
	// Rows is 1, unless the table has no key.
	Rows int64 `json:"rows"`
}

// TableChanges is what `close --diff` lists for one table.
type TableChanges struct {
	Table string   `json:"table"`
	By    []string `json:"by"`
	Sum   []string `json:"sum"`
	ChangedPeriod
}
