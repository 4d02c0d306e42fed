package pipe

import (
	"slices"

	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

// changesPerBatch bounds a batch of a window or of the log, which may hold the key of each change in memory.
func (s *step) changesPerBatch() int64 { return min(s.table.Backfill.ChunkRows, 1_000_000) }

func distinct(keys []schema.Key) []schema.Key {
	slices.Sort(keys)
	return slices.Compact(keys)
}

// keysPerQuery bounds a statement's size, and the rows that a judgement keeps in memory.
const keysPerQuery = 20_000

// byKeys narrows a filter to some keys, a query's worth at a time.
func byKeys(keys []schema.Key, filter postgres.Filter) (filters []postgres.Filter) {
	for some := range slices.Chunk(keys, keysPerQuery) {
		filter.Keys = some
		filters = append(filters, filter)
	}
	return filters
}
