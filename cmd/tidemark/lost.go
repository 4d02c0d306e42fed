package main

import (
	"context"
	"slices"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/cluster"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/job"
)

// lostStatuses are those of the tables in no group that still have a workflow, and that their pattern no longer finds.
// No command syncs such a table, so this asks the source what became of it.
func (a *app) lostStatuses(ctx context.Context) (shown []tableStatus, _ error) {
	if len(a.config.UngroupedPatterns()) == 0 {
		return nil, nil
	}
	var lost []config.Table
	var statuses []*job.Status
	err := a.withTemporal(ctx, func(link *cluster.Link) (err error) {
		if link.Client == nil {
			return nil
		}
		if lost, err = link.Lost(ctx); err == nil {
			statuses, _, err = link.Statuses(ctx, lost)
		}
		return err
	})
	if err != nil || !slices.ContainsFunc(statuses, func(s *job.Status) bool { return s != nil }) {
		return nil, err
	}
	err = a.withPipeline(ctx, load.ReadOnly, func(ctx context.Context, p *load.Pipeline) error {
		for i, status := range statuses {
			if status == nil {
				continue
			}
			s := assess(config.Table{}, *status)
			s.Flag(job.AttentionFailing, true)
			s.Error = s.Table + " is no longer among the tables that the source's role can read\n  if that was meant:  " + job.Command("remove", s.Table)
			if why := p.WhyMissing(ctx, lost[i]); why != nil {
				s.Error = s.Table + " is not replicated: " + why.Error()
			}
			shown = append(shown, s)
		}
		return nil
	})
	return shown, err
}
