package workflows

import (
	"cmp"
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/job"
)

// memberJobsAtOnce bounds the members that are backfilled or compared beside the cuts.
const memberJobsAtOnce = 4

// writesRows reports whether a member's job keeps it out of the cuts. A reconciliation only lists keys.
func writesRows(k *Ticket) bool { return k.kind() != job.Reconcile }

func isListing(k *Ticket) bool { return !writesRows(k) }

// busyMembers returns those that have a matching job, running or waiting.
func (t *table) busyMembers(match func(*Ticket) bool) map[string]bool {
	busy := map[string]bool{}
	for _, k := range t.MemberQueue {
		busy[k.Job.Settings.Table.ID()] = busy[k.Job.Settings.Table.ID()] || match(k)
	}
	for _, r := range t.memberJobs {
		busy[r.Job.Settings.Table.ID()] = busy[r.Job.Settings.Table.ID()] || match(r.Ticket)
	}
	return busy
}

// enqueueMemberJob queues the job that a cut has handed out. The cut has committed, so no other writes to the member.
func (t *table) enqueueMemberJob(from *Ticket, m *Member, r job.MemberReport) {
	if slices.ContainsFunc(t.MemberQueue, func(k *Ticket) bool { return t.memberOf(k) == m && k.Runs == 0 && sameWork(k.Job.Request, *r.Needs) }) {
		return
	}
	ticket := t.newMemberTicket(from.Job, m, *r.Needs)
	ticket.Job.Position, t.MemberQueue = r.Position, append(t.MemberQueue, ticket)
	if m.JobStopped = false; !writesRows(ticket) {
		return
	}
	// The job outdates a listing that no cut has repaired yet, so its reconciliation starts again.
	again := m.Listed != nil && !r.ReplacesListing
	if m.Listed, m.Stopped = nil, nil; again {
		r.Needs = &m.ListedFor
		t.enqueueMemberJob(from, m, r)
	}
}

func (t *table) newMemberTicket(from job.Job, m *Member, request job.Request) *Ticket {
	return &Ticket{Job: job.Job{
		ID: from.ID, Request: request, AskedAt: from.AskedAt, Trace: from.Trace, Scheduled: from.Scheduled, Deadline: from.Deadline,
		Settings: job.Settings{Table: config.Table{Schema: m.Schema, Name: m.Name}},
	}}
}

func (t *table) dropMemberJobs(m *Member, match func(*Ticket) bool) (dropped bool) {
	before := len(t.MemberQueue)
	t.MemberQueue = slices.DeleteFunc(t.MemberQueue, func(k *Ticket) bool { return t.memberOf(k) == m && match(k) })
	return len(t.MemberQueue) < before
}

// needsMembersIdle reports whether one of the group's jobs changes what the members' jobs go by.
func needsMembersIdle(k *Ticket) bool { return k.kind() == job.Reseed || k.kind() == job.Remove }

// dispatchMemberJobs starts the members' jobs that may run, and interrupts those that may not.
func (t *table) dispatchMemberJobs(ctx workflow.Context) {
	next := t.pick()
	standStill := t.Paused || t.removed || t.cancelled || t.mustContinueAsNew(ctx) || t.Hold != nil && t.Hold.Reason != job.MemberStopped ||
		next >= 0 && needsMembersIdle(t.Queue[next]) || t.running != nil && needsMembersIdle(t.running.Ticket)
	for _, r := range t.memberJobs {
		switch m := t.memberOf(r.Ticket); {
		case r.cancelledBy != nil:
			r.interrupt(ctx, stop)
		case r.kind().ReadsRows() && (standStill || m.Paused || r.outdated):
			r.interrupt(ctx, yieldAfterBatch)
		}
	}
	for at := 0; at < len(t.MemberQueue) && len(t.memberJobs) < memberJobsAtOnce && !standStill; at++ {
		k := t.MemberQueue[at]
		m := t.memberOf(k)
		// A cut clears all of a member's listed keys, so the next listing waits for it.
		waits := m.Paused && k.kind().ReadsRows() || k.kind() == job.Reconcile && m.Listed != nil
		if !waits && !slices.ContainsFunc(t.memberJobs, func(r *running) bool { return t.memberOf(r.Ticket) == m }) {
			t.MemberQueue = slices.Delete(t.MemberQueue, at, at+1)
			t.startMemberJob(ctx, m, k)
			at--
		}
	}
}

