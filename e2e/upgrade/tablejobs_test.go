//go:build upgrade

package upgrade

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/tidemark-dev/tidemark/internal/testenv/console"
	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

// everyEvent is what the histories of a table and those of a group must both have.
var everyEvent = []string{
	"tidemark.request", "tidemark.alerts", "tidemark.hooks", "ActivityTaskScheduleddeliver",
	"TimerFired", "ChildWorkflowExecutionFailed", "WorkflowExecutionContinuedAsNew",
}

// TestEveryKindOfTableJob runs today's build, on new tables and on one that the release left in a job.
// With -record, it keeps the histories.
func TestEveryKindOfTableJob(t *testing.T) {
	s := newSite(t, rig.DuckDB, embedded)
	tables := s.addJobTables()
	s.Exec("CREATE TABLE older (id int PRIMARY KEY, auto timestamptz DEFAULT now(), updated_at timestamptz); INSERT INTO older VALUES (1)")
	const older = "name: older, cursor: auto, overlap: 0s"
	s.Configure(older)
	s.startWorker()
	s.Sync()
	s.Exec("INSERT INTO older VALUES (2)")
	unblock := s.block("BEGIN; LOCK TABLE older")
	s.temporal.Signal("older", "sync", "{}")
	s.awaitBlockedReads(1)
	s.upgrade()
	unblock()

	endpoint := s.endpoint()
	s.Top = fmt.Sprintf("notify: {webhook: '%s/alert'}", endpoint)
	s.Configure(append(tables, older)...)
	s.EditConfig("name: logged,", fmt.Sprintf("name: logged, after: {webhook: '%s/hook'},", endpoint))
	s.startWorker()
	s.Run(0, "apply")
	s.temporal.AwaitIdle("older")
	s.Exec("INSERT INTO older VALUES (3)")
	require.Equal(t, work{read: 1, inserted: 1}, workOf(s.Sync("older")), "its cursor is still the column named auto")

	s.runEveryLoad()
	s.runEveryComparison()
	s.Bypass("UPDATE items SET ts = '2024-03-15Z' WHERE id = 5")
	s.Reconcile("hashes", "items")
	s.Run(0, "close", "2024-03", "items", "--accept", "--reason", "a late invoice")
	s.runEveryEnding()
	s.awaitEndOfPause("refreshed")
	s.temporal.ContinueAsNew("logged")
	const tick = `"scheduled": true, "request": {"kind": "sync"}`
	require.NoError(t, s.request("public.logged", tick))
	require.ErrorContains(t, s.request("public.logged", `"request": {"kind": "sync", "misspelt": true}`), "misspelt")

	t.Log("a table is removed while it has an alert, and another is cancelled in Temporal")
	s.Exec("DELETE FROM refreshed")
	s.Tables(3, "sync", "refreshed")
	s.reseedAndRemove()
	s.temporal.Cancel("older")
	s.endedHistories()
	require.ErrorContains(t, s.request("public.older", tick), "has no workflow")

	s.keep("table", s.endedHistories(), slices.Concat(everyEvent, []string{
		"tidemark.table", "tidemark.job", "tidemark.backfill", "tidemark.sync", "tidemark.reconcile", "tidemark.close", "tidemark.reseed",
		"tidemark.signoff", "tidemark.accept", "tidemark.remove", "tidemark.inspect", "tidemark.discard", "WorkflowExecutionCanceled",
	})...)
}

// endpoint takes alerts and hooks. It refuses the first call of /hook, with a status that is not tried again.
func (s *site) endpoint() (url string) {
	var called atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/hook" && !called.Swap(true) {
			w.WriteHeader(http.StatusBadRequest)
		}
	}))
	s.T.Cleanup(server.Close)
	return server.URL
}

// request runs a tidemark.request with some further fields, as a schedule or a program in another language does.
func (s *site) request(table, fields string) error {
	s.T.Helper()
	input := json.RawMessage(fmt.Sprintf(`{"pipeline": %q, "table": %q, %s}`, rig.Pipeline, table, fields))
	options := client.StartWorkflowOptions{ID: rand.Text(), TaskQueue: "tidemark-" + rig.Pipeline}
	run, err := s.temporal.ExecuteWorkflow(s.T.Context(), options, "tidemark.request", input)
	require.NoError(s.T, err)
	return run.Get(s.T.Context(), nil)
}

func (s *site) awaitEndOfPause(table string) {
	s.T.Helper()
	id := strings.TrimPrefix(console.TableID(table), "tidemark/"+rig.Pipeline+"/")
	require.NoError(s.T, s.request(id, `"order": "pause", "for": 1000000000`))
	s.temporal.Await(table, "resumes by itself", func(status rig.Table) bool { return status.State != "paused" })
}
