package evidence

import (
	"time"

	"github.com/tidemark-dev/tidemark/job"
)

// Origin says how a close came about. A group's members have none of their own.
type Origin struct {
	// Version is Tidemark's, and SettingsHash the SHA-256 of the settings of the table or the group.
	Version      string `json:"version"`
	SettingsHash string `json:"settings_hash"`
	// Snapshot is the source's, as txid_current_snapshot() spells it.
	Snapshot string `json:"snapshot"`
	// PreparedBy is who asked for the close. It is empty for a scheduled one.
	PreparedBy job.Actor `json:"prepared_by,omitzero"`
	// Previous is the last close before this one, of any period. Supersedes is the period's revision before this one.
	Previous   *Reference `json:"previous,omitempty"`
	Supersedes *Reference `json:"supersedes,omitempty"`
}

// Reference names another close.
type Reference struct {
	// Table is a table's or a group's id.
	Table    string    `json:"table"`
	Period   string    `json:"period"`
	Revision int       `json:"revision"`
	Hash     string    `json:"hash"`
	AsOf     time.Time `json:"as_of,omitzero"`
}

// Statements is the SQL that gives a table's figures. The first of each side's gives the checksum's rows, which
// the source may have sent by ranges.
type Statements struct {
	Source []string `json:"source"`
	Target []string `json:"target"`
}

// Check is a tie-out between a group's tables: one number, worked out on each side.
type Check struct {
	Name string `json:"name"`
	// SQL is as the config has it, and Ran as each side ran it.
	SQL string `json:"sql"`
	Ran Pair   `json:"ran"`
	// Result is empty on a side that yields NULL. If the sides agree on a number other than zero, the source itself is out.
	Result Pair `json:"result"`
}

// Event is an entry of _tm_audit, such as a run that failed or was held, a reseed or an approval.
type Event struct {
	At time.Time `json:"at"`
	// Action is failed, held, cancelled, reseed, approve, cancel, reload, adopt or accept.
	Action string `json:"action"`
	Actor  string `json:"actor,omitempty"`
	Reason string `json:"reason,omitempty"`
	Detail string `json:"detail,omitempty"`
}

// Bridge leads from all rows of the source to those that were compared:
//
//	All - FilteredOut + Rounded - Nulled = Compared
//
// Its sums add all groups together, so they are controls and not amounts of one currency.
type Bridge struct {
	All         Figures `json:"all"`
	FilteredOut Figures `json:"filtered_out"`
	// Rounded is what rounding added, and Nulled the amounts that did not fit at all. Neither has rows.
	Rounded  Figures `json:"rounded"`
	Nulled   Figures `json:"nulled"`
	Compared Figures `json:"compared"`
}
