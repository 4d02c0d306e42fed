package duckdb

import (
	"context"

	"github.com/tidemark-dev/tidemark/internal/warehouse"
)

// At each checkpoint DuckDB would rewrite any row groups that fit into fewer, which can be a whole table for a tenth
// of its rows. It would also train FSST, its compression of text, on every new row group however small. So the file is
// opened with both off, and a commit that is due turns them on until the file is closed.
const (
	rowGroupRows = 122_880
	// mostPutOff bounds the small row groups, of which each checkpoint adds one to every table that was written.
	mostPutOff = 16
	// followedPerCheckpoint is about how many commits that are followed by more share one checkpoint.
	followedPerCheckpoint = 8
	// A batch is worth FSST from these sizes on. For short texts it takes a tenth of a backfill's time.
	wideRowBytes, largeBatchBytes = 256, 4 << 20
)

// compactionIsDue spaces compactions so that commits of this size replace at most half of the stored rows between two.
func compactionIsDue(c warehouse.CommitSize) bool {
	if c.Largest.Appends && c.Largest.Rows == c.Rows && c.Rows >= rowGroupRows {
		return false // It leaves full row groups, and no replaced row.
	}
	every := int64(mostPutOff)
	if c.Followed {
		every *= followedPerCheckpoint
	}
	for every > 1 && 2*every*min(c.Rows, c.Stored) > c.Stored {
		every /= 2
	}
	return c.Seq%every == 0
}

// PlanCompaction implements warehouse.Compactor.
func (s *session) PlanCompaction(ctx context.Context, c warehouse.CommitSize) (err error) {
	const compress = "RESET GLOBAL disabled_compression_methods"
	switch {
	case compactionIsDue(c):
		_, err = s.exec(ctx, "RESET GLOBAL max_vacuum_tasks; "+compress)
	case c.Largest.Bytes >= max(largeBatchBytes, c.Largest.Rows*wideRowBytes):
		_, err = s.exec(ctx, compress)
	}
	return err
}
