package workflows

import (
	"compress/gzip"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/job"
)

// TestReplay fails if a change would break workflows that are running. Guard such a change with
// workflow.GetVersion, and keep the old histories. To record a release's:
//
//	make upgrade ARGS='-run TestEveryKindOfJob -record NAME'
//
// TestEveryKindOfGroupJob records a group's in the same way, from today's build.
func TestReplay(t *testing.T) {
	paths, err := filepath.Glob("testdata/*/*.json.gz")
	require.NoError(t, err)
	types, kinds := map[string]bool{}, map[job.Kind]bool{}
	for _, path := range paths {
		recorded := readHistory(t, path)
		started := recorded.GetEvents()[0].GetWorkflowExecutionStartedEventAttributes()
		types[started.GetWorkflowType().GetName()] = true
		if started.GetWorkflowType().GetName() == JobWorkflow {
			var j job.Job
			require.NoError(t, json.Unmarshal(started.GetInput().GetPayloads()[0].GetData(), &j), path)
			kinds[j.Request.Kind] = true
		}

		replayer, err := worker.NewWorkflowReplayerWithOptions(worker.WorkflowReplayerOptions{DisableDeadlockDetection: true})
		require.NoError(t, err)
		Register(replayer)
		// The ids of children are made from the workflow's own. The run id is a new one, as after a reset.
		execution := workflow.Execution{ID: started.GetWorkflowId(), RunID: "after-a-reset"}
		require.NoError(t, replayer.ReplayWorkflowHistoryWithOptions(quietLog, recorded, worker.ReplayWorkflowHistoryOptions{OriginalExecution: execution}), path)
	}
	require.ElementsMatch(t, []string{
		TableWorkflow, JobWorkflow, RequestWorkflow, AlertWorkflow, GroupWorkflow, CutWorkflow, ListWorkflow, GroupControlWorkflow,
	}, slices.Collect(maps.Keys(types)))
	require.ElementsMatch(t, []job.Kind{
		job.Sync, job.Reconcile, job.Reload, job.Adopt, job.Close, job.Reseed, job.Signoff, job.Remove, job.Inspect, job.Discard,
	}, slices.Collect(maps.Keys(kinds)), "every kind of job has a recorded history")
}

func readHistory(t *testing.T, path string) *history.History {
	t.Helper()
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	require.NoError(t, err)
	recorded, err := client.HistoryFromJSON(unzipped, client.HistoryJSONOptions{})
	require.NoError(t, err, path)
	return recorded
}
