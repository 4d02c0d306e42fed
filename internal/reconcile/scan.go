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
	if f.level == job.Keys || f.level == job.Quick {
		return f.scanKeys(ctx, filter, c, found)
	}
	layout, target := f.Snapshot.Layout, f.stored(filter, schema.HashColumn, bucketsFor(c, rowsPerBucket))
	if f.isLocal() {
		if dense, err := f.hasDenseKeys(ctx, filter, c); err != nil {
			return err
		} else if dense {
			return f.matchRows(ctx, filter, found)
		}
	}
	source, err := f.newSet(layout, target)
	if err != nil {
		return err
	}
	defer source.Close()
	err = target.compare(ctx, source, found, func(ctx context.Context) error {
		return f.digest(ctx, layout, filter, func(d batch.Digest) error { return source.Add(d.Row, d.RawKey) })
	})
	f.scanned = source.Len()
	return err
}

func (f *finder) scanKeys(ctx context.Context, filter postgres.Filter, c job.Comparison, found func(schema.Key, bool)) error {
	layout, target := f.Snapshot.Layout.KeyOnly(), f.stored(filter, schema.KeyHashColumn, bucketsFor(c, keysPerBucket))
	var from job.Baseline
	if f.sweeps(c) && !f.Snapshot.IsView {
		from, layout = c.From, f.Snapshot.SweptKeys(c.From)
	}
	dense, err := f.hasDenseKeys(ctx, filter, c)
	if err != nil {
		return err
	}
	if dense && f.isLocal() {
		return f.matchKeys(ctx, filter, from, found)
	}
	if dense {
		source := &denseKeys{hasher: batch.NewIntegerHasher(layout.Columns[0]), buckets: make([]warehouse.Bucket, target.n)}
		return target.compare(ctx, source, found, func(ctx context.Context) error {
			return source.read(ctx, f.Snapshot, filter, from, found)
		})
	}
	source, err := f.newSet(layout, target)
	if err != nil {
		return err
	}
	defer source.Close()
	return target.compare(ctx, source, found, func(ctx context.Context) error {
		return f.digest(ctx, layout, filter, func(d batch.Digest) error {
			// NULL adds nothing to a hash, so the two differ where the sweep's column has a value.
			if d.Row != d.Key {
				key, err := batch.DecodeKey(layout, d.RawKey)
				if err != nil {
					return err
				}
				found(key, true)
			}
			return source.Add(d.Key, d.RawKey)
		})
	})
}

func (f *finder) isLocal() bool { return !f.Replica.Dialect().Traits().Remote }

func (f *finder) hasDenseKeys(ctx context.Context, filter postgres.Filter, c job.Comparison) (bool, error) {
	return f.Snapshot.HasDenseKeys(ctx, filter, c.Rows/int64(c.Ranges))
}

func (f *finder) newSet(layout schema.Layout, target *storedHashes) (*diff.Set, error) {
	return diff.NewSet(f.dir, target.n, func(raw []byte) (schema.Key, error) { return batch.DecodeKey(layout, raw) })
}

func (f *finder) digest(ctx context.Context, layout schema.Layout, filter postgres.Filter, each func(batch.Digest) error) error {
	return f.copy(ctx, layout, filter, batch.NewDigester(layout, f.Options, each))
}

func (f *finder) stored(filter postgres.Filter, column string, buckets int) *storedHashes {
	return &storedHashes{dir: f.dir, replica: f.Replica, selection: f.selection(filter), column: column, n: buckets}
}

// storedHashes is a hash column of the replica, as a diff.Side.
type storedHashes struct {
	dir       string
	replica   *warehouse.Replica
	selection warehouse.Selection
	column    string
	n         int
	// buckets is nil until they have been fetched.
	buckets []warehouse.Bucket
}

// compare summarises the stored hashes while read fills the source's side, and then reports where the two differ.
func (s *storedHashes) compare(ctx context.Context, source diff.Side, found func(schema.Key, bool), read func(context.Context) error) error {
	// A local target gives its buckets almost as cheaply as their total.
	totalFirst := s.replica.Dialect().Traits().Remote && s.n > 1
	var theirs, ours warehouse.Bucket
	err := together(ctx, read, func(ctx context.Context) (err error) {
		if totalFirst {
			theirs, err = s.replica.Total(ctx, s.selection, s.column)
		} else {
			_, err = s.Buckets(ctx)
		}
		return err
	})
	if err != nil {
		return err
	}
	buckets, err := source.Buckets(ctx)
	for _, bucket := range buckets {
		ours.Merge(bucket)
	}
	if err != nil || totalFirst && ours == theirs {
		return err
	}
	return diff.Compare(ctx, s.dir, source, s, found)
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
