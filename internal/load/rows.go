package load

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/batch"
	"github.com/tidemark-dev/tidemark/internal/postgres"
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
