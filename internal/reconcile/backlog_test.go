package reconcile

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

func TestABacklogGivesEachKeyBackOnce(t *testing.T) {
	b, random := &backlog{dir: t.TempDir()}, rand.New(rand.NewPCG(1, 0))
	var added, taken []schema.Key
	for _, size := range []int{300, 0, 1, 300, 2000} {
		var keys []schema.Key
		for range size {
			n := random.IntN(1000)
			keys = append(keys, schema.NewKey([][]byte{fmt.Appendf(nil, "\n%*d", n%50*100, n)}))
		}
		added = append(added, keys...)
		require.NoError(t, b.add(keys))
	}
	for b.has() {
		keys, err := b.take(7, math.MaxInt64)
		require.NoError(t, err)
		require.True(t, len(keys) == 7 || len(keys) > 0 && len(keys) < 7 && !b.has(), "a batch of %d", len(keys))
		taken = append(taken, keys...)
	}
	require.Equal(t, load.Distinct(added), taken)

	b.clear()
	left, err := os.ReadDir(b.dir)
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestLongKeysMakeSmallerBatches(t *testing.T) {
	b := &backlog{dir: t.TempDir()}
	defer b.clear()
	require.NoError(t, b.add([]schema.Key{`["a"]`, `["b"]`, `["c"]`, `["d, a long one"]`}))
	require.NoError(t, b.add([]schema.Key{`["b"]`, `["d, a long one"]`, `["e"]`}))
	var batches [][]schema.Key
	for b.has() {
		keys, err := b.take(100, 10)
		require.NoError(t, err)
		batches = append(batches, keys)
	}
	require.Equal(t, [][]schema.Key{{`["a"]`, `["b"]`}, {`["c"]`, `["d, a long one"]`}, {`["e"]`}}, batches)
}
