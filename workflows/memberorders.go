package workflows

import (
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/job"
)

// stopWait is an order whose answer waits until some jobs have stopped.
type stopWait struct {
	members []*Member
	ask     Ask
	jobs    []*running
}

// chosenMembers returns those that an ask names, or all.
func (t *table) chosenMembers(ctx workflow.Context, ask Ask) (members []*Member, unknown string) {
	if len(ask.Chosen) == 0 {
		t.membersShown = false
		return t.Members, ""
	}
	for _, c := range ask.Chosen {
		//workflowcheck:ignore
		table, ok := t.membership.ByID(c.Table)
		if !ok {
			return nil, c.Table
		}
		members = append(members, t.member(ctx, table.Schema, table.Name))
	}
	return members, ""
}

// handleGroupOrder carries out an order for some members, or for the whole group.
func (t *table) handleGroupOrder(ctx workflow.Context, ask Ask) {
	members, unknown := t.chosenMembers(ctx, ask)
	whole, done := len(ask.Chosen) == 0, Outcome{Ending: job.Succeeded}
	switch {
	case unknown != "":
		t.refuse(ctx, ask, unknown+" is not in "+t.id()+"\n  run `tidemark apply` with a config that has it there")
	case ask.Order == Pause:
		t.pauseMembers(ctx, ask, members)
		t.answerOnceStopped(ask, ask.Wait, members, true)
	case ask.Order == Resume:
		for _, m := range members {
			m.Paused, m.Status.PausedUntil = false, time.Time{}
		}
		for i := range t.stopWaits {
			t.stopWaits[i].ask.For = 0
		}
		if whole {
			t.Paused, t.PausedUntil = false, time.Time{}
		} else if t.Paused {
			done.Warnings = []string{"its group is still paused; end that with `" + job.Command("resume", t.id()) + "`"}
		}
		t.answer(done, ask.Reply)
	case ask.Order == Cancel:
		t.cancelMembers(ctx, ask, members)
	case ask.Order == Approve:
		t.approveMembers(ctx, ask, members)
	default:
		t.refuse(ctx, ask, "this worker does not know the order "+string(ask.Order)+"\n  "+upgradeWorkers)
	}
}

func (t *table) pauseMembers(ctx workflow.Context, ask Ask, members []*Member) {
	if len(ask.Chosen) == 0 {
		t.pauseFor(ctx, ask.For)
		return
	}
	for _, m := range members {
		m.Paused, m.Status.PausedUntil = true, pauseEnd(ctx, m.Paused, m.Status.PausedUntil, ask.For)
	}
}

// answerOnceStopped answers when the members' running jobs have ended, and the running cut too if withCut.
func (t *table) answerOnceStopped(ask Ask, waits bool, members []*Member, withCut bool) {
	wait := stopWait{ask: ask, members: members}
	for _, r := range t.memberJobs {
		if waits && slices.Contains(members, t.memberOf(r.Ticket)) {
			wait.jobs = append(wait.jobs, r)
		}
	}
	if waits && withCut && t.running != nil {
		wait.jobs = append(wait.jobs, t.running)
	}
	if wait.jobs == nil && !t.clearsUp(wait) {
		t.answer(Outcome{Ending: job.Succeeded}, ask.Reply)
	} else {
		t.stopWaits = append(t.stopWaits, wait)
	}
}

// clearsUp reports whether a cancel has a discard still to end. A sync that came before that would find its member busy.
func (t *table) clearsUp(w stopWait) bool {
	discards := t.busyMembers(func(k *Ticket) bool { return k.kind() == job.Discard })
	return w.ask.Order == Cancel && slices.ContainsFunc(w.members, func(m *Member) bool { return discards[m.id()] })
}

func (t *table) answerStopWaits(ctx workflow.Context) {
	t.stopWaits = slices.DeleteFunc(t.stopWaits, func(w stopWait) bool {
		if slices.ContainsFunc(w.jobs, func(r *running) bool { return r == t.running || slices.Contains(t.memberJobs, r) }) || t.clearsUp(w) {
			return false
		}
		// Whoever waited for the jobs to stop gets their whole pause, however long that took.
		if members, _ := t.chosenMembers(ctx, w.ask); w.ask.For > 0 {
			t.pauseMembers(ctx, w.ask, members)
		}
		t.answer(Outcome{Ending: job.Succeeded}, w.ask.Reply)
		return true
	})
}

