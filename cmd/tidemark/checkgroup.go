package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/cut"
	"github.com/tidemark-dev/tidemark/internal/inspect"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/words"
	"github.com/tidemark-dev/tidemark/job"
	"github.com/tidemark-dev/tidemark/starter"
)

// examined is what `check` has found out about a member.
type examined struct {
	inspect.Checkup
	err error
}

// groups checks each group that has some of the tables, and those tables.
func (l *checklist) groups(ctx context.Context, p *load.Pipeline, tables []config.Table, positions map[string]*job.Position) {
	l.members = map[string]examined{}
	for _, unit := range l.app.config.Units() {
		members := slices.DeleteFunc(slices.Clone(tables), func(t config.Table) bool { return !unit.IsGroup() || t.Group != unit.Group })
		if len(members) == 0 {
			continue
		}
		settings := starter.SettingsOf(l.app.config, unit)
		group, err := cut.Check(ctx, p, settings, positions[unit.ID()])
		all, _ := l.app.config.SelectGroup(unit.Group)
		l.add("group "+unit.Group, words.Plural(int64(len(all)), "table")+" in one snapshot and one commit", err)
		l.warn(group.Warnings...)
		var stopped []string
		for _, table := range members {
			var m examined
			settings.Table = table
			if m.Checkup, m.err = inspect.Check(ctx, p, settings, positions[table.ID()]); table.FromLog {
				m.Hold = cmp.Or(group.LogHold, m.Hold)
			}
			if m.Hold = cmp.Or(group.Hold, m.Hold); m.err != nil || m.Hold != nil {
				stopped = append(stopped, table.ID())
			}
			l.members[table.ID()] = m
		}
		for _, table := range members {
			if m := l.members[table.ID()]; m.err == nil && m.Hold == nil && stopped != nil && !settings.Group.Skips {
				m.Hold = cut.WaitsFor(unit.Group, stopped)
				l.members[table.ID()] = m
			}
		}
	}
}
