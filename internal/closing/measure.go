package closing

import (
	"context"
	"runtime"
	"slices"

	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/mapping"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/reconcile"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

func (c *closing) inScope() postgres.Filter { return postgres.Filter{Since: c.attempt.Lease.Since} }

func (c *closing) inTargetScope() warehouse.Selection {
	return load.ScopeOf(c.table.Relation, c.attempt.Lease.Since)
}

// addUpSource comes first in the snapshot, so that a close with too many groups is refused before it repairs anything.
func (c *closing) addUpSource(ctx context.Context, snapshot *postgres.Snapshot) (err error) {
	c.evidence.AsOf, c.inSource = snapshot.At, side{}
	if c.snapshot, err = snapshot.Name(ctx); err != nil {
		return err
	}
	return snapshot.Totals(ctx, c.inScope(), c.totals, c.inSource.groupAdder(c.totals))
}

// find compares one range, and in the same scan adds its rows to the checksum.
func (c *closing) find(ctx context.Context, snapshot *postgres.Snapshot, within schema.Range, comparison job.Comparison) (load.Differences, error) {
	// The checksum leaves out the rows that only an earlier `since` admitted.
	if comparison.Level != job.Hashes || !reconcile.Filter(c.attempt, within).Since.Equal(c.inScope().Since) {
		return reconcile.Find(ctx, c.attempt, snapshot, within, comparison)
	}
	return reconcile.FindWithValues(ctx, c.attempt, snapshot, within, comparison, c.inSource.addRow)
}

// measureSource completes the checksum, and takes the bridge from all the source's rows.
func (c *closing) measureSource(ctx context.Context, snapshot *postgres.Snapshot) error {
	e, t, sums := &c.evidence, c.table.Config, c.totals.Sum
	e.Statements = &evidence.Statements{Source: []string{snapshot.TextsSQL(c.inScope()), snapshot.TotalsSQL(c.inScope(), c.totals)}}
	compared := make(evidence.Tally, 1)
	for _, tally := range c.inSource.whole {
		compared = compared.Add(tally, 1)
	}
	// The comparison has taken the checksum, unless it read other rows than the totals count.
	if compared[0].IntPart() != c.inSource.rows {
		c.inSource.checksum = checksum{}
		if err := c.attempt.Verifier(snapshot).SourceValues(ctx, c.inScope(), c.inSource.addRow); err != nil {
			return err
		}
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
	e, replica, selection := &c.evidence, c.attempt.Replica, c.inTargetScope()
	sum, taken := c.early.take()
	if !taken {
		if sum, err = checksumOf(ctx, replica, selection, runtime.GOMAXPROCS(0)); err != nil {
			return err
		}
	}
	target := side{checksum: sum}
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
