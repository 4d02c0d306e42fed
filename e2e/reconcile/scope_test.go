package reconcile

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

func TestWhereRepairsOneBand(t *testing.T) {
	rig.Both(t, func(t *testing.T, r *rig.Rig) {
		r.Items("items", 300)
		r.Bypass("UPDATE items SET note = CASE WHEN id % 2 = 0 THEN 'why?' ELSE 'odd' END")
		live(r, items)
		verified := r.Query("SELECT deletes_verified_through, writes_verified_through FROM landing._tm_status")
		r.Bypass(`UPDATE items SET note = 'left the band' WHERE id = 2;
			UPDATE items SET note = 'why?' WHERE id = 3;
			UPDATE items SET amount = 0 WHERE id IN (250, 251);
			DELETE FROM items WHERE id IN (100, 101)`)

		before := lastReceipt(r, "items")
		// The question mark must not be taken for a parameter.
		require.Equal(t, [3]int64{0, 3, 1}, r.Reconcile("quick", "--where", "note = 'why?'").Wrote())
		require.Equal(t, []string{"2", "3", "250"}, writtenSince(r, "items", "id", before))
		require.Equal(t, []string{"2", "101"}, column(r.Query("SELECT id FROM landing.items WHERE id IN (2, 100, 101) ORDER BY 1")))
		require.Equal(t, verified, r.Query("SELECT deletes_verified_through, writes_verified_through FROM landing._tm_status"), "a band vouches for nothing outside it")

		mistyped := r.One(2, "reconcile", "--where", "no_such_column = 1").Error
		require.Contains(t, mistyped, "--where")
		require.NotRegexp(t, "reload|grants", mistyped)
		require.Equal(t, [3]int64{0, 1, 1}, r.Reconcile("quick").Wrote(), "the band left the sweep's baseline")
		r.RequireEqual("items")
	})
}

func TestSinceBoundsReconciliation(t *testing.T) {
	rig.Both(t, func(t *testing.T, r *rig.Rig) {
		r.Items("items", 300)
		r.Bypass("UPDATE items SET ts = timestamptz '2020-01-15 00:00Z' + id % 3 * interval '31 days'")
		worker := live(r, items+", since: 2020-03-01, close: {sum: amount}")
		r.Bypass(`UPDATE items SET amount = 0 WHERE id <= 3;
			UPDATE items SET ts = '2019-01-01', note = 'fell behind since' WHERE id = 5;
			INSERT INTO items (id, ts) VALUES (1000, '2019-01-01'), (1001, NULL)`)
		require.Equal(t, [3]int64{1, 2, 0}, r.Reconcile("quick").Wrote())
		byValue := r.Reconcile("values")
		require.Zero(t, byValue.Wrote())
		closed := r.One(0, "close", "2020-03")
		require.Zero(t, closed.Wrote())
		require.Equal(t, byValue.Verified.Values, closed.Verified.Values, "the close did not add up row 5, which is older than since")
		require.Equal(t, "2020-03-01T00:00:00Z", readEvidence(t, closed).Scope.Since)
		require.Empty(t, r.Differences("SELECT * FROM items WHERE ts >= '2020-03-01' OR id IN (5, 1001)", "items"))

		worker.Stop()
		r.Configure(items + ", since: 2020-02-01")
		widened := r.Sync()
		require.Equal(t, [3]int64{100, 0, 0}, widened.Wrote())
		require.EqualValues(t, 100, widened.RowsRead)
		require.Empty(t, r.Differences("SELECT * FROM items WHERE ts >= '2020-02-01' OR id IN (5, 1001)", "items"))
	})
}
