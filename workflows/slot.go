package workflows

import (
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/job"
)

// slotEvery is how often a slot is measured while no sync succeeds. That is when its WAL piles up.
const slotEvery = 15 * time.Minute

// hasSlot is also true of a table that is held because its config has left the log.
func (t *table) hasSlot() bool { return t.Settings.Table.FromLog || t.Position.Slot != "" }

// slotDue is when to measure the table's slot next, or zero if it has none.
func (t *table) slotDue() time.Time {
	if !t.hasSlot() {
		return time.Time{}
	}
	return t.SlotSeenAt.Add(slotEvery)
}

// measureSlot asks only the source, so it works through a hold, a pause or an outage of the target.
func (t *table) measureSlot(ctx workflow.Context) {
	t.SlotSeenAt = workflow.Now(ctx)
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary: "Measure the slot's WAL", ScheduleToCloseTimeout: slotEvery, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1},
	})
	j := job.Job{Settings: t.Settings, Position: t.Position}
	// A table that has joined a group keeps its own slot until a cut has loaded it.
	for _, m := range t.Members {
		if m.HandedOver != nil {
			j.Members = append(j.Members, job.Member{Table: m.id(), HandedOver: &job.Position{Slot: m.HandedOver.Slot}})
		}
	}
	if j.Members == nil {
		j.Settings.Group = nil
	}
	t.events.AddFuture(workflow.ExecuteActivity(ctx, SlotActivity, j), func(f workflow.Future) {
		var retained int64
		if f.Get(ctx, &retained) == nil {
			t.reviewSlot(ctx, retained)
		}
	})
}

func (t *table) reviewSlot(ctx workflow.Context, retained int64) {
	t.SlotSeenAt, t.RetainedWAL, t.membersShown = workflow.Now(ctx), retained, false
	if !t.hasSlot() || retained <= t.Settings.Table.MaxRetainedWAL {
		t.clear(ctx, job.AlertRetainedWAL, "")
		return
	}
	message := fmt.Sprintf("The slot of %s keeps %d MiB of WAL on the source.", t.id(), retained>>20)
	if slices.ContainsFunc(t.Members, func(m *Member) bool { return m.HandedOver != nil }) {
		message += " It may be that of a table that has joined, which keeps its own slot until a cut has loaded it."
	}
	t.raise(ctx, Raised{Kind: job.AlertRetainedWAL}, message,
		"Get its syncs running ("+t.statusCommand()+"), and end any long transaction. If the table is no longer needed, `"+job.Command("remove", t.id())+"` drops the slot.")
}
