package sync

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

func TestEveryKindOfKeyAndRelationLoadsInBoundedChunks(t *testing.T) {
	keyed := []struct{ name, columns, key, values string }{
		{"skewed", "k bigint", "k", "CASE WHEN i = 1 THEN -9223372036854775808 WHEN i > 240 THEN 9223372036854775807 - (250 - i) * 1e15 ELSE i END"},
		{"uuids", "k uuid", "k", "md5(i::text)::uuid"},
		{"texts", `k text COLLATE linguistic`, "k", `(ARRAY['a-b', 'ab', 'B', 'a', 'é''', E'\\ ', '🌊'])[i % 7 + 1] || i`},
		{"pairs", "a text, b date", "a, b", "CASE WHEN i < 240 THEN 'most' ELSE 'Rest' END, '2024-01-01'::date + i"},
	}
	rig.Both(t, func(t *testing.T, r *rig.Rig) {
		r.DB.CreateLinguisticCollation(t)
		r.Exec(`
			CREATE TABLE parted (k int PRIMARY KEY, n int, ts timestamptz) PARTITION BY HASH (k);
			CREATE TABLE parted_0 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 0);
			CREATE TABLE parted_1 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 1);
			INSERT INTO parted SELECT i, i, '2024-01-01Z' FROM generate_series(1, 250) i;
			CREATE VIEW viewed AS TABLE parted;
			CREATE MATERIALIZED VIEW stored AS TABLE parted`)
		names := []string{"parted", "viewed", "stored"}
		settings := []string{"name: parted", "name: viewed, key: k", "name: stored, key: k"}
		const change = "UPDATE %s SET n = -n, ts = now() WHERE n %% 50 = 0;"
		changes := fmt.Sprintf(change, "parted") + "REFRESH MATERIALIZED VIEW stored;"
		for _, k := range keyed {
			r.Exec(fmt.Sprintf(`CREATE TABLE %[1]s (%[2]s, n int, ts timestamptz, PRIMARY KEY (%[3]s));
				INSERT INTO %[1]s SELECT %[4]s, i, '2024-01-01Z' FROM generate_series(1, 250) i`, k.name, k.columns, k.key, k.values))
			names, settings, changes = append(names, k.name), append(settings, "name: "+k.name), changes+fmt.Sprintf(change, k.name)
		}
		r.Top = "defaults: {cursor: ts, overlap: 0s, backfill: {chunk_rows: 100}}"
		r.Configure(settings...)

		for _, table := range r.Tables(0, "sync") {
			require.EqualValues(t, 250, table.RowsRead, table.Table)
		}
		require.Equal(t, slices.Repeat([][]string{{"3", "true"}}, len(names)),
			r.Query("SELECT count(*), max(rows_read) <= 100 FROM landing._tm_receipts WHERE kind = 'backfill' GROUP BY replica"))
		r.Exec(changes)
		for i, table := range r.Tables(0, "sync") {
			require.Equal(t, [3]int64{0, 5, 0}, table.Wrote(), table.Table)
			r.RequireEqual(names[i])
		}
	})
}

func TestAViewThatYieldsADuplicateOrNullKeyFailsAndNamesIt(t *testing.T) {
	rig.Both(t, func(t *testing.T, r *rig.Rig) {
		r.Exec(`
			CREATE TABLE base (k int, kind text, ts timestamptz DEFAULT now());
			INSERT INTO base SELECT i, 'sound', '2024-01-01Z' FROM generate_series(1, 20) i;
			CREATE VIEW twice AS SELECT * FROM base WHERE kind IN ('sound', 'twice');
			CREATE VIEW nameless AS SELECT * FROM base WHERE kind IN ('sound', 'nameless');
			CREATE VIEW sound AS SELECT * FROM base WHERE kind = 'sound'`)
		r.Top = "defaults: {key: k, cursor: ts, overlap: 0s}"
		r.Configure("name: twice", "name: nameless", "name: sound")
		before := r.Tables(0, "sync")
		bronze, replica := contents(r, "landing_bronze.twice"), contents(r, "landing.twice")

		r.Exec("INSERT INTO base VALUES (77, 'twice'), (77, 'twice'), (NULL, 'nameless'), (21, 'sound')")
		r.Configure("name: twice", "name: nameless", "name: sound", "name: base, where: k = 77")
		after := r.Tables(1, "sync")
		require.Contains(t, after[0].Error, "more than one row with the key k=77")
		require.Contains(t, after[1].Error, "k=NULL")
		require.Equal(t, before[0].Watermark, after[0].Watermark)
		require.Equal(t, before[1].Watermark, after[1].Watermark)
		require.Equal(t, bronze, contents(r, "landing_bronze.twice"))
		require.Equal(t, replica, contents(r, "landing.twice"))
		require.Equal(t, [3]int64{1, 0, 0}, after[2].Wrote(), "one table's failure must not stop the others")
		require.Contains(t, after[3].Error, "k=77", "a backfill must notice too")
		requireNoLeftovers(r)
	})
}

// The second row is alone in its window, so nothing in the batch itself is duplicated.
func TestADuplicateKeyAcrossWindowsNeverDuplicatesTheReplica(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Exec("CREATE TABLE base AS SELECT 1 AS k, 'old' AS note, '2024-01-01Z'::timestamptz AS ts; CREATE VIEW twice AS TABLE base")
	r.Configure("name: twice, key: k, cursor: ts")
	r.Sync()
	r.Exec("INSERT INTO base VALUES (1, 'new', now())")
	r.Start("sync").Wait()
	require.Equal(t, "1", r.Value("SELECT count(*) FROM landing.twice"))
	require.Contains(t, r.One(1, "reconcile").Error, "k=1")
}

func TestAComparisonOfSeveralRangesFindsANullKey(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Exec("CREATE TABLE base AS SELECT k, '2024-01-01Z'::timestamptz AS ts FROM generate_series(1, 100) k; ANALYZE base")
	r.Configure("name: base, key: k, cursor: ts, backfill: {chunk_rows: 20}")
	r.Sync()
	r.Exec("INSERT INTO base VALUES (NULL, '2024-01-01Z')")
	require.Contains(t, r.One(1, "reconcile").Error, "k=NULL")
}
