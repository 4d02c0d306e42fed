package workflows

import (
	"slices"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/job"
)

var (
	tableAttribute     = temporal.NewSearchAttributeKeyKeyword(TableAttribute)
	stateAttribute     = temporal.NewSearchAttributeKeyKeyword(StateAttribute)
	attentionAttribute = temporal.NewSearchAttributeKeyKeywordList(AttentionAttribute)
)

func (t *table) status() job.Status {
	s := job.Status{
		Table: t.id(), State: job.New, Hold: t.Hold, PausedUntil: t.PausedUntil, FreshAt: t.FreshAt.UTC(),
		LastRun: t.LastRun, Queued: len(t.Queue), Refused: t.Refused, Unsigned: t.Unsigned, RetainedWAL: t.RetainedWAL, PickedUpAt: t.PickedUpAt,
	}
	s.TakeStanding(t.Standing, t.Position.Mark, t.Settings.Table)
	if t.running != nil {
		s.Running = new(t.running.progress)
	}
	if t.Hold != nil {
		s.State = job.OnHold
	} else if t.Paused {
		s.State = job.Paused
	}
	// A change to the status is a command, so a run of the first release shows only what that release did.
	if !t.release1.repeating() {
		t.addAttention(&s)
		if s.Refused != "" {
			s.RefusedAt = t.RefusedAt
		}
	}
	if t.isGroup() {
		t.addMembers(&s)
	}
	return s
}

// publish shows the status where it can be seen. The memo needs no worker, and crosses continue-as-new.
func (t *table) publish(ctx workflow.Context) {
	s := t.status()
	t.publishAttention(ctx, s.Attention)
	encoded := encode(s) + encode(t.Position)
	if encoded == t.published {
		return
	}
	t.published = encoded
	workflow.SetCurrentDetails(ctx, card(s, t.summary, workflow.Now(ctx)))
	outcome := "none yet"
	if s.LastRun != nil {
		outcome = s.LastRun.Name + " " + string(s.LastRun.Ending)
	}
	// The SDK's signature; it fails only for a value that does not encode.
	_ = workflow.UpsertMemo(ctx, map[string]any{StatusMemo: s, PositionMemo: t.Position, "state": s.State, "watermark": s.Watermark, "last_outcome": outcome})
	if shown, _ := workflow.GetTypedSearchAttributes(ctx).GetKeyword(stateAttribute); t.Settings.Searchable && shown != string(s.State) {
		_ = workflow.UpsertTypedSearchAttributes(ctx, tableAttribute.ValueSet(s.Table), stateAttribute.ValueSet(string(s.State)))
	}
}

// publishAttention sets the search attribute only if it is registered, since the workflow task would fail otherwise.
func (t *table) publishAttention(ctx workflow.Context, reasons []job.Attention) {
	var values []string
	for _, reason := range reasons {
		values = append(values, string(reason))
	}
	switch shown, _ := workflow.GetTypedSearchAttributes(ctx).GetKeywordList(attentionAttribute); {
	case !t.AttentionSearchable || slices.Equal(shown, values):
	case values == nil:
		_ = workflow.UpsertTypedSearchAttributes(ctx, attentionAttribute.ValueUnset())
	default:
		_ = workflow.UpsertTypedSearchAttributes(ctx, attentionAttribute.ValueSet(values))
	}
}
