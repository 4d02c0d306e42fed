package reconcile

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

func TestACloseMatchesToTheCentUnderWrites(t *testing.T) {
	rig.Both(t, func(t *testing.T, r *rig.Rig) {
		r.Items("items", 400)
		// The totals have more digits than a float, and the labels need escaping in JSON and in HTML.
		r.Bypass(`ALTER TABLE items ALTER amount TYPE numeric(20,2), ADD day date, ADD seats int DEFAULT 2;
			UPDATE items SET amount = amount + 1e15, note = (ARRAY['EUR', '<b>&', '', NULL])[1 + id % 4], day = date '2024-02-29' + (id / 4 % 2)::int`)
		live(r, items+", close: {period_column: day, sum: [amount, seats], by: note}")
		const totals = "SELECT note, count(*), sum(amount), sum(seats) FROM %s WHERE day >= '%s' GROUP BY note"
		whole, march := r.DB.Rows(t, fmt.Sprintf(totals, "items", "2000-01-01")), r.DB.Rows(t, fmt.Sprintf(totals, "items", "2024-03-01"))

		// Each transaction moves money or a key between ranges, within one group and day. So every
		// snapshot has the same totals, and a mixture of two snapshots does not.
		random := rand.New(rand.NewPCG(1, 1))
		stop := keepWriting(r, func() string {
			from := 1 + random.IntN(200)
			return fmt.Sprintf(`SET LOCAL session_replication_role = %[1]s;
				UPDATE items SET amount = amount - 0.01 * %[2]d WHERE abs(id) = %[3]d;
				UPDATE items SET amount = amount + 0.01 * %[2]d, id = -id WHERE abs(id) = %[3]d + 200`,
				[]string{"origin", "replica"}[random.IntN(2)], 1+random.IntN(999), from)
		})
		for revision := 1; revision <= 2; revision++ {
			closed := r.One(0, "close", "2024-03")
			e := readEvidence(t, closed)
			require.True(t, e.Matched)
			require.Equal(t, revision, e.Revision)
			require.Equal(t, pair{"400", "400"}, e.Rows)
			require.ElementsMatch(t, whole, agreed(t, e.Whole))
			require.ElementsMatch(t, march, agreed(t, e.InPeriod))
			require.ElementsMatch(t, whole, r.Query(fmt.Sprintf(totals, "landing.items", "2000-01-01")))
			require.Equal(t, closed.Wrote(), [3]int64{e.Repaired.Inserted, e.Repaired.Updated, e.Repaired.Deleted})
			require.NotContains(t, e.page, "<b>&")
		}
		stop()
		r.Reconcile("quick")
		r.RequireEqual("items")
	})
}

func TestPeriodsEndInTheConfiguredTimeZone(t *testing.T) {
	rig.Both(t, func(t *testing.T, r *rig.Rig) {
		// Paris changes its offset within March 2024. Each amount is a digit of its own in a total.
		r.Exec(`CREATE TABLE instants (id int PRIMARY KEY, amount numeric(12,2), at timestamptz);
			INSERT INTO instants VALUES (1, 1, '2024-02-29 22:59:59.999999Z'), (2, 10, '2024-02-29 23:00Z'),
				(3, 100, '2024-03-31 21:59:59.999999Z'), (4, 1000, '2024-03-31 22:00Z'), (5, 10000, NULL),
				(6, 'NaN', '2024-03-15 00:00Z'), (7, 100000, 'infinity');
			CREATE TABLE clocks AS SELECT id, amount, at AT TIME ZONE 'Europe/Paris' AS at FROM instants;
			CREATE TABLE days AS SELECT id, amount, at::date AS at FROM clocks`)
		r.Top = "timezone: Europe/Paris\ndefaults: {close: {period_column: at, sum: amount}}"
		live(r, "name: instants", "name: clocks, key: id", "name: days")
		for _, table := range r.Tables(0, "close", "2024-03") {
			e := readEvidence(t, table)
			require.Equal(t, [][]string{{"3", "110.00"}}, agreed(t, e.InPeriod), table.Table)
			require.Equal(t, [][]string{{"7", "111111.00"}}, agreed(t, e.Whole), table.Table)
			require.Len(t, e.BadValues, 2)
			require.Contains(t, e.page, "NaN")
		}
		require.FileExists(t, r.Path("closes", "2024-03", "index.html"))

		r.Exec("REVOKE SELECT ON days FROM " + r.DB.Reader)
		r.Run(1, "close", "2024-04")
		require.Contains(t, r.Run(0, "signoff", "2024-04", "--by", "Controller").Stderr, "public.days has no such close")
		require.NoFileExists(t, r.Path("closes", "2024-04", "index.html"), "it would say that all tables match")
		again := r.One(0, "close", "2024-03", "clocks")
		require.Contains(t, readFile(r, "closes", "2024-03", "index.html"), again.Close.Hash, "the index shows the latest revision")
		r.Run(0, "verify", "closes")
	})
}

