package config

import (
	"strings"
	"time"
)

// Strategy is how a table's replica is kept current.
type Strategy string

// The strategies.
const (
	Incremental Strategy = "incremental"
	FullRefresh Strategy = "full_refresh"
	Historical  Strategy = "historical"
)

// CursorUnit says what an integer cursor counts.
type CursorUnit string

// The units. All but Sequence count from 1970, in UTC.
const (
	Sequence     CursorUnit = "sequence"
	Seconds      CursorUnit = "seconds"
	Milliseconds CursorUnit = "milliseconds"
	Microseconds CursorUnit = "microseconds"
)

// Table holds one table's settings. It is stored in workflow state, so it holds no secret, and its
// JSON names never change.
type Table struct {
	// Schema and Name are the relation's exact, unquoted names. Name is "*" in a pattern.
	Schema string `json:"schema"`
	Name   string `json:"name"`
	// As is the replica's name.
	As string `json:"as"`
	// Group is empty for a table that is synced by itself.
	Group string `json:"group,omitempty"`
	// Key is empty when the primary key serves.
	Key            []string `json:"key,omitempty"`
	Cursor         string   `json:"cursor,omitempty"`
	CursorTimezone string   `json:"cursor_timezone"`
	// MoreCursors are the further columns of a list. CursorUnit is empty unless the config states it.
	MoreCursors []string   `json:"more_cursors,omitempty"`
	CursorUnit  CursorUnit `json:"cursor_unit,omitempty"`
	// CursorIsColumn says that the config has `cursor: [auto]`, which names a column.
	CursorIsColumn bool `json:"cursor_is_column,omitempty"`
	// CursorTimezoneSet tells a UTC that the config states from the default.
	CursorTimezoneSet bool          `json:"cursor_timezone_set,omitempty"`
	Strategy          Strategy      `json:"strategy"`
	Overlap           time.Duration `json:"overlap"`
	Since             Since         `json:"since,omitzero"`
	Backfill          Backfill      `json:"backfill"`
	// FromLog is `changes: log`.
	FromLog bool `json:"from_log,omitempty"`
	// FromXmin is `changes: xmin`.
	FromXmin bool `json:"from_xmin,omitempty"`
	// BaseSchema and BaseName are `base_table`: the table whose xmin and log stand for a view's.
	BaseSchema string `json:"base_schema,omitempty"`
	BaseName   string `json:"base_name,omitempty"`

	Include []string                  `json:"include,omitempty"`
	Exclude []string                  `json:"exclude,omitempty"`
	Mask    []string                  `json:"mask,omitempty"`
	Columns map[string]ColumnOverride `json:"columns,omitempty"`
	Where   string                    `json:"where,omitempty"`
	// FailOnBadValue is `on_bad_value: fail`.
	FailOnBadValue bool `json:"fail_on_bad_value,omitempty"`
	// AcceptRowSecurity is `row_security: accept`.
	AcceptRowSecurity bool    `json:"accept_row_security,omitempty"`
	Deletes           Deletes `json:"deletes,omitzero"`

	Schedule  Schedule  `json:"schedule,omitzero"`
	Reconcile Reconcile `json:"reconcile,omitzero"`
	Close     Close     `json:"close,omitzero"`

	// Deadline is a time of day, "15:04", in the config's time zone.
	Deadline     string        `json:"deadline,omitempty"`
	MaxStaleness time.Duration `json:"max_staleness,omitempty"`
	WaitFor      WaitFor       `json:"wait_for,omitzero"`
	// MaxRows holds a window of more rows until it is approved. Zero is no limit.
	MaxRows          int64 `json:"max_rows,omitempty"`
	MaxRowsPerSecond int64 `json:"max_rows_per_second,omitempty"`
	// MaxRetainedWAL is the bytes that a slot may retain before an alert. The default is 10 GiB.
	MaxRetainedWAL int64 `json:"max_retained_wal,omitempty"`

	// After has the kinds of the table's hooks. A worker takes the rest from its own config, with Config.HooksOf.
	After []HookKind `json:"after,omitempty"`
	hooks []Hook
}

// ID is the table's name in commands, workflow ids and receipts.
func (t Table) ID() string {
	if t.IsGroup() {
		return t.Name
	}
	return t.Schema + "." + t.Name
}

// Cursors lists the cursor's columns.
func (t Table) Cursors() []string {
	if t.Cursor == "" {
		return nil
	}
	return append([]string{t.Cursor}, t.MoreCursors...)
}

