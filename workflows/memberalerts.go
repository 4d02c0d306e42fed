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

// topic is the kind of an alert of members, and for a recovery the kind that it ends.
type topic struct{ kind, ends job.AlertKind }

// sendByCause sends one alert for each cause, which lists its tables.
func (t *table) sendByCause(ctx workflow.Context, about topic, notes []digest.Note) {
	//workflowcheck:ignore
	causes := digest.Causes(notes)
	for _, cause := range causes {
		message, action, _ := strings.Cut(cause.Text, actionMark)
		//workflowcheck:ignore
		if others := cause.Others(); others != "" {
			message += " (" + others + ")"
		}
		alert := t.send(ctx, about.kind, message, action)
		alert.Tables, alert.Ends = cause.Tables[:min(len(cause.Tables), listedTables)], about.ends
		if about.kind == job.AlertHold || about.kind == job.AlertFailure || about.kind == job.AlertStale {
			t.openMemberIncident(alert, cause.Tables)
		}
	}
}

// memberAlerts gathers notes by topic, in the order in which each topic first came.
type memberAlerts struct {
	topics []topic
	notes  map[topic][]digest.Note
}

func (a *memberAlerts) add(kind job.AlertKind, m *Member, message, action string) {
	about := topic{kind: kind}
	if kind == job.AlertRecovery {
		about.ends = m.alertedKind()
	}
	if a.notes[about] == nil {
		a.topics = append(a.topics, about)
	}
	a.notes[about] = append(a.notes[about], digest.Note{Table: m.id(), Text: message + actionMark + action})
}

// alertedKind is the kind that troubleOf gave with the member's trouble.
func (m *Member) alertedKind() job.AlertKind {
	switch m.Alerted {
	case "failing":
		return job.AlertFailure
	case "stale":
		return job.AlertStale
	default:
		return job.AlertHold
	}
}

// reviewMembers alerts of what reports have found, and of each member whose trouble has begun or ended.
func (t *table) reviewMembers(ctx workflow.Context, request job.Request, reports []job.MemberReport) {
	alerts := &memberAlerts{notes: map[topic][]digest.Note{}}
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
			alerts.add(job.AlertRecovery, m, recoveryMessage(m.id(), m.alertedKind()), "Nothing.")
			m.Incident = ""
		default:
			alerts.add(kind, m, message, action)
		}
		if changes := newChanges(m.Watched, m.Status.Changed); changes != nil {
			message, action := changedPeriodAlert(m.id(), t.id(), changes)
			alerts.add(job.AlertPeriodChanged, m, message, action)
		}
		m.Alerted, m.Watched = trouble, m.Status.Changed
	}
	for _, about := range alerts.topics {
		t.sendByCause(ctx, about, alerts.notes[about])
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
