package books

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

func TestTheWatchNeverGivesAnAllClearForWhatItDidNotSee(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Exec(invoices)
	r.Configure("name: invoices, cursor: ts")
	worker := r.Worker()
	r.Sync()
	r.One(0, "close", "2025-11")
	r.Exec("UPDATE invoices SET amount = 1")
	r.Sync()
	r.Configure(invoiceSettings)
	require.Contains(t, r.Run(2, "close", "2025-11", "--diff").Stderr, "no table's 2025-11 is watched")

	r.One(0, "close", "2025-11")
	r.EditConfig("by: currency", "by: curency")
	r.Exec("UPDATE invoices SET amount = 2")
	r.Sync()
	r.EditConfig("by: curency", "by: currency")
	require.Contains(t, r.Run(4, "close", "2025-11", "--diff").Stdout, "may have changed in ways that are not listed")
	r.Run(3, "status", "--check")
	r.Eventually("an alert says so", func() bool { return changeAlerts(worker) != nil })
	require.True(t, partOf(t, r.One(0, "close", "2025-12")).ChangedPeriods[0].Incomplete)

	r.One(0, "close", "2025-11")
	r.Exec("UPDATE invoices SET amount = 3 WHERE id = 71000001")
	r.Sync()
	r.Tamper("DELETE FROM landing._tm_changes")
	require.Contains(t, r.Run(4, "close", "2025-11", "--diff").Stdout, "may have changed in ways that are not listed")

	r.One(0, "close", "2025-11")
	r.Tamper("DROP TABLE landing.invoices")
	r.Exec("UPDATE invoices SET amount = 4")
	r.Run(0, "reload", "invoices", "--yes")
	r.Run(4, "close", "2025-11", "--diff")
	for _, period := range []string{"2025-11", "2025-12"} {
		r.Run(3, "status", "--check")
		require.Contains(t, r.Run(0, "close", period, "--accept", "--reason", "rebuilt").Stdout, "accepted")
	}
	r.Run(0, "status", "--check")
	r.Run(2, "close", "2025-11", "--diff")
}

func TestTheWatchRaisesNoFalseAlarm(t *testing.T) {
	r := rig.New(t, rig.Snowflake)
	r.Top = "timezone: Europe/Paris"
	r.Exec(invoices + "; ALTER TABLE invoices ALTER issued TYPE timestamptz")
	r.Configure(invoiceSettings)
	worker := r.Worker()
	r.Sync()
	r.One(0, "close", "2025-11")

	r.Exec("ALTER TABLE invoices ADD tax numeric(12,2) DEFAULT 5; UPDATE invoices SET issued = '9999-12-31 23:59:59Z' WHERE id = 71000003")
	r.EditConfig("sum: amount", "sum: [amount, tax]")
	r.Sync()
	require.Equal(t, "15.00", r.Value("SELECT sum(tax) FROM landing.invoices"))
	r.Run(0, "close", "2025-11", "--diff")
	require.Equal(t, "0", r.Value("SELECT count(*) FROM landing._tm_movements WHERE day > DATE '9999-12-31'"))

	// A group counts its revisions from 1 again.
	r.Exec("UPDATE invoices SET amount = 3 WHERE id = 71000001")
	r.Sync()
	r.Run(4, "close", "2025-11", "--diff")
	worker.Stop()
	r.EditConfig("cursor: ts", "cursor: ts, group: g")
	r.Worker()
	r.Sync()
	require.Equal(t, 1, r.One(0, "close", "2025-11").Close.Revision)
	r.Run(0, "close", "2025-11", "--diff")
}

func TestTheBooksFollowARename(t *testing.T) {
	aloneAndInAGroup(t, func(t *testing.T, r *rig.Rig) {
		signedNovember(r)
		r.Exec("UPDATE invoices SET amount = 41 WHERE id = 71000001")
		r.Sync()
		r.Exec("ALTER TABLE invoices RENAME TO bills")
		r.EditConfig("name: invoices", "name: bills")
		r.Run(0, "rename", "invoices", "bills")
		require.Equal(t, "id=71000001", diff(r, 4, "2025-11")[0].Changes[0].Key)
		roll := partOf(t, r.One(0, "close", "2025-12")).RollForward
		require.Empty(t, roll.Baseline)
		require.Equal(t, []string{"0 1.00", "0 0.00"}, []string{roll.Lines[0].Changed.String(), roll.Lines[0].Remainder.String()})
		r.Run(0, "verify", r.Path("closes"))
	})
}
