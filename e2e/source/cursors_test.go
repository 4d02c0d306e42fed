package source

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/pgtest"
	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

func TestACursorWithoutAZoneLosesNothingWithTheConfigThatInitWrites(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Exec("ALTER DATABASE " + r.DB.Name + " SET timezone = 'America/New_York'")
	r.Exec(`CREATE TABLE orders (id int PRIMARY KEY, updated_at timestamp DEFAULT now()); INSERT INTO orders VALUES (1, '2020-01-01')`)
	r.Run(0, "init", "--source", r.SourceURL)
	require.Contains(t, warnings(r.One(0, "check")), "as UTC or as America/New_York, whichever is earliest; set cursor_timezone")
	r.Sync()
	r.Exec("INSERT INTO orders VALUES (2, DEFAULT), (3, now() AT TIME ZONE 'UTC')")
	require.Equal(t, wrote{2, 0, 0}, r.Sync().Wrote())

	// A session keeps the zone that it started in.
	old := r.Session("SELECT 1")
	r.Exec("ALTER DATABASE " + r.DB.Name + " RESET timezone")
	r.ExecIn(old, "INSERT INTO orders VALUES (4)")
	require.Equal(t, wrote{1, 0, 0}, r.Sync().Wrote())
	r.RequireEqual("orders")
}

func TestARolesZoneCountsAndStatingItCostsNoComparison(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Exec(fmt.Sprintf(`CREATE ROLE %[1]s_app; ALTER ROLE %[1]s_app IN DATABASE %[1]s SET timezone = 'Pacific/Honolulu';
		CREATE ROLE %[1]s_job; ALTER ROLE %[1]s_job IN DATABASE %[1]s SET timezone = -11;
		CREATE TABLE orders (id int PRIMARY KEY, ts timestamp); INSERT INTO orders VALUES (1, '2020-01-01')`, r.DB.Name))
	r.Configure("name: orders, " + byCursor)
	r.Sync()
	r.Exec("SET timezone = -11; INSERT INTO orders VALUES (2, now()); SET timezone = 'Pacific/Honolulu'; INSERT INTO orders VALUES (3, now())")
	require.Equal(t, wrote{2, 0, 0}, r.Sync().Wrote())
	r.Configure("name: orders, cursor_timezone: Pacific/Honolulu, " + byCursor)
	require.Zero(t, r.Sync().RowsRead)
}

// Every transaction of one query string has the now() of its first.
func TestTheTransactionsOfOneQueryStringArrive(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Items("items", 10)
	r.Configure("name: items, " + byCursor)
	r.Sync()
	barrier, writer := r.Session("SELECT pg_advisory_lock(1), pg_advisory_lock(2), pg_advisory_lock(3)"), r.DB.Conn(t)
	written := make(chan error)
	go func() {
		const step = "BEGIN; UPDATE items SET amount = 0 WHERE id = %[1]d; SELECT pg_advisory_xact_lock(%[1]d); COMMIT; "
		_, err := writer.Exec(t.Context(), fmt.Sprintf(step, 1)+fmt.Sprintf(step, 2)+fmt.Sprintf(step, 3))
		written <- err
	}()
	for lock := 1; lock <= 3; lock++ {
		await(r, "the writer waits", fmt.Sprintf(`SELECT count(*) > 0 FROM pg_locks WHERE objid = %d AND NOT granted AND pid = %d`, lock, writer.PgConn().PID()))
		r.Sync()
		r.ExecIn(barrier, fmt.Sprintf("SELECT pg_advisory_unlock(%d)", lock))
	}
	require.NoError(t, <-written)
	ended := now(r)
	require.True(t, r.Sync().Watermark.After(ended))
	r.RequireEqual("items")
}

