package closing

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/internal/words"
	"github.com/tidemark-dev/tidemark/job"
)

// addHistory adds what has happened to the table since its earlier closes.
func (c *closing) addHistory(ctx context.Context, last *lastCloses, earlier stored) (err error) {
	e, replica := &c.evidence, c.attempt.Replica
	if c.table.Config.Close.Keep {
		kept, err := replica.Keep(ctx, e.Period.Name, e.Revision)
		if err != nil {
			return err
		}
		e.Kept = kept.Schema + "." + kept.Table
	}
	if e.Events, e.MoreEvents, err = eventsSince(ctx, replica, e.Period.From); err != nil {
		return err
	}
	if err := c.compareWithSigned(earlier); err != nil || len(c.totals.Sum) == 0 {
		return err
	}
	if e.RollForward, err = c.rollForward(ctx, last); err != nil {
		return err
	}
	return c.listChangedPeriods(ctx)
}

// talliesOf returns the source's figures by their labels.
func talliesOf(groups []evidence.Group) (map[schema.Key]evidence.Tally, error) {
	tallies := map[schema.Key]evidence.Tally{}
	for _, g := range groups {
		var err error
		if tallies[evidence.LabelKey(g.Labels)], err = g.Source().Tally(); err != nil {
			return nil, err
		}
	}
	return tallies, nil
}

// linesOf leaves out the tallies that are zero.
func linesOf(tallies map[schema.Key]evidence.Tally, columns []schema.Column) []evidence.Line {
	lines := []evidence.Line{}
	for _, labels := range slices.Sorted(maps.Keys(tallies)) {
		if !tallies[labels].IsZero() {
			lines = append(lines, evidence.Line{Labels: evidence.LabelsOf(labels), Figures: tallies[labels].Figures(columns)})
		}
	}
	return lines
}

// compareWithSigned sets the period's totals against those of its last signed revision.
func (c *closing) compareWithSigned(earlier stored) error {
	e := &c.evidence
	for _, revision := range slices.Backward(earlier.revisions) {
		signed, ok := revision.Close.PartOf(*e)
		if len(revision.Signatures) == 0 || !ok {
			continue
		}
		e.SinceSigned = &evidence.SinceSigned{Signed: *referenceTo(revision), Lines: []evidence.Line{}}
		if !slices.Equal(signed.By, e.By) || !slices.Equal(signed.Sum, e.Sum) || signed.Scope.PeriodColumn != e.Scope.PeriodColumn {
			e.SinceSigned.Incomparable = true
			return nil
		}
		was, now := signed.InPeriod, c.inSource.inPeriod
		if e.Scope.PeriodColumn == "" {
			was, now = signed.Whole, c.inSource.whole
		}
		before, err := talliesOf(was)
		difference := maps.Clone(now)
		for labels, tally := range before {
			difference[labels] = difference[labels].Add(tally, -1)
		}
		e.SinceSigned.Lines = linesOf(difference, c.totals.Sum)
		return err
	}
	return nil
}

