//go:build upgrade

package upgrade

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/history/v1"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

// TestEveryKindOfGroupJob runs today's build on a group that has taken one table over from the release.
func TestEveryKindOfGroupJob(t *testing.T) {
	s := newSite(t, rig.DuckDB, embedded)
	s.Items("items", 300)
	s.Items("joiner", 10)
	s.Configure("name: joiner, " + byCursor)
	s.Sync("joiner")
	s.upgrade()
	s.Top = "defaults: {group: g, close: {period_column: ts, sum: [amount]}}\ngroups: {g: {on_problem: skip, schedule: never}}"
	s.Configure("name: joiner, "+byCursor, "name: items, "+byCursor+", max_rows: 50, backfill: {chunk_rows: 100}")
	s.startWorker()

	t.Log("one member is handed over, and one is backfilled beside the cuts")
	s.requireWork(map[string]work{"joiner": {}, "items": {read: 300, inserted: 300}}, "sync")

	t.Log("a guard holds a member until it is approved")
	s.Exec("UPDATE items SET note = 'bulk'")
	require.Equal(t, "max_rows", s.ByName(3, "sync")["items"].Hold.Reason)
	require.EqualValues(t, 300, s.ByName(0, "approve", "items")["items"].Updated)

	t.Log("a filter makes a comparison list its keys beside the cuts")
	s.Bypass("UPDATE items SET amount = 0 WHERE id = 150")
	require.EqualValues(t, 1, s.ByName(0, "reconcile", "items", "--level", "hashes", "--where", "id > 0")["items"].Updated)

	s.Run(0, "pause", "joiner")
	s.Run(0, "resume", "joiner")
	s.Run(0, "close", "2024-03", "--group", "g")
	s.Run(0, "signoff", "2024-03", "--group", "g", "--by", "the controller")
	s.Run(0, "reseed", "--group", "g", "--from-target")
	s.RequireEqual("items")
	s.Run(0, "remove", "joiner")
	s.Run(0, "remove", "--group", "g")

	s.Eventually("every workflow has ended", func() bool { return len(s.temporal.List("ExecutionStatus = 'Running'")) == 0 })
	types := []string{"tidemark.group", "tidemark.cut", "tidemark.list", "tidemark.control"}
	var ran []string
	histories := slices.DeleteFunc(s.histories(), func(h *history.History) bool {
		ran = append(ran, startOf(h).GetWorkflowType().GetName())
		return !slices.Contains(types, ran[len(ran)-1])
	})
	require.Subset(t, ran, types)
	if *record != "" {
		s.keep(histories, filepath.Join("..", "..", "workflows", "testdata", *record))
	}
}
