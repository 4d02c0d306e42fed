package duckdb

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/warehouse"
)

func TestCommitsThatShareACheckpointCompactLessOftenUnlessTheyReplaceMuch(t *testing.T) {
	chunk, member := warehouse.BatchSize{Rows: 500_000, Appends: true}, warehouse.BatchSize{Rows: 1000, Appends: true}
	for size, want := range map[warehouse.CommitSize]int{
		{Rows: 1000, Stored: 5_000_000}:                    16,
		{Rows: 1000, Stored: 5_000_000, Followed: true}:    2,
		{Rows: 50_000, Stored: 1_000_000}:                  32,
		{Rows: 50_000, Stored: 1_000_000, Followed: true}:  32,
		{Rows: 500_000, Stored: 1_000_000}:                 256,
		{Rows: 500_000, Largest: chunk, Stored: 1_000_000}: 0,
		{Rows: 200_000, Largest: member, Stored: 200_000}:  256,
	} {
		due := 0
		for size.Seq = 1; size.Seq <= 256; size.Seq++ {
			if compactionIsDue(size) {
				due++
			}
		}
		require.Equal(t, want, due, "%+v", size)
	}
}
