package worker

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/observe"
	"github.com/tidemark-dev/tidemark/job"
	"github.com/tidemark-dev/tidemark/starter"
)

const watchEvery = 5 * time.Second

// Watch keeps the tables' gauges current until ctx ends. It reads their memos, so every worker reports
// every table, whichever of them runs its workflow. It also gives a workflow and schedules to each table in no
// group that a pattern newly matches.
func Watch(ctx context.Context, s *starter.Starter, cfg *config.Config) {
	var current atomic.Pointer[config.Config]
	current.Store(cfg)
	var following sync.WaitGroup
	defer following.Wait()
	following.Go(func() { followPatterns(ctx, s, &current) })
	for shown := map[string]bool{}; ; {
		if now, err := showGauges(ctx, s, current.Load()); err == nil { // The gauges keep their values until Temporal answers.
			for table := range shown {
				if !now[table] {
					observe.Table{Pipeline: cfg.Name, Name: table}.Forget()
				}
			}
			shown = now
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(watchEvery):
		}
	}
}

// showGauges also covers the members that a group's patterns have gained. It returns the tables that have gauges.
func showGauges(ctx context.Context, s *starter.Starter, cfg *config.Config) (map[string]bool, error) {
	statuses, groups, err := s.Statuses(ctx, cfg.Tables)
	shown := map[string]bool{}
	show := func(status job.Status) {
		if !shown[status.Table] {
			shown[status.Table] = true
			observe.Table{Pipeline: cfg.Name, Name: status.Table}.Status(status)
		}
	}
	for i, status := range statuses {
		if status == nil {
			observe.Table{Pipeline: cfg.Name, Name: cfg.Tables[i].ID()}.Forget()
		} else {
			show(*status)
		}
	}
	for _, group := range groups {
		for _, status := range cmp.Or(group, &starter.GroupStatus{}).Members {
			show(status)
		}
	}
	return shown, err
}
