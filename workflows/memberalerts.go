package workflows

import (
	"fmt"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/internal/digest"
	"github.com/tidemark-dev/tidemark/job"
)

// actionMark parts an alert's message from its action in a digest.Note.
const actionMark = "\x1f"

// listedTables keeps a backlog of alerts within a payload. The message counts all.
const listedTables = 200

// sendByCause sends one alert for each cause, which lists its tables.
func (t *table) sendByCause(ctx workflow.Context, kind job.AlertKind, notes []digest.Note) {
	//workflowcheck:ignore
	causes := digest.Causes(notes)
	for _, cause := range causes {
		message, action, _ := strings.Cut(cause.Text, actionMark)
		//workflowcheck:ignore
		if others := cause.Others(); others != "" {
			message += " (" + others + ")"
		}
		t.send(ctx, kind, message, action)
		t.outbox.alerts[len(t.outbox.alerts)-1].Tables = cause.Tables[:min(len(cause.Tables), listedTables)]
	}
}

// memberAlerts gathers notes by kind, in the order in which each kind first came.
type memberAlerts struct {
	kinds []job.AlertKind
	notes map[job.AlertKind][]digest.Note
}

func (a *memberAlerts) add(kind job.AlertKind, m *Member, message, action string) {
	if a.notes[kind] == nil {
		a.kinds = append(a.kinds, kind)
	}
	a.notes[kind] = append(a.notes[kind], digest.Note{Table: m.id(), Text: message + actionMark + action})
}

// reviewMembers alerts of what reports have found, and of each member whose trouble has begun or ended.
func (t *table) reviewMembers(ctx workflow.Context, request job.Request, reports []job.MemberReport) {
	alerts := &memberAlerts{notes: map[job.AlertKind][]digest.Note{}}
	for _, r := range reports {
		if m := t.byID[r.Table()]; m != nil && r.Ending == job.Succeeded && request.Kind.ReadsRows() {
			t.reviewReport(alerts, m, r)
		}
	}
	for _, m := range t.Members {
		kind, trouble, message, action := t.troubleOf(ctx, m)
		switch trouble {
		case m.Alerted:
		case "":
			alerts.add(job.AlertRecovery, m, m.id()+" has recovered: its alert is over.", "Nothing.")
		default:
			alerts.add(kind, m, message, action)
		}
		if changes := newChanges(m.Watched, m.Status.Changed); changes != nil {
			message, action := changedPeriodAlert(m.id(), t.id(), changes)
			alerts.add(job.AlertPeriodChanged, m, message, action)
		}
		m.Alerted, m.Watched = trouble, m.Status.Changed
	}
	for _, kind := range alerts.kinds {
		t.sendByCause(ctx, kind, alerts.notes[kind])
	}
}

// troubleOf describes what is most wrong with a member. trouble tells one trouble from the next, and is empty if there is none.
func (t *table) troubleOf(ctx workflow.Context, m *Member) (kind job.AlertKind, trouble, message, action string) {
	effect := " The other tables of " + t.id() + " carry on without it."
	if t.Hold != nil && t.Hold.Reason == job.MemberStopped || !t.Settings.Group.Skips && !m.JobStopped {
		effect = " The other tables of " + t.id() + " wait for it."
	}
	switch s, limit := m.Status, t.Settings.Table.MaxStaleness; {
	case s.Hold != nil:
		return job.AlertHold, "held " + string(s.Hold.Reason), m.id() + " is held: " + s.Hold.Cause + effect, waysOut(*s.Hold)
	case m.Failure != nil:
		name := s.Failing[len(s.Failing)-1]
		cause, remedy, found := strings.Cut(m.Failure.Message, "\n  ")
		if !found {
			remedy = "see `" + job.Command("status", m.id()) + "` and the worker's log"
		}
		if name != string(job.Sync) {
			effect = ""
		}
		return job.AlertFailure, "failing", fmt.Sprintf("The %s of %s failed: %s.%s", name, m.id(), cause, effect), failureAction + remedy
	// While the group itself is stale, its own alert covers every member.
	case limit > 0 && workflow.Now(ctx).Sub(s.FreshAt) > limit && (t.Settings.Group.Skips || !m.Paused) && t.FreshAt.Sub(s.FreshAt) > limit/2:
		return job.AlertStale, "stale", fmt.Sprintf("%s has sat out the cuts of %s for longer than max_staleness (%s).", m.id(), t.id(), limit),
			"See why with `" + job.Command("status", m.id()) + "`."
	}
	return "", "", "", ""
}

func (t *table) reviewReport(alerts *memberAlerts, m *Member, r job.MemberReport) {
	if r.Counts.Drift > 0 {
		alerts.add(job.AlertDrift, m, fmt.Sprintf("A comparison of %s repaired %d rows that no sync would have brought.", m.id(), r.Counts.Drift), driftAction)
	}
	if r.Counts.BadValues > 0 && !m.BadValues {
		alerts.add(job.AlertBadValues, m, badValuesMessage(m.id(), r.Counts.BadValues), badValuesAction)
	}
	m.BadValues = r.Counts.BadValues > 0
}
