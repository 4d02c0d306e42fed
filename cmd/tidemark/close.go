package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/closing"
	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
	"github.com/tidemark-dev/tidemark/workflows"
)

func closeCommand(a *app) *cobra.Command {
	var out, reason string
	var show, diff, asCSV, accept bool
	var revision int
	c := a.reporting(&cobra.Command{
		Use:   "close PERIOD [TABLE...]",
		Short: "Prove that the replica matches one snapshot of the source",
		Long: `Bring the replica to one snapshot of the source, have both sides add themselves up, and store the
evidence in the target. It is also written as JSON and as a printable page. Exits 4 on a mismatch.
A group has one close, so naming a member closes its whole group.`,
		Example: "  tidemark close 2026-03\n  tidemark close 2026-03 --diff\n  tidemark close 2026-03 --accept --reason \"retention purge\"",
		Args:    periodFirst,
	}, func(ctx context.Context, args []string) error {
		a.sourceOptional = show || diff || revision != 0
		tables, period, err := a.period(ctx, args)
		if err != nil {
			return err
		}
		switch {
		case accept != (strings.TrimSpace(reason) != ""):
			return usage("--accept and --reason go together", "give both: the reason is recorded, and shown in the next close")
		case asCSV && (!diff || a.json):
			return usage("--csv is a form of --diff", "give it with --diff, and without --json")
		case accept:
			return a.acceptChanges(ctx, tables, period, reason)
		case diff:
			return a.printDiff(ctx, tables, period, asCSV)
		}
		tables = a.withWholeGroups(tables)
		f := filing{period, out, len(tables)}
		if show || revision != 0 {
			return a.showCloses(ctx, tables, revision, f)
		}
		return a.performOnCloses(ctx, submissionsFor(tables, workflows.Ask{Request: job.Request{Kind: job.Close, Period: period, Actor: actor("")}}), f, describeClose)
	})
	outFlag(c, &out)
	c.Flags().BoolVar(&show, "show", false, "close nothing; write out the latest stored evidence")
	c.Flags().IntVar(&revision, "revision", 0, "like --show, for revision `N`")
	c.Flags().BoolVar(&diff, "diff", false, "close nothing; list the rows that have moved in the period since it was closed, and exit 4 if any have")
	c.Flags().BoolVar(&asCSV, "csv", false, "with --diff, print CSV")
	c.Flags().BoolVar(&accept, "accept", false, "close nothing; record that those rows may stay as they are")
	c.Flags().StringVar(&reason, "reason", "", "with --accept, the `TEXT` that says why")
	c.MarkFlagsMutuallyExclusive("diff", "accept", "show")
	c.MarkFlagsMutuallyExclusive("diff", "accept", "revision")
	c.MarkFlagsMutuallyExclusive("diff", "accept", "out")
	return c
}

func outFlag(c *cobra.Command, out *string) {
	c.Flags().StringVar(out, "out", "", "the `FOLDER` for the evidence (default: closes, beside the config)")
}

func (a *app) period(ctx context.Context, args []string) ([]config.Table, string, error) {
	tables, err := a.tables(ctx, args[1:])
	if err != nil {
		return nil, "", err
	}
	period, err := evidence.ParsePeriod(args[0], a.config.Timezone)
	return tables, period.Name, err
}

// withWholeGroups adds the other members of each table's group.
func (a *app) withWholeGroups(tables []config.Table) []config.Table {
	listed := map[string]bool{}
	for _, table := range tables {
		listed[table.ID()], listed[a.config.UnitOf(table).ID()] = true, true
	}
	for _, table := range a.config.Tables {
		if table.IsMember() && listed[config.GroupID(table.Group)] && !listed[table.ID()] {
			tables = append(tables, table)
		}
	}
	return tables
}

// storedCloses returns each table's revisions, which a group's members share.
func (a *app) storedCloses(ctx context.Context, tables []config.Table, period string) ([][]evidence.Sealed, error) {
	closes := make([][]evidence.Sealed, len(tables))
	return closes, a.withStore(ctx, func(ctx context.Context, store *warehouse.Store) (err error) {
		read := map[string][]evidence.Sealed{}
		for i, table := range tables {
			unit := a.config.UnitOf(table)
			if _, known := read[unit.ID()]; !known {
				if read[unit.ID()], err = closing.Closes(ctx, store, unit, period); err != nil {
					return err
				}
			}
			// A member may have been closed before it joined its group.
			if closes[i] = read[unit.ID()]; len(closes[i]) == 0 && table.IsMember() {
				if closes[i], err = closing.Closes(ctx, store, table, period); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func noClose(period string) error {
	return usage("the target has no such close for "+period, "run `tidemark close "+period+"`")
}

func (a *app) warnUnclosed(table config.Table, period string) {
	a.say("warning: " + table.ID() + " has no such close for " + period + ", and is left out")
}

func (a *app) showCloses(ctx context.Context, tables []config.Table, revision int, f filing) error {
	closes, err := a.storedCloses(ctx, tables, f.period)
	if err != nil {
		return err
	}
	statuses, err := a.statuses(ctx, tables)
	if err != nil {
		return err
	}
	var results []result
	var shown, missing []config.Table
	for i, revisions := range closes {
		at := slices.IndexFunc(revisions, func(c evidence.Sealed) bool { return c.Close.Revision == revision })
		if revision == 0 {
			at = len(revisions) - 1
		}
		if at >= 0 {
			c := revisions[at]
			closed := &job.Closed{Period: f.period, Revision: c.Close.Revision, Hash: c.Hash, Matched: c.Close.Matched}
			results = append(results, resultOf(tables[i], workflows.Outcome{Ending: job.Succeeded, Status: statuses[i], Closed: closed}))
			shown = append(shown, tables[i])
		} else {
			missing = append(missing, tables[i])
		}
	}
	if results == nil {
		return noClose(f.period)
	}
	for _, table := range missing {
		a.warnUnclosed(table, f.period)
	}
	if err := a.writeEvidence(ctx, shown, results, f); err != nil {
		return err
	}
	return a.report(results, withEvidence(results, describeClose))
}

func describeClose(r result) string {
	verdict := "matches the source"
	if !r.Close.Matched {
		verdict = "DOES NOT MATCH the source; find out why with `" + job.Command("reconcile", r.Table, "--level", "values", "--dry-run") + "`"
	}
	return fmt.Sprintf("%s, revision %d, %s", r.Close.Period, r.Close.Revision, verdict)
}
