package starter

import (
	"context"
	"strings"

	"github.com/tidemark-dev/tidemark/config"
)

// Lost returns the tables in no group that have a running workflow, and that their pattern no longer finds.
func (s *Starter) Lost(ctx context.Context) (lost []config.Table, _ error) {
	running, err := s.listRunning(ctx)
	for _, id := range running {
		if table, ok := s.Config.Unfound(id); ok {
			lost = append(lost, table)
		}
	}
	return lost, err
}

// Schedule creates or updates one table's schedules, and leaves all others.
func (s *Starter) Schedule(ctx context.Context, table config.Table) error {
	for _, schedule := range Schedules(s.Config.Name, table) {
		if err := s.Apply(ctx, Change{Action: "create", ID: schedule.ID, schedule: schedule}); err != nil {
			return err
		}
	}
	return nil
}

// MoveSchedules gives a renamed table its schedules, if its old name had any, and deletes those.
func (s *Starter) MoveSchedules(ctx context.Context, former, table config.Table) error {
	existing, err := s.existing(ctx)
	if err != nil {
		return err
	}
	for id := range existing {
		if strings.HasPrefix(id, schedulePrefix(s.Config.Name, former)) {
			if err := s.Schedule(ctx, table); err != nil {
				return err
			}
			break
		}
	}
	return s.RemoveSchedules(ctx, former)
}
