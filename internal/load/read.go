package load

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/batch"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/observe"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

// Read runs work in a snapshot of the source, if that is still what was planned for. If the snapshot gives way,
// work runs again on the batch as it was.
func (a *Attempt) Read(ctx context.Context, work func(context.Context, *postgres.Snapshot) error) error {
	started, batch, warnings := time.Now(), a.Batch, a.Warnings
	defer func() { a.Batch.Rows.ReadTime = time.Since(started) }()
	if a.Lease.Long {
		ctx = postgres.Long(ctx)
	}
	return observe.Span(ctx, "read", func(ctx context.Context) error {
		return a.Pipeline.Source.Read(ctx, a.Config, func(snapshot *postgres.Snapshot) error {
			for _, path := range a.Batch.Rows.Paths {
				_ = os.Remove(path) // A close has removed those that it loaded.
			}
			a.Batch, a.Warnings = batch, warnings
			if err := a.CheckServer(snapshot.Source); err != nil {
				return err
			}
			if snapshot.Shape() != a.Lease.Shape {
				return fault.New(fault.Reshaped, a.Config.ID()+" keeps changing its columns while it is read", "run the command again once its migrations have ended")
			}
			// No later read may be from a server that has less than these rows came from.
			a.Add(ledger.AdvanceSource{LSN: snapshot.Reached})
			if a.Config.FromLog || a.Config.FromXmin {
				now, err := snapshot.Structure(ctx)
				if err != nil {
					return err
				}
				a.Add(ledger.SeeFiles{Files: now.Files})
			}
			a.Replica = a.Pipeline.Store.Replica(a.Config.As, snapshot.Layout)
			a.books = BooksOf(snapshot.Relation, a.Job.Settings.Timezone, a.Lease.Since)
			a.keepBooks()
			a.SeenAt(snapshot.At)
			return work(ctx, snapshot)
		})
	})
}

// SeenAt dates the versions that the batch adds to a history table.
func (a *Attempt) SeenAt(at time.Time) {
	if a.Config.Strategy == config.Historical {
		a.Batch.History = at
	}
}

// Options say how a table's rows are decoded and hashed.
func (p *Pipeline) Options(table config.Table) batch.Options {
	traits := p.Store.Dialect().Traits()
	return batch.Options{
		Table: table.ID(), FailOnBadValue: table.FailOnBadValue, MaskKey: p.maskKey,
		UUIDAsText: traits.UUIDAsText, Compress: traits.Remote, RoundsJSON: traits.RoundsJSON, MaxRowBytes: traits.MaxRowBytes,
	}
}

// Bounds returns the key range of the attempt's chunk, which is one of a list's n.
func (a *Attempt) Bounds(ctx context.Context, list string, n int) (schema.Range, error) {
	return a.boundsAt(ctx, list, a.Index, n)
}

func (a *Attempt) boundsAt(ctx context.Context, list string, i, n int) (schema.Range, error) {
	if n == 1 {
		return schema.Range{}, nil
	}
	within, found, err := a.Replica.RangeAt(ctx, list, i)
	if err == nil && found != n-1 {
		err = fault.New(fault.Fenced, fmt.Sprintf("_tm_keys has %d of the %d bounds that split %s", found, n-1, a.Config.ID()),
			"if that table was edited, run `tidemark reload` to plan afresh")
	}
	return within, err
}

// fetchKeys reads the rows with these keys that `since` admits or the replica has, and lists those that have gone.
func (a *Attempt) fetchKeys(ctx context.Context, snapshot *postgres.Snapshot, keys []schema.Key) (err error) {
	rows := a.NewRows(snapshot)
	defer func() {
		if err != nil {
			rows.Abort()
		}
	}()
	if keys, err = rows.CopyPresent(ctx, keys); err != nil {
		return err
	}
	toLoad, gone, err := a.SortKeys(ctx, snapshot, keys)
	if err != nil {
		return err
	}
	a.ListDeletes(ledger.SyncDeletes, gone)
	if err := rows.Copy(ctx, ByKeys(toLoad, postgres.Filter{})...); err != nil {
		return err
	}
	return rows.Close()
}

// SortKeys divides distinct keys into those whose rows to load, and those whose rows to delete. It reuses the slice.
func (a *Attempt) SortKeys(ctx context.Context, snapshot *postgres.Snapshot, keys []schema.Key) (toLoad, gone []schema.Key, _ error) {
	present, err := KeysAmong(ctx, snapshot, keys, postgres.Filter{Since: a.Lease.Since})
	if err != nil {
		return nil, nil, err
	}
	found, err := a.Verifier(snapshot).verifyReplicated(ctx, Without(keys, present))
	return append(present, found.Changed...), found.Gone, err
}
