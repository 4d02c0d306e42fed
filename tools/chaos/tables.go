//go:build linux

package main

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"
)

// A table's keys: negative ones are cold, and never written again; those up to hotRows are rewritten
// all the time; higher ones are inserted once, so that no later write can cover up their loss.
const (
	coldRows  = 400
	hotRows   = 400
	chunkRows = 200
)

// method is a way of finding changes.
type method int

const (
	byCursor method = iota
	byEpoch
	bySequence
	byXmin
	byLog
)

// sees reports whether a sync must find a kind of write.
func (m method) sees(kind writeKind) bool {
	return m == byXmin || m == byLog || kind == appended || kind == stamped && m != bySequence
}

func (t *table) settings() string {
	finding := map[method]string{
		byCursor:   fmt.Sprintf("cursor: ts, overlap: %s", overlap),
		byEpoch:    fmt.Sprintf("cursor: ts, cursor_unit: milliseconds, overlap: %s", overlap),
		bySequence: "cursor: id, cursor_unit: sequence",
		byXmin:     "changes: xmin",
		byLog:      "changes: log",
	}[t.method]
	if t.name == "invoices" {
		finding = fmt.Sprintf("cursor: updated_at, overlap: %s, deletes: {log: {table: deleted_invoices, cursor: deleted_at}}", overlap)
	}
	// The log has every version of a row, so in small batches it would be slow to catch up. The others only save time.
	if t.method == byLog || t.method == bySequence || t.isBilling() {
		finding += fmt.Sprintf(", backfill: {chunk_rows: %d}", 5*chunkRows)
	}
	return finding
}

// table is a source table and what is known of its replica.
type table struct {
	name   string
	method method
	// amount is set for a table of package billing, and names the column to total. Those have their own columns and writer.
	amount string

	journal    journal
	migrations int64
	// told is the latest loaded_through that a command or a tick has answered with.
	told atomic.Pointer[time.Time]
	// These belong to the sampler. opening is what the replica's totals have that no movement explains.
	history     history
	opening     *totals
	editedAt    time.Time
	mostClaimed time.Time
}

func (t *table) isBilling() bool { return t.amount != "" }

// clock is an instant as the table's cursor holds it.
func (t *table) clock(instant string) string {
	if t.method == byEpoch {
		return "floor(extract(epoch FROM " + instant + ") * 1000)"
	}
	return instant
}

const yesterday = "now() - interval '1 day'"

func (t *table) creation() string {
	cursorType := "timestamptz"
	if t.method == byEpoch {
		cursorType = "bigint"
	}
	return fmt.Sprintf(`
		CREATE TABLE %[1]s (id bigserial PRIMARY KEY, version bigint NOT NULL DEFAULT nextval('versions'),
			stamped boolean NOT NULL DEFAULT true, note text DEFAULT md5(random()::text), ts %[4]s DEFAULT %[5]s);
		SELECT setval('%[1]s_id_seq', %[3]d);
		GRANT SELECT ON SEQUENCE %[1]s_id_seq TO PUBLIC;
		INSERT INTO %[1]s (id, note, ts) SELECT i, CASE WHEN i < 0 THEN 'cold<%[1]s>' END, %[6]s FROM generate_series(-%[2]d, %[3]d) i;
		CREATE INDEX ON %[1]s (ts);
		ANALYZE %[1]s;`, t.name, coldRows, hotRows, cursorType, t.clock("now()"), t.clock(yesterday))
}

// unit is what has a workflow: a table, or a group.
type unit struct {
	// group is empty for a table. onProblem is a group's.
	group, onProblem string
	tables           []*table
	// hooked says that it has a webhook, and restful that its writes come in spells.
	hooked, restful bool
	// quietUntil ends such a spell without writes, in Unix nanoseconds.
	quietUntil atomic.Int64

	// migrated says that a member was altered in this round, and so may sit out a cut.
	migrated atomic.Bool

	driver driver
	// loaded and memory are changed by the driver while that runs.
	loaded bool
	memory memory
	// repair is the job that follows this round's syncs.
	repair []string
}

func alone(name string, m method) *unit { return &unit{tables: []*table{{name: name, method: m}}} }

// lastingUnits live through all rounds of a lane. The first releasedUnits of them are what the release can replicate.
func lastingUnits() []*unit {
	return []*unit{
		{tables: []*table{{name: "events", method: byCursor}}, hooked: true, restful: true},
		{tables: []*table{{name: "logged", method: byLog}}, restful: true},
		{tables: []*table{{name: "scanned", method: byXmin}}, hooked: true, restful: true},
		{tables: []*table{{name: "numbered", method: bySequence}}, restful: true},
		{group: "mixed", onProblem: "skip", hooked: true, restful: true, tables: []*table{
			{name: "m_logged", method: byLog}, {name: "m_scanned", method: byXmin},
			{name: "m_numbered", method: bySequence}, {name: "m_epoch", method: byEpoch},
		}},
		{group: "billing", onProblem: "hold", hooked: true, tables: []*table{
			{name: "invoices", method: byCursor, amount: "total"},
			{name: "invoice_lines", method: byLog, amount: "amount"}, {name: "payments", method: byLog, amount: "amount"},
		}},
	}
}

const releasedUnits = 2

// freshUnit is the table that a round backfills. None is on the log, since nothing would drop its slot.
func freshUnit(round int) *unit {
	methods := []method{byCursor, byEpoch, byXmin, bySequence}
	return alone(fmt.Sprintf("fresh_%d", round), methods[round%len(methods)])
}

// id names it in Temporal.
func (u *unit) id() string {
	if u.group != "" {
		return "group/" + u.group
	}
	return "public." + u.tables[0].name
}

// argument names it to a command.
func (u *unit) argument() string {
	if u.group != "" {
		return "--group=" + u.group
	}
	return u.tables[0].name
}

func (u *unit) isQuiet() bool { return time.Now().UnixNano() < u.quietUntil.Load() }

func (u *unit) hasSlot() bool {
	return slices.ContainsFunc(u.tables, func(t *table) bool { return t.method == byLog })
}

func tablesOf(units []*unit) (tables []*table) {
	for _, u := range units {
		tables = append(tables, u.tables...)
	}
	return tables
}

// unitOf returns nil for a table that is not replicated.
func (l *lane) unitOf(name string) *unit {
	for _, u := range l.units {
		if slices.ContainsFunc(u.tables, func(t *table) bool { return t.name == name }) {
			return u
		}
	}
	return nil
}
