// Package hook runs the items of `after`. Its errors are stored in Temporal and sent in alerts, so they hold nothing
// of a hook's text or output.
package hook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/notify"
	"github.com/tidemark-dev/tidemark/internal/observe"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

const webhookKey = "after.webhook"

// Runner runs one worker's hooks.
type Runner struct {
	store *warehouse.Store
	// stateDir is the config's, below which output is kept.
	stateDir string

	mu    sync.Mutex
	turns map[string]chan struct{}
}

// NewRunner returns a runner for a config and its target.
func NewRunner(c *config.Config, store *warehouse.Store) *Runner {
	return &Runner{store: store, stateDir: c.StateDir(), turns: map[string]chan struct{}{}}
}

// message is a load with its tables as plain JSON, however many they are.
type message struct {
	job.Load
	Tables []job.ChangedTable `json:"tables"`
}

func messageOf(load job.Load) message { return message{load, load.Tables} }

func (m message) encode() string {
	encoded, _ := json.Marshal(m) // It has only plain fields.
	return string(encoded)
}

// Run makes one attempt at a hook.
func (r *Runner) Run(ctx context.Context, h config.Hook, call job.HookCall) error {
	switch h.Kind() {
	case config.SQLHook:
		return r.runSQL(ctx, h, call)
	case config.WebhookHook:
		return notify.Post(ctx, webhookKey, h.Webhook, h.Timeout, call.Load.ID, messageOf(call.Load))
	default:
		return r.runCommand(ctx, h, call)
	}
}

// Check finds a hook that cannot run, such as one whose variable is unset. It runs nothing.
func Check(ctx context.Context, hooks []config.Hook) error {
	for _, h := range hooks {
		_, sqlErr := h.SQL.Reveal()
		_, commandErr := h.Command.Reveal()
		err := errors.Join(sqlErr, commandErr)
		if h.Webhook.IsSet() {
			err = notify.CheckURL(ctx, webhookKey, h.Webhook)
		}
		if err != nil {
			return fault.Wrap(fault.Usage, err, "")
		}
	}
	return nil
}

// takeTurn keeps a text that several tables share, as through defaults, from running twice at once.
func (r *Runner) takeTurn(ctx context.Context, text ...string) (release func(), _ error) {
	key := fmt.Sprintf("%q", text)
	r.mu.Lock()
	if r.turns[key] == nil {
		r.turns[key] = make(chan struct{}, 1)
	}
	turn := r.turns[key]
	r.mu.Unlock()
	observe.Waiting(ctx, "the same hook is running for another load")
	defer observe.Waiting(ctx, "")
	select {
	case turn <- struct{}{}:
		return func() { <-turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
