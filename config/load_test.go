package config

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSmallestConfigGetsEveryDefault(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "tidemark.yaml")
	require.NoError(t, os.WriteFile(path, []byte(head+"tables: bookings"), 0o600))
	c, err := Load(path)
	require.NoError(t, err)

	assert.Equal(t, filepath.Join(dir, ".tidemark"), c.StateDir())
	assert.Equal(t, Temporal{TaskQueue: "tidemark-finance"}, c.Temporal)
	assert.Equal(t, Source{URL: c.Source.URL, MaxConnections: 5, TransactionWait: time.Minute, LockTimeout: time.Minute, ReadTimeout: time.Hour}, c.Source)
	assert.Equal(t, Target{DuckDB: filepath.Join(dir, "warehouse.duckdb"), Schema: "landing", BronzeSchema: "landing_bronze", Heartbeat: time.Hour}, c.Target)
	assert.Equal(t, "UTC", c.Timezone)
	assert.Equal(t, []Table{{
		Schema: "public", Name: "bookings", As: "bookings", CursorTimezone: "UTC", Strategy: FullRefresh, Overlap: time.Hour,
		Backfill: Backfill{ChunkRows: 1_000_000, Parallel: 3}, Close: Close{MaxSnapshot: 2 * time.Hour}, MaxRetainedWAL: 10 << 30,
	}}, c.Tables)
}

func TestEveryTableKeyReachesItsField(t *testing.T) {
	c := mustParse(t, head+`
timezone: europe/paris
mask_key: k
tables:
  - name: Sales."q1.2026"
    as: q1
    key: a, b
    cursor: changed
    cursor_timezone: america/new_york
    strategy: Historical
    overlap: 0
    since: 2026-01-01
    backfill: {chunk_rows: 500k, parallel: 2}
    changes: LOG
    base_table: base
    include: [a, b, changed, no, day, fare]
    mask: no
    columns: {fare: {type: "numeric(18,4)", as: fare_eur}}
    where: fare > 0
    on_bad_value: Fail
    row_security: accept
    deletes: {mode: soft, max: 0, when: gone, log: {table: audit.purged, key: [x, y], cursor: at}}
    schedule: every 15 minutes
    reconcile: {quick: "@hourly", hashes: off, values: 0 3 * * SUN}
    close: {schedule: "@monthly", period_column: day, sum: fare, by: a, keep: yes, max_snapshot: 1 hour}
    deadline: 4:00
    max_staleness: 1d
    wait_for: {sql: "SELECT true;", every: 1m, timeout: 2h}
    max_rows: 1_000_000
    max_rows_per_second: 1e4
    max_retained_wal: 2 GB
`)
	assert.Equal(t, Table{
		Schema: "Sales", Name: "q1.2026", As: "q1", Key: []string{"a", "b"}, Cursor: "changed", CursorTimezone: "America/New_York",
		Strategy: Historical, Since: Since{At: time.Date(2025, 12, 31, 23, 0, 0, 0, time.UTC)}, Backfill: Backfill{500_000, 2},
		FromLog: true, BaseSchema: "public", BaseName: "base",
		Include: []string{"a", "b", "changed", "no", "day", "fare"}, Mask: []string{"no"},
		Columns: map[string]ColumnOverride{"fare": {"numeric(18,4)", "fare_eur"}}, Where: "fare > 0",
		FailOnBadValue: true, AcceptRowSecurity: true,
		Deletes:   Deletes{Soft: true, Max: new(int64(0)), When: "gone", Log: DeleteLog{"audit", "purged", []string{"x", "y"}, "at"}},
		Schedule:  Schedule{Every: 15 * time.Minute},
		Reconcile: Reconcile{Quick: Schedule{Cron: "0 * * * *"}, Values: Schedule{Cron: "0 3 * * sun"}},
		Close:     Close{Schedule{Cron: "0 0 1 * *"}, "day", "", []string{"fare"}, []string{"a"}, true, time.Hour},
		Deadline:  "04:00", MaxStaleness: 24 * time.Hour, WaitFor: WaitFor{"SELECT true", time.Minute, 2 * time.Hour},
		MaxRows: 1_000_000, MaxRowsPerSecond: 10_000, MaxRetainedWAL: 2_000_000_000,
	}, c.Tables[0])
}

