package closing

import (
	"context"
	"slices"

	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/mapping"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

func (c *closing) inScope() postgres.Filter { return postgres.Filter{Since: c.attempt.Lease.Since} }

// addUpSource comes first in the snapshot, so that a close with too many groups is refused before it repairs anything.
func (c *closing) addUpSource(ctx context.Context, snapshot *postgres.Snapshot) (err error) {
	c.evidence.AsOf, c.inSource = snapshot.At, side{}
	if c.snapshot, err = snapshot.Name(ctx); err != nil {
		return err
	}
	return snapshot.Totals(ctx, c.inScope(), c.totals, c.inSource.groupAdder(c.totals))
}

// measureSource takes the checksum, and the bridge from all the source's rows.
func (c *closing) measureSource(ctx context.Context, snapshot *postgres.Snapshot) error {
	if err := c.attempt.Verifier(snapshot).SourceValues(ctx, c.inScope(), c.inSource.addRow); err != nil {
		return err
	}
	e, t, sums := &c.evidence, c.table.Config, c.totals.Sum
	e.Statements = &evidence.Statements{Source: []string{snapshot.TextsSQL(c.inScope()), snapshot.TotalsSQL(c.inScope(), c.totals)}}
	var compared evidence.Tally
	for _, tally := range c.inSource.whole {
		compared = compared.Add(tally, 1)
	}
	none := evidence.Tally{}.Figures(sums)
	e.Bridge = &evidence.Bridge{All: compared.Figures(sums), FilteredOut: none, Rounded: none, Nulled: none, Compared: compared.Figures(sums)}
	if t.Where == "" && t.Deletes.When == "" && c.attempt.Lease.Since.IsZero() && !slices.ContainsFunc(sums, mapping.MayRound) {
		return nil // Nothing can be left out or rounded, which spares a scan.
	}
	lines, query, err := snapshot.Bridge(ctx, c.inScope(), sums)
	if err != nil {
		return err
	}
	e.Statements.Source = append(e.Statements.Source, query)
	for i, into := range []*evidence.Figures{&e.Bridge.All, &e.Bridge.FilteredOut, &e.Bridge.Rounded, &e.Bridge.Nulled} {
		tally, err := evidence.Figures{Rows: lines[i][0], Sums: lines[i][1:]}.Tally()
		if err != nil {
			return err
		}
		*into = tally.Figures(sums)
	}
	return nil
}

// measureTarget has the target add itself up, once it has been repaired.
func (c *closing) measureTarget(ctx context.Context) (err error) {
	e, replica, selection := &c.evidence, c.attempt.Replica, load.ScopeOf(c.table.Relation, c.attempt.Lease.Since)
	var target side
	if err := replica.Values(ctx, selection, target.addRow); err != nil {
		return err
	}
	if err := replica.Totals(ctx, selection, c.totals, target.groupAdder(c.totals)); err != nil {
		return err
	}
	setSideBySide(e, c.totals, &c.inSource, &target)
	all := c.attempt.Job.Counts
	all.Add(c.counts)
	e.Repaired = evidence.Repaired{Inserted: all.Inserted, Updated: all.Updated, Deleted: all.Deleted, Drift: all.Drift}
	e.Statements.Target = replica.CloseStatements(selection, c.totals)
	e.BadValueRows, err = replica.BadValues(ctx, selection, badValueSamples, func(key schema.Key, originals string) {
		e.BadValues = append(e.BadValues, evidence.BadValue{Key: key.Describe(c.table.Relation.Layout.KeyColumns()), Originals: originals})
	})
	return err
}
