package reconcile

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

var closesDir = flag.String("closes", "", "a new folder in which to keep the closes that TestAGroupsClosesVerify makes, to look at them")

func TestAGroupsClosesVerify(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Exec(`CREATE TABLE invoices (id int PRIMARY KEY, issued date, currency text, total numeric(14,2));
		CREATE TABLE invoice_lines (id int PRIMARY KEY, invoice_id int, amount numeric(14,3));
		INSERT INTO invoices SELECT i, date '2025-10-01' + i % 31, (ARRAY['EUR', 'USD'])[1 + i % 2], i * 61.37 FROM generate_series(1, 400) i;
		INSERT INTO invoice_lines SELECT id, id, total FROM invoices`)
	keygen(r, "", "-q", "-t", "ed25519", "-N", "", "-f", "ada")
	writeFile(r, "signers", `"Ada Lovelace" `+readFile(r, "ada.pub"))
	r.Top = `signers: signers
timezone: Europe/Paris
defaults: {group: billing, changes: xmin}
groups: {billing: {close: {checks: {unbalanced_invoices: "SELECT count(*) FROM {invoices} i LEFT JOIN {invoice_lines} l ON l.invoice_id = i.id WHERE i.total IS DISTINCT FROM l.amount"}}}}`
	live(r, "name: invoices, close: {period_column: issued, sum: total, by: currency}",
		`name: invoice_lines, where: "id > 0", columns: {amount: {type: "numeric(14,2)"}}, close: {sum: amount}`)
	require.Contains(t, r.Run(2, "verify").Stderr, "name the folder or the file to check")
	require.Regexp(t, `^(public\.\w+: 2025-10, revision 1, matches the source\n){2}  evidence \w{64}\n(  \S+/group\.billing-r1\.\S+\n)+$`, r.Run(0, "close", "2025-10").Stdout)
	r.Exec(`INSERT INTO invoices SELECT i, date '2025-11-01' + i % 30, (ARRAY['EUR', 'USD'])[1 + i % 2], i * 48.11 FROM generate_series(401, 700) i;
		UPDATE invoices SET total = 60 WHERE id = 402; INSERT INTO invoice_lines SELECT id, id, total FROM invoices WHERE id > 400`)
	members := r.Tables(0, "close", "2025-11")
	require.Len(t, members, 2)
	require.Equal(t, members[0].Files, members[1].Files)
	require.Equal(t, "group.billing-r1.html", filepath.Base(members[0].Files[0]))
	require.NoFileExists(t, r.Path("closes", "2025-11", "index.html"), "a group has one page")
	r.Run(0, "signoff", "2025-11", "invoices", "--key", "ada", "--note", "Agreed to the ledger")
	r.Eventually("nothing awaits a signature for November", func() bool { return !regexp.MustCompile(`signature.*2025-11`).MatchString(r.Run(0, "status").Stdout) })

	r.Exec(`UPDATE invoices SET total = 9999 WHERE id = 402; INSERT INTO invoices VALUES (701, '2025-11-28', 'USD', 500); DELETE FROM invoices WHERE id = 3;
		INSERT INTO invoice_lines VALUES (0, 0, 5), (701, 701, 500.004), (702, 0, 'NaN')`)
	r.Run(0, "sync")
	r.Run(0, "close", "2025-11")
	require.Contains(t, readFile(r, "closes/2025-11/group.billing-r2.changes.csv"), "id=402,changed,total,60.00,9999.00")
	page := readFile(r, "closes/2025-11/group.billing-r2.html")
	for _, text := range []string{"are not those that were signed", "9,939.00", "This awaits a decision", "own problem"} {
		require.Contains(t, page, text)
	}
	r.Tamper("UPDATE landing.invoices SET total = total + 1000 WHERE id = 500")
	r.Run(4, "close", "2025-11")
	r.Run(0, "reconcile", "--level", "values")
	r.Run(0, "close", "2025-11")
	require.Contains(t, readFile(r, "closes/2025-11/group.billing-r4.html"), "were undone")
	if *closesDir != "" {
		require.NoError(t, os.CopyFS(*closesDir, os.DirFS(r.Path("closes"))))
	}

	verified := r.Run(0, "verify", "closes", "--signers", "signers").Stdout
	require.Contains(t, verified, "no fault in 5 closes")
	require.Contains(t, verified, "signed by Ada Lovelace")
	require.NotContains(t, verified, "note:")
	require.Contains(t, r.Run(0, "verify", "closes/2025-11").Stdout, "it follows revision 1 of the 2025-10 close")
	require.NoError(t, os.RemoveAll(r.Path("closes", "2025-10")))
	r.Run(4, "verify", "closes")
}
