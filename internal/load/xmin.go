package load

import (
	"context"
	"fmt"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// planXmin plans the rows that were written since the ledger's baseline. One scan counts them, and the table.
func (t *Table) planXmin(ctx context.Context, pass job.Pass) (job.Plan, error) {
	pass.Mark, pass.Baseline = t.Seen.Mark(), t.baseline
	var total int64
	err := t.ReadNow(ctx, func(snapshot *postgres.Snapshot) error {
		now, err := snapshot.Baseline(ctx)
		if err == nil && now.Storage != t.baseline.Storage {
			return fault.New(fault.Reshaped, t.Config.ID()+" keeps changing its partitions while it is read", "run the command again once its migrations have ended")
		}
		if last := t.lastRead(); last != nil && last.Xmin == pass.WrittenSince.Xmin {
			pass.Rows = t.catalog.written // The search for a change has just counted them.
		}
		if err == nil && pass.Rows == 0 {
			total, pass.Rows, err = snapshot.CountWritten(ctx, FilterOf(pass, t.Lease()))
		}
		if pass.Rows > 0 && now.Xmin == pass.WrittenSince.Xmin {
			t.Attempt.Warn(fmt.Sprintf("transaction %d (backend_xid in pg_stat_activity, or prepared) is still open, so each sync reads again what was written since it began", uint32(now.Xmin)))
		}
		return err
	})
	if err != nil {
		return job.Plan{}, err
	}
	if pass.Rows > 0 {
		return t.planCounted(ctx, pass)
	}
	if !pass.CountFindsDeletes {
		return t.planOneChunk(ctx, pass) // Rows outside the filter may have been written.
	}
	// There is nothing to read, so this snapshot's count is the one to compare.
	pass.SourceRows = &total
	return t.planOneChunk(ctx, pass)
}

// loadXmin loads the written rows. Afterwards the replica has every key of their snapshot, so if it has no more
// rows than that snapshot, nothing was deleted.
func (a *Attempt) loadXmin(ctx context.Context) (job.Report, error) {
	count := func(rows int64) {
		a.Batch.CountFlagged = a.Config.Deletes.Soft
		a.Add(ledger.CompareCounts{At: a.Pass.Mark.At, SourceRows: rows, Proves: a.Pass.CountFindsDeletes})
	}
	if total := a.Pass.SourceRows; total != nil {
		a.Batch.Pass = a.Pass.ID
		a.finishPass()
		count(*total)
		receipt, err := a.Run(ctx, func() error { return a.endRead(ctx, nil, postgres.Filter{}, warehouse.Bucket{Count: *total}) })
		return a.reportPass(receipt, true), err
	}
	return a.loadRange(ctx, func(ctx context.Context, snapshot *postgres.Snapshot, written postgres.Filter) error {
		if err := a.fetchWritten(ctx, snapshot, written); err != nil {
			return err
		}
		// A row that was written while it was outside such a filter can come back with no further write.
		if !plan.JoinsOnlyByWrite(a.Config) {
			if err := a.listDeletedKeys(ctx, snapshot, written); err != nil {
				return err
			}
		}
		if a.Pass.Chunks > 1 {
			return nil
		}
		if !a.Pass.CountFindsDeletes && a.Pass.Read == nil {
			a.Add(ledger.CompareCounts{}) // It calls for the keys whatever the count, so that scan is spared.
			return nil
		}
		total, err := snapshot.Count(ctx, postgres.Filter{Since: written.Since}, 0)
		if count(total); err != nil {
			return err
		}
		return a.endRead(ctx, snapshot, written, warehouse.Bucket{Count: total})
	})
}

// fetchWritten follows the rows that an earlier `since` admitted, without admitting others of their age.
func (a *Attempt) fetchWritten(ctx context.Context, snapshot *postgres.Snapshot, written postgres.Filter) error {
	if a.Lease.ComparedSince == nil {
		return a.fetchUnique(ctx, snapshot, written)
	}
	keys, err := snapshot.Keys(ctx, written)
	if err != nil {
		return err
	}
	return a.fetchKeys(ctx, snapshot, Distinct(keys))
}

// describeXmin takes the baseline of the next sync, and refuses a table whose xmin cannot be read.
func (t *Table) describeXmin(ctx context.Context, snapshot *postgres.Snapshot) (err error) {
	if t.baseline, err = snapshot.Baseline(ctx); err != nil || t.baseline.Xmin != 0 {
		return err
	}
	return fault.New(fault.Usage, "`changes: xmin` cannot read "+t.Config.ID()+": it is a view or a foreign table, has a foreign partition, or is granted only by columns",
		"grant SELECT (xmin) on a table; or use a cursor, or `strategy: full_refresh`")
}

// unseenByXmin says why rows may have appeared with an old xmin. A pass or a comparison that is still to finish
// brings a baseline of its own.
func (t *Table) unseenByXmin() string {
	if l := t.Ledger; l.Complete && l.Pass == nil && !l.MustCompareRows() {
		return postgres.SweepGap(l.Baseline, t.baseline, l.Verified.Writes)
	}
	return ""
}
