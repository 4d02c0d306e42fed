package books

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/prototext"

	"github.com/tidemark-dev/tidemark/internal/testenv/console"
	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

// signedNovember leaves a worker running.
func signedNovember(r *rig.Rig) *rig.Worker {
	r.T.Helper()
	r.Exec(invoices)
	r.Configure(invoiceSettings)
	worker := r.Worker()
	r.Sync()
	r.One(0, "close", "2025-11")
	r.Run(0, "signoff", "2025-11", "--by", "controller")
	return worker
}

func TestAChangeToASignedMonthAlertsOnceAndIsListed(t *testing.T) {
	aloneAndInAGroup(t, func(t *testing.T, r *rig.Rig) {
		worker := signedNovember(r)
		r.Exec("UPDATE invoices SET note = 'no movement'; UPDATE invoices SET amount = 501 WHERE id = 71000003")
		r.Sync()
		require.Contains(t, r.Run(0, "close", "2025-11", "--diff").Stdout, "nothing in 2025-11 has changed since revision 1")
		r.Run(0, "status", "--check")

		r.Exec("INSERT INTO invoices VALUES (71000004, '2025-11-28', 'EUR', 5123.45); UPDATE invoices SET amount = 9999 WHERE id = 71000002")
		r.Sync()
		r.Eventually("the alert is sent", func() bool { return changeAlerts(worker) != nil })
		r.Sync()
		r.Reconcile("hashes")
		printed := r.Run(4, "close", "2025-11", "--diff").Stdout
		require.Regexp(t, `id=71000002 +2025-11-20, currency "EUR", amount 60.00 +2025-11-20, currency "EUR", amount 9999.00`, printed)
		require.Regexp(t, `id=71000004 +no row +2025-11-28, currency "EUR", amount 5123.45`, printed)
		require.Contains(t, printed, `net: currency "EUR", rows 1, amount 15062.45`)
		require.Len(t, strings.Split(strings.TrimSpace(r.Run(4, "close", "2025-11", "--diff", "--csv").Stdout), "\n"), 3)
		require.Contains(t, r.Run(3, "status", "--check").Stdout, "public.invoices has changed in 2025-11, which is closed")

		// December's close shows it, and closing November again ends it.
		december := partOf(t, r.One(0, "close", "2025-12"))
		require.Len(t, december.ChangedPeriods, 1)
		require.Equal(t, []int{2, 2}, []int{december.ChangedPeriods[0].Rows, len(december.ChangedPeriods[0].Changes)})
		require.True(t, december.ChangedPeriods[0].Pending)
		again := r.One(0, "close", "2025-11")
		require.Equal(t, "1 15062.45", partOf(t, again).SinceSigned.Lines[0].String())
		require.Equal(t, []string{"2025-12", "2025-11"}, []string{documentOf(t, again).Origin.Previous.Period, documentOf(t, again).Origin.Supersedes.Period})
		r.Run(0, "status", "--check")
		r.Run(0, "close", "2025-11", "--diff")
		r.Run(0, "verify", r.Path("closes"))

		sent := changeAlerts(worker)
		require.Len(t, sent, 1)
		require.Contains(t, sent[0], "2 rows in 2025-11")
		require.Regexp(t, "tidemark close 2025-11 .*--diff", sent[0])
		temporal := console.Dial(r, worker.Temporal)
		var histories strings.Builder
		for _, run := range temporal.List("") {
			histories.WriteString(prototext.Format(temporal.History(run)))
		}
		require.Contains(t, histories.String(), "closed_period_changed", "payloads can be read")
		require.NotRegexp(t, `9999\.00|5123\.45|15062\.45|\b7100000\d\b`, histories.String()+worker.Stderr())
	})
}

