package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/closing"
	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/report"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/internal/words"
	"github.com/tidemark-dev/tidemark/job"
	"github.com/tidemark-dev/tidemark/workflows"
)

// printDiff lists the rows that have moved in a closed period. It reads the target itself, since amounts and keys
// do not pass through Temporal.
func (a *app) printDiff(ctx context.Context, tables []config.Table, period string, asCSV bool) error {
	diffs, code := []evidence.TableChanges{}, exitDone
	err := a.withStore(ctx, func(ctx context.Context, store *warehouse.Store) error {
		for _, table := range tables {
			diff, err := closing.Diff(ctx, store, table, period)
			if err != nil {
				return err
			}
			if diff != nil {
				diffs = append(diffs, *diff)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if len(diffs) == 0 {
		return usage("no table's "+period+" is watched", "the watch needs close.sum and close.period_column, and starts when a close of a period that has ended matches")
	}
	if unwatched := len(tables) - len(diffs); unwatched > 0 {
		a.say(fmt.Sprintf("warning: %s is not watched in %s", period, words.Plural(int64(unwatched), "other table")))
	}
	if slices.ContainsFunc(diffs, func(d evidence.TableChanges) bool { return d.Rows > 0 || d.Incomplete }) {
		code = exitDifferent
	}
	for _, d := range diffs {
		if unlisted := d.Rows - int64(len(d.Changes)); unlisted > 0 {
			a.say(fmt.Sprintf("warning: %s: %s are counted but not listed; _tm_changes has them all", d.Table, words.Rows(unlisted)))
		}
		if d.Incomplete && asCSV {
			a.say("warning: " + describeGap(d))
		}
	}
	switch {
	case a.json:
		err = printJSON(a, tablesJSON[evidence.TableChanges]{diffs})
	case asCSV:
		err = report.Changes(os.Stdout, diffs)
	default:
		for _, diff := range diffs {
			if diff.Rows > 0 || !diff.Incomplete {
				a.print(describeDiff(diff))
			}
			if diff.Incomplete {
				a.print(describeGap(diff))
			}
		}
	}
	return cmp.Or(err, code.orNil())
}

func describeGap(d evidence.TableChanges) string {
	return fmt.Sprintf("%s: %s may have changed in ways that are not listed, because some loads were not watched or their record was deleted; "+
		"closing it again shows its difference from the signed revision", d.Table, d.Period)
}

func describeDiff(d evidence.TableChanges) string {
	since := fmt.Sprintf("since revision %d", d.Revision)
	if len(d.Accepted) > 0 {
		since = "since changes were last accepted, at " + words.Instant(d.Accepted[len(d.Accepted)-1].At)
	} else if !d.WatchedFrom.IsZero() {
		since = "since the watch began, at " + words.Instant(d.WatchedFrom)
	}
	if d.Rows == 0 {
		return fmt.Sprintf("%s: nothing in %s has changed %s", d.Table, d.Period, since)
	}
	var b strings.Builder
	fmt.Fprintf(&b, "%s: %s in %s changed %s\n", d.Table, words.Rows(d.Rows), d.Period, since)
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "  ROW\tWAS\tIS\tLOADED")
	for _, c := range d.Changes {
		fmt.Fprintf(w, "  %s\t%s\t%s\t%s\n", cmp.Or(c.Key, "totals"), describeEntry(d, c.Old), describeEntry(d, c.New), words.Instant(c.At))
	}
	_ = w.Flush() // It writes to memory.
	for _, line := range d.Net {
		parts := append(named(d.By, line.Labels, "%s %q"), "rows "+line.Rows)
		for i, sum := range line.Sums {
			parts = append(parts, d.Sum[i]+" "+sum)
		}
		b.WriteString("  net: " + strings.Join(parts, ", ") + "\n")
	}
	return strings.TrimSuffix(b.String(), "\n")
}

func describeEntry(d evidence.TableChanges, e *evidence.Entry) string {
	if e == nil {
		return "no row"
	}
	parts := slices.Concat([]string{cmp.Or(e.Day, "no day")}, named(d.By, e.Labels, "%s %q"), named(d.Sum, e.Sums, "%s %s"))
	if e.Rows != 1 {
		parts = append(parts, words.Rows(e.Rows))
	}
	return strings.Join(parts, ", ")
}

func named(names []string, values []*string, format string) (parts []string) {
	for i, value := range values {
		if value == nil {
			parts = append(parts, names[i]+" NULL")
		} else {
			parts = append(parts, fmt.Sprintf(format, names[i], *value))
		}
	}
	return parts
}

func (a *app) acceptChanges(ctx context.Context, tables []config.Table, period, reason string) error {
	ask := workflows.Ask{Request: job.Request{Kind: job.Accept, Period: period, Actor: actor(reason)}}
	return a.perform(ctx, tables, ask, func(r result) string {
		if r.Accepted == nil {
			return "no change to " + period + " awaited a decision"
		}
		return fmt.Sprintf("accepted %s to %s", words.Plural(*r.Accepted, "listed change"), period)
	})
}
