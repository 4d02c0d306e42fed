package main

import (
	"context"
	"fmt"
	"time"

	"github.com/tidemark-dev/tidemark/internal/cluster"
	"github.com/tidemark-dev/tidemark/job"
)

// hookSilence is how long hooks may run before a command says that it waits for them.
const hookSilence = time.Second

// awaitHooks waits for the hooks that would stop with a command's embedded server, and returns the workflows that deliver
// their alerts. It covers every table, because this worker also runs the hooks that an earlier command left.
func (a *app) awaitHooks(ctx context.Context, link *cluster.Link, since time.Time) (alerts []string, _ error) {
	if link.Embedded == nil || link.Embedded.UIAddress != "" { // Only `tidemark worker` serves the UI.
		return nil, nil
	}
	for _, unit := range a.config.Units() {
		id, err := link.HooksSince(ctx, unit, since)
		if err != nil {
			return nil, fmt.Errorf("look for the hooks of %s: %w", unit.ID(), err)
		}
		if id == "" {
			continue
		}
		telling := time.AfterFunc(hookSilence, func() { a.say("waiting for the hooks of " + unit.ID()) })
		outcome, err := link.Await(ctx, id)
		if telling.Stop(); err != nil {
			return nil, fmt.Errorf("wait for the hooks of %s: %w", unit.ID(), err)
		}
		if alerts = append(alerts, outcome.Alerts...); outcome.Ending != job.Succeeded {
			a.say("warning: " + outcome.Error)
		}
	}
	return alerts, nil
}
