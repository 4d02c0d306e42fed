package group

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

func TestAMemberThatSatOutLosesNoChange(t *testing.T) {
	r := alone(t, rig.DuckDB, skipping)
	start(r)

	inTurn(r, "its name in the target is changed and put back", func(t *testing.T) {
		load(r, []string{"a", "b"}, "name: a, changes: log", "name: b, changes: log")
		r.Configure("name: a, changes: log, as: other", "name: b, changes: log")
		r.Exec("UPDATE a SET note = 'new' WHERE id = 1; DELETE FROM a WHERE id = 2")
		r.Tables(3, "sync")
		r.Configure("name: a, changes: log", "name: b, changes: log")
		require.Equal(t, [3]int64{0, 1, 1}, r.ByName(0, "sync")["a"].Wrote())
		require.Equal(t, "0", r.Value("SELECT count(*) FROM landing._tm_keys"))
	})

	inTurn(r, "it is put back after a reload under the other name", func(*testing.T) {
		load(r, []string{"c", "d"}, "name: c, changes: log", "name: d, cursor: ts, overlap: 0s")
		r.Exec("UPDATE c SET note = 'new' WHERE id = 1; UPDATE d SET note = 'new' WHERE id = 1")
		r.Configure("name: c, changes: log, as: c2", "name: d, cursor: ts, overlap: 0s, as: d2")
		r.Run(0, "reload", "c", "--yes")
		r.Run(0, "reload", "d", "--yes")
		r.Configure("name: c, changes: log", "name: d, cursor: ts, overlap: 0s")
		r.Tables(0, "sync")
		requireOneCut(r, "c", "d")
	})

	inTurn(r, "its pending keys are lost", func(t *testing.T) {
		load(r, []string{"e", "f"}, "name: e, changes: log", "name: f, changes: log")
		r.Run(0, "pause", "e")
		r.Exec("DELETE FROM e WHERE id = 1")
		r.Tables(1, "sync")
		r.Tamper("DELETE FROM landing._tm_keys")
		r.Run(0, "resume", "e")
		require.EqualValues(t, 1, r.ByName(0, "sync")["e"].Deleted)
	})

	inTurn(r, "it alone is restored in the target", func(*testing.T) {
		load(r, []string{"h", "i"}, "name: h, changes: log", "name: i, changes: log")
		seq := r.Value("SELECT max(seq) FROM landing._tm_receipts WHERE replica = 'h'")
		r.Exec("UPDATE h SET note = 'new' WHERE id = 1")
		r.Tables(0, "sync")
		r.Tamper("UPDATE landing.h SET note = 'note 1', _tm_hash = 0 WHERE id = 1")
		r.Tamper("DELETE FROM landing._tm_receipts WHERE replica = 'h' AND seq > " + seq)
		r.Tables(3, "sync")
		r.Run(0, "reseed", "h", "--from-target")
		r.Tables(0, "sync")
		requireOneCut(r, "h", "i")
	})

	inTurn(r, "the documented query is false until it is back", func(t *testing.T) {
		page, err := os.ReadFile("../../docs/groups.md")
		require.NoError(t, err)
		query := regexp.MustCompile("(?s)```sql\n(.*?)```").FindStringSubmatch(string(page))[1]
		r.Top = "defaults: {group: billing}\ngroups: {billing: {on_problem: skip}}"
		r.Items("invoices", 1)
		r.Items("invoice_lines", 1)
		r.Exec("CREATE TABLE payments (id int)")
		r.Configure("name: invoices, changes: xmin", "name: invoice_lines, changes: xmin", "name: payments, changes: xmin")
		r.Tables(2, "sync")
		require.Equal(t, "false", r.Value(query))
		r.Exec("ALTER TABLE payments ADD PRIMARY KEY (id)")
		r.Tables(0, "sync")
		require.Equal(t, "true", r.Value(query))
	})
}

func TestACancelKeepsNoMoreThanWasHeld(t *testing.T) {
	r := alone(t, rig.DuckDB, skipping)
	start(r)

	inTurn(r, "in a cut", func(t *testing.T) {
		load(r, []string{"a"}, "name: a, changes: log, deletes: {max: 2}")
		r.Exec("DELETE FROM a WHERE id <= 3")
		r.Tables(3, "sync")
		r.Exec("DELETE FROM a WHERE id <= 7")
		r.Run(0, "cancel", "a")
		require.Contains(t, r.One(3, "sync").Hold.Cause, "7 of the replica's 10 rows")
		require.EqualValues(t, 7, r.One(0, "approve", "a", "--reason", "meant").Deleted)
	})

	inTurn(r, "in a job of the member's own", func(t *testing.T) {
		r.Items("large", 300)
		r.Exec("ANALYZE")
		load(r, nil, "name: large, changes: log, deletes: {max: 2}")
		r.EditConfig("changes: log", "changes: log, max_rows_per_second: 100")
		r.Exec("CREATE TABLE copy AS TABLE large; TRUNCATE large; INSERT INTO large SELECT * FROM copy WHERE id > 5")
		require.Equal(t, "deletes", r.One(3, "sync").Hold.Reason)
		r.Run(0, "cancel", "large")
		r.Exec("DELETE FROM large WHERE id = 6")
		r.Tables(0, "sync")
		require.Equal(t, [][]string{{"299", "0"}}, r.Query("SELECT count(*), count(*) FILTER (id = 6) FROM landing.large"))
	})
}

func TestARequestWaitsForTheJobThatAMemberHasAlready(t *testing.T) {
	r := alone(t, rig.DuckDB, skipping)
	start(r)
	large := func(name string) {
		r.Items(name, 300)
		r.Exec("ANALYZE")
		r.Configure("name: " + name + ", changes: log, max_rows_per_second: 100, backfill: {chunk_rows: 50, parallel: 1}")
	}

	inTurn(r, "one that runs", func(t *testing.T) {
		large("a")
		first := r.Start("sync", "--json")
		r.Eventually("the backfill has a chunk", func() bool { return r.One(0, "status", "a").Running.Done > 0 })
		require.False(t, r.Reconcile("values", "a").Verified.Values.IsZero())
		first.Tables(0)
	})

	inTurn(r, "one that the same cut hands out", func(t *testing.T) {
		large("b")
		require.False(t, r.Reconcile("values", "b").Verified.Values.IsZero())
	})
}

func TestARestoredSourceIsAcceptedThoughItLacksAMember(t *testing.T) {
	r := alone(t, rig.DuckDB, skipping)
	r.Items("a", 10)
	restored, err := r.DB.Cluster.Copy()
	require.NoError(t, err)
	t.Cleanup(restored.Stop)
	r.Exec("SELECT pg_switch_wal(); SELECT pg_logical_emit_message(false, 'other', repeat('x', 40 << 20))")
	load(r, []string{"later"}, "name: 'public.*', changes: log")

	r.DB = r.DB.On(restored)
	r.SourceURL = r.DB.URL
	r.Worker()
	require.Contains(t, r.Run(3, "sync").Output(), "--accept-source")
	r.Run(0, "reseed", "--group", "g", "--from-target", "--accept-source")
	tables := r.ByName(1, "sync")
	require.Equal(t, "succeeded", tables["a"].Outcome)
	require.Contains(t, tables["later"].Error, "the source has dropped public.later")
	require.Equal(t, "NULL", cuts(r)["later"])
}
