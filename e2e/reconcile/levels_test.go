package reconcile

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

func TestQuickAndHashesWriteOnlyTheRowsThatDiffer(t *testing.T) {
	rig.Both(t, func(t *testing.T, r *rig.Rig) {
		require.NoError(t, r.DB.LoadBookings(2000))
		live(r, "name: bookings, cursor: last_modified_ts, overlap: 0s, backfill: {chunk_rows: 700}")
		for round, level := range []string{"quick", "hashes"} {
			pick := func(n int) string { return fmt.Sprintf("booking_id <= 2000 AND booking_id %% 200 = %d", 10*round+n) }
			r.Exec("DELETE FROM bookings WHERE " + pick(1))
			r.Bypass("UPDATE bookings SET fare_amount = -fare_amount WHERE " + pick(2))
			// Rows of 3 are reloaded with a correction, those of 4 as they were, and those of 5 under new keys.
			r.Bypass(fmt.Sprintf(`CREATE TEMP TABLE reloaded AS SELECT * FROM bookings WHERE %[1]s OR %[2]s OR %[3]s;
				DELETE FROM bookings WHERE %[1]s OR %[2]s;
				UPDATE reloaded SET tax_amount = CASE WHEN tax_amount IS NULL THEN 0 END WHERE %[1]s;
				UPDATE reloaded SET booking_id = booking_id + 10000 WHERE %[3]s;
				COPY reloaded TO '%[4]s'; COPY bookings FROM '%[4]s'`, pick(3), pick(4), pick(5), r.DB.Cluster.Dir+"/"+r.DB.Name+".copy"))
			want := column(r.DB.Rows(t, fmt.Sprintf("SELECT booking_id FROM bookings WHERE %s OR %s OR booking_id > 10000 AND booking_id %% 200 = %d ORDER BY 1",
				pick(2), pick(3), 10*round+5)))

			before := lastReceipt(r, "bookings")
			repaired := r.Reconcile(level)
			require.Equal(t, [3]int64{10, 20, 10}, repaired.Wrote(), level)
			require.EqualValues(t, 40, repaired.Drift)
			require.Equal(t, level, repaired.Verified.Level)
			require.Equal(t, want, writtenSince(r, "bookings", "booking_id", before))
			require.Equal(t, [][]string{{"40", "NULL"}}, r.Query("SELECT last_drift_rows, unverified FROM landing._tm_status"))
			r.RequireEqual("bookings")
			if level == "quick" {
				require.LessOrEqual(t, repaired.RowsRead, int64(40), "quick reads only the rows that were written")
			}

			before = lastReceipt(r, "bookings")
			again := r.Reconcile(level)
			require.Zero(t, again.Wrote())
			require.Zero(t, again.Verified.Drift)
			require.True(t, again.Verified.Deletes.After(repaired.Verified.Deletes))
			require.True(t, again.Verified.Writes.After(repaired.Verified.Writes))
			require.Zero(t, again.Verified.Values, "no level so far has looked at the replica's values")
			require.Equal(t, repaired.Watermark, again.Watermark, "a reconciliation leaves the watermark")
			require.Empty(t, writtenSince(r, "bookings", "booking_id", before))
		}
	})
}

func TestDifferencesDoNotCancelOut(t *testing.T) {
	rig.Both(t, func(t *testing.T, r *rig.Rig) {
		r.Items("items", 20)
		live(r, items)
		// The count of rows and the sum of the amounts stay as they were.
		r.Bypass(`UPDATE items SET id = 21 WHERE id = 3;
			UPDATE items SET amount = 1.25 * (11 - id) WHERE id IN (5, 6)`)
		r.Bypass("UPDATE items SET ts = NULL WHERE id = 9")
		require.Equal(t, [3]int64{1, 3, 1}, r.Reconcile("hashes").Wrote())
		r.RequireEqual("items")

		r.Bypass("UPDATE items SET id = 3 WHERE id = 21")
		r.Exec("UPDATE items SET note = 'the next sync would bring this' WHERE id = 1")
		repaired := r.Reconcile("quick")
		require.Equal(t, [3]int64{1, 1, 1}, repaired.Wrote())
		require.EqualValues(t, 2, repaired.Drift, "an ordinary change is not drift")
		r.RequireEqual("items")
	})
}

