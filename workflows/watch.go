package workflows

import (
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/internal/words"
	"github.com/tidemark-dev/tidemark/job"
)

// newChanges returns what loads have moved in closed periods, beyond what has been alerted of.
func newChanges(alerted, now []job.ChangedPeriod) (changes []job.ChangedPeriod) {
	for _, p := range now {
		if at := slices.IndexFunc(alerted, func(a job.ChangedPeriod) bool { return a.Period == p.Period }); at >= 0 && alerted[at].Rows <= p.Rows {
			p.Rows, p.Lapsed = p.Rows-alerted[at].Rows, p.Lapsed && !alerted[at].Lapsed
		}
		if p.Rows > 0 || p.Lapsed {
			changes = append(changes, p)
		}
	}
	return changes
}

// changedPeriodAlert has no amount and no key, because alerts pass through Temporal. unit is what the commands name.
func changedPeriodAlert(table, unit string, changes []job.ChangedPeriod) (message, action string) {
	var parts, diffs []string
	for _, p := range changes {
		part := words.Rows(p.Rows) + " in " + p.Period
		if p.Lapsed {
			part = "perhaps " + p.Period + ", since a backfill or a load without usable close settings could not be watched"
		}
		parts, diffs = append(parts, part), append(diffs, "`"+job.Command("close "+p.Period, unit, "--diff")+"`")
	}
	return fmt.Sprintf("A closed period of %s has changed: %s.", table, strings.Join(parts, "; ")),
		fmt.Sprintf("List them with %s. Then close the period again, or accept them with `%s`.",
			strings.Join(diffs, " and "), job.Command("close "+changes[0].Period, unit, "--accept", "--reason", "TEXT"))
}

// watchClosedPeriods alerts once for each job that has changed one, however that job ended.
func (t *table) watchClosedPeriods(ctx workflow.Context) {
	if t.Standing == nil {
		return
	}
	if changes := newChanges(t.Watched, t.Standing.Changed); changes != nil {
		message, action := changedPeriodAlert(t.id(), t.id(), changes)
		t.send(ctx, job.AlertPeriodChanged, message, action)
	}
	t.Watched = t.Standing.Changed
}
