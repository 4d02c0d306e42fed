package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/internal/digest"
	"github.com/tidemark-dev/tidemark/internal/words"
	"github.com/tidemark-dev/tidemark/job"
)

// alertPickedUp sends one alert for all the tables that patterns have newly matched.
func (t *table) alertPickedUp(ctx workflow.Context, tables []string) {
	if len(tables) == 0 {
		return
	}
	//workflowcheck:ignore
	message := "A pattern has picked up " + words.Plural(int64(len(tables)), "new table") + ": " + digest.Names(tables) + "."
	t.send(ctx, job.AlertNewTables, message,
		"Nothing, if all of that should be replicated. Otherwise list a table in exclude_tables, run `"+job.Command("remove", "TABLE")+"`, and drop its replica.")
	t.outbox.alerts[len(t.outbox.alerts)-1].Tables = tables[:min(len(tables), listedTables)]
}

// pickUp notes that a worker has started the table's workflow for a pattern.
func (t *table) pickUp(ctx workflow.Context, ask Ask) {
	t.PickedUpAt = workflow.Now(ctx).UTC()
	t.alertPickedUp(ctx, ask.NewTables)
	t.answer(Outcome{Ending: job.Succeeded}, ask.Reply)
}

// noteNewMembers marks the tables that patterns have gained since the group's first cut.
func (t *table) noteNewMembers(ctx workflow.Context, reports []job.MemberReport) {
	if !slices.ContainsFunc(t.Members, func(m *Member) bool { return m.Status.State != job.New }) {
		return
	}
	for _, r := range reports {
		//workflowcheck:ignore
		if t.byID[r.Table()] == nil && !t.membership.HasEntry(r.Table()) {
			t.member(ctx, r.Schema, r.Name).Unannounced = true
		}
	}
}

// followRename makes a renamed member no new one, and gives it the pause that would keep its old name a member.
func (t *table) followRename(ctx workflow.Context, request job.Request, reports []job.MemberReport) {
	for _, r := range reports {
		if request.RenamedFrom == "" || !r.Chosen || r.Ending != job.Succeeded {
			continue
		}
		m := t.member(ctx, r.Schema, r.Name)
		m.Unannounced = false
		if old := t.byID[request.RenamedFrom]; old != nil && old.Paused {
			m.Paused, m.Status.PausedUntil, old.Paused = true, old.Status.PausedUntil, false
		}
	}
}

// announceNewMembers follows a cut, since only that tells a new table from a renamed one.
func (t *table) announceNewMembers(ctx workflow.Context) {
	var tables []string
	for _, m := range t.Members {
		if hold := m.Status.Hold; m.Unannounced && (m.Status.LastRun != nil || m.Status.State != job.New) && (hold == nil || hold.Reason != job.Renamed) {
			m.Unannounced, m.Status.PickedUpAt, tables = false, workflow.Now(ctx).UTC(), append(tables, m.id())
		}
	}
	t.alertPickedUp(ctx, tables)
}