func TestChangesThatTheCursorsIndexFindsAreNoDrift(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Items("items", 2000)
	r.Exec("ANALYZE items")
	live(r, "name: items, cursor: ts")
	for _, ordinary := range []int64{0, 2, 400} {
		r.Bypass("UPDATE items SET amount = amount + 1 WHERE id <= 20")
		r.Exec(fmt.Sprintf("UPDATE items SET amount = amount + 1, ts = now() WHERE id > 20 AND id <= %d", 20+ordinary))
		repaired := r.Reconcile("hashes")
		require.Equal(t, [2]int64{20 + ordinary, 20}, [2]int64{repaired.Updated, repaired.Drift})
	}
}

func TestANullKeyOutsideWhereDoesNotStopARepair(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Items("items", 20)
	r.Exec("ALTER TABLE items DROP CONSTRAINT items_pkey, ALTER id DROP NOT NULL, ADD UNIQUE (id)")
	live(r, "name: items, cursor: ts, key: id")
	r.Bypass("UPDATE items SET amount = amount + 1 WHERE id <= 5")
	r.Exec("INSERT INTO items VALUES (NULL, -1)")
	repaired := r.Tables(0, "reconcile", "--where", "amount > 0")[0]
	require.Equal(t, [2]int64{5, 5}, [2]int64{repaired.Updated, repaired.Drift})
}

func TestValuesRepairsWhatWasDoneInTheWarehouse(t *testing.T) {
	rig.Both(t, func(t *testing.T, r *rig.Rig) {
		r.Items("items", 250)
		live(r, items)
		r.Tamper("UPDATE landing.items SET amount = amount + 0.01, note = NULL WHERE id = 7")
		require.Zero(t, r.One(0, "reconcile", "--dry-run").Wrote(), "the stored hash is intact")
		require.Equal(t, []string{"changed id=7 amount,note"}, samples(r.One(4, "reconcile", "--level", "values", "--dry-run")))

		r.Tamper(`INSERT INTO landing.items SELECT * FROM landing.items WHERE id IN (120, 121);
			INSERT INTO landing.items SELECT * FROM landing.items WHERE id = 121;
			INSERT INTO landing.items (id, amount) VALUES (9000, 1), (NULL, 2);
			DELETE FROM landing.items WHERE id = 240`)
		require.Equal(t, "held", r.One(3, "sync").State)
		preview := r.One(4, "reconcile", "--level", "values", "--dry-run")
		require.Subset(t, samples(preview), []string{"changed id=7 amount,note", "duplicated id=120", "duplicated id=121", "gone id=9000", "missing id=240"})

		before := lastReceipt(r, "items")
		repaired := r.Reconcile("values")
		require.Equal(t, [3]int64{1, 3, 2}, repaired.Wrote())
		require.Equal(t, preview.Wrote(), repaired.Wrote())
		require.Equal(t, "live", repaired.State)
		require.NotZero(t, repaired.Verified.Values)
		require.Equal(t, []string{"7", "120", "121", "240"}, writtenSince(r, "items", "id", before))
		r.RequireEqual("items")
		require.Zero(t, r.Reconcile("values").Wrote())
	})
}

func TestADryRunChangesNothing(t *testing.T) {
	rig.Both(t, func(t *testing.T, r *rig.Rig) {
		r.Items("items", 250)
		live(r, items)
		r.Bypass(`DELETE FROM items WHERE id % 10 = 0; UPDATE items SET note = '' WHERE id = 101; INSERT INTO items (id) VALUES (-1)`)
		everything := func() (tables [][][]string) {
			for _, name := range []string{"items", "_tm_receipts", "_tm_keys", "_tm_audit"} {
				tables = append(tables, r.Query("SELECT * FROM landing."+name+" ORDER BY ALL"))
			}
			return tables
		}
		before := everything()
		for _, level := range []string{"quick", "values"} {
			preview := r.One(4, "reconcile", "--level", level, "--dry-run")
			require.Equal(t, [3]int64{1, 1, 25}, preview.Wrote(), level)
			require.Len(t, preview.Samples, 7, "five samples of each kind at most")
			require.Contains(t, samples(preview), "missing id=-1")
		}
		text := r.Run(4, "reconcile", "--level", "values", "--dry-run").Stdout
		require.Contains(t, text, "would insert 1, update 1 and delete 25")
		require.Contains(t, text, "id=101  (note)")
		require.Equal(t, before, everything())
		require.Equal(t, [3]int64{1, 1, 25}, r.Reconcile("quick").Wrote(), "the dry run left the sweep's baseline")
	})
}