func TestEveryPipelineKeyReachesItsField(t *testing.T) {
	t.Setenv("TM_STAGE", "prod")
	c := mustParse(t, `
name: finance-${TM_STAGE}
temporal: {address: "t:7233", namespace: data, task_queue: q}
source: {url: "host=db", max_connections: 8, transaction_wait: 5m, lock_timeout: 10s}
target:
  snowflake: {account: a, user: u, role: r, warehouse: w, database: d, private_key_file: /keys/k.p8, private_key_passphrase: 007}
  duckdb_memory: 1GiB
  heartbeat: Never
  schema: raw
notify:
  slack: https://hooks.example/x
worker: {listen: 9000, ui_port: 9001}
tables: [a]
`)
	assert.Equal(t, "finance-prod", c.Name)
	assert.Equal(t, Temporal{"t:7233", "data", "q", 0, 0}, c.Temporal)
	assert.Equal(t, Source{URL: c.Source.URL, MaxConnections: 8, TransactionWait: 5 * time.Minute, LockTimeout: 10 * time.Second, ReadTimeout: time.Hour}, c.Source)
	passphrase := c.Target.Snowflake.PrivateKeyPassphrase
	assert.Equal(t, Target{DuckDBMemory: 1 << 30, Schema: "raw", BronzeSchema: "raw_bronze", Snowflake: &Snowflake{
		Account: "a", User: "u", Role: "r", Warehouse: "w", Database: "d", PrivateKeyFile: "/keys/k.p8", PrivateKeyPassphrase: passphrase,
	}}, c.Target)
	assert.Equal(t, "007", revealed(passphrase))
	assert.Equal(t, "https://hooks.example/x", revealed(c.Notify[0].Slack))
	assert.Equal(t, Worker{"127.0.0.1:9000", 9001}, c.Worker)
}

func TestExamplesLoadWithoutTheirSecrets(t *testing.T) {
	for _, example := range []string{"tidemark.yaml", "snowflake.yaml"} {
		c, err := Load("../examples/" + example)
		require.NoError(t, err)
		assert.Equal(t, "bookings", c.Tables[0].As)
		assert.NoError(t, c.Tables[0].Close.Schedule.CheckDaylightSaving(time.Now()))
	}
}

func TestMissingFilePointsToInit(t *testing.T) {
	_, err := Load(filepath.Join(t.TempDir(), "tidemark.yaml"))
	requireUsage(t, err, "tidemark init --source URL")
	_, err = Load(t.TempDir())
	requireUsage(t, err, "is a directory")
}

func TestTheWayAFileIsSavedChangesNothing(t *testing.T) {
	const file = head + "\n# a note\ntables:\n  - name: größe\n    where: |\n      a > 1\n      AND b\n"
	inUTF16 := func(s string, order binary.AppendByteOrder) string {
		var data []byte
		for _, unit := range utf16.Encode([]rune(s)) {
			data = order.AppendUint16(data, unit)
		}
		return string(data)
	}
	want := mustParse(t, file).Tables
	require.Equal(t, "a > 1\nAND b", want[0].Where)
	for name, saved := range map[string]string{
		"BOM":                    "\ufeff" + file,
		"CRLF":                   strings.ReplaceAll(file, "\n", "\r\n"),
		"CR":                     strings.ReplaceAll(file, "\n", "\r"),
		"UTF-16LE":               inUTF16("\ufeff"+file, binary.LittleEndian),
		"UTF-16BE":               inUTF16("\ufeff"+file, binary.BigEndian),
		"UTF-16 without a BOM":   inUTF16(file, binary.LittleEndian),
		"no-break spaces":        strings.ReplaceAll(file, ": ", ":\u00a0"),
		"tabs after colons":      strings.ReplaceAll(file, ": ", ":\t"),
		"tabs on comment lines":  strings.ReplaceAll(file, "\n\n#", "\n\t\n\t#"),
		"document start and end": "---\n" + file + "---\n",
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, want, mustParse(t, saved).Tables) })
	}
}

func TestRunawayFilesAreRefusedQuickly(t *testing.T) {
	bomb := "x-0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 15; i++ {
		bomb += fmt.Sprintf("x-%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	start := time.Now()
	refused(t, head+strings.Repeat("#\n", 1<<19), "larger than 1 MiB")
	refused(t, "a: "+strings.Repeat("[", 500_000), "nested more than 20 deep")
	refused(t, "a: "+strings.Repeat("[", 30)+strings.Repeat("]", 30), "nested more than 20 deep")
	refused(t, "a: &a [*a]", "nested more than 20 deep")
	refused(t, "a: &a {<<: *a}", "nested more than 20 deep")
	refused(t, head+"tables: {name: a, exclude: ["+strings.Repeat("c,", 1601)+"]}", "more than 1600 columns")
	refused(t, bomb, "aliases expand")
	refused(t, head+"tables:\n"+strings.Repeat("- t\n", 2001), "2001 tables", "limit of 2000")
	refused(t, head+"defaults: {where: "+strings.Repeat("x", 20_000)+"}\ntables:\n"+strings.Repeat("- t\n", 2000), "repeated for every table")
	assert.Less(t, time.Since(start), 30*time.Second)
}

func FuzzParse(f *testing.F) {
	for _, example := range []string{"tidemark.yaml", "snowflake.yaml"} {
		data, err := os.ReadFile("../examples/" + example)
		require.NoError(f, err)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := Parse("tidemark.yaml", data); err != nil {
			requireUsage(t, err, "tidemark.yaml:")
		}
	})
}
