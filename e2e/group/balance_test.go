package group

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/billing"
	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

func billingTables(invoices, lines, payments string) []string {
	return []string{"name: invoices, " + invoices, "name: invoice_lines, " + lines, "name: payments, " + payments, "name: receivables"}
}

var mixed = billingTables(
	"cursor: updated_at, strategy: historical, deletes: {log: {table: deleted_invoices, cursor: deleted_at}}",
	"changes: log, deletes: {mode: soft}",
	"changes: xmin, where: amount > 0")

// TestTablesAgreeAfterEveryCut makes $TIDEMARK_TEST_CUTS cuts of each kind.
func TestTablesAgreeAfterEveryCut(t *testing.T) {
	t.Parallel()
	cuts, err := strconv.Atoi(cmp.Or(os.Getenv("TIDEMARK_TEST_CUTS"), "16"))
	require.NoError(t, err)
	for name, c := range map[string]struct {
		target rig.Target
		tables []string
	}{
		"log":                {rig.DuckDB, billingTables("changes: log", "changes: log", "changes: log")},
		"xmin":               {rig.DuckDB, billingTables("changes: xmin", "changes: xmin", "changes: xmin")},
		"mixed":              {rig.DuckDB, mixed},
		"mixed on Snowflake": {rig.Snowflake, mixed},
	} {
		t.Run(name, func(t *testing.T) {
			r := alone(t, c.target, holding)
			r.Exec(billing.Schema)
			r.Configure(c.tables...)
			stop := billing.Write(t.Context(), r.DB.URL)
			worker := r.Worker()
			r.Tables(0, "sync")
			dice := rand.New(rand.NewPCG(1, 2))
			var written, drift int64
			for i := range cuts {
				args := []string{"sync"}
				switch i % 8 {
				case 2:
					args = []string{"reconcile", "--level", []string{"quick", "hashes", "values"}[dice.IntN(3)]}
				case 4:
					// A filter makes the comparison run beside the cuts, as that of a large table does.
					args = []string{"reconcile", "invoices", "invoice_lines", "--where", "id > 0"}
				case 6:
					command := r.Start("sync")
					time.Sleep(time.Duration(100+dice.IntN(500)) * time.Millisecond)
					worker.Kill()
					command.Kill()
					requireBalanced(r, fmt.Sprint("after a kill before cut ", i))
					worker = r.Worker()
				}
				for _, table := range r.Tables(0, args...) {
					written, drift = written+table.Inserted+table.Updated+table.Deleted, drift+table.Drift
				}
				requireBalanced(r, fmt.Sprint("after cut ", i, args))
				require.Equal(t, "true", r.Value("SELECT (SELECT open FROM landing.receivables) = sum(total - paid) FROM landing.invoices"))
			}
			require.NoError(t, stop())
			require.Greater(t, written, int64(10*cuts), "the cuts had changes")
			require.Zero(t, drift, "every change was one that the table's method finds")
			r.Tables(0, "sync")
			requireOneCut(r, "invoices", "invoice_lines", "payments", "receivables")
		})
	}
}
