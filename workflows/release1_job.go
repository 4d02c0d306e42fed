package workflows

import (
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/internal/step"
	"github.com/tidemark-dev/tidemark/job"
)

// JobWorkflow is the one workflow type under which the first release ran every kind of job.
const JobWorkflow = "tidemark.job"

// The names of its activities.
const (
	GateActivity    = "gate"
	PlanActivity    = "plan"
	ChunkActivity   = "chunk"
	FinishActivity  = "finish"
	CompareActivity = "compare"
	PurgeActivity   = "purge"
	CertifyActivity = "certify"
	ControlActivity = "control"
	EndActivity     = "end"
)

// End is the input of EndActivity.
type End = job.End

// Job runs a job that the first release began, until it ends or yields.
func Job(ctx workflow.Context, j job.Job) (Result, error) {
	j.Run = workflow.GetInfo(ctx).OriginalRunID
	work, interrupted := listenForInterruptions(ctx)
	t, run := &tableJob{Result: Result{Job: j}, interrupted: interrupted, release1: true}, runRelease1Plans
	if !j.Request.Kind.ReadsRows() {
		run = oneStep(step.Control{Span: ControlActivity, Summary: j.Request.Name()})
	}
	if t.end(ctx, t.runWithRestarts(work, run)); t.Failure != nil {
		return Result{}, temporal.NewNonRetryableApplicationError(t.Failure.Message, string(t.Failure.Class), nil, t.Result)
	}
	return t.Result, nil
}

func runRelease1Plans(ctx workflow.Context, t *tableJob) error {
	for {
		plan, err := t.askPlanner(ctx, step.Planner{Span: PlanActivity, Summary: "Check the table, and plan"})
		switch {
		case err != nil:
		case plan.Action == job.RunPass:
			err = t.loadChunks(ctx, plan)
		case plan.Action == job.ClosePeriod:
			err = t.runClose(ctx, plan.Lease)
		default:
			err = t.runComparison(ctx, plan)
		}
		if err != nil || t.finished() {
			return err
		}
	}
}

// nameOf returns the name under which the job's workflow calls an activity. The first release used that of its span.
func nameOf[In, Out any](t *tableJob, activity step.Activity[In, Out]) string {
	if t.release1 {
		return activity.Span
	}
	return activity.Name
}

// startRelease1Job repeats the first release's start of a job, whose result and failure are one table's.
func (t *table) startRelease1Job(ctx workflow.Context, ticket *Ticket) {
	t.running = t.startChild(ctx, ticket, string(ticket.kind()), func(ctx workflow.Context) workflow.ChildWorkflowFuture {
		return workflow.ExecuteChildWorkflow(ctx, JobWorkflow, ticket.Job)
	})
	t.events.AddFuture(t.running.child, func(f workflow.Future) {
		result, ok := resultOf[Result](ctx, f)
		if !ok {
			result = endedFromOutside(ticket.Job)
		}
		t.takeResult(ctx, result)
	})
}
