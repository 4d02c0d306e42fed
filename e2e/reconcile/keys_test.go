package reconcile

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

func keygen(r *rig.Rig, input string, args ...string) string {
	r.T.Helper()
	var problems strings.Builder
	command := exec.Command("ssh-keygen", args...)
	command.Dir, command.Env, command.Stdin, command.Stderr = r.Dir, []string{}, strings.NewReader(input), &problems
	out, err := command.Output()
	require.NoError(r.T, err, problems.String())
	return string(out)
}

func writeFile(r *rig.Rig, name, text string) {
	require.NoError(r.T, os.WriteFile(r.Path(name), []byte(text), 0o600))
}

func TestSigningWithKeys(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	for name, passphrase := range map[string]string{"ada": "", "bob": "", "eve": "", "locked": "open sesame"} {
		keygen(r, "", "-q", "-t", "ed25519", "-N", passphrase, "-a", "1", "-f", name)
	}
	writeFile(r, "signers", `"Ada Lovelace" `+readFile(r, "ada.pub")+"bob "+readFile(r, "bob.pub"))
	r.Items("items", 20)
	r.Top = "signers: signers"
	worker := live(r, items+", close: {sum: amount}")
	temporal, err := client.Dial(client.Options{HostPort: worker.Temporal, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))})
	require.NoError(t, err)
	defer temporal.Close()
	const period, workflow, stem = "2999-01", "tidemark/" + rig.Pipeline + "/public.items", "closes/2999-01/items-r1"
	hash := r.One(0, "close", period).Close.Hash

	require.Contains(t, r.Run(2, "signoff", period, "--by", "Ada Lovelace").Stderr, "needs a key")
	require.Contains(t, r.Run(2, "signoff", period, "--key", "locked").Stderr, "no terminal")
	require.Contains(t, r.Run(1, "signoff", period, "--key", "eve").Stderr, "does not list the key")
	require.Contains(t, r.Run(1, "signoff", period, "--key", "bob", "--by", "Ada Lovelace").Stderr, `names "bob"`)
	writeFile(r, "evesown", "eve "+readFile(r, "eve.pub"))
	r.EditConfig("signers: signers", "signers: evesown")
	require.Contains(t, r.Run(1, "signoff", period, "--key", "eve").Stderr, "on the worker", "the worker goes by its own config")
	r.EditConfig("signers: evesown", "signers: signers")

	signed := r.Run(0, "signoff", period, "--key", "ada", "--note", "agreed")
	require.Contains(t, signed.Stdout, "signed by Ada Lovelace")
	require.Contains(t, signed.Stderr, "had not ended")
	statement := readFile(r, stem+".signoff-1.txt")
	require.Contains(t, statement, `"period_open": true`)
	require.Contains(t, statement, hash)
	require.Contains(t, readFile(r, stem+".html"), "The period was still open")
	require.Contains(t, keygen(r, statement, "-Y", "verify", "-f", "signers", "-I", "Ada Lovelace", "-n", "tidemark-signoff", "-s", stem+".signoff-1.txt.sig"), "Good")
	r.Run(0, "signoff", period, "--key", "ada")

	// A signal carries a statement that ssh-keygen has signed.
	signal := func(key string, at time.Time) {
		payload := map[string]string{"period": period, "by": "bob"}
		if key != "" {
			text, err := json.Marshal(map[string]any{"evidence_hash": hash, "table": "public.items", "period": period, "revision": 1, "period_open": true, "signer": "bob", "at": at})
			require.NoError(t, err)
			payload["statement"], payload["signature"] = string(text), keygen(r, string(text), "-Y", "sign", "-n", "tidemark-signoff", "-f", key)
		}
		require.NoError(t, temporal.SignalWorkflow(t.Context(), workflow, "", "signoff", payload))
	}
	for refusal, send := range map[string]func(){
		"needs a key":               func() { signal("", time.Now()) },
		`names "Ada Lovelace"`:      func() { signal("ada", time.Now()) },
		"before the close was made": func() { signal("bob", time.Now().AddDate(0, 0, -1)) },
		"in the future":             func() { signal("bob", time.Now().AddDate(0, 0, 1)) },
	} {
		send()
		r.Eventually("the status says "+refusal, func() bool { return strings.Contains(r.One(0, "status").Refused, refusal) })
	}
	signal("bob", time.Now())
	r.Eventually("the signal's signature is taken", func() bool { return r.One(0, "status").Refused == "" })
	require.Equal(t, [][]string{{"Ada Lovelace"}, {"bob"}}, r.Query("SELECT signed_by FROM landing._tm_signoffs ORDER BY 1"))
	r.Run(0, "close", period, "--show")

	var history strings.Builder
	for events := temporal.GetWorkflowHistory(t.Context(), workflow, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		require.NoError(t, err)
		fmt.Fprint(&history, event)
	}
	require.Contains(t, history.String(), "BEGIN SSH SIGNATURE")
	require.NotContains(t, history.String(), "PRIVATE KEY")

	worker.Stop()
	require.NoError(t, os.Remove(r.Path("tidemark.yaml")))
	require.Equal(t, 2, strings.Count(r.Run(0, "verify", "closes", "--signers", "signers").Stdout, "with the listed key"))
	require.Contains(t, r.Run(4, "verify", "closes", "--signers", "evesown").Stdout, "does not list the key")
	require.Contains(t, r.Run(2, "verify", ".", "--signers", "signers").Stderr, "in the folder of the evidence")
	writeFile(r, stem+".html", strings.ReplaceAll(readFile(r, stem+".html"), "262.50", "262.51"))
	require.Contains(t, r.Run(4, "verify", "closes", "--json").Stdout, "262.51")
}

