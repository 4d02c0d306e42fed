package warehouse_test

import (
	"context"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/internal/warehouse/duckdb"
)

// gathering notes the most rows that a Query has returned. DuckDB holds all of those in memory.
type gathering struct {
	warehouse.Target
	most int
}

type gatheringSession struct {
	warehouse.Session
	warehouse.Streamer
	target *gathering
}

func (g *gathering) Session(ctx context.Context) (warehouse.Session, error) {
	session, err := g.Target.Session(ctx)
	if err != nil {
		return nil, err
	}
	return gatheringSession{session, session.(warehouse.Streamer), g}, nil
}

func (s gatheringSession) Query(ctx context.Context, statement string, args []string, each func([][]byte) error) error {
	var rows int
	return s.Session.Query(ctx, statement, args, func(row [][]byte) error {
		rows++
		s.target.most = max(s.target.most, rows)
		return each(row)
	})
}

// recovering ends every other stream with ErrRecovered, after all the rows.
type recovering struct {
	warehouse.Target
	streams int
}

type recoveringSession struct {
	warehouse.Session
	target *recovering
}

func (r *recovering) Session(ctx context.Context) (warehouse.Session, error) {
	session, err := r.Target.Session(ctx)
	return recoveringSession{session, r}, err
}

func (s recoveringSession) Stream(ctx context.Context, texts, from string, args []string, readers []warehouse.RowReader) error {
	return s.ended(s.Session.(warehouse.Streamer).Stream(ctx, texts, from, args, readers))
}

func (s recoveringSession) KeyedHashes(ctx context.Context, key, hash, from string, args []string, each func(warehouse.KeyedHash)) error {
	return s.ended(s.Session.(warehouse.IntegerKeyReader).KeyedHashes(ctx, key, hash, from, args, each))
}

func (s recoveringSession) KeyBlocks(ctx context.Context, key, keyHash, from string, args []string, each func(warehouse.KeyBlock)) error {
	return s.ended(s.Session.(warehouse.IntegerKeyReader).KeyBlocks(ctx, key, keyHash, from, args, each))
}

func (s recoveringSession) ended(err error) error {
	if s.target.streams++; err == nil && s.target.streams%2 == 1 {
		return warehouse.ErrRecovered
	}
	return err
}

func TestKeysAndHashesAreReadAgainAfterTheTargetRecovers(t *testing.T) {
	target := &recovering{Target: duckdb.Open(duckdb.Options{Path: filepath.Join(t.TempDir(), "replica.duckdb")})}
	w := newWorker(t, snowtest.New(t), target).begin()
	w.load(w.batch("all", 1, 5, 1)) // Each row's key hash is its id.
	buckets, err := w.Buckets(t.Context(), warehouse.Selection{}, schema.KeyHashColumn, 2)
	require.NoError(t, err)
	require.Equal(t, []warehouse.Bucket{{Count: 2, Sum: 2 + 4}, {Count: 3, Sum: 1 + 3 + 5}}, buckets)

	var keys []int64
	require.NoError(t, w.KeyedHashes(t.Context(), warehouse.Selection{}, func() { keys = nil }, func(k warehouse.KeyedHash) { keys = append(keys, k.Key) }))
	require.ElementsMatch(t, []int64{1, 2, 3, 4, 5}, keys)

	var blocks []warehouse.KeyBlock
	require.NoError(t, w.KeyBlocks(t.Context(), warehouse.Selection{}, func() { blocks = nil }, func(b warehouse.KeyBlock) { blocks = append(blocks, b) }))
	require.Equal(t, []warehouse.KeyBlock{{Present: 0b111110}}, blocks)
	require.Equal(t, 6, target.streams)
}

func TestBucketsOfAnySizeAndNumberAreStreamed(t *testing.T) {
	const rows = 50_000
	target := &gathering{Target: duckdb.Open(duckdb.Options{Path: filepath.Join(t.TempDir(), "replica.duckdb")})}
	w := newWorker(t, snowtest.New(t), target).begin()
	w.load(w.batch("all", 0, rows-1, 1)) // Each row's key hash is its id.
	for name, c := range map[string]struct{ n, first int }{
		"the one bucket of an emptied source": {1, 1},
		"more than one list":                  {1 << 15, 16_100},
		"most buckets":                        {1 << 15, 30_000},
	} {
		var buckets []int
		for i := range c.first {
			buckets = append(buckets, i)
		}
		times := make([]int, rows)
		var wrongKeys int
		target.most = 0
		require.NoError(t, w.InBuckets(t.Context(), warehouse.Selection{}, schema.KeyHashColumn, c.n, buckets, func(hash int64, key func() schema.Key) {
			if times[hash]++; key() != schema.NewKey([][]byte{strconv.AppendInt(nil, hash, 10)}) {
				wrongKeys++
			}
		}))
		require.Zero(t, wrongKeys, name)
		for id, n := range times {
			require.True(t, n <= 1 && (n == 1) == (id%c.n < c.first), "%s: row %d came %d times", name, id, n)
		}
		require.Zero(t, target.most, "%s: rows held in memory", name)
	}
}
