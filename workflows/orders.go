package workflows

import (
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/job"
)

func (t *table) handleControl(ctx workflow.Context, ask Ask) {
	if ask.Reply == "" {
		t.Refused = ""
	}
	if t.isGroup() {
		t.handleGroupOrder(ctx, ask)
		return
	}
	switch ask.Order {
	case HandOver:
		t.handingOver = append(t.handingOver, ask.Reply)
	case PickUp:
		t.pickUp(ctx, ask)
	case Pause:
		t.pause(ctx, ask)
	case Resume:
		t.Paused, t.PausedUntil = false, time.Time{}
		if t.running != nil {
			t.running.pauses = nil
		}
		t.answer(Outcome{Ending: job.Succeeded}, ask.Reply)
	case Cancel:
		t.cancel(ctx, ask)
	case Approve:
		t.approve(ctx, ask)
	default:
		t.refuse(ctx, ask, "this worker does not know the order "+string(ask.Order)+"\n  "+upgradeWorkers)
	}
}

// pause stops reading. One with a length ends by itself if its sender dies. It never shortens an earlier pause.
func (t *table) pause(ctx workflow.Context, ask Ask) {
	t.pauseFor(ctx, ask.For)
	if ask.Wait && t.running != nil {
		t.watchers, t.running.pauses = append(t.watchers, ask.Reply), append(t.running.pauses, ask.For)
		return
	}
	t.answer(Outcome{Ending: job.Succeeded}, ask.Reply)
}

func (t *table) pauseFor(ctx workflow.Context, length time.Duration) {
	t.Paused, t.PausedUntil = true, pauseEnd(ctx, t.Paused, t.PausedUntil, length)
}

// pauseEnd is when a pause ends after a further one, or zero if it does not.
func pauseEnd(ctx workflow.Context, paused bool, end time.Time, length time.Duration) time.Time {
	switch until := workflow.Now(ctx).Add(length); {
	case length == 0:
		return time.Time{}
	case !paused, !end.IsZero() && until.After(end):
		return until
	}
	return end
}

// cancel stops the running job, and drops the held one and those that wait.
func (t *table) cancel(ctx workflow.Context, ask Ask) {
	actor := ask.Request.Actor
	dropped := t.dropQueue(Outcome{Ending: job.Cancelled, Error: "the job was cancelled while it waited"}, readsRows)
	t.Due = time.Time{}
	switch {
	case t.running != nil && readsRows(t.running.Ticket):
		t.running.cancelledBy, t.watchers = &actor, append(t.watchers, ask.Reply)
	// A job that stopped short may have left work that the next one would take up, such as a reload.
	case t.HeldTicket != nil || dropped || t.LastRun != nil && (t.LastRun.Ending == job.Failed || t.LastRun.Ending == job.Cancelled):
		var held job.Job
		if t.HeldTicket != nil {
			held = t.HeldTicket.Job
		}
		request := discardOf(held, t.Hold, actor)
		t.HeldTicket = nil
		if t.Hold != nil && t.Hold.NeedsApproval() {
			t.release(ctx)
		}
		t.discard(ctx, request).Waiters = []string{ask.Reply}
	default:
		t.answer(Outcome{Ending: job.Succeeded, Warnings: []string{"no job was running, waiting or held"}}, ask.Reply)
	}
}

// discard queues the job that clears up after a cancelled one.
func (t *table) discard(ctx workflow.Context, request job.Request) *Ticket {
	ticket := t.newTicket(ctx, Ask{Request: request})
	t.Queue = slices.Insert(t.Queue, 0, ticket)
	return ticket
}

// cancelledInTemporal is the actor of Request Cancellation.
func cancelledInTemporal() *job.Actor { return &job.Actor{Client: "a cancellation in Temporal"} }

// discardOf drops deletes only if the cancel answers a hold about them, because a log never names them again.
// It then also ends a comparison that had only its deletes left, which would otherwise run and be held again.
func discardOf(cancelled job.Job, answered *job.Hold, actor job.Actor) job.Request {
	if answered == nil || answered.Reason != job.TooManyGone {
		return job.Request{Kind: job.Discard, Actor: actor, KeepDeletes: true}
	}
	c := cancelled.Comparison
	request := job.Request{Kind: job.Discard, Actor: actor, KeepSyncDeletes: c != nil}
	if c != nil && c.Next == c.Ranges && cancelled.Request.Where == "" {
		request.Compared, request.ComparedSeq, request.Level = true, c.Seq, c.Level
	}
	return request
}

// approve lets the held job go on, as far as the operator was shown.
func (t *table) approve(ctx workflow.Context, ask Ask) {
	ticket := t.HeldTicket
	switch {
	case ticket == nil && t.Hold != nil:
		t.decline(ctx, ask, t.heldOutcome())
		return
	case ticket == nil:
		t.refuse(ctx, ask, "no job waits for approval\n  see `"+job.Command("status", t.id())+"`")
		return
	}
	grant(&ticket.Job.Approval, *t.Hold, ask.Request.Actor)
	ticket.Waiters = []string{ask.Reply}
	t.retryHeld(ctx)
}

func grant(approval *job.Approval, hold job.Hold, actor job.Actor) {
	approval.Actor = actor
	switch hold.Reason {
	case job.TooManyGone:
		approval.Deletes = hold.Rows
	case job.PlainValues:
		approval.Columns = hold.Columns
	default:
		approval.Volume = true
	}
}
