package worker

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/job"
	"github.com/tidemark-dev/tidemark/starter"
	"github.com/tidemark-dev/tidemark/workflows"
)

// expandEvery is the longest that a new table waits for its workflow.
const expandEvery = time.Minute

// follower does for the patterns of tables in no group what each cut does for a group's.
type follower struct {
	starter starter.Starter
	// current is the config as last expanded.
	current *atomic.Pointer[config.Config]
	// known has the tables that need no workflow from here, such as one that was removed.
	known map[string]bool
	// reported has the tables whose loss, or whose taken name, has been told.
	reported map[string]bool
}

func followPatterns(ctx context.Context, s *starter.Starter, current *atomic.Pointer[config.Config]) {
	f := &follower{starter: *s, current: current, known: map[string]bool{}, reported: map[string]bool{}}
	patterns, every := current.Load().UngroupedPatterns(), expandEvery
	for _, pattern := range patterns {
		if own := pattern.Schedule.Every; own > 0 {
			every = min(every, own)
		}
	}
	for _, table := range current.Load().Tables {
		f.known[table.ID()] = true
	}
	for len(patterns) > 0 {
		select {
		case <-ctx.Done():
			return
		case <-time.After(every):
		}
		if err := f.follow(ctx); err != nil && ctx.Err() == nil {
			slog.Warn("the patterns were not expanded; trying again", "error", err)
		}
	}
}

func (f *follower) follow(ctx context.Context) error {
	cfg := f.current.Load().Unexpanded()
	if err := ExpandPatterns(ctx, cfg); err != nil {
		return err
	}
	f.starter.Config = cfg
	f.current.Store(cfg)
	if err := f.reportLost(ctx); err != nil {
		return err
	}
	var added []config.Table
	listed := map[string]bool{}
	for _, table := range cfg.Tables {
		if listed[table.ID()] = true; !table.IsMember() && !f.known[table.ID()] {
			added = append(added, table)
		}
	}
	for _, l := range cfg.LeftOutOf(nil) {
		if id := l.Table.ID(); !f.reported[id] {
			f.reported[id] = true
			slog.Error("table left out", "table", l.Table.ID(), "error", l.Err)
		}
	}
	if err := f.pickUp(ctx, added); err != nil {
		return err
	}
	f.known = listed
	return nil
}

// reportLost asks once for a sync of each lost table. That fails with the reason, and so alerts.
func (f *follower) reportLost(ctx context.Context) error {
	lost, err := f.starter.Lost(ctx)
	for i := 0; err == nil && i < len(lost); i++ {
		if id := lost[i].ID(); f.known[id] || !f.reported[id] {
			_, err = f.starter.Ask(ctx, lost[i], workflows.Ask{Request: job.Request{Kind: job.Sync}, Scheduled: true})
			f.reported[id] = err == nil
		}
	}
	return err
}

// pickUp gives tables their workflows and schedules, and sends one alert for those that are new.
func (f *follower) pickUp(ctx context.Context, tables []config.Table) error {
	var announced []config.Table
	var names []string
	for _, table := range tables {
		isNew, err := f.start(ctx, table)
		if err != nil {
			return err
		}
		if isNew {
			slog.Info("table picked up", "table", table.ID())
			announced, names = append(announced, table), append(names, table.ID())
		}
	}
	for _, table := range announced {
		if _, err := f.starter.Ask(ctx, table, workflows.Ask{Order: workflows.PickUp, NewTables: names}); err != nil {
			return err
		}
		names = nil
	}
	return nil
}

// start reports whether the table is new: not renamed, and not started by a command or by another worker.
func (f *follower) start(ctx context.Context, table config.Table) (isNew bool, _ error) {
	s := &f.starter
	status, err := s.Status(ctx, table)
	if err == nil {
		err = s.Ensure(ctx, table)
	}
	if err != nil {
		return false, err
	}
	// The inspection comes before the schedules, or it might wait for a whole backfill.
	if status == nil {
		id, err := s.Ask(ctx, table, workflows.Ask{Request: job.Request{Kind: job.Inspect}})
		if err != nil {
			return false, err
		}
		outcome, err := s.Await(ctx, id)
		if err != nil {
			return false, err
		}
		isNew = outcome.Status.Hold == nil || outcome.Status.Hold.Reason != job.Renamed
	}
	return isNew, s.Schedule(ctx, table)
}
