package reconcile

import (
	"context"
	"errors"
	"math"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// A comparison holds the keys that may differ in memory, one range at a time. It starts with wide ranges, which
// cost the fewest statements. CompareRange repairs a crowded one in several batches. Any other comparison
// starts again, with ranges so narrow that every row may differ.
const narrowRows = 250_000

var errCrowded = fault.New(fault.Crowded, "too many rows of one range may differ", "the job compares again in narrower ranges")

func mostSuspects(j job.Job) int {
	if j.Narrow {
		return math.MaxInt
	}
	// Each side names a changed row, and the sweep may too. Only a lopsided range has more than that.
	return int(min(4*min(j.Settings.Table.Backfill.ChunkRows, narrowRows), narrowRows))
}

// A local target's chunks are small for the sake of temporary disk, of which a range needs far less. Each range
// costs a transaction, so they are larger unless the user has lowered the size.
const localChunkRows, localRangeRows = 1_000_000, 3_000_000

func rangeRows(chunkRows int64, remote, narrow bool) int64 {
	switch {
	case narrow:
		return min(chunkRows, narrowRows)
	case !remote && chunkRows >= localChunkRows:
		return max(chunkRows, localRangeRows)
	default:
		return chunkRows
	}
}

// Ranges divides a comparison, and says about how many rows it has.
func Ranges(ctx context.Context, a *load.Attempt, snapshot *postgres.Snapshot, filter postgres.Filter) (bounds []schema.Key, rows int64, err error) {
	filter.TargetOrder, filter.WholeKey = true, a.Job.Narrow
	size := rangeRows(a.Config.Backfill.ChunkRows, a.Replica.Dialect().Traits().Remote, a.Job.Narrow)
	if bounds, rows, err = snapshot.Split(ctx, filter, size); err != nil || !a.Job.Narrow {
		return bounds, rows, err
	}
	// After a mass delete the source has no rows to cut by, just where the replica has most to lose.
	columns, size := snapshot.RangeColumns(size, true)
	selection := warehouse.Selection{Where: filter.Band, Unclaimed: a.Job.Request.Kind == job.Adopt}
	theirs, err := a.Replica.Split(ctx, selection, columns, size)
	if theirs = snapshot.Possible(theirs); len(theirs) > len(bounds) {
		return theirs, int64(len(theirs)+1) * size, err
	}
	return bounds, rows, err
}

// NarrowIfCrowded runs a comparison that does not go through the job's workflow, which does the same.
func NarrowIfCrowded(j *job.Job, compare func() error) error {
	err := compare()
	if errors.Is(err, errCrowded) {
		j.Narrow = true
		return compare()
	}
	return err
}
