package workflows

import (
	"encoding/json"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/job"
)

// Configuration is the payload of ConfigureSignal. Plain job.Settings decode as one.
type Configuration struct {
	job.Settings
	// AttentionSearchable is not among the settings, because those travel with every step of every job.
	AttentionSearchable bool `json:"attention_searchable,omitempty"`
}

// configure takes new settings. The running job picks them up at its next batch.
func (t *table) configure(ctx workflow.Context, c Configuration) {
	settings := c.Settings
	if settings.Table.ID() != t.id() {
		t.showRefusal(ctx, "configure: the settings are not this table's; send them with `tidemark apply`")
		return
	}
	if settings.Format > NewestFormat || (settings.Group != nil) != t.isGroup() {
		t.showRefusal(ctx, "configure: this worker does not know the settings\n  "+upgradeWorkers)
		return
	}
	t.AttentionSearchable = c.AttentionSearchable
	was, now := t.Settings.Table, settings.Table
	if sameJSON(t.Settings, settings) {
		return
	}
	t.Settings, t.Format = settings, max(settings.Format, StateFormat)
	if t.running != nil {
		t.running.outdated = true
	}
	t.followSettings(ctx)
	if was.Deadline != now.Deadline {
		t.Due = time.Time{}
	}
	// A held job looks again if the setting that its guard goes by has changed.
	if t.HeldTicket != nil && (was.MaxRows != now.MaxRows || !sameJSON(was.Deletes, now.Deletes) || t.Hold.Reason == job.PlainValues) {
		t.retryHeld(ctx)
	}
}

func sameJSON[T any](a, b T) bool { return encode(a) == encode(b) }

func encode[T any](v T) string {
	//workflowcheck:ignore
	encoded, _ := json.Marshal(v) // Only plain structs are passed, and they always encode.
	return string(encoded)
}
