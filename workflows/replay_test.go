package workflows

import (
	"compress/gzip"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/job"
)

// registeredNames lists the workflows that Register knows.
type registeredNames struct {
	worker.WorkflowRegistry
	names []string
}

func (r *registeredNames) RegisterWorkflowWithOptions(_ any, options workflow.RegisterOptions) { // The SDK's signature.
	r.names = append(r.names, options.Name)
}

// TestReplay fails if a change would break workflows that are running. Guard such a change with
// workflow.GetVersion, and keep the old histories. CONTRIBUTING.md says how to record a release's.
func TestReplay(t *testing.T) {
	paths, err := filepath.Glob("testdata/*/*.json.gz")
	require.NoError(t, err)
	types, kinds := map[string]bool{}, map[job.Kind]bool{}
	var changes []string
	for _, path := range paths {
		recorded := readHistory(t, path)
		started := recorded.GetEvents()[0].GetWorkflowExecutionStartedEventAttributes()
		types[started.GetWorkflowType().GetName()] = true
		if started.GetWorkflowType().GetName() == JobWorkflow {
			var j job.Job
			require.NoError(t, json.Unmarshal(started.GetInput().GetPayloads()[0].GetData(), &j), path)
			kinds[j.Request.Kind] = true
		}
		for _, event := range recorded.GetEvents() {
			for _, id := range event.GetMarkerRecordedEventAttributes().GetDetails()["change-id"].GetPayloads() {
				changes = append(changes, strings.Trim(string(id.GetData()), `"-0123456789`))
			}
		}

		replayer, err := worker.NewWorkflowReplayerWithOptions(worker.WorkflowReplayerOptions{DisableDeadlockDetection: true})
		require.NoError(t, err)
		Register(replayer)
		// The ids of children are made from the workflow's own. The run id is a new one, as after a reset.
		execution := workflow.Execution{ID: started.GetWorkflowId(), RunID: "after-a-reset"}
		require.NoError(t, replayer.ReplayWorkflowHistoryWithOptions(quietLog, recorded, worker.ReplayWorkflowHistoryOptions{OriginalExecution: execution}), path)
	}
	var registered registeredNames
	Register(&registered)
	require.ElementsMatch(t, registered.names, slices.Collect(maps.Keys(types)), "every workflow has a recorded history")
	require.Subset(t, changes, []string{"release", "upgrade", "quiet-resolves", "alert-of-missing-workflow", "checked-input"}, "and so has every GetVersion")
	require.ElementsMatch(t, []job.Kind{
		job.Sync, job.Reconcile, job.Reload, job.Adopt, job.Close, job.Reseed, job.Signoff, job.Remove, job.Inspect, job.Discard,
	}, slices.Collect(maps.Keys(kinds)), "every kind of the first release's job has a recorded history")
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