func reportPage(r *rig.Rig) string {
	r.Run(0, "report")
	page, err := os.ReadFile(r.Path("report.html"))
	require.NoError(r.T, err)
	return string(page)
}

func TestACloseShowsAnEditAndKeepsItsRevisions(t *testing.T) {
	rig.Both(t, func(t *testing.T, r *rig.Rig) {
		r.Items("items", 20)
		worker := live(r, items+", close: {sum: amount, keep: true}")
		first := r.One(0, "close", "2024-03")
		kept := readEvidence(t, first).Kept

		r.Tamper("UPDATE landing.items SET amount = amount + 0.01 WHERE id = 7")
		edited := r.One(4, "close", "2024-03")
		e := readEvidence(t, edited)
		require.False(t, e.Matched)
		require.Equal(t, []pair{{"262.50", "262.51"}}, e.Whole[0].Sums)
		require.Equal(t, first.Verified.Values, edited.Verified.Values, "a mismatch verifies no values")
		require.Regexp(t, `close .* did not match$`, strings.TrimSpace(r.Run(0, "runs").Stdout))
		require.Contains(t, reportPage(r), "The 2024-03 close of public.items did not match")

		// With the total right again, only the checksum can tell.
		r.Tamper("UPDATE landing.items SET amount = amount - 0.01 WHERE id = 8")
		e = readEvidence(t, r.One(4, "close", "2024-03"))
		require.Equal(t, [][]string{{"20", "262.50"}}, agreed(t, e.Whole))
		require.NotEqual(t, e.Checksum.Source, e.Checksum.Target)

		require.Equal(t, [3]int64{0, 2, 0}, r.Reconcile("values").Wrote())
		r.Exec("DELETE FROM items WHERE id = 20")
		latest := r.One(0, "close", "2024-03")
		require.Equal(t, 4, latest.Close.Revision)
		require.Contains(t, reportPage(r), "No table needs attention")
		require.Equal(t, [][]string{{"20", "262.50"}}, r.Query("SELECT count(*), sum(amount) FROM "+kept))

		worker.Stop()
		r.WipeTemporal()
		require.NoError(t, os.RemoveAll(r.Path("closes")))
		shown := r.One(0, "close", "2024-03", "--show")
		require.Equal(t, latest.Close, shown.Close)
		require.EqualValues(t, 1, readEvidence(t, shown).Repaired.Deleted)
		require.Equal(t, edited.Close, r.One(4, "close", "2024-03", "--revision", "2").Close)
		r.Run(2, "close", "2024-04", "--show")

		r.Tamper("UPDATE landing._tm_closes SET evidence = replace(evidence, '262.51', '262.50')")
		require.Contains(t, r.Run(1, "close", "2024-03", "--show").Stderr, "altered")
	})
}

func TestACloseGivesUpItsSnapshotInTime(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Items("items", 100)
	r.Configure(items)
	r.Sync()
	r.Configure(items + ", max_rows_per_second: 1, close: {max_snapshot: 1500ms}")
	require.Contains(t, r.Start("close", "2024-03").Wait().Stderr, "raise close.max_snapshot")
	require.Equal(t, "0", r.Value("SELECT count(*) FROM landing._tm_closes"))
}
