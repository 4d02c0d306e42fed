package workflows

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/job"
)

// A reset takes a table's state back to an earlier workflow task, and sends every later signal again. The table
// cannot know which of them it has handled, so it handles none but settings, pauses and resumes. No change is
// lost, because a job starts from the older of the state's watermark and the receipts'.

// run is what a table knows of its own run.
type run struct {
	// id is the run id as the history records it. The one in the workflow's info differs on replay after a reset.
	id string
	// checked is the length of the history in the last workflow task that looked for a reset.
	checked int
	// stopped lists the jobs that were stopped because of a reset.
	stopped  []string
	wasReset bool
}

// originalRunID is the same before and after a reset. The SDK's test environment has none.
func originalRunID(ctx workflow.Context) string {
	info := workflow.GetInfo(ctx)
	return cmp.Or(info.OriginalRunID, info.WorkflowExecution.RunID)
}

func (r *run) inNewTask(ctx workflow.Context) bool {
	return workflow.GetInfo(ctx).GetCurrentHistoryLength() != r.checked
}

// noticeReset adds one marker to a run, and one more at each reset.
func (t *table) noticeReset(ctx workflow.Context) {
	if t.release1.repeating() {
		t.run.id = release1RunID(ctx) // A reset under the first release is no news.
		return
	}
	if !t.run.inNewTask(ctx) {
		return
	}
	info, before := workflow.GetInfo(ctx), t.run.id
	t.run.checked = info.GetCurrentHistoryLength()
	_ = workflow.MutableSideEffect(ctx, "run", // The SDK's signatures.
		func(workflow.Context) any { return info.WorkflowExecution.RunID }, func(a, b any) bool { return a == b }).Get(&t.run.id)
	if t.run.id != before {
		t.recoverFromReset(ctx)
	}
}

// dropped is what a reset keeps from running.
type dropped struct{ names, waiters, workflows []string }

func (d *dropped) add(name string, waiters ...string) {
	if name != "" && name != string(job.Inspect) && name != string(job.Discard) && !slices.Contains(d.names, name) {
		d.names = append(d.names, name)
	}
	d.waiters = append(d.waiters, waiters...)
}

func (t *table) recoverFromReset(ctx workflow.Context) {
	t.run.wasReset, t.WasReset, t.Due = true, true, time.Time{}
	t.Position.LastRead = nil
	var d dropped
	t.dropJobs(ctx, &d)
	t.dropSignals(ctx, &d)
	// A new selector forgets the job's result, which may never come.
	t.listen(ctx)
	t.alarm = alarm{}

	// Most of the waiters have long had their answer, and Temporal limits the signals in flight. One that
	// still waits and is left out learns of the reset from its reminder.
	t.answer(Outcome{Ending: job.Cancelled, Error: "the workflow of " + t.id() + " was reset in Temporal, and has dropped this request\n  " + t.sendAgain()},
		d.waiters[max(0, len(d.waiters)-maxQueue):]...)
	message := "The workflow of " + t.id() + " was reset in Temporal."
	if len(d.names) > 0 {
		refusal := "These were not run again: " + strings.Join(d.names, ", ") + "."
		message += " " + refusal
		t.showRefusal(ctx, "the workflow was reset. "+refusal+"\n  If you still need one, "+t.sendAgain()+".")
	}
	action := "No change is lost, and the next sync carries on, also with a backfill or a reload that had begun. If you still need an earlier request, " + t.sendAgain() + "."
	if t.Paused {
		action += " The table is paused" + until(t.PausedUntil) + "; `" + job.Command("resume", t.id()) + "` ends that."
	}
	t.send(ctx, job.AlertReset, message, action)
	for _, id := range d.workflows {
		t.stopJobFromBeforeReset(ctx, id)
	}
}

func (t *table) sendAgain() string {
	return "see with `" + job.Command("runs", t.id()) + "` whether it has run, and send it again if not"
}

// dropJobs forgets the jobs that were running, held or waiting. If a guard still applies, the next job finds it.
func (t *table) dropJobs(ctx workflow.Context, d *dropped) {
	if t.HeldTicket != nil {
		t.Queue, t.HeldTicket, t.Hold = append(t.Queue, t.HeldTicket), nil, nil
		t.resolve(ctx, t.forget(job.AlertHold, ""))
	}
	if r := t.running; r != nil {
		t.Queue, t.running = append(t.Queue, r.Ticket), nil
		d.workflows = append(d.workflows, r.progress.Workflow)
	}
	for _, r := range t.memberJobs {
		t.MemberQueue, d.workflows = append(t.MemberQueue, r.Ticket), append(d.workflows, r.progress.Workflow)
	}
	for _, wait := range t.stopWaits {
		d.add("", wait.ask.Reply)
	}
	for _, m := range t.Members {
		m.Approval, m.KeepRows, m.Listed, m.Stopped, m.Comparison = job.Approval{}, 0, nil, nil, nil
		m.KeptBy, m.Force = job.Actor{}, false
	}
	t.Queue = slices.Concat(t.Queue, t.Deferred, t.MemberQueue)
	t.memberJobs, t.stopWaits, t.MemberQueue, t.Deferred, t.handingOver = nil, nil, nil, nil, nil
	for _, ticket := range t.Queue {
		d.add(ticket.Job.Request.Name(), ticket.Waiters...)
	}
	d.add("", t.watchers...)
	t.Queue, t.watchers = nil, nil
}

// dropSignals reads every signal that waits.
func (t *table) dropSignals(ctx workflow.Context, d *dropped) {
	for _, c := range drain[Configuration](ctx, ConfigureSignal) {
		t.configure(ctx, c)
	}
	for _, report := range drain[hookReport](ctx, hooksSignal) {
		t.takeHookReport(ctx, report)
	}
	if reports := drain[progress](ctx, progressSignal); len(reports) > 0 {
		d.workflows = append(d.workflows, reports[len(reports)-1].Workflow)
	}
	// The SDK keeps no order between signals of different names. Typed resumes go first and typed pauses last,
	// so a table that may have been paused stays paused.
	asks := drain[Ask](ctx, askSignal)
	for _, s := range typedSignals() {
		for _, raw := range drain[converter.RawValue](ctx, s.name) {
			if ask, err := s.ask(ctx, raw); err == nil && ask.Order == Resume {
				asks = slices.Insert(asks, 0, ask)
			} else if err == nil {
				asks = append(asks, ask)
			}
		}
	}
	for i, ask := range asks {
		switch {
		case ask.Reminder:
			d.add("", ask.Reply)
		case ask.Order == Pause || ask.Order == Resume:
			if i < len(asks)-maxQueue {
				ask.Reply = ""
			}
			t.handleControl(ctx, ask)
		default:
			d.add(cmp.Or(string(ask.Order), ask.Request.Name()), ask.Reply)
		}
	}
	t.refuseUnknownSignals(ctx)
}

// stopJobFromBeforeReset stops a job that the table started before it was reset. Temporal leaves such a job running, where
// no pause would reach it.
func (t *table) stopJobFromBeforeReset(ctx workflow.Context, id string) {
	own := strings.HasPrefix(id, workflow.GetInfo(ctx).WorkflowExecution.ID+"/")
	if t.run.wasReset && own && (t.running == nil || t.running.progress.Workflow != id) && !slices.Contains(t.run.stopped, id) {
		t.run.stopped = append(t.run.stopped, id)
		_ = workflow.SignalExternalWorkflow(ctx, id, "", interruptSignal, stop).Get(ctx, nil) // It may have ended.
	}
}
