package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/internal/step"
	"github.com/tidemark-dev/tidemark/job"
)

type closeInput struct {
	// Period is empty for the month before the job was asked for.
	Period string    `json:"period,omitempty"`
	Actor  job.Actor `json:"actor,omitzero"`
	Tables []job.Job `json:"tables"`
}

type closeResult struct {
	Tables []closedTable `json:"tables"`
}

type closedTable struct {
	tableResult
	Closed   *job.Closed `json:"closed,omitempty"`
	Accepted *int64      `json:"accepted,omitempty"`
}

func (t *tableJob) closed() closedTable { return closedTable{t.result(), t.Closed, t.Accepted} }

// closeWorkflow proves that each replica matches one snapshot of its table, and stores the evidence.
func closeWorkflow(ctx workflow.Context, in closeInput) (closeResult, error) {
	tables, err := forEachTable(ctx, job.Request{Kind: job.Close, Period: in.Period, Actor: in.Actor}, in.Tables, closeTable, (*tableJob).closed)
	return closeResult{tables}, err
}

func closeTable(ctx workflow.Context, t *tableJob) error {
	if err := catchUpWithLog(ctx, t); err != nil {
		return err
	}
	if err := closePeriod(ctx, t); err != nil {
		return err
	}
	return comparePending(ctx, t)
}

func closePeriod(ctx workflow.Context, t *tableJob) error {
	plan, err := t.plan(ctx, step.PlanClose)
	if err != nil {
		return err
	}
	return t.runClose(ctx, plan.Lease)
}

// runClose is one step, because a snapshot lives in one connection of one worker.
func (t *tableJob) runClose(ctx workflow.Context, lease job.Lease) error {
	t.showProgress(ctx, job.Progress{Stage: "close"})
	_, err := t.runBatch(ctx, step.ClosePeriod, job.Step{Lease: lease})
	t.Job.Compared = err == nil
	return err
}