// cancelMembers stops the members' own jobs, and drops their held and waiting ones. For the whole group it also stops the cut.
func (t *table) cancelMembers(ctx workflow.Context, ask Ask, members []*Member) {
	actor, whole, now := ask.Request.Actor, len(ask.Chosen) == 0, workflow.Now(ctx).UTC()
	cancelled := Outcome{Ending: job.Cancelled, Error: "the job was cancelled while it waited"}
	for _, r := range t.memberJobs {
		if slices.Contains(members, t.memberOf(r.Ticket)) && readsRows(r.Ticket) {
			r.cancelledBy = &actor
		}
	}
	for _, m := range members {
		stopped := m.Stopped
		if dropped := t.dropMemberJobs(m, readsRows); dropped || m.JobStopped {
			t.discardForMember(job.Job{ID: now.Format("20060102T150405Z") + "-cancel", AskedAt: now, Comparison: m.Comparison}, m, m.Status.Hold, actor)
			m.JobStopped, m.Comparison = true, nil
			t.collect(nil, []job.MemberReport{{Schema: m.Schema, Name: m.Name, Ending: cancelled.Ending, Error: cancelled.Error}})
		}
		// Every cut would find a sync's deletes again, so the next one is told to keep their rows.
		if stopped != nil && m.Status.Hold.Reason == job.TooManyGone && stopped.Kind == job.Sync && m.Listed == nil {
			m.KeepRows, m.KeptBy, m.Approval.Deletes = m.Status.Hold.Rows, actor, 0
		}
		if m.Listed, m.Force = nil, false; stopped != nil {
			m.Stopped, m.Status.Hold = nil, nil
		}
	}
	t.reviewMembers(ctx, job.Request{}, nil)
	if whole {
		t.dropQueue(cancelled, readsRows)
		t.dropDeferred(cancelled)
		if t.Due = (time.Time{}); t.running != nil && readsRows(t.running.Ticket) {
			t.running.cancelledBy = &actor
		}
	}
	t.answerOnceStopped(ask, true, members, whole)
}

// approveMembers runs again what guards have held, as far as the operator was shown.
func (t *table) approveMembers(ctx workflow.Context, ask Ask, members []*Member) {
	var again []Ask
	for _, m := range members {
		if m.Stopped == nil {
			continue
		}
		request, hold := *m.Stopped, m.Status.Hold
		// A reload or an adoption has read its rows by the time that it comes to delete.
		if hold.Reason == job.TooManyGone && (request.Kind == job.Reload || request.Kind == job.Adopt) {
			request = job.Request{Kind: job.Sync}
		}
		request.Schedule = config.Schedule{}
		grant(&m.Approval, *hold, ask.Request.Actor)
		if m.Stopped, m.JobStopped, m.Comparison = nil, false, nil; hold.Reason == job.TooManyGone {
			m.KeepRows, m.KeptBy = 0, job.Actor{}
		}
		at := slices.IndexFunc(again, func(a Ask) bool { return sameWork(a.Request, request) })
		if at < 0 {
			at, again = len(again), append(again, Ask{Request: request, Trace: ask.Trace})
		}
		again[at].Chosen = append(again[at].Chosen, job.Chosen{Table: m.id()})
	}
	switch {
	case again != nil:
		again[len(again)-1].Reply = ask.Reply
		for _, a := range again {
			t.enqueue(ctx, a)
		}
	case t.Hold != nil:
		t.decline(ctx, ask, t.heldOutcome())
	default:
		t.refuse(ctx, ask, "no job waits for approval\n  see `"+job.Command("status", t.id())+"`")
	}
}

// memberPauseEnd is when the first of the members' timed pauses ends, or zero.
func (t *table) memberPauseEnd() (first time.Time) {
	for _, m := range t.Members {
		if until := m.Status.PausedUntil; !until.IsZero() && (first.IsZero() || until.Before(first)) {
			first = until
		}
	}
	return first
}

func (t *table) endMemberPauses(now time.Time) {
	for _, m := range t.Members {
		if until := m.Status.PausedUntil; !until.IsZero() && !until.After(now) {
			m.Paused, m.Status.PausedUntil, t.membersShown = false, time.Time{}, false
		}
	}
}
