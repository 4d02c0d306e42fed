package closing

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/reconcile"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/job"
)

// repairToSnapshot makes the replica's stored hashes equal to the snapshot's. It does not look at the replica's
// values: an edit made in the warehouse must show in the evidence, not be repaired out of sight.
func (c *closing) repairToSnapshot(ctx context.Context, snapshot *postgres.Snapshot) error {
	return reconcile.NarrowIfCrowded(c.table.Job, func() error { return c.repairRanges(ctx, snapshot) })
}

func (c *closing) repairRanges(ctx context.Context, snapshot *postgres.Snapshot) error {
	bounds, rows, err := reconcile.Ranges(ctx, c.attempt, snapshot, reconcile.Filter(c.attempt, schema.Range{}))
	if err != nil {
		return err
	}
	c.comparison = job.Comparison{Level: job.Hashes, Ranges: len(bounds) + 1, Rows: rows, At: snapshot.At, Seq: c.table.Survey.Seq()}
	var warnings []string
	c.comparison, warnings = plan.Depth(c.table.Facts(), c.comparison, "")
	c.attempt.Warn(warnings...)
	if c.comparison.Baseline, err = snapshot.Baseline(ctx); err != nil {
		return err
	}
	c.inSource.checksum = checksum{} // Wider ranges may have been tried.
	var gone []schema.Key
	var unlisted int
	for i := range c.comparison.Ranges {
		found, err := c.find(ctx, snapshot, schema.RangeAt(bounds, i), c.comparison)
		if err != nil {
			return err
		}
		// Once the table is sure to be held, further keys would only fill memory.
		if c.attempt.GuardDeletes(int64(len(gone)), c.table.Survey.Rows) != nil {
			unlisted += len(found.Gone)
		} else if len(found.Gone) > 0 {
			gone = load.Distinct(append(gone, found.Gone...))
		}
		c.table.NextBatch("repair")
		c.attempt.SeenAt(snapshot.At)
		if err := reconcile.Repair(ctx, c.attempt, snapshot, found, c.comparison); errors.Is(err, reconcile.ErrNoDifference) {
			c.counts.RowsRead += found.Read
		} else if err != nil {
			return err
		} else if err := snapshot.Confirm(ctx); err != nil {
			return err
		} else if err := c.commitRepair(ctx); err != nil {
			return err
		}
	}
	if err := snapshot.Confirm(ctx); err != nil {
		return err
	}
	return c.deleteGone(ctx, gone, unlisted)
}

func (c *closing) deleteGone(ctx context.Context, gone []schema.Key, unlisted int) error {
	if len(gone) == 0 {
		return nil
	}
	_, live, err := c.attempt.Replica.Exposure(ctx, ledger.SyncDeletes)
	if err != nil {
		return err
	}
	if err := c.attempt.GuardDeletes(int64(len(gone)+unlisted), live); err != nil {
		return err
	}
	for keys := range slices.Chunk(gone, load.DeletesPerBatch) {
		c.table.NextBatch("purge")
		c.attempt.SeenAt(c.evidence.AsOf)
		c.attempt.AuditApprovedDeletes()
		c.attempt.Batch.Delete, c.attempt.Batch.DeletesAreDrift = keys, true
		if err := c.commitRepair(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (c *closing) commitRepair(ctx context.Context) error {
	c.early.discard()
	receipt, err := c.attempt.Commit(ctx)
	if c.counts.Add(receipt.Counts); err == nil {
		c.books = receipt.Ledger.Books
	}
	for _, path := range c.attempt.Batch.Rows.Paths {
		err = errors.Join(err, os.Remove(path))
	}
	return err
}
