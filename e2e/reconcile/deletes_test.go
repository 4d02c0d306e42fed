package reconcile

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

func deletedKeys(r *rig.Rig) []string {
	r.T.Helper()
	return column(r.Query("SELECT row_key FROM landing._tm_audit WHERE action = 'delete' ORDER BY 1"))
}

func TestSoftDeletesAndRevival(t *testing.T) {
	rig.Both(t, func(t *testing.T, r *rig.Rig) {
		r.Items("items", 20)
		live(r, items+", deletes: {mode: soft}, close: {sum: amount}")
		marked := func() [][]string {
			return r.Query("SELECT id, note FROM landing.items WHERE _tm_deleted_at IS NOT NULL ORDER BY 1")
		}
		r.Exec("CREATE TABLE purged AS SELECT * FROM items WHERE id <= 3; DELETE FROM items WHERE id <= 3")
		require.Equal(t, [3]int64{0, 0, 3}, r.Reconcile("quick").Wrote())
		require.Equal(t, [][]string{{"1", "note 1"}, {"2", "note 2"}, {"3", "note 3"}}, marked())
		require.Zero(t, r.Reconcile("values").Wrote())

		// One key returns by the cursor; the other exactly as it was, so that its hash is the stored one.
		r.Exec("INSERT INTO items SELECT * FROM purged WHERE id = 1")
		r.Bypass("INSERT INTO items SELECT * FROM purged WHERE id = 2")
		r.Sync()
		require.Len(t, marked(), 2)
		r.Reconcile("hashes")
		require.Equal(t, [][]string{{"3", "note 3"}}, marked())
		require.Equal(t, "20", r.Value("SELECT count(*) FROM landing.items"))
		require.Equal(t, []string{`["1"]`, `["2"]`, `["3"]`}, deletedKeys(r))
		r.RequireEqual("items")
		require.Equal(t, pair{"19", "19"}, readEvidence(t, r.One(0, "close", "2024-03")).Rows)
	})
}

func TestTooManyDeletesHoldTheTable(t *testing.T) {
	rig.Both(t, func(t *testing.T, r *rig.Rig) {
		r.Items("items", 300)
		live(r, items+", deletes: {max: 5}")
		rows := func() string { return r.Value("SELECT count(*) FROM landing.items") }

		// No range by itself is over the limit.
		r.Exec("DELETE FROM items WHERE id % 50 = 0")
		held := r.One(3, "reconcile")
		require.Equal(t, "held", held.State)
		require.Contains(t, held.Hold.Cause, "6 of the replica's 300 rows")
		require.Contains(t, held.Error, "tidemark approve public.items")
		require.Equal(t, "300", rows())
		r.One(3, "sync")

		require.Equal(t, "live", r.One(0, "cancel", "items").State)
		require.Zero(t, r.Sync().Wrote(), "a cancelled job leaves no deletes for the next one")
		require.Equal(t, "300", rows())
		require.Empty(t, deletedKeys(r))

		r.One(3, "reconcile", "--level", "quick")
		// An approval covers no key that has come back, and none that went later.
		r.Bypass("INSERT INTO items (id, note) VALUES (50, 'back'); DELETE FROM items WHERE id = 1")
		approved := r.One(0, "approve", "items", "--reason", "the yearly purge")
		require.Equal(t, [3]int64{0, 1, 5}, approved.Wrote())
		require.Equal(t, "live", approved.State)
		require.Equal(t, []string{`["100"]`, `["150"]`, `["200"]`, `["250"]`, `["300"]`}, deletedKeys(r))
		require.Equal(t, "the yearly purge", r.Value("SELECT reason FROM landing._tm_audit WHERE action = 'approve'"))

		r.Exec("DELETE FROM items WHERE id <= 5")
		require.Equal(t, [3]int64{0, 0, 5}, r.Reconcile("quick").Wrote(), "the limit itself is allowed")
		r.RequireEqual("items")
		require.Equal(t, "0", r.Value("SELECT count(*) FROM landing._tm_keys"))
	})
}

func TestTheDefaultLimitAndAnEmptiedTable(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	for name, rows := range map[string]int{"within": 1100, "beyond": 1100, "emptied": 3} {
		r.Items(name, rows)
	}
	live(r, "name: within, cursor: ts", "name: beyond, cursor: ts", "name: emptied, cursor: ts")
	r.Exec("DELETE FROM within WHERE id <= 1000; DELETE FROM beyond WHERE id <= 1001; TRUNCATE emptied")
	tables := byName(r.Tables(3, "reconcile", "--level", "quick"))
	require.EqualValues(t, 1000, tables["within"].Deleted)
	require.Contains(t, tables["beyond"].Hold.Cause, "more than the 1000")
	require.Contains(t, tables["emptied"].Hold.Cause, "would empty it")
	require.Equal(t, [][]string{{"1100", "3"}}, r.Query("SELECT (SELECT count(*) FROM landing.beyond), (SELECT count(*) FROM landing.emptied)"))

	r.Run(0, "cancel", "emptied")
	require.Contains(t, r.One(3, "close", "2024-03", "emptied").Hold.Cause, "would empty it")
	require.Equal(t, "3", r.Value("SELECT count(*) FROM landing.emptied"))
	tables = byName(r.Tables(0, "approve", "beyond", "emptied"))
	require.True(t, tables["emptied"].Close.Matched, "the approved close goes on to its end")
	r.RequireEqual("beyond")
	r.RequireEqual("emptied")
}

// The source's remaining rows make one range, which would hold every purged key in memory at once.
func TestALargePurgeIsComparedInParts(t *testing.T) {
	rig.Both(t, func(t *testing.T, r *rig.Rig) {
		r.Items("items", 1000)
		live(r, items+", deletes: {max: 150}")
		r.Exec("DELETE FROM items WHERE id <= 950")
		require.Equal(t, [3]int64{0, 0, 950}, r.One(4, "reconcile", "--dry-run").Wrote())
		require.Contains(t, r.One(3, "close", "2024-03").Hold.Cause, "950 of the replica's 1000 rows")
		r.Run(0, "cancel", "items")

		require.Contains(t, r.One(3, "reconcile", "--level", "quick").Hold.Cause, "950 of the replica's 1000 rows")
		require.Equal(t, "3", r.Value("SELECT count(*) FROM landing._tm_receipts WHERE kind = 'repair'"), "one batch for each 400 suspects")
		require.Equal(t, [3]int64{0, 0, 950}, r.One(0, "approve", "items").Wrote())
		r.RequireEqual("items")
	})
}
