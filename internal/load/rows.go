package load

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/batch"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// Rows writes a batch's Parquet files, from any number of reads of one snapshot.
type Rows struct {
	attempt  *Attempt
	snapshot *postgres.Snapshot
	writer   *batch.Writer
}

// NewRows returns Rows that must be closed or aborted.
func (a *Attempt) NewRows(snapshot *postgres.Snapshot) *Rows {
	options := a.Pipeline.Options(a.Config)
	options.Dir, options.Prefix = a.Dir, a.Batch.ID
	if a.Batch.Mode == warehouse.Replace {
		options.FileRows = a.Config.Backfill.ChunkRows
	}
	return &Rows{a, snapshot, batch.NewWriter(snapshot.Layout, options)}
}

// Copy reads the rows that the filters select.
func (r *Rows) Copy(ctx context.Context, filters ...postgres.Filter) error {
	for _, filter := range filters {
		if err := r.snapshot.CopyRows(ctx, filter, Meter(ctx, r.attempt.Config, r.writer.Stream())); err != nil {
			return err
		}
	}
	return nil
}

// CopyPresent reads the admitted rows of sorted, distinct keys, if counting them can show that none is missing.
// It returns the keys that it has not read, for SortKeys. That spares most keys a look-up of their own.
func (r *Rows) CopyPresent(ctx context.Context, keys []schema.Key) (unread []schema.Key, _ error) {
	if !r.snapshot.Unique || !r.snapshot.HasPlainKey() {
		return slices.Clone(keys), nil
	}
	admitted := postgres.Filter{Since: r.attempt.Lease.Since}
	for _, filter := range ByKeys(keys, admitted) {
		before := r.Count()
		if err := r.Copy(ctx, filter); err != nil {
			return nil, err
		}
		if r.Count()-before < int64(len(filter.Keys)) {
			present, err := KeysAmong(ctx, r.snapshot, filter.Keys, admitted)
			if err != nil {
				return nil, err
			}
			unread = append(unread, Without(slices.Clone(filter.Keys), present)...)
		}
	}
	return unread, nil
}

// Count is how many rows have been read.
func (r *Rows) Count() int64 { return r.writer.Rows() }

// Summary counts them, and adds up their hashes.
func (r *Rows) Summary() warehouse.Bucket {
	return warehouse.Bucket{Count: r.Count(), Sum: r.writer.Sum()}
}

// Abort removes the files.
func (r *Rows) Abort() { r.writer.Abort() }

// Close puts the files into the batch.
func (r *Rows) Close() error {
	files, err := r.writer.Close()
	if err != nil {
		return err
	}
	a := r.attempt
	a.fetched = r.Summary()
	a.Batch.Rows = warehouse.Rows{
		Paths: files.Paths, Folder: a.folder() + strings.ToLower(rand.Text()[:8]) + "/", Count: files.Rows,
		Read:  job.Counts{RowsRead: files.Rows, BadValues: files.BadValues, Bytes: files.Bytes},
		First: files.First, Last: files.Last, Bounded: files.Bounded, Unique: r.snapshot.Unique,
	}
	if files.BadValues > 0 {
		a.Warn(fmt.Sprintf("values in %s did not fit; _tm_originals has the source's text", strings.Join(files.BadColumns, ", ")))
	}
	return nil
}

// Fetch reads the rows that the filters select into the batch's Parquet files.
func (a *Attempt) Fetch(ctx context.Context, snapshot *postgres.Snapshot, filters ...postgres.Filter) error {
	rows := a.NewRows(snapshot)
	if err := rows.Copy(ctx, filters...); err != nil {
		rows.Abort()
		return err
	}
	return rows.Close()
}
