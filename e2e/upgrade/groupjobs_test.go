//go:build upgrade

package upgrade

import (
	"crypto/ed25519"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/tidemark-dev/tidemark/internal/signing"
	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

// TestEveryKindOfGroupJob runs today's build on a group that has taken one table over from the release.
// With -record, it keeps the histories and the evidence.
func TestEveryKindOfGroupJob(t *testing.T) {
	s := newSite(t, rig.DuckDB, embedded)
	s.Items("items", 300)
	s.Items("joiner", 10)
	s.Exec("ALTER TABLE items ADD day date DEFAULT '2024-03-05'; ALTER TABLE joiner ADD day date DEFAULT '2024-04-05'")
	s.Exec("CREATE FUNCTION unlocked() RETURNS boolean STABLE LANGUAGE sql AS 'SELECT pg_advisory_xact_lock_shared(1) IS NOT NULL'")
	const joiner = "name: joiner, where: unlocked(), " + byCursor
	s.Configure(joiner)
	s.Sync("joiner")
	s.upgrade()
	endpoint, key := s.endpoint(), s.addSigner()
	s.Top = fmt.Sprintf(`signers: signers
notify: {webhook: '%[1]s/alert'}
defaults: {group: g, close: {period_column: day, sum: [amount]}}
groups: {g: {on_problem: skip, schedule: never, after: {webhook: '%[1]s/hook'}}}`, endpoint)
	s.Configure(joiner, "name: items, "+byCursor+", max_rows: 50, backfill: {chunk_rows: 100}")
	s.startWorker()

	t.Log("one member is handed over, and one is backfilled beside the cuts")
	s.requireWork(map[string]work{"joiner": {}, "items": {read: 300, inserted: 300}}, "sync")
	s.closeSignAndChange(key)
	s.keepEvidence()

	t.Log("a guard holds a member until it is approved")
	s.Exec("UPDATE items SET note = 'bulk'")
	require.Equal(t, "max_rows", s.ByName(3, "sync")["items"].Hold.Reason)
	require.EqualValues(t, 300, s.ByName(0, "approve", "items")["items"].Updated)

	t.Log("a filter makes a comparison list its keys beside the cuts")
	s.Bypass("UPDATE items SET amount = 0 WHERE id = 150")
	require.EqualValues(t, 1, s.ByName(0, "reconcile", "items", "--level", "hashes", "--where", "id > 0")["items"].Updated)

	t.Log("a job fails, a pause ends by its timer, and a job is cancelled")
	s.Tables(2, "reconcile", "items", "--level", "hashes", "--where", "missing > 0")
	s.Run(0, "pause", "joiner")
	s.Run(0, "resume", "joiner")
	s.awaitEndOfPause("group/g")
	s.Exec("UPDATE items SET note = 'bulk again'")
	s.Tables(3, "sync")
	s.Run(0, "cancel", "items")
	s.Tables(3, "sync")
	s.Tables(0, "approve", "items")
	s.cancelBlockedCut()

	s.temporal.ContinueAsNew("group/g")
	require.NoError(t, s.request("group/g", `"scheduled": true, "request": {"kind": "sync"}`))
	require.ErrorContains(t, s.request("group/g", `"chosen": 1`), "cannot be a JSON number")
	s.Run(0, "reseed", "--group", "g", "--from-target")
	s.RequireEqual("items")
	s.Run(0, "remove", "joiner")
	s.Run(0, "remove", "--group", "g")

	s.keep("group", s.endedHistories(), slices.Concat(everyEvent, []string{"tidemark.group", "tidemark.cut", "tidemark.list", "tidemark.control"})...)
}

// cancelBlockedCut stops a cut that is waiting to try its step again.
func (s *site) cancelBlockedCut() {
	s.Exec("UPDATE joiner SET note = 'new' WHERE id = 1")
	unblock := s.block("SELECT pg_advisory_lock(1)")
	cancelled := s.Start("sync", "--json")
	cancelled.AwaitStderr("another session has locked")
	s.temporal.Signal("group/g", "cancel", `{"reason": "not now"}`)
	require.Equal(s.T, "cancelled", cancelled.Tables(1)[0].Outcome)
	unblock()
	s.temporal.AwaitIdle("group/g")
}

// addSigner lists a new key in the file signers.
func (s *site) addSigner() ssh.Signer {
	_, private, err := ed25519.GenerateKey(nil)
	require.NoError(s.T, err)
	key, err := ssh.NewSignerFromKey(private)
	require.NoError(s.T, err)
	require.NoError(s.T, os.WriteFile(s.Path("signers"), append([]byte("ada "), ssh.MarshalAuthorizedKey(key.PublicKey())...), 0o600))
	return key
}

// closeSignAndChange makes two revisions, of which the first is signed. It sends requests, and comes before any
// approval, because a command would put this machine's name in the evidence.
func (s *site) closeSignAndChange(key ssh.Signer) {
	t := s.T
	const closeMarch = `"request": {"kind": "close", "period": "2024-03", "actor": {"name": "grace"}}`
	require.NoError(t, s.request("group/g", closeMarch))
	statement, signature, err := signing.Statement{
		Evidence: s.Tables(0, "close", "2024-03", "--group", "g", "--show")[0].Close.Hash,
		Table:    "group/g", Period: "2024-03", Revision: 1, Signer: "ada", Note: "agreed", At: time.Now().UTC(),
	}.Sign(key)
	require.NoError(t, err)
	require.NoError(t, s.request("group/g", fmt.Sprintf(
		`"request": {"kind": "signoff", "period": "2024-03", "actor": {"name": "ada", "reason": "agreed"}, "statement": %q, "signature": %q}`, statement, signature)))
	s.Run(0, "close", "2024-03", "--group", "g", "--show")

	s.Exec("UPDATE items SET amount = 1000 WHERE id = 1")
	s.Tables(0, "sync")
	require.NoError(t, s.request("group/g", `"request": {"kind": "accept", "period": "2024-03", "actor": {"name": "ada", "reason": "a late invoice"}}`))
	require.NoError(t, s.request("group/g", closeMarch))
	s.Run(0, "close", "2024-03", "--group", "g", "--show")
}
