package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/internal/step"
	"github.com/tidemark-dev/tidemark/job"
)

// controlInput is the input of the small jobs that read no rows: signoff, accept, remove, inspect and discard.
type controlInput struct {
	Request job.Request `json:"request"`
	Tables  []job.Job   `json:"tables"`
}

type controlResult struct {
	Tables []closedTable `json:"tables"`
}

// controlWorkflow returns the workflow of a job that is one step for each table.
func controlWorkflow(activity step.Control) func(workflow.Context, controlInput) (controlResult, error) {
	return func(ctx workflow.Context, in controlInput) (controlResult, error) {
		tables, err := forEachTable(ctx, in.Request, in.Tables, oneStep(activity), (*tableJob).closed)
		return controlResult{tables}, err
	}
}

func oneStep(activity step.Control) process {
	return func(ctx workflow.Context, t *tableJob) error {
		report, err := call(ctx, t, activity, t.Job)
		t.applyReport(report, true)
		return err
	}
}
