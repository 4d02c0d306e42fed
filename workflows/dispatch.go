package workflows

import (
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/job"
)

// running is the job that has a workflow.
type running struct {
	*Ticket
	child    workflow.ChildWorkflowFuture
	progress job.Progress
	counts   job.Counts
	// told is the strongest interruption sent so far.
	told interruption
	// outdated says that the settings have changed since the workflow started.
	outdated bool
	// pauses are the lengths of the pauses that wait for the job to stop.
	pauses []time.Duration
	// cancelledBy is set once the job has been cancelled.
	cancelledBy *job.Actor
}

// dispatch starts the next job if none is running, and interrupts the running one if it should yield.
func (t *table) dispatch(ctx workflow.Context) {
	if at := t.pick(); t.running == nil && at >= 0 && t.mayStart(ctx, t.Queue[at]) {
		ticket := t.Queue[at]
		t.Queue = slices.Delete(t.Queue, at, at+1)
		t.start(ctx, ticket)
	}
	r := t.running
	if r == nil || !r.kind().ReadsRows() {
		return
	}
	wanted, next := noInterruption, t.pick()
	switch {
	case r.cancelledBy != nil:
		wanted = stop
	case t.Paused, r.outdated, t.mustContinueAsNew(ctx) && len(t.memberJobs) == 0, len(t.handingOver) > 0, next >= 0 && !t.Queue[next].kind().ReadsRows():
		wanted = yieldAfterBatch
	case r.kind() == job.Reconcile && !t.isGroup() && t.waitingSync() >= 0:
		wanted = yieldToSync
	}
	r.interrupt(ctx, wanted)
}

// mayStart keeps a group's cuts going while its members' jobs wind down for continue-as-new.
func (t *table) mayStart(ctx workflow.Context, next *Ticket) bool {
	if len(t.memberJobs) > 0 {
		return !needsMembersIdle(next)
	}
	return !t.removed && !t.mustContinueAsNew(ctx)
}

func (r *running) interrupt(ctx workflow.Context, wanted interruption) {
	if wanted > r.told {
		r.told = wanted
		_ = r.child.SignalChildWorkflow(ctx, interruptSignal, wanted).Get(ctx, nil) // It may have just ended.
	}
}

func (t *table) noteProgress(ctx workflow.Context, p progress) {
	r := t.running
	if r == nil || r.progress.Workflow != p.Workflow {
		return
	}
	r.progress, r.counts = p.Progress, p.Counts
	// A job that has seen the receipts has got past whatever held the table.
	if p.Standing != nil {
		t.Standing = p.Standing
		t.release(ctx)
	}
	if advancesWatermark(r.Job.Request) {
		t.checkProjection(ctx, p.Progress)
	}
}
