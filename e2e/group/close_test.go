package group

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/billing"
	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

func TestACloseIsACutThatSkipsNobody(t *testing.T) {
	onBoth(t, skipping, func(t *testing.T, r *rig.Rig) {
		r.Exec(billing.Schema)
		r.Configure(billingTables("cursor: updated_at, close: {sum: total}", "changes: log, close: {sum: amount}", "changes: xmin")...)
		r.Worker()
		r.Tables(0, "sync")
		stop := billing.Write(t.Context(), r.DB.URL)
		for revision := 1; revision <= 2; revision++ {
			for _, table := range r.Tables(0, "close", "2026-03") {
				require.Equal(t, []bool{true, true}, []bool{table.Close.Matched, table.Close.Revision == revision}, table.Table)
			}
			requireBalanced(r, "after a close, which also finds the deletes that a cursor does not")
			require.Equal(t, "1", r.Value("SELECT count(DISTINCT cut_at) FROM landing._tm_status HAVING count(cut_at) = 4"))
		}
		require.NoError(t, stop())
		require.Equal(t, "2", r.Value("SELECT count(*) FROM landing._tm_closes"))
		r.Run(0, "signoff", "2026-03", "--group", "g", "--by", "controller")

		r.Run(0, "pause", "payments")
		require.Contains(t, r.Tables(1, "close", "2026-03", "invoices")[0].Error, "these could not be read: public.payments")
		require.Equal(t, "2", r.Value("SELECT max(revision) FROM landing._tm_closes"))
	})
}
