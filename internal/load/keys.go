package load

import (
	"context"
	"slices"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

func chunksList(kind job.PassKind) string { return "chunks-" + string(kind) }

// RangesList names the list in the target that has the bounds of a job's comparison.
func RangesList(j job.Job) string { return "ranges-" + string(j.Request.Kind) }

// ComparedList names the one that has the keys which the comparison found deleted.
func ComparedList(j job.Job) string { return "vanished-compared-" + string(j.Request.Kind) }

// SetList replaces a list of keys in the target, in the batch's own transaction.
func (a *Attempt) SetList(list string, keys []schema.Key) {
	a.Batch.Lists = append(a.Batch.Lists, warehouse.ListChange{List: list, Clear: true, Add: keys})
}

// changesPerBatch bounds a batch of a window or of the log, which may hold the key of each change in memory.
func changesPerBatch(table config.Table) int64 { return min(table.Backfill.ChunkRows, 1_000_000) }

// Distinct sorts keys in place, and drops the repeats.
func Distinct(keys []schema.Key) []schema.Key {
	slices.Sort(keys)
	return slices.Compact(keys)
}

// keysPerQuery bounds a statement's size, and the rows that VerifyKeys keeps in memory.
const keysPerQuery = 20_000

// ByKeys narrows a filter to some keys, a query's worth at a time.
func ByKeys(keys []schema.Key, filter postgres.Filter) (filters []postgres.Filter) {
	for some := range slices.Chunk(keys, keysPerQuery) {
		filter.Keys = some
		filters = append(filters, filter)
	}
	return filters
}

// KeysAmong returns, sorted, those of some keys whose rows a filter selects.
func KeysAmong(ctx context.Context, snapshot *postgres.Snapshot, keys []schema.Key, filter postgres.Filter) (found []schema.Key, _ error) {
	for _, filter := range ByKeys(keys, filter) {
		some, err := snapshot.Keys(ctx, filter)
		if err != nil {
			return nil, err
		}
		found = append(found, some...)
	}
	return Distinct(found), nil
}

// Without drops, in place, the keys that a sorted list has.
func Without(keys, sorted []schema.Key) []schema.Key {
	return slices.DeleteFunc(keys, func(key schema.Key) bool {
		_, found := slices.BinarySearch(sorted, key)
		return found
	})
}

// RefuseDuplicateKey fails if two of the selected rows have one key.
func RefuseDuplicateKey(ctx context.Context, snapshot *postgres.Snapshot, filter postgres.Filter) error {
	key, err := snapshot.DuplicateKey(ctx, filter)
	if key == "" {
		return err
	}
	return warehouse.DuplicateKey(snapshot.Table.ID(), key, snapshot.Layout)
}
