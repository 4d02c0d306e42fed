package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/job"
)

// resolvesPerAlert keeps one delivery, which makes a request for each, within its time and PagerDuty's rate.
const resolvesPerAlert = 10

// resolve closes incidents without an alert that anyone reads.
func (t *table) resolve(ctx workflow.Context, incidents []string) {
	if len(incidents) == 0 || !t.resolvesQuietly(ctx) {
		return
	}
	for some := range slices.Chunk(incidents, resolvesPerAlert) {
		alert := t.send(ctx, job.AlertRecovery, "", "")
		alert.Resolves, alert.Quiet = some, true
	}
}

// openMemberIncident gives all the members of an alert one incident, so that one cause pages once.
func (t *table) openMemberIncident(alert *job.Alert, members []string) {
	alert.Incident = Raised{alert.Kind, alert.ID}.incident()
	t.MemberIncidents = append(t.MemberIncidents, alert.Incident)
	for _, id := range members {
		t.byID[id].Incident = alert.Incident
	}
}

// resolveUnused closes the incidents that no member has any more, and all those of a table that was removed.
func (t *table) resolveUnused(ctx workflow.Context) {
	var unused []string
	t.MemberIncidents = slices.DeleteFunc(t.MemberIncidents, func(incident string) bool {
		over := t.removed || !slices.ContainsFunc(t.Members, func(m *Member) bool { return m.Incident == incident })
		if over {
			unused = append(unused, incident)
		}
		return over
	})
	if t.removed {
		for _, r := range t.Raised {
			unused = append(unused, r.incident())
		}
	}
	t.resolve(ctx, unused)
}
