package reconcile

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/tidemark-dev/tidemark/internal/batch"
	"github.com/tidemark-dev/tidemark/internal/diff"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// How many rows share a bucket balances the summaries fetched from the target against the rows fetched
// for each bucket that differs. Keys differ far less often than whole rows do.
const (
	rowsPerBucket = 24
	keysPerBucket = 96
)

func bucketsFor(c job.Comparison, perBucket int64) int {
	return diff.BucketsFor(c.Rows/int64(c.Ranges), perBucket)
}

func (f *finder) selection(filter postgres.Filter) warehouse.Selection {
	return warehouse.Selection{Range: filter.Range, Where: filter.Band, Unclaimed: f.Unclaimed}
}

// scanHashes compares the stored hashes: of keys, or from Hashes up of whole rows. A table is swept in the same scan.
func (f *finder) scanHashes(ctx context.Context, filter postgres.Filter, c job.Comparison, found func(schema.Key, bool)) error {
	layout, column, buckets := f.Snapshot.Layout, schema.HashColumn, bucketsFor(c, rowsPerBucket)
	keysOnly := f.level == job.Keys || f.level == job.Quick
	if keysOnly {
		layout, column, buckets = layout.KeyOnly(), schema.KeyHashColumn, bucketsFor(c, keysPerBucket)
	}
	if f.sweeps(c) && !f.Snapshot.IsView {
		layout = f.Snapshot.SweptKeys(c.From)
	}
	source, err := diff.NewSet(f.dir, buckets, func(raw []byte) (schema.Key, error) { return batch.DecodeKey(layout, raw) })
	if err != nil {
		return err
	}
	defer source.Close()
	target := &storedHashes{replica: f.Replica, selection: f.selection(filter), column: column, n: buckets}
	// A local target gives its buckets almost as cheaply as their total, and does so while the source is read.
	totalFirst := f.Replica.Dialect().Traits().Remote && buckets > 1
	var total warehouse.Bucket
	err = together(ctx, func(ctx context.Context) error {
		return f.copy(ctx, layout, filter, batch.NewDigester(layout, f.Options, func(d batch.Digest) error {
			if !keysOnly {
				return source.Add(d.Row, d.RawKey)
			}
			// NULL adds nothing to a hash, so the two differ where the sweep's column has a value.
			if d.Row != d.Key {
				key, err := batch.DecodeKey(layout, d.RawKey)
				if err != nil {
					return err
				}
				found(key, true)
			}
			return source.Add(d.Key, d.RawKey)
		}))
	}, func(ctx context.Context) (err error) {
		if totalFirst {
			total, err = f.Replica.Total(ctx, target.selection, column)
		} else {
			_, err = target.Buckets(ctx)
		}
		return err
	})
	if err != nil {
		return err
	}
	if !keysOnly {
		f.scanned = source.Len()
	}
	if totalFirst && total == source.Total() {
		return nil
	}
	return diff.Compare(ctx, source, target, found)
}

// storedHashes is a hash column of the replica, as a diff.Side.
type storedHashes struct {
	replica   *warehouse.Replica
	selection warehouse.Selection
	column    string
	n         int
	// buckets is nil until they have been fetched.
	buckets []warehouse.Bucket
}

func (s *storedHashes) Buckets(ctx context.Context) (_ []warehouse.Bucket, err error) {
	if s.buckets == nil {
		s.buckets, err = s.replica.Buckets(ctx, s.selection, s.column, s.n)
	}
	return s.buckets, err
}

func (s *storedHashes) Each(ctx context.Context, buckets []int, each func(int64, func() schema.Key)) error {
	return s.replica.InBuckets(ctx, s.selection, s.column, s.n, buckets, each)
}

func together(ctx context.Context, a, b func(context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return a(ctx) })
	group.Go(func() error { return b(ctx) })
	return group.Wait()
}
