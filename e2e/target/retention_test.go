package target

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

func TestATableGoesOnWithoutItsOldReceiptsAndItsBronzeSchema(t *testing.T) {
	rig.Both(t, func(t *testing.T, r *rig.Rig) {
		r.Items("items", 3)
		configureIn(r, "receipt_retention: 90d", "name: items, cursor: ts, overlap: 0s, close: {period_column: ts, sum: [amount]}")
		r.Worker()
		syncOneChange := func() {
			r.Exec("UPDATE items SET amount = amount + 1 WHERE id = 1")
			synced := r.Sync()
			require.Equal(t, [3]int64{0, 1, 0}, synced.Wrote())
			require.EqualValues(t, 1, synced.RowsRead)
		}
		r.Sync()
		r.Run(0, "close", "2024-03")
		syncOneChange()
		r.Tamper(`UPDATE landing._tm_receipts SET committed_at = committed_at - INTERVAL 2400 HOUR,
			document = regexp_replace(document, '"committed_at":"\d+', '"committed_at":"2001')`)
		syncOneChange()
		require.Equal(t, "3", r.Value("SELECT count(DISTINCT job_id) FROM landing._tm_receipts"), "the backfill, the close and the last sync")
		require.Contains(t, r.Value("SELECT detail FROM landing._tm_audit WHERE action = 'expire'"), "1 receipts")
		require.NotContains(t, r.Run(0, "runs").Stdout, "unfinished")

		// This is how an operator gets a transient one.
		r.Tamper("DROP SCHEMA LANDING_BRONZE CASCADE")
		syncOneChange()
		r.Run(0, "close", "2024-03", "--show")
		r.Run(0, "close", "2024-04")
		r.RequireEqual("items")
	})
}