func (t *table) startMemberJob(ctx workflow.Context, m *Member, ticket *Ticket) {
	ticket.Runs++
	j := &ticket.Job
	j.Settings, j.Approval, j.Position.Lineage, j.Position.Owner = t.Settings, m.Approval, t.Position.Lineage, t.Position.Owner
	j.Settings.Group = nil
	j.Settings.Table, _ = t.settingsOf(m)
	name := BackfillWorkflow
	switch {
	case ticket.kind() == job.Reconcile:
		name = ListWorkflow
	case ticket.kind() == job.Discard:
		name = DiscardWorkflow
	case ticket.kind() == job.Sync && m.Status.State == job.Live:
		name = SyncWorkflow
	}
	r := t.startChild(ctx, ticket, m.id()+"/"+strings.TrimPrefix(name, "tidemark."), func(ctx workflow.Context) workflow.ChildWorkflowFuture {
		return executeJob(ctx, name, *j)
	})
	t.memberJobs = append(t.memberJobs, r)
	t.events.AddFuture(r.child, func(f workflow.Future) {
		result, _ := resultOf[jobResult](ctx, f)
		t.memberJobs = without(t.memberJobs, r)
		t.takeMemberResult(ctx, r, append(result.Tables, endedFromOutside(*j))[0])
	})
}

func (t *table) takeMemberResult(ctx workflow.Context, r *running, result Result) {
	m, settings := t.memberOf(r.Ticket), r.Job.Settings.Table
	if m == nil {
		return
	}
	r.Job, r.Warnings = result.Job, mergeWarnings(r.Warnings, result.Warnings)
	r.Job.Settings = job.Settings{Table: config.Table{Schema: m.Schema, Name: m.Name}}
	t.takeMemberStanding(m, result.Standing, result.Job.Position.Mark, settings)
	report := job.MemberReport{Schema: m.Schema, Name: m.Name, Chosen: true, Ending: result.Ending, Counts: result.Job.Counts, Hold: result.Hold, Warnings: r.Warnings}
	switch {
	case r.cancelledBy != nil && result.Ending != job.Succeeded, result.Ending == job.Cancelled:
		report.Ending, report.Hold = job.Cancelled, nil
		report.Error = "the " + r.Job.Request.Name() + " of " + m.id() + " was cancelled; finished batches are kept"
		t.discardForMember(r.Job, m, nil, *cmp.Or(r.cancelledBy, cancelledInTemporal()))
	case result.Yielded:
		t.MemberQueue = slices.Insert(t.MemberQueue, 0, r.Ticket)
		return
	case result.Failure != nil:
		report.Error, report.Class = result.Failure.Message, result.Failure.Class
	case result.Ending == job.Succeeded && r.kind() == job.Reconcile:
		m.Listed, m.ListedFor = result.Job.Comparison, r.Job.Request
	}
	if m.Rejoins = true; r.kind().ReadsRows() {
		// A listing has not ended until a cut has written its keys.
		if report.Ending != job.Succeeded || r.kind() != job.Reconcile {
			m.endJob(r.Job.Request, report, workflow.Now(ctx).UTC())
		}
		if m.JobStopped, m.Comparison = report.Ending != job.Succeeded && writesRows(r.Ticket), nil; m.JobStopped {
			m.Comparison = r.Job.Comparison
			t.dropMemberJobs(m, isListing)
		}
		t.reviewMembers(ctx, r.Job.Request, []job.MemberReport{report})
		t.collect(nil, []job.MemberReport{report})
	}
	t.followUp(ctx)
}

// takeMemberStanding shows a member that has rows from outside a cut.
func (t *table) takeMemberStanding(m *Member, standing *job.Standing, mark job.Mark, settings config.Table) {
	if t.membersShown = false; standing != nil {
		s := job.Status{Table: m.id(), Group: m.Status.Group}
		s.TakeStanding(standing, mark, settings)
		m.takeStatus(s)
	}
}

// discardForMember queues the job that clears up after a cancelled one.
func (t *table) discardForMember(cancelled job.Job, m *Member, answered *job.Hold, actor job.Actor) {
	if cancelled.Request.Kind != job.Reconcile && cancelled.Request.Kind != job.Discard {
		t.MemberQueue = slices.Insert(t.MemberQueue, 0, t.newMemberTicket(cancelled, m, discardOf(cancelled, answered, actor)))
	}
}

// noteMemberProgress reports whether the progress was of a member's job.
func (t *table) noteMemberProgress(p progress) bool {
	at := slices.IndexFunc(t.memberJobs, func(r *running) bool { return r.progress.Workflow == p.Workflow })
	if at < 0 {
		return false
	}
	r := t.memberJobs[at]
	first := r.progress.Stage == ""
	r.progress = p.Progress
	// A job that has seen the receipts has got past whatever held the table.
	if m := t.memberOf(r.Ticket); m != nil && first && p.Standing != nil && writesRows(r.Ticket) {
		t.takeMemberStanding(m, p.Standing, r.Job.Position.Mark, r.Job.Settings.Table)
		m.Status.Hold, m.Stopped = nil, nil
	}
	return true
}
