package group

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/billing"
	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

const withTieOuts = `defaults: {group: g}
groups:
  g:
    on_problem: skip
    close:
      checks:
        unbalanced_invoices: >
          SELECT count(*) FROM {invoices} i
          LEFT JOIN (SELECT invoice_id, sum(amount) AS amount FROM {invoice_lines} l GROUP BY 1) s ON s.invoice_id = i.id
          WHERE i.total IS DISTINCT FROM coalesce(s.amount, 0)
        unpaid: "SELECT sum(paid) - (SELECT coalesce(sum(amount), 0) FROM {public.payments} p) FROM {Invoices} i /* {not a table} */;"
        open: SELECT sum(total - paid) FROM {invoices} i`

type pair struct{ Source, Target string }

// latestClose returns the tie-outs' results by name, and every remainder of the members' roll-forwards.
func latestClose(r *rig.Rig) (checks map[string]pair, remainders []string) {
	r.T.Helper()
	var e struct {
		Checks []struct {
			Name   string
			Result pair
		}
		Members []struct {
			RollForward struct {
				Lines []struct{ Remainder struct{ Sums []string } }
			} `json:"roll_forward"`
		}
	}
	require.NoError(r.T, json.Unmarshal([]byte(r.Value("SELECT evidence FROM landing._tm_closes ORDER BY revision DESC LIMIT 1")), &e))
	checks = map[string]pair{}
	for _, check := range e.Checks {
		checks[check.Name] = check.Result
	}
	for _, member := range e.Members {
		for _, line := range member.RollForward.Lines {
			remainders = append(remainders, line.Remainder.Sums...)
		}
	}
	return checks, remainders
}

func TestAGroupHasOneCloseWithTieOutsThatSkipsNobody(t *testing.T) {
	onBoth(t, withTieOuts, func(t *testing.T, r *rig.Rig) {
		r.Exec(billing.Schema)
		r.Configure(billingTables("cursor: updated_at, close: {sum: total}", "changes: log, deletes: {mode: soft}, close: {sum: amount}", "changes: xmin")...)
		r.Worker()
		r.Tables(0, "sync")
		stop := billing.Write(t.Context(), r.DB.URL)
		for revision := 1; revision <= 2; revision++ {
			r.Tables(0, "sync")
			tables := r.Tables(0, "close", "2026-03", "payments")
			require.Len(t, tables, 4)
			for _, table := range tables {
				require.Equal(t, []bool{true, true}, []bool{table.Close.Matched, table.Close.Revision == revision}, table.Table)
				require.Equal(t, tables[0].Close.Hash, table.Close.Hash)
			}
			requireBalanced(r, "after a close, which also finds the deletes that a cursor does not")
			require.Equal(t, "1", r.Value("SELECT count(DISTINCT cut_at) FROM landing._tm_status HAVING count(cut_at) = 4"))
			checks, remainders := latestClose(r)
			require.Equal(t, []pair{{"0", "0"}, {"0", "0"}}, []pair{checks["unbalanced_invoices"], checks["unpaid"]})
			require.Equal(t, "true", r.Value("SELECT open = "+checks["open"].Source+" AND open = "+checks["open"].Target+" FROM landing.receivables"))
			require.Equal(t, [][]string{nil, {"0.00", "0.00"}}[revision-1], remainders)
		}
		require.NoError(t, stop())
		r.Run(0, "signoff", "2026-03", "--group", "g", "--by", "controller")
		require.Equal(t, []string{"2", "1"}, r.Query("SELECT count(*), (SELECT count(*) FROM landing._tm_signoffs) FROM landing._tm_closes")[0])
		r.Run(0, "verify", r.Path("closes"))

		r.Tables(0, "sync")
		r.Exec("UPDATE invoices SET total = total + 1 WHERE id = (SELECT min(id) FROM invoices)")
		require.Contains(t, r.Run(0, "close", "2026-03").Stderr, "the tie-out unbalanced_invoices is not zero on either side")
		r.Tamper("UPDATE landing.invoice_lines SET amount = amount + 1")
		r.Run(4, "close", "2026-03")
		checks, _ := latestClose(r)
		require.NotEqual(t, checks["unbalanced_invoices"].Source, checks["unbalanced_invoices"].Target)

		// The source itself bounds a tie-out, in case the worker dies.
		r.EditConfig("open: SELECT sum(total - paid) FROM {invoices} i", "open: SELECT 1 / setting::int FROM pg_settings WHERE name = 'statement_timeout' AND pg_backend_pid() > 0")
		require.Contains(t, r.Tables(2, "close", "2026-03")[0].Error, "the target cannot run close.checks.open: ")
		r.EditConfig("SELECT 1 / setting::int FROM pg_settings WHERE name = 'statement_timeout' AND pg_backend_pid() > 0", "SELECT nextval('ids')")
		require.Contains(t, r.Tables(2, "close", "2026-03")[0].Error, "the source cannot run close.checks.open: ")
		r.EditConfig("{invoice_lines}", "{invoice_line}")
		require.Contains(t, r.Run(2, "check").Stdout, "did you mean {invoice_lines}?")

		r.Run(0, "pause", "payments")
		require.Contains(t, r.Tables(1, "close", "2026-03", "invoices")[0].Error, "these could not be read: public.payments")
		require.Equal(t, "4", r.Value("SELECT max(revision) FROM landing._tm_closes"))
	})
}
