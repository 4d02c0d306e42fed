package reconcile

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest"
)

// scannedRows counts the rows of each table that the source has read. A session reports its share when it ends.
func scannedRows(t *testing.T, r *rig.Rig) map[string]int {
	r.Eventually("the other sessions have ended", func() bool {
		return r.DB.Value(t, "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()") == "0"
	})
	r.DB.AwaitStatistics(t)
	counts := map[string]int{}
	for _, row := range r.DB.Rows(t, "SELECT relname, seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables") {
		n, err := strconv.Atoi(row[1])
		require.NoError(t, err)
		counts[row[0]] = n
	}
	return counts
}

func TestHeavyDriftScansTheSourceAFewTimes(t *testing.T) {
	const rows = 20_000
	r := rig.New(t, rig.DuckDB)
	// No cursor has an index. The dense key has both signs.
	keys := map[string]string{"dense": "id", "sparse": "wide", "pairs": "tenant, wide"}
	var tables []string
	for name, key := range keys {
		r.Exec(fmt.Sprintf(`CREATE TABLE %[1]s WITH (autovacuum_enabled = off) AS
			SELECT i - 10000 AS id, i / 3000 AS tenant, i * 1000000007::bigint AS wide, 0 AS n, now() - interval '1 day' AS ts FROM generate_series(1, %[3]d) i;
			ALTER TABLE %[1]s ADD PRIMARY KEY (%[2]s); ANALYZE %[1]s`, name, key, rows))
		tables = append(tables, "name: "+name+", cursor: ts, overlap: 0s, backfill: {chunk_rows: 2000}, deletes: {max: 10000}")
	}
	r.Configure(tables...)
	r.Tables(0, "sync")
	for _, round := range []struct {
		level, change string
		wrote         [3]int64
	}{
		{"quick", "UPDATE %s SET n = 1 WHERE id %% 5 = 0", [3]int64{0, rows / 5, 0}},
		{"hashes", "UPDATE %s SET n = 2 WHERE id %% 5 = 0", [3]int64{0, rows / 5, 0}},
		{"quick", "DELETE FROM %s WHERE id %% 2 = 0", [3]int64{0, 0, rows / 2}},
	} {
		for name := range keys {
			r.Exec(fmt.Sprintf(round.change, name))
		}
		before := scannedRows(t, r)
		repaired := byName(r.Tables(0, "reconcile", "--level", round.level))
		for name, after := range scannedRows(t, r) {
			times := float64(after-before[name]) / rows
			t.Logf("%s, %s: scanned %.1f times", fmt.Sprintf(round.change, name), round.level, times)
			assert.True(t, times >= 0.5 && times <= 5, "%s was scanned %.1f times", name, times)
			require.Equal(t, round.wrote, repaired[name].Wrote(), name)
			if round.level == "quick" {
				require.Equal(t, round.wrote[1], repaired[name].RowsRead, "%s: only the written rows are read", name)
			}
		}
	}
	for name := range keys {
		r.RequireEqual(name)
	}
}

// The index cannot cut one tenant's rows in the target's order, so they make one range.
func TestOneLargeTenantIsRepairedInSmallBatches(t *testing.T) {
	rig.Both(t, func(t *testing.T, r *rig.Rig) {
		r.DB.CreateLinguisticCollation(t)
		r.Exec(`CREATE TABLE items (tenant int, name text COLLATE linguistic, n int, ts timestamptz, PRIMARY KEY (tenant, name));
			INSERT INTO items SELECT 1 + i / 1000, (ARRAY['a', 'B', 'é', '"\'])[1 + i % 4] || i, 0, now() - interval '1 day' FROM generate_series(1, 1000) i`)
		live(r, items)
		for _, command := range [][]string{{"reconcile", "--level", "quick"}, {"reconcile", "--level", "hashes"}, {"close", "2024-03"}} {
			r.Exec("UPDATE items SET n = n + 1")
			before := lastReceipt(r, "items")
			repaired := r.One(0, command...)
			require.Equal(t, [3]int64{0, 1000, 0}, repaired.Wrote(), command)
			if command[0] == "reconcile" {
				require.EqualValues(t, 1000, repaired.RowsRead, command)
			}
			assert.Equal(t, "0", r.Value("SELECT count(*) FROM landing._tm_receipts WHERE updated > 400 AND seq > "+before), command)
			r.RequireEqual("items")
		}
	})
}

func TestARetryCountsTheBatchesOfEarlierAttempts(t *testing.T) {
	r := rig.New(t, rig.Snowflake)
	r.DB.CreateLinguisticCollation(t)
	r.Exec(`CREATE TABLE items (tenant int, name text COLLATE linguistic, n int, ts timestamptz, PRIMARY KEY (tenant, name));
		INSERT INTO items SELECT 1, i, 0, now() - interval '1 day' FROM generate_series(1, 1000) i;
		INSERT INTO items VALUES (1, 'latest', 0, now())`)
	live(r, items)
	for _, failure := range []snowtest.Fault{{Match: "^COPY INTO", Skip: 1}, {Match: "^COMMIT", Kind: snowtest.LoseReply}} {
		r.Exec("UPDATE items SET n = n + 1 WHERE name <> 'latest'")
		injected := r.Snow.Inject(failure)
		repaired := r.Reconcile("hashes")
		require.Equal(t, 1, injected.Count())
		assert.Equal(t, [3]int64{0, 1000, 0}, repaired.Wrote(), failure.Match)
		assert.EqualValues(t, 1000, repaired.Drift, failure.Match)
		assert.EqualValues(t, 1000, r.One(0, "status").Verified.Drift, failure.Match)
	}
	r.RequireEqual("items")
}

func TestEachRangeOfARepairDoesNotReadTheWholeWindow(t *testing.T) {
	const rows = 2000
	r := rig.New(t, rig.DuckDB)
	r.Items("items", rows)
	r.Exec("ANALYZE items")
	r.Configure("name: items, cursor: ts, backfill: {chunk_rows: 100}")
	r.Tables(0, "sync")
	r.Exec("UPDATE items SET amount = amount + 1, ts = now()")
	entriesRead := func() int {
		scannedRows(t, r) // It waits for the statistics.
		n, err := strconv.Atoi(r.DB.Value(t, "SELECT idx_tup_read FROM pg_stat_user_indexes WHERE indexrelname = 'items_ts_idx'"))
		require.NoError(t, err)
		return n
	}
	before := entriesRead()
	repaired := r.Reconcile("hashes")
	require.Equal(t, [2]int64{rows, 0}, [2]int64{repaired.Updated, repaired.Drift})
	read := entriesRead() - before
	require.Positive(t, read)
	require.Less(t, read, 3*rows)
}
