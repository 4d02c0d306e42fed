package closing

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/internal/words"
	"github.com/tidemark-dev/tidemark/job"
)

const acceptAction = "accept"

func acceptDetail(period ledger.ClosedPeriod) string {
	return fmt.Sprintf("changes to revision %d of %s: ", period.Revision, period.Name)
}

// changedPeriod lists each row that loads have moved in a closed period after some receipt, once: as it was before
// the first of them, and after the last. Past the limit it only counts them.
func changedPeriod(ctx context.Context, replica *warehouse.Replica, period ledger.ClosedPeriod, after int64, settings config.Close, sums []schema.Column, limit int64) (evidence.ChangedPeriod, error) {
	changed := evidence.ChangedPeriod{Period: period.Name, Revision: period.Revision, WatchedFrom: period.WatchedFrom, Pending: period.Pending(), Changes: []evidence.Change{}}
	days, net := evidence.DaysOf(period.Name), map[schema.Key]evidence.Tally{}
	var read int64
	var lastKey string
	err := replica.Changes(ctx, period, after, settings.By, settings.Sum, func(change evidence.Change) {
		for sign, e := range map[int64]*evidence.Entry{-1: change.Old, 1: change.New} {
			if days.Has(e) {
				labels := evidence.LabelKey(e.Labels)
				net[labels] = net[labels].Add(e.Tally(), sign)
			}
		}
		again := change.Key != "" && change.Key == lastKey
		if read, lastKey = read+1, change.Key; !again {
			changed.Rows++
		}
		switch last := len(changed.Changes) - 1; {
		case changed.Rows > limit:
		case again:
			change.Old = changed.Changes[last].Old
			changed.Changes[last] = change
		default:
			changed.Changes = append(changed.Changes, change)
		}
	})
	if changed.Incomplete, changed.Net = period.Lapsed || read < period.Changed, linesOf(net, sums); err != nil || period.Accepted == 0 {
		return changed, err
	}
	return changed, replica.Entries(ctx, time.Time{}, []string{acceptAction}, func(event evidence.Event) {
		if strings.HasPrefix(event.Detail, acceptDetail(period)) {
			changed.Accepted = append(changed.Accepted, event)
		}
	})
}

// diffRows bounds the memory of a command. _tm_changes has every row.
const diffRows = 250_000

// Diff lists the rows that have moved in a closed period, and that nobody has accepted. It needs only the target, and is nil
// if the period is not watched.
func Diff(ctx context.Context, store *warehouse.Store, table config.Table, name string) (*evidence.TableChanges, error) {
	replica := store.Replica(table.As, schema.Layout{})
	head, err := replica.LatestLedger(ctx)
	period, closed := head.Books.Period(name)
	if err != nil || !closed {
		return nil, err
	}
	sums := make([]schema.Column, len(table.Close.Sum))
	for _, column := range head.Columns {
		if at := slices.Index(table.Close.Sum, column.Source); at >= 0 {
			sums[at] = column
		}
	}
	changed, err := changedPeriod(ctx, replica, period, period.Accepted, table.Close, sums, diffRows)
	return &evidence.TableChanges{Table: table.ID(), By: append([]string{}, table.Close.By...), Sum: append([]string{}, table.Close.Sum...), ChangedPeriod: changed}, err
}

// Accept records the decision that a closed period may stay as loads have left it.
func Accept(ctx context.Context, p *load.Pipeline, j job.Job) (job.Report, error) {
	t, err := p.GatherFacts(ctx, j)
	if err != nil {
		return job.Report{}, err
	}
	if hold := plan.Blocker(t.Facts()); hold != nil {
		return job.Report{Hold: hold}, nil
	}
	period, err := PeriodToAccept(j, t.Ledger.Books)
	if err != nil || !period.Pending() {
		return job.Report{}, err
	}
	if err := t.TakeEpoch(ctx); err != nil {
		return job.Report{}, err
	}
	AddAcceptance(t.Attempt, period)
	if err := t.Save(ctx); err != nil {
		return job.Report{}, err
	}
	return job.Report{Standing: t.Survey.Head.Standing(), Accepted: &period.Changed}, nil
}

// PeriodToAccept returns the period that a request names. It has no changes if it is not watched.
func PeriodToAccept(j job.Job, books ledger.Books) (ledger.ClosedPeriod, error) {
	named, err := evidence.ParsePeriod(j.Request.Period, j.Settings.Timezone)
	period, _ := books.Period(named.Name)
	return period, err
}

// AddAcceptance makes a batch the one that accepts a period's changes.
func AddAcceptance(a *load.Attempt, period ledger.ClosedPeriod) {
	a.Batch.Kind = acceptAction
	a.Add(ledger.AcceptChanges{Period: period.Name})
	detail := acceptDetail(period) + words.Rows(period.Changed)
	if period.Lapsed {
		detail += ", and loads that were not watched; the watch ends"
	}
	a.Audit(acceptAction, detail, a.Job.Request.Actor)
}
