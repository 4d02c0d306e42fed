package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/cluster"
	"github.com/tidemark-dev/tidemark/internal/words"
	"github.com/tidemark-dev/tidemark/job"
	"github.com/tidemark-dev/tidemark/starter"
	"github.com/tidemark-dev/tidemark/workflows"
)

func removeCommand(a *app) *cobra.Command {
	var reason string
	var yes bool
	c := a.reporting(&cobra.Command{
		Use:   "remove TABLE",
		Short: "Retire a table's workflow, schedules and slot; keep its data",
		Args:  oneTable,
	}, func(ctx context.Context, names []string) error {
		tables, unknown, err := a.tablesToRemove(ctx, names)
		if err != nil {
			return err
		}
		if unknown == nil && !yes && term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd())) {
			if err := a.confirmRemoval(ctx, append(names, config.GroupID(a.group))[0], tables); err != nil {
				return err
			}
		}
		submissions := submissionsFor(tables, workflows.Ask{Request: job.Request{Kind: job.Remove, Actor: actor(reason)}})
		err = a.submit(ctx, submissions, func(link *cluster.Link) error {
			if unknown != nil {
				if found, err := a.findUnconfigured(ctx, link, submissions[0]); err != nil || !found {
					return cmp.Or(err, unknown)
				}
			}
			for _, e := range a.merge(submissions) {
				if len(e.ask.Chosen) > 0 {
					continue // The group keeps its schedules.
				}
				if err := link.RemoveSchedules(ctx, e.table); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		return a.report(resultsOf(submissions), func(result) string {
			switch {
			case unknown != nil:
				return "removed; its data is kept"
			case tables[0].IsMember():
				return "removed; its data is kept. Take it out of the config too, or the next command brings it back"
			}
			return "removed; its data is kept. Take it out of the config too, or the next command brings it back, held"
		})
	})
	c.Flags().StringVar(&reason, "reason", "", "`TEXT` for the audit table")
	c.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask, even on a terminal")
	return c
}

// confirmRemoval asks unless the name is the table's own, and not a pattern or a replica's name.
func (a *app) confirmRemoval(ctx context.Context, name string, tables []config.Table) error {
	_, bare, _ := config.SplitName(name) // A pattern is no table's own name.
	if len(tables) == 1 && (name == tables[0].ID() || bare == tables[0].Name) {
		return nil
	}
	a.say(name + " matches:")
	for _, table := range tables {
		a.say("  " + table.ID() + ", replicated as " + table.As)
	}
	if a.confirmed(ctx, "Remove "+words.Plural(int64(len(tables)), "table")+"?") {
		return nil
	}
	return usage("the removal was not confirmed, so nothing was removed", "answer y, or pass --yes")
}

// tablesToRemove also takes a table or a group that has left the config already. unknown then says that it is not there.
func (a *app) tablesToRemove(ctx context.Context, names []string) (tables []config.Table, unknown, err error) {
	group := a.group
	a.group = ""
	_, err = a.tables(ctx, nil)
	if a.group, a.leftOut = group, nil; err != nil { // Only the named tables are reported.
		return nil, nil, err
	}
	if group != "" {
		if tables, unknown = a.config.SelectGroup(group); unknown != nil {
			tables = []config.Table{config.UnitOfGroup(group)}
		}
		return tables, unknown, nil
	}
	if tables, unknown = a.config.Select(names); unknown == nil {
		return tables, nil, nil
	}
	schema, name, err := config.SplitName(names[0])
	if err != nil || !errors.Is(unknown, config.ErrNoTable) && len(a.config.LeftOutOf(names)) == 0 {
		return nil, nil, unknown
	}
	return []config.Table{{Schema: schema, Name: name}}, unknown, nil
}

// findUnconfigured looks for the workflow that still has what the config lacks: its own, or a group's.
func (a *app) findUnconfigured(ctx context.Context, link *cluster.Link, e *submission) (bool, error) {
	e.unconfigured = true
	if status, err := link.Status(ctx, e.table); err != nil || status != nil {
		return err == nil, err
	}
	for _, unit := range slices.DeleteFunc(a.config.Units(), func(t config.Table) bool { return !t.IsGroup() }) {
		group, err := link.GroupStatus(ctx, unit.Group)
		if err != nil {
			return false, err
		}
		if _, has := cmp.Or(group, &starter.GroupStatus{}).Members[e.table.ID()]; has {
			e.table.Group = unit.Group
			return true, nil
		}
	}
	return false, nil
}
