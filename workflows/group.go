package workflows

import (
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/packed"
	"github.com/tidemark-dev/tidemark/job"
)

// A group's workflow is a table's, with the group in the table's place: one queue, one watermark, one pause, and the
// same signals. Its jobs are cuts. Beside them it keeps its members, and runs the jobs that are too large for a cut.

// Group owns a group's watermark, and runs its cuts one at a time for as long as it is replicated.
func Group(ctx workflow.Context, state State) error { return Table(ctx, state) }

// GroupState is what State has only for a group.
type GroupState struct {
	Members packed.List[*Member] `json:"members,omitempty"`
	// MemberQueue has the members' own jobs that wait.
	MemberQueue packed.List[*Ticket] `json:"member_queue,omitempty"`
	// Deferred are the jobs whose cut is done, and whose answer waits for jobs of their members.
	Deferred []*Ticket `json:"deferred,omitempty"`
}

// groupRun is what a run of a group's workflow has besides.
type groupRun struct {
	membership config.Membership
	byID       map[string]*Member
	// memberJobs are the members' own jobs that have a workflow.
	memberJobs []*running
	stopWaits  []stopWait
	// membersShown says that the memo is up to date. summary goes with it.
	membersShown bool
	summary      groupSummary
}

func (t *table) isGroup() bool { return t.Settings.Group != nil }

// indexMembers follows the settings. It forgets the members that have left.
func (t *table) indexMembers(ctx workflow.Context) {
	if !t.isGroup() {
		return
	}
	//workflowcheck:ignore
	t.membership = t.Settings.Group.Membership()
	before := len(t.Members)
	t.keepMembers(func(m *Member) bool {
		_, ok := t.settingsOf(m)
		return ok
	})
	if len(t.Deferred) > 0 && len(t.Members) < before {
		t.followUp(ctx) // They may have waited for one that has left.
	}
}

func (t *table) settingsOf(m *Member) (config.Table, bool) {
	//workflowcheck:ignore
	return t.membership.Member(m.Schema, m.Name)
}

func (t *table) keepMembers(keep func(*Member) bool) {
	t.byID, t.membersShown = map[string]*Member{}, false
	t.Members = slices.DeleteFunc(t.Members, func(m *Member) bool { return !keep(m) })
	for _, m := range t.Members {
		t.byID[m.id()] = m
	}
	t.MemberQueue = slices.DeleteFunc(t.MemberQueue, func(k *Ticket) bool { return t.memberOf(k) == nil })
	for _, r := range t.memberJobs {
		if t.memberOf(r.Ticket) == nil {
			r.cancelledBy = &job.Actor{}
		}
	}
}

// member returns a member, and adds it if the workflow has not heard of it.
func (t *table) member(ctx workflow.Context, schema, name string) *Member {
	m := t.byID[schema+"."+name]
	if m == nil {
		m = &Member{Schema: schema, Name: name}
		m.Status = job.Status{Table: m.id(), State: job.New, Group: t.Settings.Group.Name, FreshAt: workflow.Now(ctx).UTC()}
		t.Members, t.byID[m.id()] = append(t.Members, m), m
	}
	t.membersShown = false
	return m
}

func (t *table) memberOf(k *Ticket) *Member { return t.byID[k.Job.Settings.Table.ID()] }

// startCut starts the workflow of one of the group's jobs.
func (t *table) startCut(ctx workflow.Context, ticket *Ticket) {
	j, name := ticket.Job, CutWorkflow
	if !ticket.kind().ReadsRows() {
		name = GroupControlWorkflow
	}
	busy := t.busyMembers(writesRows)
	for _, m := range t.Members {
		orders := m.orders()
		// A job that has failed is tried again by the next sync, not by the cut that follows it at once.
		orders.Busy = busy[m.id()] || ticket.FollowsUp && m.JobStopped
		if m.Rejoins = m.Rejoins && name != CutWorkflow; !sameJSON(orders, job.Member{Table: m.id()}) {
			j.Members = append(j.Members, orders)
		}
	}
	t.running = t.startChild(ctx, ticket, strings.TrimPrefix(name, "tidemark."), func(ctx workflow.Context) workflow.ChildWorkflowFuture {
		return workflow.ExecuteChildWorkflow(ctx, name, j)
	})
	t.events.AddFuture(t.running.child, func(f workflow.Future) {
		result, _ := resultOf[jobResult](ctx, f)
		ended := append(result.Tables, endedFromOutside(ticket.Job))[0]
		ended.Job.Settings, ended.Job.Chosen = job.Settings{}, j.Chosen
		t.takeHandovers(ctx, ended.Job.Members)
		t.takeReports(ctx, ticket, j.Members, ended)
		ended.Job.Members = nil
		t.takeResult(ctx, ended)
	})
}

// followUp asks for the cut that takes a member back in, or writes the keys that its comparison has listed.
func (t *table) followUp(ctx workflow.Context) {
	if !t.cancelled && !slices.ContainsFunc(t.Queue, func(k *Ticket) bool { return k.Runs == 0 && k.kind() == job.Sync && !k.Job.Request.IsRerun() }) {
		ticket := t.newTicket(ctx, Ask{Request: job.Request{Kind: job.Sync}, Scheduled: true})
		ticket.FollowsUp, t.Queue = true, append(t.Queue, ticket)
	}
}

// groupSucceeded is succeeded for the requests that mean something else to a group, and reports whether this was one.
func (t *table) groupSucceeded(ctx workflow.Context, ticket *Ticket) bool {
	switch chosen := ticket.Job.Chosen; {
	case ticket.kind() == job.Remove && len(chosen) > 0:
		// The next settings that name them bring them back.
		group := *t.Settings.Group
		for _, c := range chosen {
			group.Except = append(slices.Clip(group.Except), c.Table)
		}
		t.Settings.Group = &group
		t.indexMembers(ctx)
	case ticket.kind() == job.Inspect && t.Hold != nil && t.Hold.Reason == job.MemberStopped:
	default:
		return false
	}
	return true
}

// followSettings lets the members' jobs and guards look again, if their settings have changed.
func (t *table) followSettings(ctx workflow.Context) {
	before := t.membership
	t.indexMembers(ctx)
	changed := func(m *Member) bool {
		//workflowcheck:ignore
		was, _ := before.Member(m.Schema, m.Name)
		now, _ := t.settingsOf(m)
		return !sameJSON(was, now)
	}
	for _, m := range t.Members {
		if m.Stopped != nil && changed(m) {
			m.Stopped = nil
		}
	}
	for _, r := range t.memberJobs {
		if m := t.memberOf(r.Ticket); m != nil && changed(m) {
			r.outdated = true
		}
	}
}
