package diff_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/diff"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

func asKey(raw []byte) (schema.Key, error) { return schema.Key(raw), nil }

// setOf makes each hash its own key.
func setOf(t *testing.T, buckets int, hashes []int64) *diff.Set {
	t.Helper()
	set, err := diff.NewSet(t.TempDir(), buckets, asKey)
	require.NoError(t, err)
	t.Cleanup(set.Close)
	for _, hash := range hashes {
		require.NoError(t, set.Add(hash, strconv.AppendInt(nil, hash, 10)))
	}
	return set
}

// requireNaiveResult compares Compare with counting.
func requireNaiveResult(t *testing.T, buckets int, local, remote []int64) {
	t.Helper()
	type surplus struct {
		key     schema.Key
		isLocal bool
	}
	balance := map[int64]int{}
	for _, hash := range local {
		balance[hash]++
	}
	for _, hash := range remote {
		balance[hash]--
	}
	want, got := map[surplus]int{}, map[surplus]int{}
	for hash, n := range balance {
		if n != 0 {
			want[surplus{schema.Key(strconv.FormatInt(hash, 10)), n > 0}] = max(n, -n)
		}
	}
	dir, ours, theirs := t.TempDir(), &countedSide{Side: setOf(t, buckets, local)}, &countedSide{Side: setOf(t, buckets, remote)}
	require.NoError(t, diff.Compare(t.Context(), dir, ours, theirs, func(key schema.Key, isLocal bool) { got[surplus{key, isLocal}]++ }))
	require.LessOrEqual(t, ours.reads, 2)
	require.LessOrEqual(t, theirs.reads, 1)
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Empty(t, left)
	require.True(t, maps.Equal(want, got), "found %d differing hashes, want %d", len(got), len(want))
}

// drift returns two multisets that share most of their hashes, some of them more than once.
func drift(random *rand.Rand, rows int, share float64) (local, remote []int64) {
	for range rows {
		hash := random.Int64()
		copies := [2]int{1, 1}
		if random.Float64() < share {
			copies = [2]int{random.IntN(4), random.IntN(4)}
		}
		for range copies[0] {
			local = append(local, hash)
		}
		for range copies[1] {
			remote = append(remote, hash)
		}
	}
	random.Shuffle(len(remote), func(i, j int) { remote[i], remote[j] = remote[j], remote[i] })
	return local, remote
}

func TestCompareIsTheMultisetDifference(t *testing.T) {
	for seed := range uint64(100) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			local, remote := drift(random, random.IntN(1<<random.IntN(12)), []float64{0, 0.01, 0.3, 1}[random.IntN(4)])
			// The number of buckets comes from an estimate, which may be far off.
			requireNaiveResult(t, diff.BucketsFor(random.Int64N(1<<random.IntN(16)), 24), local, remote)
		})
	}
}

// countedSide counts how often a side is read.
type countedSide struct {
	diff.Side
	reads int
}

func (s *countedSide) Each(ctx context.Context, buckets []int, each func(int64, func() schema.Key)) error {
	s.reads++
	return s.Side.Each(ctx, buckets, each)
}

func TestMoreHashesDifferThanMemoryHolds(t *testing.T) {
	local, remote := drift(rand.New(rand.NewPCG(1, 0)), 150_000, 1)
	requireNaiveResult(t, 1<<16, local, remote)
	// Equal hashes, as a table without a key may have, stay in one pile however often it is divided.
	requireNaiveResult(t, 1, append(slices.Repeat([]int64{7}, 210_000), local[:1000]...), append(remote[:1000], 7))
}

func TestDifferencesDoNotCancelOut(t *testing.T) {
	for name, sides := range map[string][2][]int64{
		"one gone and one new":  {{1, 2}, {1, 3}},
		"two equal rows a side": {{5, 5}, {9, 9}},
		"a hash of zero":        {{7}, {7, 0}},
		"a sum that overflows":  {{math.MaxInt64, math.MaxInt64}, {math.MaxInt64, 1}},
		"an empty side":         {nil, {4, 4}},
	} {
		t.Run(name, func(t *testing.T) { requireNaiveResult(t, 1, sides[0], sides[1]) })
	}
}

func TestAKeyLargerThanTheBuffer(t *testing.T) {
	local, long := setOf(t, 2, []int64{1}), strings.Repeat("k", 1<<20)
	require.NoError(t, local.Add(3, []byte(long+"skipped")))
	require.NoError(t, local.Add(2, []byte(long)))
	var found []schema.Key
	require.NoError(t, diff.Compare(t.Context(), t.TempDir(), local, setOf(t, 2, []int64{1, 3}), func(key schema.Key, _ bool) { found = append(found, key) }))
	require.Equal(t, []schema.Key{schema.Key(long)}, found)
}

func TestAKeyThatCannotBeDecodedFailsTheComparison(t *testing.T) {
	dir, errBadKey := t.TempDir(), errors.New("bad key")
	local, err := diff.NewSet(dir, 1, func([]byte) (schema.Key, error) { return "", errBadKey })
	require.NoError(t, err)
	require.NoError(t, local.Add(1, nil))
	require.ErrorIs(t, diff.Compare(t.Context(), t.TempDir(), local, setOf(t, 1, nil), func(schema.Key, bool) {}), errBadKey)

	local.Close()
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Empty(t, left)
}
