package worker

import (
	"context"
	"time"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/observe"
	"github.com/tidemark-dev/tidemark/starter"
)

const watchEvery = 5 * time.Second

// Watch keeps the tables' gauges current until ctx ends. It reads their memos, so every worker reports
// every table, whichever of them runs its workflow.
func Watch(ctx context.Context, s *starter.Starter, cfg *config.Config) {
	for {
		statuses, _, _ := s.Statuses(ctx, cfg.Tables) // The gauges keep their values until Temporal answers.
		for i, status := range statuses {
			if gauges := (observe.Table{Pipeline: cfg.Name, Name: cfg.Tables[i].ID()}); status == nil {
				gauges.Forget()
			} else {
				gauges.Status(*status)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(watchEvery):
		}
	}
}
