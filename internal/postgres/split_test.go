package postgres

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWideRowsGetSmallerChunks(t *testing.T) {
	const gib = 1 << 30
	for name, c := range map[string]struct{ storedBytes, analysedRows, selected, want int64 }{
		"narrow rows":           {gib / 2, 4_000_000, 4_000_000, 1},
		"wide rows":             {20 * gib, 1_000_000, 1_000_000, 20},
		"a tenth of them":       {20 * gib, 1_000_000, 100_000, 2},
		"never analysed":        {20 * gib, 0, 1_000_000, 20},
		"analysed when smaller": {20 * gib, 10, 1_000_000, 20},
		"no rows":               {20 * gib, 0, 0, 0},
	} {
		relation := Relation{storedBytes: c.storedBytes, analysedRows: c.analysedRows}
		assert.Equal(t, c.want, relation.chunksByBytes(c.selected), name)
	}
}