func TestSignedFilesStay(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Items("items", 20)
	r.Items("others", 5)
	tables := []string{items + ", close: {sum: amount}", "name: others, cursor: ts"}
	worker := live(r, tables...)
	printed := func(page string) []string {
		command := regexp.MustCompile(`>tidemark (signoff [^<]*)<`).FindStringSubmatch(readFile(r, "closes", "2024-03", page))
		require.NotNil(t, command)
		return strings.Fields(command[1])
	}
	r.Run(0, "close", "2024-03")
	r.Run(0, "close", "2024-03", "items")
	require.Contains(t, r.Run(1, printed("items-r1.html")...).Stderr, "revision 2")
	r.Run(0, printed("items-r2.html")...)
	require.Equal(t, [][]string{{"items", "2"}}, r.Query("SELECT replica, revision FROM landing._tm_signoffs"))
	require.Contains(t, readFile(r, "closes", "2024-03", "index.html"), "Signed by NAME")

	require.NoError(t, os.Remove(r.Path("closes", "2024-03", "others-r1.json")))
	r.Run(4, "verify", "closes")
	r.Run(0, "close", "2024-03", "items", "--revision", "1")
	r.Run(0, "verify", "closes")
	index := readFile(r, "closes", "2024-03", "index.html")
	require.Contains(t, index, "Signed by NAME")
	require.Contains(t, index, "public.others")

	before := map[string]string{}
	for _, name := range []string{"items-r1.json", "items-r2.json", "items-r2.html", "items-r2.totals.csv"} {
		before[name] = readFile(r, "closes", "2024-03", name)
	}
	worker.Stop()
	r.WipeTemporal()
	r.EditConfig("warehouse.duckdb", "other.duckdb")
	r.Worker()
	r.Run(0, "sync")
	require.Contains(t, r.Run(0, "close", "2024-03").Stderr, "items-r1.json has other evidence")
	again := r.One(0, "close", "2024-03", "items")
	require.Contains(t, again.Files[0], "items-r2-"+again.Close.Hash[:12])
	for name, text := range before {
		require.Equal(t, text, readFile(r, "closes", "2024-03", name))
	}
	kept, err := filepath.Glob(r.Path("closes", "2024-03", "index-*.html"))
	require.NoError(t, err)
	require.Len(t, kept, 1)
	require.Equal(t, index, readFile(r, "closes", "2024-03", filepath.Base(kept[0])))
	require.Contains(t, r.Run(0, "verify", "closes").Stdout, "a move to another target")
}
