package group

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/reconcile"
	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

// loadLarge loads a table, and then gives it the pace that makes it large.
func loadLarge(r *rig.Rig, name string, rows int, others ...string) {
	r.T.Helper()
	r.Items(name, rows)
	r.Exec("ANALYZE")
	load(r, nil, append(others, "name: "+name+", cursor: ts")...)
	r.EditConfig("cursor: ts", "cursor: ts, max_rows_per_second: 100, backfill: {chunk_rows: 50, parallel: 1}")
}

func receipts(r *rig.Rig, replica, kind string) string {
	r.T.Helper()
	return r.Value(fmt.Sprintf("SELECT count(*) FROM landing._tm_receipts WHERE replica = '%s' AND kind = '%s'", replica, kind))
}

func TestAMemberDoesWhatATableOnItsOwnDoes(t *testing.T) {
	r := alone(t, rig.DuckDB, holding)
	start(r)

	inTurn(r, "a large one reads only the rows with a value in a new column", func(t *testing.T) {
		loadLarge(r, "large", 300, "name: first, changes: xmin")
		r.Exec("ALTER TABLE large ADD COLUMN x int; UPDATE first SET note = 'new'")
		filled := r.ByName(0, "sync")["large"]
		require.Equal(t, [2]int64{0, 0}, [2]int64{filled.RowsRead, filled.Updated})
		requireOneCut(r, "first", "large")

		r.Bypass("ALTER TABLE large ADD COLUMN y int; UPDATE large SET y = id WHERE id <= 2")
		r.Exec("UPDATE large SET note = 'new' WHERE id = 3; UPDATE first SET note = 'newer'")
		filled = r.ByName(0, "sync")["large"]
		require.Equal(t, [2]int64{3, 3}, [2]int64{filled.RowsRead, filled.Updated})
		requireOneCut(r, "first", "large")
	})

	inTurn(r, "a new column makes no repairs of a small one's changes", func(t *testing.T) {
		r.Exec("CREATE TABLE booked (id int PRIMARY KEY, day date, amount int); INSERT INTO booked SELECT i, '2025-11-01', i FROM generate_series(1, 5) i")
		load(r, nil, "name: booked, changes: xmin, close: {period_column: day, sum: [amount]}")
		r.Run(0, "close", "2025-11")
		r.Exec("ALTER TABLE booked ADD COLUMN x int DEFAULT 1; UPDATE booked SET amount = 9 WHERE id = 1; DELETE FROM booked WHERE id = 2")
		require.Equal(t, [3]int64{0, 4, 1}, r.Sync().Wrote())
		requireOneCut(r, "booked")
		changes := r.Run(4, "close", "2025-11", "--diff", "--json").Stdout
		require.Regexp(t, "(?s)id=1.*id=2|id=2.*id=1", changes)
		require.NotRegexp(t, `"repaired": ?true`, changes)
	})

	inTurn(r, "an approval of its window outlasts a cancel of its deletes", func(t *testing.T) {
		load(r, []string{"twice"}, "name: twice, changes: xmin, max_rows: 2, deletes: {max: 2}")
		r.Exec("UPDATE twice SET note = 'new' WHERE id <= 3; DELETE FROM twice WHERE id > 7")
		require.Equal(t, "max_rows", r.One(3, "sync").Hold.Reason)
		require.Equal(t, "deletes", r.One(3, "approve", "twice", "--reason", "many").Hold.Reason)
		r.Run(0, "cancel", "twice", "--reason", "keep")
		require.Equal(t, [3]int64{0, 3, 0}, r.Sync().Wrote())
		require.Equal(t, [][]string{{"approve", "many"}, {"cancel", "keep"}},
			r.Query("SELECT action, reason FROM landing._tm_audit WHERE replica = 'twice' AND action IN ('approve', 'cancel') ORDER BY 1"))
	})

	inTurn(r, "a full refresh is held again after a cancel, and says so", func(t *testing.T) {
		r.Exec("CREATE TABLE shrunk AS SELECT generate_series(1, 10) AS n")
		load(r, nil, "name: shrunk, cursor: auto, deletes: {max: 2}")
		r.Exec("DELETE FROM shrunk WHERE n <= 3")
		require.Contains(t, r.Run(3, "sync").Output(), "the next sync is held again")
		r.Run(0, "cancel", "shrunk")
		require.Equal(t, "deletes", r.One(3, "sync").Hold.Reason)
		require.EqualValues(t, 3, r.One(0, "approve", "shrunk", "--reason", "meant").Deleted)
	})

	inTurn(r, "an edit in the warehouse is drift though the cut reads its row", func(t *testing.T) {
		r.Items("keyed", 5)
		r.Exec("CREATE TABLE keyless AS TABLE keyed")
		load(r, nil, "name: keyed, strategy: full_refresh", "name: keyless, cursor: auto")
		for _, table := range []string{"keyed", "keyless"} {
			edit := "UPDATE landing." + table + " SET amount = 0 WHERE id = 1"
			r.Tamper(edit)
			r.Tamper("DELETE FROM landing." + table + " WHERE id = 2")
			r.Exec("UPDATE " + table + " SET note = 'no drift' WHERE id = 3")
			whole := r.Reconcile("values", table)
			require.EqualValues(t, 2, whole.Drift, table)
			require.Equal(t, [][]string{{"5", "0"}}, r.Query("SELECT count(*), count(*) FILTER (amount = 0) FROM landing."+table))

			r.Tamper(edit)
			require.Equal(t, whole.Verified.Values, r.Reconcile("values", table, "--where", "id > 1").Verified.Values, table)
			require.Equal(t, "1", r.Value("SELECT count(*) FROM landing."+table+" WHERE amount = 0"), table)
		}
	})

	inTurn(r, "a forced sync that waits its turn rewrites rows", func(t *testing.T) {
		r.Items("forced", 300)
		r.Exec("UPDATE forced SET note = 'within the overlap' WHERE id = 1; ANALYZE")
		r.Configure("name: forced, cursor: ts, overlap: 1h, max_rows_per_second: 100")
		require.Equal(t, [3]int64{300, 1, 0}, r.Sync("--force").Wrote())
		require.Zero(t, r.Sync().Updated)
	})
}

