package operate

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
	"github.com/tidemark-dev/tidemark/workflows"
)

// A worker has slots for each task queue. How long a load waits would only show how busy the machine is.
func TestAnEndpointThatNeverAnswersTakesNoSlotFromALoad(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Items("items", 20)
	mute := listen(r, silence)
	r.Top = "notify: [{webhook: '" + mute.URL + "'}]"
	r.Configure(items, "name: missing, max_staleness: 1s")
	_, c := serve(r)
	r.Eventually("the alert is on its way", func() bool { return len(mute.received()) > 0 })
	require.EqualValues(t, 20, r.Sync("items").Inserted)

	queuesOf := func(workflowType string) (queues []string) {
		r.Eventually("a "+workflowType+" is listed", func() bool {
			for _, run := range c.List("WorkflowType = '" + workflowType + "'") {
				for _, event := range c.History(run).GetEvents() {
					if step := event.GetActivityTaskScheduledEventAttributes(); step != nil {
						queues = append(queues, step.GetTaskQueue().GetName())
					}
				}
			}
			return len(queues) > 0
		})
		return queues
	}
	loads := queuesOf("tidemark.backfill")
	for _, queue := range queuesOf(workflows.AlertsWorkflow) {
		require.NotContains(t, loads, queue)
	}
}
