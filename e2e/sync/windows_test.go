package sync

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

func TestEqualTimestampsAcrossAChunkEdge(t *testing.T) {
	r := rig.New(t, rig.Snowflake)
	r.Items("items", 250)
	r.Configure(items + ", backfill: {chunk_rows: 100}")
	require.Equal(t, [3]int64{250, 0, 0}, r.Sync().Wrote())
	touch(r, 1, 250)
	require.Equal(t, "1", r.DB.Value(t, "SELECT count(DISTINCT ts) FROM items"))
	requireCatchesUp(r, 250)
	require.Equal(t, "3", r.Value("SELECT count(*) FROM landing._tm_receipts WHERE kind = 'window' AND rows_read BETWEEN 1 AND 100"))
	require.Zero(t, r.Sync().RowsRead, "re-reading must stop once the overlap has passed")
}

func TestAFutureCursorDoesNotHideLaterRows(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Items("items", 100)
	r.Bypass("UPDATE items SET ts = CASE id WHEN 1 THEN now() + interval '10 years' WHEN 2 THEN 'infinity' END WHERE id <= 3")
	r.Configure(items)
	r.Sync()
	requireArrival := func() {
		touch(r, 11, 15)
		synced := r.Sync()
		require.Equal(t, [3]int64{0, 5, 0}, synced.Wrote())
		require.Equal(t, "t", r.DB.Value(t, fmt.Sprintf("SELECT '%s' <= now()", synced.Watermark.Format(time.RFC3339Nano))))
		require.Empty(t, r.Differences("SELECT id, amount, note, nullif(ts, 'infinity') AS ts FROM items", "items"))
	}
	requireArrival()
	r.WipeTemporal()
	r.Run(0, "reseed", "items", "--from-target")
	requireArrival()
}

func TestAWindowRunTwiceChangesNothing(t *testing.T) {
	rig.Both(t, func(t *testing.T, r *rig.Rig) {
		r.Items("items", 100)
		r.Configure("name: items, cursor: ts")
		r.Sync()
		touch(r, 1, 10)
		requireCatchesUp(r, 10)
		before := contents(r, "landing.items")

		r.Run(0, "reseed", "items", "--from-target") // It forgets which rows of the overlap have been read.
		again := r.Sync()
		require.EqualValues(t, 10, again.RowsRead)
		require.Zero(t, again.Wrote())
		rerun := r.Sync("--from", "2020-01-01")
		require.EqualValues(t, 100, rerun.RowsRead)
		require.Zero(t, rerun.Wrote())
		require.Equal(t, again.Watermark, rerun.Watermark)
		require.Equal(t, before, contents(r, "landing.items"))
		requireNoLeftovers(r)
	})
}

func TestThreeTimeZonesAcrossBothDaylightSavingNights(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Env = []string{"TZ=Pacific/Auckland"}
	r.Exec(fmt.Sprintf(`
		ALTER ROLE %[1]s SET TimeZone = 'America/Los_Angeles';
		ALTER ROLE %[1]s SET DateStyle = 'SQL, DMY';
		CREATE TABLE zoned (written timestamptz PRIMARY KEY, ts timestamptz);
		CREATE TABLE wall (written timestamptz PRIMARY KEY, ts timestamp)`, r.DB.Reader))
	r.Top = "defaults: {cursor: ts, overlap: 30m}"
	r.Configure("name: zoned", "name: wall, cursor_timezone: Europe/Paris")
	r.Tables(0, "sync")

	// Paris changes its clocks at 01:00 UTC, and each window starts on the other side of that.
	for _, night := range []struct{ date, watermark, firstZoned, firstWall string }{
		{"2025-03-30", "03:10:00+02:00", "00:40", "00:40"},
		// 02:10+01 is written after 02:30+02, so the whole repeated hour must be read.
		{"2025-10-26", "02:00:00+01:00", "00:30", "00:00"},
	} {
		r.Exec(fmt.Sprintf(`
			INSERT INTO zoned SELECT t, t FROM generate_series('%[1]s 01:00Z'::timestamptz - interval '14 hours', '%[1]s 15:00Z', '10 minutes') t;
			INSERT INTO wall SELECT written, written AT TIME ZONE 'Europe/Paris' FROM zoned ON CONFLICT DO NOTHING`, night.date))
		for table, first := range map[string]string{"zoned": night.firstZoned, "wall": night.firstWall} {
			r.Run(0, "reseed", table, "--watermark", night.date+"T"+night.watermark)
			// Rows before the window are left out of the source's side, so reading too much fails too.
			r.Exec(fmt.Sprintf(`CREATE TABLE IF NOT EXISTS due_%[1]s (LIKE %[1]s);
				INSERT INTO due_%[1]s SELECT * FROM %[1]s WHERE written >= '%[2]s %[3]sZ'`, table, night.date, first))
		}
		r.Tables(0, "sync")
		require.Empty(t, r.Differences("TABLE due_zoned", "zoned"), night.date)
		require.Empty(t, r.Differences("TABLE due_wall", "wall"), night.date)
	}
}

func TestSinceLeavesOutOlderRowsUntilItMovesEarlier(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Items("items", 100)
	r.Bypass("UPDATE items SET ts = CASE WHEN id > 1 THEN '2024-01-01Z'::timestamptz + (id - 1) * interval '24 hours' END")
	r.Configure(items + ", since: 2024-03-01")
	require.EqualValues(t, 41, r.Sync().RowsRead)
	require.Empty(t, r.Differences("SELECT * FROM items WHERE id = 1 OR id > 60", "items"))
	require.Equal(t, "2024-03-01T00:00:00Z", r.One(0, "status").Since.Format(time.RFC3339))

	touch(r, 2, 2)
	r.Configure(items + ", since: 2024-02-01")
	widened := r.Sync()
	require.Equal(t, [3]int64{30, 0, 0}, widened.Wrote())
	require.EqualValues(t, 30, widened.RowsRead, "only February and the changed row are read")
	require.Empty(t, r.Differences("SELECT * FROM items WHERE id <= 2 OR id > 31", "items"))
}