func TestAListingWithTooManyKeysIsNotComparedInACut(t *testing.T) {
	r := alone(t, rig.DuckDB, skipping)
	start(r)
	// overflow adds keys to a comparison's list while it runs, which spares the test a table with so many rows.
	overflow := func(name string, args ...string) *rig.Process {
		loadLarge(r, name, 600)
		r.Tamper("UPDATE landing." + name + " SET amount = 0 WHERE id = 600")
		running := r.Start(append([]string{"reconcile", name, "--level", "values", "--json"}, args...)...)
		r.Eventually("the comparison runs", func() bool { return r.One(0, "status", name).Running.Stage == "compare values" })
		r.Run(0, "pause", name, "--wait")
		r.Tamper(fmt.Sprintf(`INSERT INTO landing._tm_keys SELECT k.* REPLACE (
				replace(list_id, '-ranges', '-keys') AS list_id, 1 + range AS place, '["' || (1000 + range) || '"]' AS row_key)
			FROM (FROM landing._tm_keys WHERE replica = '%s' AND list_id LIKE 'listed-%%-ranges' LIMIT 1) k, range(%d)`, name, reconcile.MostListed+1))
		r.Run(0, "resume", name)
		return running
	}

	inTurn(r, "the member's own job compares it", func(t *testing.T) {
		repaired := overflow("a").Tables(0)[0]
		require.Equal(t, "1", receipts(r, "a", "repair"))
		require.EqualValues(t, 1, repaired.Drift)
		require.False(t, repaired.Verified.Values.IsZero())
		requireOneCut(r, "a")
		require.Equal(t, "0", r.Value("SELECT count(*) FROM landing._tm_keys"))
	})

	inTurn(r, "one with a filter is refused", func(t *testing.T) {
		require.Contains(t, overflow("b", "--where", "id < 600").Tables(2)[0].Error, "narrow --where")
		r.Tables(0, "sync")
		require.Equal(t, "1", r.Value("SELECT count(*) FROM landing.b WHERE amount = 0"))
	})
}
