package workflows

import (
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/job"
)

// Raised is an alert that stands.
type Raised struct {
	Kind job.AlertKind `json:"kind"`
	// About tells alerts of one kind apart, such as the failures of a sync and of a reconciliation.
	About string `json:"about,omitempty"`
}

func (r Raised) incident() string { return string(r.Kind) + "/" + r.About }

// send alerts of an event. The caller may add to the alert until it sends another.
func (t *table) send(ctx workflow.Context, kind job.AlertKind, message, action string) *job.Alert {
	runID := t.run.id
	if t.release1.repeating() {
		runID = release1RunID(ctx)
	}
	t.alertsSent++
	t.outbox.alerts = append(t.outbox.alerts, job.Alert{
		ID: fmt.Sprintf("%s-%d", runID, t.alertsSent), Kind: kind,
		Pipeline: t.Settings.Pipeline, Table: t.id(), At: workflow.Now(ctx).UTC(), Message: message, Action: action,
	})
	return &t.outbox.alerts[len(t.outbox.alerts)-1]
}

// raise alerts of a condition once, however many ticks find it.
func (t *table) raise(ctx workflow.Context, r Raised, message, action string) {
	if !slices.Contains(t.Raised, r) {
		t.Raised = append(t.Raised, r)
		t.send(ctx, r.Kind, message, action).Incident = r.incident()
	}
}

// forget lets a condition alert again, and returns its incidents, which stay open. An empty about matches every alert of the kind.
func (t *table) forget(kind job.AlertKind, about string) (incidents []string) {
	t.Raised = slices.DeleteFunc(t.Raised, func(r Raised) bool {
		matches := r.Kind == kind && (about == "" || r.About == about)
		if matches {
			incidents = append(incidents, r.incident())
		}
		return matches
	})
	return incidents
}

// clear ends a condition, and says so.
func (t *table) clear(ctx workflow.Context, kind job.AlertKind, about string) {
	if incidents := t.forget(kind, about); incidents != nil {
		recovery := t.send(ctx, job.AlertRecovery, recoveryMessage(t.id(), kind), "Nothing.")
		recovery.Ends, recovery.Resolves = kind, incidents
	}
}

func recoveryMessage(table string, kind job.AlertKind) string {
	return fmt.Sprintf("%s has recovered: its %s alert is over.", table, strings.ReplaceAll(string(kind), "_", " "))
}
