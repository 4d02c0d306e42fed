package main

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/cluster"
	"github.com/tidemark-dev/tidemark/job"
	"github.com/tidemark-dev/tidemark/starter"
	"github.com/tidemark-dev/tidemark/workflows"
)

// grouped gives a command --group, which stands for the names of the group's tables. before counts the arguments
// that come before those names.
func (a *app) grouped(c *cobra.Command, before int) {
	c.Flags().StringVar(&a.group, "group", "", "every table of the group `NAME`")
	named := c.Args
	c.Args = func(c *cobra.Command, args []string) error {
		switch {
		case !c.Flags().Changed("group"):
		case len(args) > before:
			return errors.New("give either --group or the names of tables")
		case len(args) == before:
			var err error
			a.group, err = config.ParseGroupName(a.group)
			return err
		}
		if named == nil {
			return nil
		}
		return named(c, args)
	}
}

// merge turns the submissions for each group's members into one.
func (a *app) merge(submissions []*submission) (merged []*submission) {
	groups := map[string]*submission{}
	for _, e := range submissions {
		if !e.table.IsMember() {
			merged = append(merged, e)
			continue
		}
		g := groups[e.table.Group]
		if g == nil {
			g = &submission{table: a.config.UnitOf(e.table), ask: e.ask, unconfigured: e.unconfigured}
			groups[e.table.Group], merged = g, append(merged, g)
		}
		g.members, g.ask.Chosen = append(g.members, e), append(g.ask.Chosen, job.Chosen{Table: e.table.ID()})
	}
	for name, g := range groups {
		// A request to the whole group also covers the tables that a pattern has gained or lost.
		if all, _ := a.config.SelectGroup(name); len(all) == len(g.members) && !g.unconfigured && g.ask.Request.RenamedFrom == "" {
			g.ask.Chosen = nil
		}
	}
	return merged
}

// shareOutcome gives each member its part of a group's outcome.
func (a *app) shareOutcome(ctx context.Context, link *cluster.Link, g *submission, outcome workflows.Outcome) error {
	if g.members == nil {
		return nil
	}
	status, err := link.GroupStatus(ctx, g.table.Group)
	if err != nil {
		return err
	}
	status = cmp.Or(status, &starter.GroupStatus{})
	part := func(table string) workflows.Outcome {
		own, known := outcome.For(table), false
		if own.Status, known = status.Members[table]; !known {
			own.Status = job.Status{Table: table, State: job.New}.In(outcome.Status)
		}
		return own
	}
	listed := map[string]bool{}
	for _, e := range g.members {
		listed[e.table.ID()] = true
		e.outcome.Store(new(part(e.table.ID())))
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, r := range outcome.Members {
		if !listed[r.Table()] {
			a.unlisted = append(a.unlisted, resultOf(config.Table{Schema: r.Schema, Name: r.Name}, part(r.Table())))
		}
	}
	return nil
}

// unlistedMembers returns the statuses of the members that the config no longer finds, such as those that the source
// has dropped, of each group that the command covers whole.
func (a *app) unlistedMembers(tables []config.Table, groups map[string]*starter.GroupStatus) (unlisted []job.Status) {
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		all, _ := a.config.SelectGroup(name)
		chosen := slices.DeleteFunc(slices.Clone(tables), func(t config.Table) bool { return t.Group != name })
		if groups[name] == nil || len(chosen) < len(all) {
			continue
		}
		members := maps.Clone(groups[name].Members)
		for _, table := range all {
			delete(members, table.ID())
		}
		for _, l := range a.leftOut {
			delete(members, l.Table.ID())
		}
		for _, id := range slices.Sorted(maps.Keys(members)) {
			if len(members[id].Attention) > 0 {
				unlisted = append(unlisted, members[id])
			}
		}
	}
	return unlisted
}
