package closing

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/bits"

	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
)

// checksum counts rows, and adds up the first 128 bits of each one's SHA-256, so order does not matter.
type checksum struct {
	digest    evidence.RowDigest
	rows      int64
	high, low uint64
	// Threads that write to one cache line slow each other down.
	_ [64]byte
}

func (c *checksum) addRow(cells [][]byte) error {
	sum := c.digest.Of(cells)
	c.add(1, binary.BigEndian.Uint64(sum[:]), binary.BigEndian.Uint64(sum[8:]))
	return nil
}

func (c *checksum) add(rows int64, high, low uint64) {
	var carry uint64
	c.low, carry = bits.Add64(c.low, low, 0)
	c.high, _ = bits.Add64(c.high, high, carry)
	c.rows += rows
}

func (c *checksum) hex() string { return fmt.Sprintf("%016x%016x", c.high, c.low) }

// checksumOf reads the replica's real values in one statement, and hashes them on so many cores.
func checksumOf(ctx context.Context, replica *warehouse.Replica, selection warehouse.Selection, cores int) (total checksum, _ error) {
	var parts []checksum
	err := replica.Values(ctx, selection, func() (readers []warehouse.RowReader, _ error) {
		parts = make([]checksum, cores)
		for i := range parts {
			readers = append(readers, parts[i].addRow)
		}
		return readers, nil
	})
	for _, part := range parts {
		total.add(part.rows, part.high, part.low)
	}
	return total, err
}
