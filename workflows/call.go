package workflows

import (
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/job"
)

// TableRef tells another application's workflow where to find a table.
type TableRef struct {
	// TaskQueue is the config's temporal.task_queue, and Pipeline its name.
	TaskQueue, Pipeline string
	// Table is schema.table, or empty for all of a Group.
	Table string
	// Group is the table's group, or empty if it has none.
	Group string
}

// RequestSync syncs a table as a step of the calling workflow. See RequestJob.
func RequestSync(ctx workflow.Context, table TableRef) (Outcome, error) {
	return RequestJob(ctx, table, job.Request{Kind: job.Sync})
}

// RequestJob puts a job in the queue of a table or of its group, through a child workflow, and waits for it. The error is nil only if
// the job succeeded. If it was held, declined, cancelled or failed, the Outcome says so and why.
// Cancelling ctx ends the wait, not the job.
func RequestJob(ctx workflow.Context, table TableRef, request job.Request) (outcome Outcome, err error) {
	// The child would take the caller's queue, and wait there for ever.
	if table.TaskQueue == "" {
		return refuseRequest("TableRef.TaskQueue is empty\n  set it to the config's temporal.task_queue")
	}
	options := workflow.ChildWorkflowOptions{TaskQueue: table.TaskQueue, StaticSummary: "tidemark " + escape(request.Name()+" "+table.Table)}
	ask := Ask{Format: StateFormat, Pipeline: table.Pipeline, Table: table.Table, Request: request}
	if table.Group != "" {
		if ask.Table = config.GroupID(table.Group); table.Table != "" {
			ask.Chosen = []job.Chosen{{Table: table.Table}}
		}
	}
	err = workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, options), RequestWorkflow, ask).Get(ctx, &outcome)
	if failed, ok := OutcomeOf(err); ok {
		outcome = failed
	}
	if outcome.NoWorkflow && table.Group == "" {
		outcome.Error += "\n  or, if it is in a group, set TableRef.Group"
		err = temporal.NewNonRetryableApplicationError(outcome.Error, string(outcome.Ending), nil, outcome)
	}
	if table.Table != "" {
		outcome = outcome.For(table.Table)
	}
	return outcome, err
}

// refuseRequest fails a request that never reached its table, in the form that OutcomeOf reads.
func refuseRequest(cause string) (Outcome, error) {
	outcome := Outcome{Ending: job.Failed, Class: job.ClassUsage, Error: "the request was refused, and nothing was changed: " + cause}
	return outcome, temporal.NewNonRetryableApplicationError(outcome.Error, string(outcome.Ending), nil, outcome)
}
