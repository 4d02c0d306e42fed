package workflows

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/packed"
	"github.com/tidemark-dev/tidemark/job"
)

// Ticket is a job in a table's queue, with those who wait for it.
type Ticket struct {
	Job job.Job `json:"job"`
	// Runs counts the workflows that have been started for the job.
	Runs    int      `json:"runs,omitempty"`
	Waiters []string `json:"waiters,omitempty"`
	// Typed says that a person sent it as a signal, and can learn of a refusal only from the status.
	Typed    bool     `json:"typed,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// FollowsUp marks a group's cut that nobody asked for, and Reports has what its waiters will be told.
	FollowsUp bool                          `json:"follows_up,omitempty"`
	Reports   packed.List[job.MemberReport] `json:"reports,omitempty"`
	// Heir is the job whose command reports what this one does beyond Bequest; Inherited is the reverse.
	Heir      string     `json:"heir,omitempty"`
	Bequest   job.Counts `json:"bequest,omitzero"`
	Inherited job.Counts `json:"inherited,omitzero"`
}

func (k *Ticket) kind() job.Kind { return k.Job.Request.Kind }

// maxQueue bounds the state. Only requests that differ from each other take up room.
const maxQueue = 100

const upgradeWorkers = "if a newer Tidemark sent it, upgrade the workers first"

// take handles an Ask.
func (t *table) take(ctx workflow.Context, ask Ask) {
	reads := ask.Request.Kind.ReadsRows()
	switch {
	case ask.Reminder:
		if !t.knows(ask.Reply) {
			t.answer(Outcome{Ending: job.Failed, Error: "the workflow of " + t.id() + " was started anew or reset, and has lost this request\n  " + t.sendAgain()}, ask.Reply)
		}
	case t.cancelled:
		t.decline(ctx, ask, t.cancelledOutcome())
	case ask.Format > StateFormat, ask.Order == "" && !ask.Request.Known():
		t.refuse(ctx, ask, "this worker does not know the request\n  "+upgradeWorkers)
	case ask.Order != "":
		t.handleControl(ctx, ask)
	case reads && t.HeldTicket != nil:
		t.missedClose(ctx, ask.Request)
		t.decline(ctx, ask, t.heldOutcome())
	case reads && t.Paused && !ask.Scheduled && ask.Reply != "":
		t.decline(ctx, ask, Outcome{Ending: job.Declined, Error: t.id() + " is paused" + until(t.PausedUntil) + "\n  end the pause:  " + job.Command("resume", t.id())})
	case len(t.Queue) >= maxQueue:
		t.decline(ctx, ask, Outcome{Ending: job.Failed, Error: fmt.Sprintf("%s has %d jobs waiting already\n  wait for them, or cancel them", t.id(), maxQueue)})
	default:
		t.enqueue(ctx, ask)
	}
}

func until(end time.Time) string {
	if end.IsZero() {
		return ""
	}
	return " until " + end.UTC().Format(time.RFC3339)
}

func (t *table) heldOutcome() Outcome {
	return Outcome{Ending: job.Held, Error: t.Hold.Describe(t.id())}
}

func (t *table) decline(ctx workflow.Context, ask Ask, outcome Outcome) {
	if ask.Reply == "" {
		t.showRefusal(ctx, outcome.Error)
		return
	}
	t.answer(outcome, ask.Reply)
}

func (t *table) refuse(ctx workflow.Context, ask Ask, cause string) {
	t.decline(ctx, ask, Outcome{Ending: job.Failed, Class: fault.Usage, Error: cause})
}

func (t *table) knows(waiter string) bool {
	waits := func(k *Ticket) bool { return slices.Contains(k.Waiters, waiter) }
	return slices.ContainsFunc(t.Queue, waits) || t.running != nil && waits(t.running.Ticket) || slices.Contains(t.watchers, waiter) ||
		slices.Contains(t.handingOver, waiter) || slices.ContainsFunc(t.Deferred, waits) ||
		slices.ContainsFunc(t.stopWaits, func(w stopWait) bool { return w.ask.Reply == waiter })
}

// enqueue joins a request to an equal one that has not started. One that has may have read already.
func (t *table) enqueue(ctx workflow.Context, ask Ask) {
	at := slices.IndexFunc(t.Queue, func(k *Ticket) bool {
		// A group answers a tick sooner than a command.
		alike := !t.isGroup() || k.Job.Scheduled == ask.Scheduled && slices.Equal(k.Job.Chosen, ask.Chosen)
		return k.Runs == 0 && alike && sameWork(k.Job.Request, ask.Request)
	})
	if at < 0 {
		at = len(t.Queue)
		t.Queue = append(t.Queue, t.newTicket(ctx, ask))
	}
	ticket := t.Queue[at]
	ticket.Job.Scheduled = ticket.Job.Scheduled && ask.Scheduled
	if ticket.FollowsUp = false; ask.Reply == "" {
		ticket.Typed = true
	} else {
		ticket.Waiters = append(ticket.Waiters, ask.Reply)
	}
	if r := t.running; ask.Inherit && r != nil && r.kind() == ticket.kind() {
		r.Heir, r.Bequest = ticket.Job.ID, r.counts
	}
}

func sameWork(a, b job.Request) bool {
	if !a.Kind.ReadsRows() && a.Kind != job.Inspect {
		return false
	}
	return a.Kind == b.Kind && a.From.Equal(b.From) && a.To.Equal(b.To) && sameJSON(a.FromID, b.FromID) && sameJSON(a.ToID, b.ToID) && a.Force == b.Force &&
		a.Level == b.Level && a.Where == b.Where && a.Period == b.Period && a.Schedule == b.Schedule
}

// stamp is what a new job needs that a replay could not work out again.
type stamp struct {
	Random   string    `json:"random"`
	Deadline time.Time `json:"deadline"`
}

func (t *table) newTicket(ctx workflow.Context, ask Ask) *Ticket {
	now := workflow.Now(ctx).UTC()
	var s stamp
	//workflowcheck:ignore
	_ = workflow.SideEffect(ctx, func(workflow.Context) any { // The SDK's signature.
		return stamp{strings.ToLower(rand.Text()[:8]), t.Settings.NextDeadline(now)}
	}).Get(&s)
	j := job.Job{ID: now.Format("20060102T150405Z") + "-" + s.Random, Request: ask.Request, AskedAt: now, Trace: ask.Trace, Scheduled: ask.Scheduled, Chosen: ask.Chosen}
	if advancesWatermark(ask.Request) {
		if t.Due.IsZero() {
			t.Due = s.Deadline
		}
		j.Deadline = t.Due
	}
	return &Ticket{Job: j}
}

// advancesWatermark reports whether a request brings the watermark up to date.
func advancesWatermark(r job.Request) bool {
	return r.Kind == job.Sync && !r.IsRerun() || r.Kind == job.Reload || r.Kind == job.Adopt
}

// pick returns where in the queue the job to run next is, or -1. Jobs that read no rows go first, so
// a reseed is applied between jobs, where no finishing job can overwrite it.
func (t *table) pick() int {
	if at := slices.IndexFunc(t.Queue, func(k *Ticket) bool { return !k.kind().ReadsRows() }); at >= 0 || t.Paused || len(t.Queue) == 0 {
		return at
	}
	return 0
}

func (t *table) waitingSync() int {
	return slices.IndexFunc(t.Queue, func(k *Ticket) bool { return k.kind() == job.Sync })
}
