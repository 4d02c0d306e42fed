package workflows

import (
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/job"
)

// outbox holds the alerts and replies to send. They go after the status is published, so that
// whoever receives a reply finds the status up to date.
type outbox struct {
	alerts  []job.Alert
	answers []answer
}

type answer struct {
	to      string
	outcome Outcome
}

func (t *table) answer(outcome Outcome, waiters ...string) {
	for _, to := range waiters {
		if to != "" {
			t.outbox.answers = append(t.outbox.answers, answer{to, outcome})
		}
	}
}

// flush waits until Temporal has each message, so that continue-as-new loses none.
func (t *table) flush(ctx workflow.Context) {
	var sent []workflow.Future
	t.resolveUnused(ctx)
	alerts := t.sendAlerts(ctx)
	for _, a := range t.outbox.answers {
		a.outcome.Status, a.outcome.Alerts = t.status(), alerts
		sent = append(sent, workflow.SignalExternalWorkflow(ctx, a.to, "", replySignal, a.outcome))
	}
	t.outbox = outbox{}
	for _, f := range sent {
		_ = f.Get(ctx, nil) // Whoever asked may be gone.
	}
}

// sendAlerts hands the alerts to another workflow, so that a dead endpoint never blocks a load, and returns its id.
// A table has one such workflow at a time, which keeps its alerts in order.
func (t *table) sendAlerts(ctx workflow.Context) []string {
	if t.release1.is {
		return startRelease1Alerts(ctx, t.outbox.alerts)
	}
	var backlog []*PendingAlert
	for _, alert := range t.outbox.alerts {
		backlog = append(backlog, &PendingAlert{Alert: alert})
	}
	if backlog == nil {
		return nil
	}
	// The signal fails if the last workflow has ended.
	if t.AlertsID != "" && workflow.SignalExternalWorkflow(ctx, t.AlertsID, "", alertsSignal, backlog).Get(ctx, nil) == nil {
		return []string{t.AlertsID}
	}
	// The id comes from the clock, because a reset changes the run id.
	t.AlertsID = workflow.GetInfo(ctx).WorkflowExecution.ID + "/alerts-" + workflow.Now(ctx).UTC().Format("20060102T150405.000000Z")
	startAlerts(ctx, t.AlertsID, backlog)
	return []string{t.AlertsID}
}

// startAlerts starts a workflow that delivers alerts, and outlives the caller.
func startAlerts(ctx workflow.Context, id string, backlog []*PendingAlert) {
	ctx = workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID: id, WorkflowTaskTimeout: workflow.GetInfo(ctx).WorkflowTaskTimeout, ParentClosePolicy: enums.PARENT_CLOSE_POLICY_ABANDON,
		StaticSummary: "alert: " + string(backlog[0].Alert.Kind),
	})
	_ = workflow.ExecuteChildWorkflow(ctx, AlertsWorkflow, backlog).GetChildWorkflowExecution().Get(ctx, nil) // The id is unique, so it starts.
}
