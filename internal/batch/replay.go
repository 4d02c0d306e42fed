package batch

import (
	"encoding/binary"
	"io"
	"math"
)

// Row is one row of a binary COPY stream.
type Row []byte

// RowSize is the length of NewRow's result.
func RowSize(cells [][]byte) int {
	size := 2 + 4*len(cells)
	for _, cell := range cells {
		size += len(cell)
	}
	return size
}

// NewRow copies cells that NewRows has yielded.
func NewRow(cells [][]byte) Row {
	row := binary.BigEndian.AppendUint16(make([]byte, 0, RowSize(cells)), uint16(len(cells)))
	for _, cell := range cells {
		size := uint32(len(cell))
		if cell == nil {
			size = math.MaxUint32
		}
		row = append(binary.BigEndian.AppendUint32(row, size), cell...)
	}
	return row
}

// Replay writes rows to a stream as a COPY would, and closes it.
func Replay(stream io.WriteCloser, rows []Row) error {
	if _, err := stream.Write(append([]byte(copySignature), make([]byte, 8)...)); err != nil {
		return err
	}
	for _, row := range rows {
		if _, err := stream.Write(row); err != nil {
			return err
		}
	}
	if _, err := stream.Write([]byte{0xff, 0xff}); err != nil {
		return err
	}
	return stream.Close()
}
