package reconcile

import (
	"context"
	"slices"

	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/job"
)

// countOrdinary counts the rows that differ only because the next sync has not run yet.
func countOrdinary(ctx context.Context, a *load.Attempt, snapshot *postgres.Snapshot, keys []schema.Key, c job.Comparison) (int64, error) {
	switch mark := a.Job.Position.Mark; {
	case len(keys) == 0:
	case a.Config.FromXmin && c.Level == job.Keys:
		return int64(len(keys)), nil // This is how its sync ends.
	case a.Config.FromXmin:
		return countWritten(ctx, snapshot, keys, a.Lease.Baseline)
	case a.Config.FromLog && c.Baseline.Xmin != 0:
		return countWritten(ctx, snapshot, keys, c.Baseline)
	case a.Config.Cursor != "" && !mark.At.IsZero():
		window := postgres.Filter{From: mark.At, FromID: mark.FromID(), Zones: a.Lease.Zones}
		if plan.RowFilter(a.Job) != "" {
			return countAmong(ctx, snapshot, keys, window) // A bad key outside --where must not stop the repair.
		}
		return countInWindow(ctx, snapshot, keys, window)
	}
	return 0, nil
}

func countWritten(ctx context.Context, snapshot *postgres.Snapshot, keys []schema.Key, since job.Baseline) (n int64, _ error) {
	for _, filter := range load.ByKeys(keys, postgres.Filter{}) {
		if err := snapshot.Sweep(ctx, filter, since, func(schema.Key) { n++ }); err != nil {
			return 0, err
		}
	}
	return n, nil
}

// countInWindow starts from the window's keys if the cursor's index shows that they are the fewer.
func countInWindow(ctx context.Context, snapshot *postgres.Snapshot, keys []schema.Key, window postgres.Filter) (int64, error) {
	moved, all, err := snapshot.FewKeysInWindow(ctx, window, len(keys))
	if err != nil {
		return 0, err
	}
	if all {
		return int64(len(keys) - len(load.Without(slices.Clone(keys), load.Distinct(moved)))), nil
	}
	return countAmong(ctx, snapshot, keys, window)
}

func countAmong(ctx context.Context, snapshot *postgres.Snapshot, keys []schema.Key, window postgres.Filter) (int64, error) {
	moved, err := load.KeysAmong(ctx, snapshot, keys, window)
	return int64(len(moved)), err
}
