package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/cluster"
	"github.com/tidemark-dev/tidemark/internal/inspect"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
	"github.com/tidemark-dev/tidemark/starter"
)

// statuses asks Temporal, and asks the target about tables that Temporal does not know: they may be
// new, or their state may have been lost.
func (a *app) statuses(ctx context.Context, tables []config.Table) ([]job.Status, error) {
	statuses := make([]job.Status, len(tables))
	health := map[string]job.Attention{}
	var owner string
	err := a.withTemporal(ctx, func(link *cluster.Link) error {
		if owner = link.Owner; link.Client == nil {
			return nil
		}
		found, groups, err := link.Statuses(ctx, tables)
		a.unlistedStatuses = a.unlistedMembers(tables, groups)
		for i := 0; err == nil && i < len(tables); i++ {
			statuses[i] = *cmp.Or(found[i], &job.Status{})
			unit := a.config.UnitOf(tables[i])
			if _, known := health[unit.ID()]; !known {
				health[unit.ID()], err = link.Health(ctx, unit, statuses[i].Running)
			}
		}
		return err
	})
	if err == nil && slices.ContainsFunc(statuses, func(s job.Status) bool { return s.Table == "" }) {
		err = a.withStore(ctx, func(ctx context.Context, store *warehouse.Store) error {
			return a.statusesWithoutState(ctx, store, owner, tables, statuses)
		})
	}
	for i := range statuses {
		statuses[i].Flag(health[a.config.UnitOf(tables[i]).ID()], true)
	}
	return statuses, err
}

// statusesWithoutState fills in those that are missing. A group's hold is that of all its members.
func (a *app) statusesWithoutState(ctx context.Context, store *warehouse.Store, owner string, tables []config.Table, statuses []job.Status) (err error) {
	groups := map[string]job.Status{}
	for i, table := range tables {
		if statuses[i].Table != "" {
			continue
		}
		group, known := groups[table.Group]
		if table.IsMember() && !known {
			if group, err = inspect.StatusWithoutState(ctx, store, starter.SettingsOf(a.config, a.config.UnitOf(table)), owner); err != nil {
				return err
			}
			groups[table.Group] = group
		}
		if statuses[i] = (job.Status{Table: table.ID(), State: group.State, Hold: group.Hold}); group.Hold == nil {
			if statuses[i], err = inspect.StatusWithoutState(ctx, store, starter.SettingsOf(a.config, table), owner); err != nil {
				return err
			}
		}
		statuses[i].Group = table.Group
	}
	return nil
}
