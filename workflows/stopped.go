package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/job"
)

// RestartAdvice says how to carry on after a table's workflow was cancelled or terminated.
func RestartAdvice(table string) string {
	return "run `tidemark apply`, then `" + job.Command("reseed", table, "--from-target") + "` if the table is held; neither reads any rows"
}

// cancellationOf is ready once the workflow's cancellation has been requested.
func cancellationOf(cancellable workflow.Context) workflow.Future {
	cancellation, settable := workflow.NewFuture(cancellable)
	workflow.Go(cancellable, func(ctx workflow.Context) {
		ctx.Done().Receive(ctx, nil)
		settable.SetValue(nil)
	})
	return cancellation
}

// shutDown stops the running job and drops the others, at each turn of a workflow that was cancelled.
func (t *table) shutDown(ctx workflow.Context) {
	t.raise(ctx, Raised{Kind: job.AlertCancelled}, "The workflow of "+t.id()+" was cancelled in Temporal, so the table is no longer replicated.", stoppedAction(t.id()))
	t.dropQueue(t.cancelledOutcome(), anyJob)
	t.dropDeferred(t.cancelledOutcome())
	t.MemberQueue = nil
	for _, r := range append(slices.Clone(t.memberJobs), t.running) {
		if r != nil {
			r.cancelledBy = cancelledInTemporal()
		}
	}
}

func (t *table) cancelledOutcome() Outcome {
	return Outcome{Ending: job.Cancelled, Error: "the workflow of " + t.id() + " was cancelled in Temporal\n  " + RestartAdvice(t.id())}
}

func stoppedAction(table string) string {
	return "The replica is as the last commit left it, and any slot still keeps WAL. To carry on, " + RestartAdvice(table) +
		". To retire the table, run `" + job.Command("remove", table) + "`."
}

// alertNoWorkflow alerts for a table that has no workflow. A schedule gives each tick the failure of the one before, so
// only the first of them alerts.
func alertNoWorkflow(ctx workflow.Context, ask Ask) {
	if last, _ := OutcomeOf(workflow.GetLastError(ctx)); last.NoWorkflow || ctx.Err() != nil || isRelease1Tick(ctx) {
		return
	}
	alert := job.Alert{
		ID: originalRunID(ctx) + "-1", Kind: job.AlertNoWorkflow, Pipeline: ask.Pipeline, Table: ask.Table, At: workflow.Now(ctx).UTC(),
		Message: "The scheduled " + ask.Request.Name() + " of " + ask.Table + " did not run: the table's workflow was terminated or cancelled in Temporal.",
		Action:  stoppedAction(ask.Table),
	}
	startAlerts(ctx, TableID(ask.Pipeline, ask.Table)+"/alerts-"+alert.ID, []*PendingAlert{{Alert: alert}})
}
