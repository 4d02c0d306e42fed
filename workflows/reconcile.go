package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/internal/step"
	"github.com/tidemark-dev/tidemark/job"
)

type reconcileInput struct {
	Level job.Level `json:"level"`
	// Where limits the comparison to some rows.
	Where  string    `json:"where,omitempty"`
	Tables []job.Job `json:"tables"`
}

type reconcileResult struct {
	Tables []tableResult `json:"tables"`
}

// reconcileWorkflow compares each table with its replica, and repairs the rows that differ.
func reconcileWorkflow(ctx workflow.Context, in reconcileInput) (reconcileResult, error) {
	request := job.Request{Kind: job.Reconcile, Level: in.Level, Where: in.Where}
	tables, err := forEachTable(ctx, request, in.Tables, reconcileTable, (*tableJob).result)
	return reconcileResult{tables}, err
}

func reconcileTable(ctx workflow.Context, t *tableJob) error {
	if err := catchUpWithLog(ctx, t); err != nil {
		return err
	}
	if err := compare(ctx, t); err != nil {
		return err
	}
	return comparePending(ctx, t)
}

// catchUpWithLog loads what the log has first, so that a comparison does not take it for drift.
func catchUpWithLog(ctx workflow.Context, t *tableJob) (err error) {
	for err == nil && t.Job.Settings.Table.FromLog && !t.Job.Loaded {
		err = loadChanges(ctx, t)
	}
	return err
}

// compare splits the table into key ranges, compares and repairs each, and then deletes the rows that are gone.
func compare(ctx workflow.Context, t *tableJob) error {
	comparison, err := t.plan(ctx, step.PlanComparison)
	if err != nil {
		return err
	}
	return t.runComparison(ctx, comparison)
}

// comparePending ends every job that reads rows, for as long as the receipts call for a comparison.
func comparePending(ctx workflow.Context, t *tableJob) (err error) {
	for err == nil && !t.finished() {
		err = compare(ctx, t)
	}
	return err
}

func (t *tableJob) runComparison(ctx workflow.Context, plan job.Plan) error {
	if plan.Action == job.Compare {
		if err := t.compareRanges(ctx, step.CompareRange, plan); err != nil {
			return err
		}
		if err := t.awaitGate(ctx); err != nil {
			return err
		}
	}
	if err := t.deleteInRounds(ctx, plan.Lease); err != nil || t.Job.Comparison == nil {
		return err
	}
	t.Job.Comparison, t.Job.Compared = nil, t.Job.Compared || t.Job.Request.Kind == job.Reconcile
	return nil
}

func (t *tableJob) compareRanges(ctx workflow.Context, activity step.Batch, plan job.Plan) error {
	c := plan.Comparison
	t.Job.Comparison = c
	ranges := &batches{
		activity: activity, step: job.Step{Lease: plan.Lease},
		progress: job.Progress{Stage: "compare " + string(c.Level), Rows: c.Rows, Steps: c.Ranges, Done: c.Next},
	}
	for i := c.Next; i < c.Ranges; i++ {
		ranges.todo = append(ranges.todo, i)
	}
	if unfinished, err := t.runBatches(ctx, ranges); len(unfinished) > 0 {
		c.Next = unfinished[0]
		return err
	}
	c.Next = c.Ranges
	return nil
}
