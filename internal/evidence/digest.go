package evidence

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
)

// RowDigest hashes rows of canonical text. A close's checksum is made of these, so the encoding is
// part of Format: each cell's length in four bytes, all ones for NULL, and then its text.
type RowDigest struct{ buffer []byte }

// Of hashes one row.
func (d *RowDigest) Of(cells [][]byte) [sha256.Size]byte {
	encoded := d.buffer[:0]
	for _, cell := range cells {
		encoded = AppendCell(encoded, cell)
	}
	d.buffer = encoded
	return sha256.Sum256(encoded)
}

// AppendCell appends a cell in RowDigest's encoding.
func AppendCell(dst, cell []byte) []byte {
	length := uint32(len(cell))
	if cell == nil {
		length = math.MaxUint32
	}
	return append(binary.BigEndian.AppendUint32(dst, length), cell...)
}

// SplitCells undoes any number of AppendCell.
func SplitCells(encoded []byte) (cells [][]byte) {
	for len(encoded) > 0 {
		length, rest := binary.BigEndian.Uint32(encoded), encoded[4:]
		if length == math.MaxUint32 {
			cells, encoded = append(cells, nil), rest
		} else {
			cells, encoded = append(cells, rest[:length]), rest[length:]
		}
	}
	return cells
}
