// Package plan decides what a job does next. It takes a table's facts, and returns holds, steps and the
// ledger's transitions. It does no I/O, and only activities call it, so a changed rule breaks no replay.
package plan

import (
	"reflect"
	"time"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/job"
)

// TableFacts is a table as its workflow, the source and the target each have it.
type TableFacts struct {
	Job      job.Job
	Source   Source
	Relation Relation
	Log      Log
	Replica  Replica
	// Seq and Ledger are the latest receipt's, or zero.
	Seq    int64
	Ledger ledger.Ledger
	// Unseen says why rows may have changed since the last job in a way that a sync does not find.
	Unseen string
	// FormerName is set if the table has no receipts, and the source has renamed it since it was loaded under that name.
	FormerName string
}

// Source is the source's server.
type Source struct {
	ledger.Source
	Standby bool
	Clock   time.Time
	// Seen is its clock when the relation was read. Watermarks are dated by that, so that none claims an instant
	// at which the facts may have been otherwise.
	Seen    job.Mark
	Started time.Time
}

// Relation is the source's table or view.
type Relation struct {
	OID    uint32
	Layout schema.Layout
	// Cursor names the cursor's columns in the replica. SequenceFile identifies the sequence, if that is its unit.
	Cursor       string
	CursorUnit   config.CursorUnit
	SequenceFile string
	// Choice is set with `cursor: auto`. The job's settings have it in place already.
	Choice    *job.Choice
	Structure job.Structure
	Withheld  []job.WithheldColumn
	// Zones are those in which writers may set a cursor that has none, now or at any earlier job.
	Zones []string
	// HasXmin says that a table stands behind its rows. Filtered says that row security may hide some.
	IsView, HasXmin, Filtered bool
	// UniqueKey says that the source lets no two rows have one key.
	UniqueKey bool
}

// Log is the table's replication slot and publication.
type Log struct {
	// Name is the one that the table has or would get, and Own says that the receipts name it.
	Name string
	Own  bool
	// Usable is false if the slot is gone, or has lost its WAL.
	Usable    bool
	Confirmed uint64
	// Gap says which changes the publication does not carry.
	Gap         string
	Publication job.Publication
}

// Replica is the table in the target.
type Replica struct {
	Name   string
	Exists bool
	Rows   int64
	// Fields are the columns that it has of the layout's, by the layout's names.
	Fields map[string]schema.Field
	// Ready says that the tables beside it exist.
	Ready   bool
	Foreign *Foreign
}

// Foreign is something that Tidemark did not make, under a name that the table needs.
type Foreign struct {
	Adoptable bool
	// Cause says what is in the way, Leave how to leave it alone, and Free how to free its name.
	Cause, Leave, Free string
}

func (f TableFacts) table() config.Table { return f.Job.Settings.Table }

// Refreshes reports whether each sync reads the whole table, having no way to find what changed.
func Refreshes(table config.Table) bool {
	return table.Strategy == config.FullRefresh || table.Cursor == "" && !table.FromLog && !table.FromXmin
}

// UsesCursor reports whether each sync reads a window of the cursor.
func UsesCursor(table config.Table) bool {
	return !Refreshes(table) && !table.FromLog && !table.FromXmin
}

func (f TableFacts) refreshes() bool { return Refreshes(f.table()) }

// Rewound reports whether the source has less history than at the last load. A failover has more.
func (f TableFacts) Rewound() bool {
	was, now := f.Ledger.Source, f.Source
	return Behind(now.LSN, was.LSN) || !now.Standby && (now.Xid < was.Xid || Behind(now.Timeline, was.Timeline))
}

// Behind compares two readings of the source, of which zero is one that it refused.
func Behind[T int64 | uint64](a, b T) bool { return a != 0 && a < b }

// Current are the facts to record for the next job to compare.
func (f TableFacts) Current() *job.Facts {
	facts := &job.Facts{Structure: f.Relation.Structure, Withheld: f.Relation.Withheld, Choice: f.Relation.Choice}
	// A stored list comes back as nil if it is empty.
	if len(f.Relation.Zones) > 0 {
		facts.Zones = f.Relation.Zones
	}
	if f.HasOwnLog() {
		facts.Publication, facts.ServerStarted = f.Log.Publication, f.Source.Started
	}
	return facts
}

// ChangedFacts returns the transition that records the facts, and whether there is anything to record.
func ChangedFacts(f TableFacts) (ledger.ChangeFacts, bool) {
	scope := f.Ledger.Scope
	change := ledger.ChangeFacts{
		Facts: f.Current(), CursorTimezone: scope.CursorTimezone, Kept: scope.Kept, Slot: f.ownSlot(), Unseen: f.Unseen, Refreshed: f.refreshes(),
	}
	if scope.Cursor != "" && UsesCursor(f.table()) {
		change.CursorTimezone = f.table().CursorTimezone // scopeHold has accepted it.
	}
	same := reflect.DeepEqual(f.Ledger.Facts, change.Facts) && change.CursorTimezone == scope.CursorTimezone
	return change, !same || f.Unseen != "" || Revealed(f) != nil
}
