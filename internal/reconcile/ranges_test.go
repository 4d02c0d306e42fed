package reconcile

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRangesAreLargerThanChunksOnlyOnDuckDBAndFromTheDefaultUp(t *testing.T) {
	for _, c := range []struct {
		chunkRows      int64
		remote, narrow bool
		want           int64
	}{
		{chunkRows: 1_000_000, want: 3_000_000},
		{chunkRows: 8_000_000, want: 8_000_000},
		{chunkRows: 999_999, want: 999_999},
		{chunkRows: 1_000_000, remote: true, want: 1_000_000},
		{chunkRows: 1_000_000, narrow: true, want: 250_000},
		{chunkRows: 700, narrow: true, want: 700},
	} {
		require.Equal(t, c.want, rangeRows(c.chunkRows, c.remote, c.narrow), "%+v", c)
	}
}