func TestTheWatchFollowsARenamedSum(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Exec(invoices)
	r.Configure(invoiceSettings)
	r.Sync()
	r.One(0, "close", "2025-11")
	r.Exec("ALTER TABLE invoices RENAME amount TO total; UPDATE invoices SET total = 9999 WHERE id = 71000002")
	r.Configure("columns: {total: {as: amount}}, " + strings.Replace(invoiceSettings, "amount", "total", 1))
	r.Sync()
	require.Equal(t, 1, diff(r, 4, "2025-11")[0].Rows)
}

func TestAcceptedChangesEndTheAlarmAndReachTheNextClose(t *testing.T) {
	aloneAndInAGroup(t, func(t *testing.T, r *rig.Rig) {
		worker := signedNovember(r)
		require.Contains(t, r.Run(2, "close", "2025-11", "--accept").Stderr, "--accept and --reason go together")
		require.Contains(t, r.Run(2, "close", "2025-10", "--diff").Stderr, "no table's 2025-10 is watched")

		// These cancel out, and no sync sees them.
		r.Bypass("UPDATE invoices SET amount = 100 - amount, ts = '2020-01-01' WHERE issued < '2025-12-01'")
		r.Reconcile("hashes")
		moved := diff(r, 4, "2025-11")[0]
		require.Empty(t, moved.Net)
		require.Equal(t, []bool{true, true}, []bool{moved.Changes[0].Repaired, moved.Changes[1].Repaired})
		require.Contains(t, r.Run(0, "close", "2025-11", "--accept", "--reason", "it's a <swap>").Stdout, "accepted 2 listed changes to 2025-11")
		r.Run(0, "status", "--check")
		require.Empty(t, diff(r, 0, "2025-11")[0].Changes)
		require.Contains(t, r.Run(0, "close", "2025-11", "--accept", "--reason", "again").Stdout, "no change to 2025-11 awaited a decision")

		r.Exec("DELETE FROM invoices WHERE id = 71000001")
		december := partOf(t, r.One(0, "close", "2025-12"))
		require.Equal(t, "it's a <swap>", december.ChangedPeriods[0].Accepted[0].Reason)
		require.Equal(t, []string{"-1 -60.00", "-1 -60.00"}, []string{december.RollForward.Lines[0].Deleted.String(), december.RollForward.Lines[0].Repaired.String()})
		require.Equal(t, "id=71000001", diff(r, 4, "2025-11")[0].Changes[0].Key)
		r.Eventually("the next change alerts too", func() bool { return len(changeAlerts(worker)) == 2 })
	})
}

func TestAnEditInTheWarehouseIsAFindingAndNoMovement(t *testing.T) {
	aloneAndInAGroup(t, func(t *testing.T, r *rig.Rig) {
		worker := signedNovember(r)
		r.Tamper("UPDATE landing.invoices SET amount = 7 WHERE id = 71000002")
		require.False(t, partOf(t, r.One(4, "close", "2025-12")).Matched)
		r.Reconcile("values")
		undone := partOf(t, r.One(0, "close", "2025-12")).RollForward.Lines[0]
		require.Equal(t, []string{"0 53.00", "0 0.00", "0 0.00"}, []string{undone.Undone.String(), undone.Changed.String(), undone.Remainder.String()})
		r.Run(0, "close", "2025-11", "--diff")
		require.Empty(t, changeAlerts(worker))

		// A sync overwrites this edit, so that only the roll-forward is left to show it.
		r.Tamper("UPDATE landing.invoices SET amount = 1500 WHERE id = 71000003")
		r.Exec("UPDATE invoices SET amount = 510 WHERE id = 71000003")
		r.Sync()
		closed := r.One(0, "close", "2025-12")
		require.Equal(t, "0 1000.00", partOf(t, closed).RollForward.Lines[0].Remainder.String())
		require.Contains(t, strings.Join(closed.Warnings, "\n"), "the roll-forward has a remainder")

		r.EditConfig("by: currency", "by: note")
		require.Contains(t, partOf(t, r.One(0, "close", "2025-12")).RollForward.Baseline, "settings have changed")
	})
}
