package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/job"
)

func (t *table) retryHeld(ctx workflow.Context) {
	t.Queue, t.HeldTicket = slices.Insert(t.Queue, 0, t.HeldTicket), nil
	t.release(ctx)
}

// hold stops the table. A guard's hold keeps its job, and turns away all others that would read.
func (t *table) hold(ctx workflow.Context, ticket *Ticket, hold job.Hold) {
	if t.HeldTicket != nil {
		return
	}
	t.Hold = &hold
	// The member's own alert says that the group waits for it.
	if hold.Reason != job.MemberStopped {
		t.alertHold(ctx, hold)
	}
	if hold.NeedsApproval() {
		t.HeldTicket = ticket
		for _, waiting := range t.Queue {
			t.missedClose(ctx, waiting.Job.Request)
		}
		t.dropQueue(t.heldOutcome(), readsRows)
	} else {
		t.missedClose(ctx, ticket.Job.Request)
	}
}

// missedClose alerts of a scheduled close that a hold turned away, because no later tick makes up for it.
func (t *table) missedClose(ctx workflow.Context, request job.Request) {
	if request.Kind == job.Close && request.Period == "" {
		t.send(ctx, job.AlertFailure, "The scheduled close of "+t.id()+" did not run, because the table is held.",
			"End the hold, then run `"+job.Command("close PERIOD", t.id())+"`.")
	}
}

// release ends a hold, unless it still keeps a job.
func (t *table) release(ctx workflow.Context) {
	if t.Hold != nil && t.HeldTicket == nil {
		t.Hold = nil
		t.clear(ctx, job.AlertHold, "")
	}
}
