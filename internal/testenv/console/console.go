// Package console sees a rig's Temporal server as its UI does. That is far cheaper to poll than a command.
package console

import (
	"encoding/json"
	"log/slog"
	"strings"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

// Console is a client of one server. Its methods take a table's name in the schema public.
type Console struct {
	client.Client
	rig *rig.Rig
}

// Dial connects until the test ends.
func Dial(r *rig.Rig, address string) Console {
	r.T.Helper()
	c, err := client.Dial(client.Options{HostPort: address, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))})
	require.NoError(r.T, err)
	r.T.Cleanup(c.Close)
	return Console{c, r}
}

// TableID is the id of a table's workflow. It is written out here, so that a changed id fails a test.
func TableID(table string) string {
	if strings.HasPrefix(table, "group/") {
		return "tidemark/" + rig.Pipeline + "/" + table
	}
	return "tidemark/" + rig.Pipeline + "/public." + table
}

func (c Console) describe(table string) *workflow.WorkflowExecutionInfo {
	c.rig.T.Helper()
	described, err := c.DescribeWorkflowExecution(c.rig.T.Context(), TableID(table), "")
	require.NoError(c.rig.T, err)
	return described.GetWorkflowExecutionInfo()
}

// Status reads the status in a table's memo.
func (c Console) Status(table string) (status rig.Table) {
	c.rig.T.Helper()
	if payload := c.describe(table).GetMemo().GetFields()["status"]; payload != nil {
		require.NoError(c.rig.T, json.Unmarshal(payload.GetData(), &status))
	}
	return status
}

// Await waits until a table's status meets a condition, and returns it.
func (c Console) Await(table, what string, holds func(rig.Table) bool) (status rig.Table) {
	c.rig.T.Helper()
	c.rig.Eventually(table+" "+what, func() bool {
		status = c.Status(table)
		return holds(status)
	})
	return status
}

// AwaitIdle waits until a table has no job running or waiting.
func (c Console) AwaitIdle(table string) rig.Table {
	c.rig.T.Helper()
	return c.Await(table, "is idle", func(s rig.Table) bool { return s.State != "" && s.Running.Name == "" && s.Queued == 0 })
}

// Signal sends JSON as a person types it into the UI.
func (c Console) Signal(table, name, payload string) {
	c.rig.T.Helper()
	require.NoError(c.rig.T, c.SignalWorkflow(c.rig.T.Context(), TableID(table), "", name, json.RawMessage(payload)))
}

// ContinueAsNew fills the history of a table's workflow with signals that change nothing, until the
// workflow continues as new. Only then does it store its state.
func (c Console) ContinueAsNew(table string) {
	c.rig.T.Helper()
	// Temporal suggests a new run at 4 MiB, which large signals reach long before small ones reach the
	// limit on events. The table ignores the progress of a job that it does not know.
	const suggestedLimit = 4 << 20
	padding := map[string]string{"workflow": strings.Repeat("x", 240<<10)}
	first := c.describe(table).GetExecution().GetRunId()
	c.rig.Eventually(table+" continues as new", func() bool {
		info := c.describe(table)
		for ; info.GetExecution().GetRunId() == first && info.GetHistorySizeBytes() <= suggestedLimit; info = c.describe(table) {
			require.NoError(c.rig.T, c.SignalWorkflow(c.rig.T.Context(), TableID(table), "", "progress", padding))
		}
		if info.GetExecution().GetRunId() != first {
			return true
		}
		// The suggestion arrives with a workflow's next task.
		require.NoError(c.rig.T, c.SignalWorkflow(c.rig.T.Context(), TableID(table), "", "progress", struct{}{}))
		return false
	})
}

// List returns the workflows that match a query, the newest first. The listing may lag.
func (c Console) List(query string) (found []*workflow.WorkflowExecutionInfo) {
	c.rig.T.Helper()
	for request := (&workflowservice.ListWorkflowExecutionsRequest{Query: query}); ; {
		page, err := c.ListWorkflow(c.rig.T.Context(), request)
		require.NoError(c.rig.T, err)
		found = append(found, page.GetExecutions()...)
		if request.NextPageToken = page.GetNextPageToken(); len(request.NextPageToken) == 0 {
			return found
		}
	}
}

// History returns a workflow's events so far.
func (c Console) History(run *workflow.WorkflowExecutionInfo) *history.History {
	c.rig.T.Helper()
	all, execution := &history.History{}, run.GetExecution()
	events := c.GetWorkflowHistory(c.rig.T.Context(), execution.GetWorkflowId(), execution.GetRunId(), false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for events.HasNext() {
		event, err := events.Next()
		require.NoError(c.rig.T, err)
		all.Events = append(all.Events, event)
	}
	return all
}
