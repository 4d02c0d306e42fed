package load

import (
	"context"

	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// loadRefresh replaces the replica with the whole table, as of one snapshot.
func (a *Attempt) loadRefresh(ctx context.Context) (job.Report, error) {
	return a.loadRange(ctx, func(ctx context.Context, snapshot *postgres.Snapshot, filter postgres.Filter) error {
		b := &a.Batch
		b.Mode, b.Mark, b.Guard, b.Recount = warehouse.Replace, snapshot.Source.Mark(), a.GuardDeletes, b.Force
		if snapshot.Filtered {
			b.Mode = warehouse.Upsert
		}
		a.AuditApprovedDeletes()
		a.Add(ledger.ReplaceRows{At: snapshot.At, Filtered: snapshot.Filtered})
		if err := a.Fetch(ctx, snapshot, filter); err != nil {
			return err
		}
		return a.endRead(ctx, snapshot, filter, a.fetched)
	})
}
