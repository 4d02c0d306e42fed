package mapping

import (
	"encoding/binary"

	"github.com/tidemark-dev/tidemark/internal/schema"
)

// Speller is Canonical for whole rows. It copies only the cells that it has to rewrite.
type Speller struct {
	// changing are the columns whose text may not be canonical.
	changing []spelledColumn
	buffer   []byte
}

type spelledColumn struct {
	place int
	spelling
}

// NewSpeller returns a speller for one goroutine.
func NewSpeller(columns []schema.Column) *Speller {
	// The buffer is never nil, so that an empty cell is not NULL.
	s := &Speller{buffer: make([]byte, 0, 256)}
	for i, column := range columns {
		if how := spellingOf(column.Type.Kind); how.cut != nil || how.rewrite != nil {
			s.changing = append(s.changing, spelledColumn{i, how})
		}
	}
	return s
}

// Spell replaces the cells in a row, and returns it. They are valid until the next call. A nil cell is NULL.
func (s *Speller) Spell(cells [][]byte) [][]byte {
	buffer := s.buffer[:0]
	for _, column := range s.changing {
		cell := cells[column.place]
		if cell == nil {
			continue
		}
		if column.cut != nil {
			if part := column.cut(cell); part != nil {
				cells[column.place] = part
				continue
			}
		}
		start := len(buffer)
		buffer = column.rewrite(buffer, cell)
		cells[column.place] = buffer[start:]
	}
	s.buffer = buffer
	return cells
}

// cutDecimal leaves signs, zeros and bare points to canonicalDecimal.
func cutDecimal(text []byte) []byte {
	if len(text) == 0 || text[0] < '1' || text[0] > '9' {
		return nil
	}
	if last := text[len(text)-1]; last != '0' && last != '.' {
		return text
	}
	return trimFraction(text)
}

// cutLower looks at eight characters at once. Each of a-z, 0-9 and the hyphen has a bit that no capital has.
func cutLower(text []byte) []byte {
	const small = 0x2020202020202020
	all, rest := uint64(small), text
	for ; len(rest) >= 8; rest = rest[8:] {
		all &= binary.LittleEndian.Uint64(rest)
	}
	for _, c := range rest {
		all &= uint64(c) | ^uint64(0xff)
	}
	if all != small {
		return nil
	}
	return text
}
