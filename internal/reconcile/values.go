package reconcile

import (
	"context"
	"encoding/binary"
	"math"

	"github.com/tidemark-dev/tidemark/internal/diff"
	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/job"
)

// scanValues compares the replica's real values with those that the source works out for itself.
func (f *finder) scanValues(ctx context.Context, filter postgres.Filter, c job.Comparison, found func(schema.Key, bool)) error {
	var sides [2]*diff.Set
	var add [2]func([][]byte) error
	for i := range sides {
		set, err := diff.NewSet(f.dir, bucketsFor(c, rowsPerBucket), func(raw []byte) (schema.Key, error) { return schema.Key(raw), nil })
		if err != nil {
			return err
		}
		defer set.Close()
		var digest evidence.RowDigest
		sides[i], add[i] = set, func(cells [][]byte) error {
			sum := digest.Of(cells)
			return set.Add(int64(binary.BigEndian.Uint64(sum[:])&math.MaxInt64), []byte(f.KeyOf(cells)))
		}
	}
	err := together(ctx,
		func(ctx context.Context) error { return f.SourceValues(ctx, filter, add[0]) },
		func(ctx context.Context) error { return f.Replica.Values(ctx, f.selection(filter), add[1]) })
	if err != nil {
		return err
	}
	f.scanned = sides[0].Len()
	return diff.Compare(ctx, sides[0], sides[1], found)
}