// rollForward leads from the source's totals at the last close to its totals now, by what the loads between have
// recorded. Both ends come from the source, so a remainder shows whatever else has changed the replica.
func (c *closing) rollForward(ctx context.Context, closes *lastCloses) (*evidence.RollForward, error) {
	last := c.books.Last
	switch {
	case last == nil:
		return &evidence.RollForward{Baseline: "no earlier close has had its movements recorded"}, nil
	case c.books.Broken != "", last.Basis != c.booksNow().Basis:
		return &evidence.RollForward{Baseline: cmp.Or(c.books.Broken, ledger.OtherBasis)}, nil
	}
	previous, err := closes.open(ctx, *last)
	if err != nil {
		return nil, err
	}
	part, found := cmp.Or(previous, &evidence.Sealed{}).Close.PartOf(evidence.Close{Table: last.Table})
	if previous == nil || !found {
		return &evidence.RollForward{Baseline: "the evidence of the last close is no longer as it was stored"}, nil
	}
	if !part.Rows.Matches() {
		return &evidence.RollForward{Baseline: "at the last close, the replica had other rows than the source"}, nil
	}
	opening, err := talliesOf(part.Whole)
	if err != nil {
		return nil, err
	}
	moved, repaired, all := map[warehouse.Movement]evidence.Tally{}, map[schema.Key]evidence.Tally{}, maps.Clone(opening)
	maps.Copy(all, c.inSource.whole)
	err = c.attempt.Replica.Movements(ctx, last.Hash, func(m warehouse.Movement, tally evidence.Tally) {
		if m.Repaired {
			repaired[m.Labels] = repaired[m.Labels].Add(tally, 1)
		}
		m.Repaired = false
		moved[m], all[m.Labels] = moved[m].Add(tally, 1), nil
	})
	roll, sums := &evidence.RollForward{From: referenceTo(*previous)}, c.totals.Sum
	if last.Table != c.evidence.Table {
		roll.FormerName = last.Table
	}
	for _, labels := range slices.Sorted(maps.Keys(all)) {
		by := func(cause warehouse.Cause) evidence.Tally {
			return moved[warehouse.Movement{Labels: labels, Cause: cause}]
		}
		closing := c.inSource.whole[labels]
		remainder := closing.Add(opening[labels], -1).Add(by(warehouse.Inserted), -1).Add(by(warehouse.Changed), -1).Add(by(warehouse.Deleted), -1)
		if !remainder.IsZero() {
			c.attempt.Warn("the roll-forward has a remainder: something other than Tidemark's loads has changed the replica since the last close")
		}
		roll.Lines = append(roll.Lines, evidence.Rolled{
			Labels: evidence.LabelsOf(labels), Opening: opening[labels].Figures(sums), Inserted: by(warehouse.Inserted).Figures(sums),
			Changed: by(warehouse.Changed).Figures(sums), Deleted: by(warehouse.Deleted).Figures(sums), Remainder: remainder.Figures(sums),
			Closing: closing.Figures(sums), Repaired: repaired[labels].Figures(sums), Undone: by(warehouse.Undone).Figures(sums),
		})
	}
	return roll, err
}

// listedChanges keeps the evidence a document that a person can read.
const listedChanges = 200

func (c *closing) listChangedPeriods(ctx context.Context) error {
	for _, period := range c.books.Periods {
		// What the last close has shown, and someone has accepted, is not shown again but in the period's own next revision.
		var after int64
		own := period.Name == c.evidence.Period.Name
		if last := c.books.Last; last != nil && !own {
			after = min(last.Seq, period.Accepted)
		}
		// The first close after an upgrade, and the period's own next revision, say when the watch began.
		lateWatch := !period.WatchedFrom.IsZero() && (own || c.books.Last == nil)
		if !period.Pending() && period.Accepted <= after && !lateWatch {
			continue
		}
		changed, err := changedPeriod(ctx, c.attempt.Replica, period, after, c.table.Config.Close, c.totals.Sum, listedChanges)
		if err != nil {
			return err
		}
		c.evidence.ChangedPeriods = append(c.evidence.ChangedPeriods, changed)
		if own && changed.Rows > 0 {
			c.attempt.Warn(fmt.Sprintf("%s of the period have changed since revision %d", words.Rows(changed.Rows), period.Revision))
		}
	}
	return nil
}

// listedEvents bounds the evidence of a table that has failed at every tick.
const listedEvents = 100

// eventsSince lists the failed runs, holds and operators' decisions.
func eventsSince(ctx context.Context, replica *warehouse.Replica, from time.Time) (events []evidence.Event, more int64, err error) {
	err = replica.Entries(ctx, from, []string{"run", "reseed", "approve", "cancel", "reload", "adopt", acceptAction}, func(event evidence.Event) {
		var run job.Run
		if event.Action == "run" && json.Unmarshal([]byte(event.Detail), &run) == nil {
			cause, _, _ := strings.Cut(run.Error, "\n")
			event.Action, event.Detail = string(run.Ending), strings.TrimSuffix(run.Name+": "+cause, ": ")
		}
		if len(events) < listedEvents {
			events = append(events, event)
		} else {
			more++
		}
	})
	return events, more, err
}
