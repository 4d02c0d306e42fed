package workflows

import (
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/job"
)

// takeResult takes in the end of the running job's workflow.
func (t *table) takeResult(ctx workflow.Context, result Result) {
	r := t.running
	t.running = nil
	// Whoever waited for the job to stop gets their whole pause, however long that took.
	for _, length := range r.pauses {
		t.pauseFor(ctx, length)
	}
	r.Job, r.Warnings = result.Job, mergeWarnings(r.Warnings, result.Warnings)
	t.Position, t.Rate = result.Job.Position, result.Job.Rate
	if mayLeaveWork(r.Job.Request, result) {
		t.Position.LastRead = nil
	}
	if result.Standing != nil {
		t.Standing = result.Standing
	}
	t.noticeLoad(ctx, r.Ticket)
	if result.Ending == job.Cancelled && r.cancelledBy == nil && readsRows(r.Ticket) && !t.release1.repeating() {
		r.cancelledBy = cancelledInTemporal()
	}
	switch {
	case r.cancelledBy != nil && result.Ending != job.Succeeded:
		result.Ending = job.Cancelled
		t.endJob(ctx, r.Ticket, result)
		if !t.isGroup() { // A cut leaves nothing half done.
			t.discard(ctx, discardOf(r.Job, nil, *r.cancelledBy))
		}
	case result.Yielded:
		t.requeue(r.Ticket)
	default:
		t.endJob(ctx, r.Ticket, result)
	}
	if len(t.Queue) == 0 || t.Queue[0].kind() != job.Discard {
		t.answer(Outcome{Ending: job.Succeeded}, t.watchers...)
	} else {
		t.Queue[0].Waiters = append(t.Queue[0].Waiters, t.watchers...)
	}
	t.watchers = nil
}

// mayLeaveWork reports whether the next sync may have something to do although the source has not changed.
func mayLeaveWork(r job.Request, result Result) bool {
	if r.Kind == job.Reconcile {
		// One with a filter runs no pending comparison. One that yields comes back to finish its own work.
		return r.Where != "" || result.Ending != job.Succeeded && !result.Yielded
	}
	return result.Ending != job.Succeeded || !r.Kind.ReadsRows() && r.Kind != job.Inspect && r.Kind != job.Signoff
}

// requeue puts a job that yielded at the front, or behind the one sync that a reconciliation gives way to.
func (t *table) requeue(ticket *Ticket) {
	if t.Paused {
		ticket.Job.GateSince = time.Time{} // A pause does not count towards the gate's timeout.
	}
	t.Queue = slices.Insert(t.Queue, 0, ticket)
	if at := t.waitingSync(); ticket.kind() == job.Reconcile && at >= 0 {
		sync := t.Queue[at]
		t.Queue = slices.Insert(slices.Delete(t.Queue, at, at+1), 0, sync)
	}
}

// endJob records how a job ended, and answers those who wait for it.
func (t *table) endJob(ctx workflow.Context, ticket *Ticket, result Result) {
	outcome := Outcome{Ending: result.Ending, Counts: ticket.Job.Counts, Estimate: result.Estimate, Closed: result.Closed, Accepted: result.Accepted}
	outcome.Counts.Add(ticket.Inherited)
	switch result.Ending {
	case job.Succeeded:
		t.succeeded(ctx, ticket, result)
	case job.Held:
		t.hold(ctx, ticket, *result.Hold)
		outcome.Error = result.Hold.Describe(t.id())
	case job.Cancelled:
		outcome.Error = "the " + ticket.Job.Request.Name() + " of " + t.id() + " was cancelled; finished batches are kept"
	default:
		outcome.Error, outcome.Class = result.Failure.Message, result.Failure.Class
		t.failed(ctx, ticket, *result.Failure)
	}
	if t.watchClosedPeriods(ctx); ticket.kind().ReadsRows() {
		t.LastRun = &job.LastRun{Name: ticket.Job.Request.Name(), Ending: result.Ending, EndedAt: workflow.Now(ctx).UTC(), Counts: ticket.Job.Counts}
		if result.Ending == job.Failed {
			t.LastRun.Error = outcome.Error
		}
	} else if ticket.Typed && outcome.Error != "" && ticket.kind() != job.Inspect {
		t.showRefusal(ctx, fmt.Sprintf("%s: %s", ticket.kind(), outcome.Error))
	}
	if at := slices.IndexFunc(t.Queue, func(k *Ticket) bool { return k.Job.ID == ticket.Heir }); at >= 0 {
		t.Queue[at].Inherited.Add(ticket.Job.Counts.Minus(ticket.Bequest))
	}
	outcome.Warnings = ticket.Warnings
	if t.isGroup() {
		t.answerGroup(ticket, outcome)
	} else {
		t.answer(outcome, ticket.Waiters...)
	}
	ticket.Waiters = nil
}

func (t *table) succeeded(ctx workflow.Context, ticket *Ticket, result Result) {
	if t.isGroup() && t.groupSucceeded(ctx, ticket) {
		return
	}
	switch ticket.kind() {
	case job.Remove:
		t.removed = true
		t.dropDeferred(Outcome{Ending: job.Cancelled, Error: t.id() + " was removed"})
		t.dropQueue(Outcome{Ending: job.Cancelled, Error: t.id() + " was removed"}, anyJob)
	case job.Signoff:
		t.Refused, t.Unsigned = "", slices.DeleteFunc(t.Unsigned, func(period string) bool { return period == result.Closed.Period })
	case job.Reseed:
		t.reseeded(ctx)
	case job.Discard, job.Accept:
	default:
		t.release(ctx)
		t.review(ctx, ticket, result)
	}
}

// reseeded makes sure that no window that was planned from the old watermark is loaded.
func (t *table) reseeded(ctx workflow.Context) {
	t.Refused, t.Reseeded = "", true
	if t.Hold != nil && t.Hold.Reason == job.TooManyRows {
		t.HeldTicket = nil
	}
	t.release(ctx)
	for _, ticket := range t.Queue {
		if ticket.kind() == job.Sync {
			ticket.Job.Pass, ticket.Job.Loaded = nil, false
		}
	}
}

// dropQueue answers and removes the waiting jobs that match.
func (t *table) dropQueue(outcome Outcome, match func(*Ticket) bool) (dropped bool) {
	for _, ticket := range t.Queue {
		if match(ticket) {
			t.answer(outcome, ticket.Waiters...)
			dropped = true
		}
	}
	t.Queue = slices.DeleteFunc(t.Queue, match)
	return dropped
}

func readsRows(ticket *Ticket) bool { return ticket.kind().ReadsRows() }

func anyJob(*Ticket) bool { return true }
