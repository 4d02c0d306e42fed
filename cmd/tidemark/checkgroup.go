package main

import (
	"cmp"
	"context"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/cut"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/words"
	"github.com/tidemark-dev/tidemark/job"
	"github.com/tidemark-dev/tidemark/starter"
)

// groups checks each group that has one of the tables. Its holds are its members'.
func (l *checklist) groups(ctx context.Context, p *load.Pipeline, tables []config.Table, positions map[string]*job.Position) {
	l.groupCheckups = map[string]cut.Checkup{}
	for _, table := range tables {
		if _, done := l.groupCheckups[table.Group]; done || !table.IsMember() {
			continue
		}
		unit := l.app.config.UnitOf(table)
		checkup, err := cut.Check(ctx, p, starter.SettingsOf(l.app.config, unit), positions[unit.ID()])
		members, _ := l.app.config.SelectGroup(table.Group)
		l.add("group "+table.Group, words.Plural(int64(len(members)), "table")+" in one snapshot and one commit", err)
		l.warn(checkup.Warnings...)
		l.groupCheckups[table.Group] = checkup
	}
}

// groupHold returns the hold that a table has from its group, or nil.
func (l *checklist) groupHold(table config.Table) *job.Hold {
	group := l.groupCheckups[table.Group]
	if table.FromLog {
		return cmp.Or(group.Hold, group.LogHold)
	}
	return group.Hold
}