// ChoosesCursor reports whether the config says `cursor: auto`.
func (t Table) ChoosesCursor() bool {
	return strings.EqualFold(t.Cursor, "auto") && t.MoreCursors == nil && !t.CursorIsColumn
}

// PeriodColumnZone is the zone that the config gives a period column without one, or empty.
func (t Table) PeriodColumnZone() string {
	if t.Close.PeriodTimezone == "" && t.StatesCursorTimezone() {
		return t.CursorTimezone
	}
	return t.Close.PeriodTimezone
}

// StatesCursorTimezone reports whether the config says which zone the cursor is written in.
func (t Table) StatesCursorTimezone() bool { return t.CursorTimezoneSet || t.CursorTimezone != "UTC" }

// Since bounds which rows are admitted: by an instant, or by an age when the backfill starts.
type Since struct {
	At     time.Time     `json:"at,omitzero"`
	Months int           `json:"months,omitempty"`
	Age    time.Duration `json:"age,omitempty"`
}

// Instant returns the bound as seen from now, or the zero time if there is none.
func (s Since) Instant(now time.Time) time.Time {
	if s.Months == 0 && s.Age == 0 {
		return s.At
	}
	return now.UTC().AddDate(0, -s.Months, 0).Add(-s.Age)
}

// Backfill sizes the work of every job that reads by key range.
type Backfill struct {
	// ChunkRows defaults to 1,000,000, or 4,000,000 for Snowflake.
	ChunkRows int64 `json:"chunk_rows"`
	// Parallel is how many chunks are under way at once. The default is 3.
	Parallel int `json:"parallel"`
}

// ColumnOverride changes a column's type or name in the replica.
type ColumnOverride struct {
	// Type is a PostgreSQL type name, such as numeric(18,4).
	Type string `json:"type,omitempty"`
	As   string `json:"as,omitempty"`
}

// Deletes says how rows leave the replica.
type Deletes struct {
	// Soft is `mode: soft`.
	Soft bool `json:"soft,omitempty"`
	// Max is nil when the default applies; zero holds the table at any delete.
	Max *int64 `json:"max,omitempty"`
	// AllowEmpty lets a job delete every row, within Max.
	AllowEmpty bool      `json:"allow_empty,omitempty"`
	When       string    `json:"when,omitempty"`
	Log        DeleteLog `json:"log,omitzero"`
}

// Limit returns how many rows one job may delete, unapproved, from a replica of the given size.
func (d Deletes) Limit(replicaRows int64) int64 {
	if d.Max != nil {
		return *d.Max
	}
	return min(max(replicaRows/20, 1_000), 100_000)
}

// DeleteLog is a table in which the source records deleted keys.
type DeleteLog struct {
	Schema string `json:"schema,omitempty"`
	Name   string `json:"name,omitempty"`
	// Key is empty when the log names its key columns as the table does.
	Key    []string `json:"key,omitempty"`
	Cursor string   `json:"cursor,omitempty"`
}

// Schedule is a five-field cron expression in a zone, or an interval. The zero value never fires.
type Schedule struct {
	Cron string `json:"cron,omitempty"`
	// Zone is the IANA name after CRON_TZ=; empty means UTC.
	Zone  string        `json:"zone,omitempty"`
	Every time.Duration `json:"every,omitempty"`
}

// Reconcile schedules the reconciliation levels.
type Reconcile struct {
	Quick  Schedule `json:"quick,omitzero"`
	Hashes Schedule `json:"hashes,omitzero"`
	Values Schedule `json:"values,omitzero"`
}

// Close configures the month-end control.
type Close struct {
	Schedule     Schedule `json:"schedule,omitzero"`
	PeriodColumn string   `json:"period_column,omitempty"`
	// PeriodTimezone is the zone of a period column that has none, or empty.
	PeriodTimezone string   `json:"period_timezone,omitempty"`
	Sum            []string `json:"sum,omitempty"`
	By             []string `json:"by,omitempty"`
	Keep           bool     `json:"keep,omitempty"`
	// MaxSnapshot bounds how long the source's snapshot is held. The default is two hours.
	MaxSnapshot time.Duration `json:"max_snapshot,omitempty"`
}

// WaitFor is a read-only query that must yield true before a job reads.
type WaitFor struct {
	SQL string `json:"sql,omitempty"`
	// Every defaults to 30 seconds, and Timeout to one hour.
	Every   time.Duration `json:"every,omitempty"`
	Timeout time.Duration `json:"timeout,omitempty"`
}