func TestAReseedToALaterTimeClaimsNothingUntilAComparison(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Items("items", 10)
	r.Configure("name: items, " + byCursor)
	loaded := r.Sync()
	r.Exec("UPDATE items SET amount = 0 WHERE id = 1")
	skipped := now(r)
	r.Run(0, "reseed", "items", "--watermark", skipped.Format(time.RFC3339Nano))
	synced := r.Sync()
	require.False(t, claims(r, "items", skipped))
	require.Equal(t, loaded.Watermark, synced.LoadedThrough)
	require.Contains(t, r.Run(0, "status").Stdout, "changes before it may be missing")

	repaired := r.Reconcile("quick")
	require.Equal(t, wrote{0, 1, 0}, repaired.Wrote())
	require.True(t, claims(r, "items", skipped))
	require.Equal(t, synced.Watermark, repaired.LoadedThrough)
}

func TestQuickReadsNoOlderRowAfterSinceHasMovedLater(t *testing.T) {
	// Another test's open transaction would make every row look recent.
	r := ownServer(t, pgtest.Options{})
	r.Items("items", 300)
	r.Bypass("UPDATE items SET ts = '2010-06-01' WHERE id <= 100; UPDATE items SET ts = '2020-06-01' WHERE id BETWEEN 101 AND 200")
	r.Configure("name: items, since: 2020-01-01, " + byCursor)
	r.Sync()
	r.Configure("name: items, since: 2021-01-01, " + byCursor)
	r.Sync()
	require.Zero(t, r.Reconcile("quick").RowsRead)

	// Rows that are replicated are still compared, and no older one is admitted.
	r.Bypass("UPDATE items SET amount = 0 WHERE id = 101; DELETE FROM items WHERE id = 102; INSERT INTO items VALUES (301, 0, '', '2020-06-01')")
	require.Equal(t, wrote{0, 1, 1}, r.Reconcile("quick").Wrote())
	require.Empty(t, r.Differences("SELECT * FROM items WHERE id BETWEEN 101 AND 300", "items"))
}

func TestRowsThatAreLookedUpByKeyArePaced(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Items("items", 200)
	r.Configure("name: items, " + byCursor)
	r.Sync()
	r.Bypass("UPDATE items SET amount = 0")
	r.Configure("name: items, max_rows_per_second: 100, " + byCursor)
	// A dry run reads each row by key only to judge it.
	running := r.Start("reconcile", "--level", "quick", "--dry-run", "--json")
	await(r, "the look-up is held back", "SELECT count(*) > 0 "+ours+" AND query LIKE '%COPY%= ANY%' AND query_start < now() - interval '1 s'")
	require.Equal(t, wrote{0, 200, 0}, running.Tables(4)[0].Wrote())
}

func TestAZoneOfOurOwnDoesNotHideTheServers(t *testing.T) {
	r := ownServer(t, pgtest.Options{Settings: map[string]string{"timezone": "America/New_York"}})
	r.Exec("CREATE TABLE orders (id serial PRIMARY KEY, ts timestamp DEFAULT now())")
	for _, hide := range []func(*rig.Rig){
		func(own *rig.Rig) { own.SourceURL += "&TimeZone=UTC" },
		func(own *rig.Rig) { own.Exec("ALTER ROLE " + own.DB.Reader + " SET timezone = 'UTC'") },
	} {
		own := r.Sibling()
		hide(own)
		own.Configure("name: orders, " + byCursor)
		own.Sync()
		own.Exec("INSERT INTO orders DEFAULT VALUES")
		require.Equal(t, wrote{1, 0, 0}, own.Sync().Wrote())
	}
}

func TestASyncDoesNotScanForAKeyThatHasNoIndex(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Exec(`CREATE TABLE loose AS SELECT id, repeat('x', 500) AS note, now() - interval '1 day' AS ts FROM generate_series(1, 20000) id;
		CREATE INDEX ON loose (ts); ANALYZE loose`)
	r.Configure("name: loose, key: id, " + byCursor)
	scanned := func() string {
		await(r, "Tidemark's sessions have ended", "SELECT count(*) = 0 "+ours)
		r.DB.AwaitStatistics(t)
		return r.DB.Value(t, "SELECT seq_tup_read FROM pg_stat_user_tables WHERE relname = 'loose'")
	}
	r.Sync()
	r.Exec("INSERT INTO loose VALUES (0, '', now())")
	before := scanned()
	require.Equal(t, wrote{1, 0, 0}, r.Sync().Wrote())
	require.Equal(t, before, scanned())
}
