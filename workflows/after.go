package workflows

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/job"
)

// HookState is what a table, a group or a member remembers for `after`.
type HookState struct {
	// Seen is how much had been written at the last look. It is kept without hooks too, so that new ones wait for a change.
	Seen job.Written `json:"seen,omitzero"`
	// Kept is a load whose hooks have not succeeded and are not running. Due says that they should now.
	Kept *job.Load `json:"kept,omitempty"`
	Due  bool      `json:"due,omitempty"`
	// Error is why they failed the last time.
	Error string `json:"error,omitempty"`
}

// notice returns what has been written to a table since the last look, if anything.
func (h *HookState) notice(table config.Table, now job.Written, complete bool) (_ job.ChangedTable, changed bool) {
	was := h.Seen
	if now.Batch == "" || now == was {
		return job.ChangedTable{}, false
	}
	if h.Seen = now; now.Inserted < was.Inserted || now.Updated < was.Updated || now.Deleted < was.Deleted {
		was = job.Written{} // The receipts have started again.
	}
	return job.ChangedTable{
		Table: table.ID(), Replica: table.As, Complete: complete,
		Inserted: now.Inserted - was.Inserted, Updated: now.Updated - was.Updated, Deleted: now.Deleted - was.Deleted,
	}, true
}

// add makes the hooks due for a load.
func (h *HookState) add(load job.Load) {
	if h.Kept != nil {
		load = mergeLoads(*h.Kept, load)
	}
	h.Kept, h.Due = &load, true
}

// noticeLoad follows each of a table's or a group's jobs, however that ended. It goes by the receipts' totals and not by
// the job's counts, which lack a commit whose worker died.
func (t *table) noticeLoad(ctx workflow.Context, ticket *Ticket) {
	if t.release1.is {
		return // The next job finds it.
	}
	var changed []job.ChangedTable
	var batches []string
	if s := t.Standing; s != nil && !t.isGroup() {
		if c, ok := t.Hooks.notice(t.Settings.Table, s.Written, s.Complete); ok {
			changed, batches = append(changed, c), append(batches, s.Written.Batch)
		}
	}
	for _, m := range t.Members {
		// The cut that follows a member's own job tells of all that it has written.
		if slices.ContainsFunc(t.memberJobs, func(r *running) bool { return t.memberOf(r.Ticket) == m && writesRows(r.Ticket) }) {
			continue
		}
		if hold := m.Status.Hold; hold != nil && (hold.Reason == job.OtherOwner || hold.Reason == job.NoState) {
			continue // Its receipts may be another Temporal's.
		}
		settings, _ := t.settingsOf(m)
		if c, ok := m.Hooks.notice(settings, m.Status.Written, m.Status.State == job.Live); ok {
			changed, batches = append(changed, c), append(batches, m.id(), m.Status.Written.Batch)
			m.Hooks.add(t.newLoad(ctx, m.id(), []job.ChangedTable{c}, []string{m.Status.Written.Batch}))
		}
	}
	if changed != nil {
		t.Hooks.add(t.newLoad(ctx, t.id(), changed, batches))
	}
	// An idle tick does not try again, because that could wake a warehouse every time.
	if ticket.kind() == job.Sync && !ticket.Job.Scheduled {
		t.eachHookState(func(_ string, h *HookState, _ []config.HookKind) { h.Due = h.Kept != nil })
	}
}

// newLoad takes its id from the target's batches, so that it survives a reset and the loss of Temporal's state.
func (t *table) newLoad(ctx workflow.Context, owner string, changed []job.ChangedTable, batches []string) job.Load {
	//workflowcheck:ignore
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", t.Settings.Pipeline, owner, batches))
	return job.Load{ID: fmt.Sprintf("%x", sum[:16]), Pipeline: t.Settings.Pipeline, Table: owner, At: workflow.Now(ctx).UTC(), Tables: changed}
}

