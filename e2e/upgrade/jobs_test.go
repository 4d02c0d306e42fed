//go:build upgrade

package upgrade

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

// TestEveryKindOfJob runs only the release, and reads what it stored with today's types.
func TestEveryKindOfJob(t *testing.T) {
	s := newSite(t, rig.DuckDB, embedded)
	s.Configure(s.addJobTables()...)
	s.startWorker()
	s.Run(0, "apply")
	s.runEveryLoad()
	s.runEveryComparison()
	s.runEveryEnding()
	s.reseedAndRemove()
	s.requireNothingLost(s.storedDocuments(s.endedHistories()))
}

// addJobTables returns their settings.
func (s *site) addJobTables() []string {
	s.Items("items", 300)
	for _, table := range []string{"refreshed", "logged", "adopted"} {
		s.Items(table, 10)
	}
	s.allowLog("logged")
	s.Tamper("CREATE SCHEMA landing; CREATE TABLE landing.adopted AS SELECT i AS id FROM range(1, 12) AS t(i)")
	return []string{
		"name: items, " + byCursor + ", max_rows: 50, backfill: {chunk_rows: 100, parallel: 2}, max_staleness: 1d, close: {period_column: ts, sum: [amount]}",
		"name: refreshed, wait_for: SELECT true, deletes: {max: 1}",
		"name: logged, changes: log",
		"name: adopted, " + byCursor,
	}
}

func (s *site) reseedAndRemove() {
	s.Run(0, "reseed", "items", "--from-target", "--reason", "a drill")
	s.RequireEqual("items")
	for _, table := range []string{"items", "refreshed", "logged", "adopted"} {
		s.Run(0, "remove", table)
	}
}

func (s *site) runEveryLoad() {
	t := s.T
	s.Tables(0, "sync", "items", "refreshed", "logged")
	s.Exec("UPDATE items SET note = 'new' WHERE id <= 5; UPDATE logged SET note = 'new' WHERE id = 1; DELETE FROM logged WHERE id = 2")
	synced := s.ByName(0, "sync", "items", "logged")
	require.Equal(t, work{read: 5, updated: 5}, workOf(synced["items"]))
	require.Equal(t, work{read: 1, updated: 1, deleted: 1}, workOf(synced["logged"]))
	require.Equal(t, work{read: 5, updated: 5}, workOf(s.Sync("items", "--force", "--from", s.DB.Value(t, "SELECT to_json(max(ts)) #>> '{}' FROM items"))))
	require.Equal(t, [3]int64{0, 10, 1}, s.One(0, "adopt", "adopted").Wrote())
}

func (s *site) runEveryComparison() {
	t := s.T
	for _, level := range []string{"quick", "hashes", "values"} {
		s.Bypass("UPDATE items SET amount = amount + 1 WHERE id = 150; DELETE FROM items WHERE id = (SELECT max(id) FROM items)")
		require.Equal(t, [3]int64{0, 1, 1}, s.Reconcile(level, "items").Wrote(), level)
	}
	closed := s.One(0, "close", "2024-03", "items").Close
	s.Run(0, "signoff", "2024-03", "items", "--by", "the controller", "--note", "agreed", "--evidence", closed.Hash)
}

func (s *site) runEveryEnding() {
	t := s.T
	t.Log("a job fails")
	s.Exec("REVOKE SELECT ON items FROM " + s.DB.Reader)
	require.Equal(t, "failed", s.One(1, "sync", "items").Outcome)
	s.Exec("GRANT SELECT ON items TO " + s.DB.Reader)

	t.Log("each guard holds a job until it is approved")
	s.Exec("UPDATE items SET note = 'bulk'; DELETE FROM refreshed WHERE id <= 2")
	s.Tables(3, "sync", "items", "refreshed")
	approved := s.ByName(0, "approve", "items", "refreshed", "--reason", "expected")
	require.EqualValues(t, 297, approved["items"].Updated)
	require.EqualValues(t, 2, approved["refreshed"].Deleted)

	t.Log("a reconciliation yields to a pause")
	unblock := s.block("BEGIN; LOCK TABLE items")
	s.temporal.Signal("items", "reconcile", `{"level": "quick"}`)
	s.awaitBlockedReads(1)
	s.Run(0, "pause", "items", "--for", "1h")
	unblock()
	s.temporal.Await("items", "has a job that yielded", func(status rig.Table) bool { return status.Running.Name == "" && status.Queued == 1 })
	s.Run(0, "resume", "items")
	s.temporal.AwaitIdle("items")
	require.EqualValues(t, 297, s.One(0, "reload", "items", "--yes").RowsRead)

	t.Log("a job is cancelled in the middle of a step")
	unblock = s.block("BEGIN; LOCK TABLE items")
	cancelled := s.Start("sync", "items", "--json")
	s.awaitBlockedReads(1)
	s.temporal.Signal("items", "cancel", `{"reason": "not now"}`)
	require.Equal(t, "cancelled", cancelled.Tables(1)[0].Outcome)
	unblock()
	s.temporal.AwaitIdle("items")
}
