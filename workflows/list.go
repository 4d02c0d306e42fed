package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/internal/step"
	"github.com/tidemark-dev/tidemark/job"
)

// listWorkflow compares a large member of a group beside its cuts. It only lists the keys that differ; the next cut
// writes them.
func listWorkflow(ctx workflow.Context, in reconcileInput) (reconcileResult, error) {
	request := job.Request{Kind: job.Reconcile, Level: in.Level, Where: in.Where}
	tables, err := forEachTable(ctx, request, in.Tables, listDifferences, (*tableJob).result)
	return reconcileResult{tables}, err
}

func listDifferences(ctx workflow.Context, t *tableJob) error {
	comparison, err := t.askPlanner(ctx, step.PlanListing)
	if err != nil {
		return err
	}
	return t.compareRanges(ctx, step.ListRange, comparison)
}