// eachHookState visits those that have a load or an error: first the members', then the table's or the group's.
func (t *table) eachHookState(visit func(owner string, h *HookState, kinds []config.HookKind)) {
	for _, m := range t.Members {
		if m.Hooks.Kept != nil || m.Hooks.Error != "" {
			settings, _ := t.settingsOf(m)
			visit(m.id(), &m.Hooks, settings.After)
		}
	}
	if t.Hooks.Kept != nil || t.Hooks.Error != "" {
		visit(t.id(), &t.Hooks, t.Settings.Table.After)
	}
}

// dispatchHooks hands the loads that are due to another workflow, so that a slow hook never blocks a job.
func (t *table) dispatchHooks(ctx workflow.Context) {
	var backlog []pendingLoad
	var handed []*HookState
	var failing bool
	t.eachHookState(func(_ string, h *HookState, kinds []config.HookKind) {
		if len(kinds) == 0 {
			t.membersShown = t.membersShown && h.Error == ""
			*h = HookState{Seen: h.Seen}
		}
		if failing = failing || h.Error != ""; h.Due {
			backlog, handed, h.Due = append(backlog, pendingLoad{*h.Kept, kinds}), append(handed, h), false
		}
	})
	if !failing {
		t.clear(ctx, job.AlertHook, "")
	}
	if backlog != nil && t.handToHooks(ctx, backlog) {
		for _, h := range handed {
			h.Kept = nil
		}
	}
}

// handToHooks fails only if the workflow is running and takes no more signals. Its next report makes the loads due again.
func (t *table) handToHooks(ctx workflow.Context, backlog []pendingLoad) bool {
	info, id := workflow.GetInfo(ctx), HooksID(t.Settings.Pipeline, t.id())
	in := hooksInput{Unit: info.WorkflowExecution.ID, Target: t.Settings.Ends.Target, HeartbeatTimeout: t.Settings.HeartbeatTimeout, Backlog: backlog}
	// The signal fails if the last workflow has ended.
	if workflow.SignalExternalWorkflow(ctx, id, "", loadsSignal, in).Get(ctx, nil) == nil {
		return true
	}
	ctx = workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID: id, WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE, WorkflowTaskTimeout: info.WorkflowTaskTimeout,
		ParentClosePolicy: enums.PARENT_CLOSE_POLICY_ABANDON, StaticSummary: "hooks",
	})
	return workflow.ExecuteChildWorkflow(ctx, HooksWorkflow, in).GetChildWorkflowExecution().Get(ctx, nil) == nil
}

// takeHookReport alerts of the hooks that have begun to fail.
func (t *table) takeHookReport(ctx workflow.Context, report hookReport) {
	var news []hookResult
	for _, r := range report.Results {
		h := &t.Hooks
		if m := t.byID[r.Table]; m != nil {
			h, t.membersShown = &m.Hooks, t.membersShown && m.Hooks.Error == r.Error
		} else if r.Table != t.id() {
			continue // It has left the group.
		}
		if h.Error == "" && r.Error != "" {
			news = append(news, r)
		}
		// A load that is still here has missed this run: the two crossed, or it could not be handed over.
		if h.Error, h.Due = r.Error, h.Kept != nil; r.Kept != nil && h.Kept != nil {
			h.Kept = new(mergeLoads(*r.Kept, *h.Kept))
		} else if r.Kept != nil {
			h.Kept = r.Kept
		}
	}
	if news != nil {
		t.alertHooks(ctx, news)
	}
	t.answer(Outcome{Ending: job.Succeeded}, HooksID(t.Settings.Pipeline, t.id()))
}

// alertHooks keeps one incident for a group, and tells of each further member whose hooks fail.
func (t *table) alertHooks(ctx workflow.Context, failures []hookResult) {
	cause, remedy, _ := strings.Cut(describeFailures(failures), "\n  ")
	t.forget(job.AlertHook, "")
	t.raise(ctx, Raised{Kind: job.AlertHook}, "After a load, "+cause+".",
		"The rows are loaded. The hooks run again after the next load that changes rows, or `"+job.Command("sync", t.id())+"`. To fix the cause: "+remedy)
	if t.isGroup() {
		alert := &t.outbox.alerts[len(t.outbox.alerts)-1]
		for _, r := range failures {
			if r.Table != t.id() {
				alert.Tables = append(alert.Tables, r.Table)
			}
		}
	}
}
