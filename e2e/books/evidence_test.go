package books

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

var sides = regexp.MustCompile(`"source":"([-.0-9a-f]+)","target":"[-.0-9a-f]+"`)

func TestAnEditToStoredEvidenceIsNotSigned(t *testing.T) {
	aloneAndInAGroup(t, func(t *testing.T, r *rig.Rig) {
		r.Exec(invoices)
		r.Configure(invoiceSettings)
		r.Worker()
		r.Sync()
		refused := func(period, cause string) {
			t.Helper()
			require.Contains(t, r.Run(1, "signoff", period, "--by", "controller").Stderr, cause)
			require.Equal(t, "0", r.Value("SELECT count(*) FROM landing._tm_signoffs"))
		}

		r.One(0, "close", "2025-08")
		r.Tamper("UPDATE landing._tm_closes SET period = '2025-09'")
		refused("2025-09", "holds revision 1 of 2025-08")
		refused("2025-08", "revision 1 of 2025-08 has been removed")

		r.One(0, "close", "2025-10")
		r.Tamper("UPDATE landing.invoices SET amount = 7 WHERE id = 71000002")
		r.One(4, "close", "2025-10")
		r.Tamper("DELETE FROM landing._tm_closes WHERE period = '2025-10' AND revision = 2")
		refused("2025-10", "revision 2 of 2025-10 has been removed")

		mismatch := r.One(4, "close", "2025-11")
		require.Contains(t, documentOf(t, mismatch).Findings[0], "revision 2 of 2025-10, which is the close before this one, has been altered or removed")
		// The forger makes every figure of the target that of the source, and hashes the result.
		forged := r.Value("SELECT evidence FROM landing._tm_closes WHERE period = '2025-11'")
		forged = strings.ReplaceAll(sides.ReplaceAllString(forged, `"source":"$1","target":"$1"`), `"matched":false`, `"matched":true`)
		r.Tamper(fmt.Sprintf("UPDATE landing._tm_closes SET is_match = TRUE, evidence = $$%s$$, evidence_hash = '%x' WHERE period = '2025-11'", forged, sha256.Sum256([]byte(forged))))
		refused("2025-11", "revision 1 of 2025-11 has been altered")

		// A new close is the way on. It takes no number twice, and says what it found.
		r.Reconcile("values")
		next := documentOf(t, r.One(0, "close", "2025-10"))
		require.Equal(t, 3, next.Revision)
		require.Contains(t, next.Findings, "revision 2 of 2025-10 has been removed")
		r.Run(0, "signoff", "2025-10", "--by", "controller")
	})
}

func TestAPeriodColumnIsReadInItsOwnZone(t *testing.T) {
	rig.Both(t, func(t *testing.T, r *rig.Rig) {
		r.Exec(`CREATE TABLE sales (id int PRIMARY KEY, at timestamp, amount numeric(12,2));
			INSERT INTO sales VALUES (1, '2025-10-15', 100), (2, '2025-10-31 23:30', 5000)`)
		r.Top = "timezone: Europe/Paris"
		r.Configure("name: sales, close: {period_column: at, sum: amount}")
		r.Worker()
		r.Sync()
		const advice = "at has no time zone, and is read as time in Europe/Paris; state its zone in close.period_timezone"
		require.Contains(t, r.Run(0, "check").Stdout, advice)
		require.Contains(t, r.One(0, "close", "2025-10").Warnings[0], advice)

		r.EditConfig("sum: amount", "sum: amount, period_timezone: utc")
		closed := r.One(0, "close", "2025-10")
		require.Empty(t, closed.Warnings)
		e := documentOf(t, closed)
		require.Equal(t, []string{"UTC", "100.00", "100.00"}, []string{e.Scope.PeriodZone, e.InPeriod[0].Sums[0].Source, e.InPeriod[0].Sums[0].Target})

		r.Exec("UPDATE sales SET amount = 1 WHERE id = 2; INSERT INTO sales VALUES (3, '2025-09-30 22:00', 2), (4, '2025-09-30 21:59', 3)")
		r.Sync()
		moved := diff(r, 4, "2025-10")[0].Changes
		require.Len(t, moved, 1)
		require.Equal(t, []string{"id=3", "2025-10-01"}, []string{moved[0].Key, moved[0].New.Day})
	})
}

func TestTheBridgeAccountsForEveryRowAndTooManyGroupsAreRefusedFirst(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Exec(`CREATE TABLE fees (id int PRIMARY KEY, amount numeric);
		INSERT INTO fees VALUES (1, 1.004), (2, 2.006), (3, 1e9), (4, 'NaN'), (-5, 700);
		CREATE TABLE many AS SELECT i AS id, i AS amount FROM generate_series(1, 50000) i`)
	r.Configure(`name: fees, where: id > 0, columns: {amount: {type: "numeric(6,2)"}}, close: {sum: amount}`, "name: many, key: id, close: {sum: amount, by: id}")
	r.Worker()
	r.Tables(0, "sync")
	b := documentOf(t, r.One(0, "close", "2025-10", "fees")).Bridge
	require.Equal(t, []string{"5 1000000703.01", "1 700.00", "0 0.00", "0 1000000000.00", "4 3.01"},
		[]string{b.All.String(), b.FilteredOut.String(), b.Rounded.String(), b.Nulled.String(), b.Compared.String()})

	require.Contains(t, r.Run(2, "check").Stdout, "close.by makes more than 2000 groups")
	r.Exec("UPDATE many SET amount = 0 WHERE id = 1")
	refused := r.One(2, "close", "2025-10", "many")
	require.Contains(t, refused.Error, "close.by makes more than 2000 groups")
	require.Equal(t, "1", r.Value("SELECT amount FROM landing.many WHERE id = 1"), "nothing was compared first")
}
