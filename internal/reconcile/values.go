package reconcile

import (
	"context"

	"github.com/zeebo/xxh3"

	"github.com/tidemark-dev/tidemark/internal/batch"
	"github.com/tidemark-dev/tidemark/internal/diff"
	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// FindWithValues is Find for a comparison of hashes. Its scan also calls each with the source's values of every row.
func FindWithValues(ctx context.Context, a *load.Attempt, snapshot *postgres.Snapshot, within schema.Range, c job.Comparison, each func(cells [][]byte) error) (load.Differences, error) {
	f := newFinder(a, snapshot, c.Level)
	f.values = each
	return f.find(ctx, Filter(a, within), c)
}

// copy streams a layout's columns. They are all the table's if the values are wanted too.
func (f *finder) copy(ctx context.Context, layout schema.Layout, filter postgres.Filter, rows batch.Stream) error {
	if f.values != nil {
		return f.RowsAndValues(ctx, filter, rows, f.values)
	}
	return f.Snapshot.Copy(ctx, layout, filter, load.Meter(ctx, f.Snapshot.Table, rows))
}

// scanValues compares the replica's real values with those that the source works out for itself. The same scan of
// the source compares the stored hashes, if there are any.
func (f *finder) scanValues(ctx context.Context, filter postgres.Filter, c job.Comparison, byHash, byValue func(schema.Key, bool)) error {
	source := valueSet{dir: f.dir, buckets: bucketsFor(c, rowsPerBucket), key: f.Snapshot.Layout.Key}
	target := source
	defer source.close()
	defer target.close()
	if err := source.empty(); err != nil {
		return err
	}
	err := together(ctx, func(ctx context.Context) error {
		if f.Unclaimed {
			return f.SourceValues(ctx, filter, source.add)
		}
		f.values = source.add
		return f.scanHashes(ctx, filter, c, byHash)
	}, func(ctx context.Context) error {
		return f.Replica.Values(ctx, f.selection(filter), func() ([]warehouse.RowReader, error) {
			return []warehouse.RowReader{target.add}, target.empty()
		})
	})
	if err != nil {
		return err
	}
	f.scanned = source.hashes.Len()
	return diff.Compare(ctx, f.dir, source.hashes, target.hashes, byValue)
}

// valueSet holds a hash of each of one side's rows of canonical text.
type valueSet struct {
	dir     string
	buckets int
	key     []int

	hashes *diff.Set
	buffer []byte
}

func (s *valueSet) empty() (err error) {
	s.close()
	s.hashes, err = diff.NewSet(s.dir, s.buckets, func(raw []byte) (schema.Key, error) { return schema.NewKey(evidence.SplitCells(raw)), nil })
	return err
}

func (s *valueSet) add(cells [][]byte) error {
	encoded := s.buffer[:0]
	for _, cell := range cells {
		encoded = evidence.AppendCell(encoded, cell)
	}
	hash := int64(xxh3.Hash(encoded) >> 1)
	encoded = encoded[:0]
	for _, at := range s.key {
		encoded = evidence.AppendCell(encoded, cells[at])
	}
	s.buffer = encoded
	return s.hashes.Add(hash, encoded)
}

func (s *valueSet) close() {
	if s.hashes != nil {
		s.hashes.Close()
	}
}
