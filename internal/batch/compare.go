package batch

import (
	"slices"
	"unicode/utf8"

	"github.com/tidemark-dev/tidemark/internal/mapping"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

// Digest stands for a row in a comparison.
type Digest struct {
	// Row and Key are the row's _tm_hash and _tm_key.
	Row, Key int64
	// RawKey is what DecodeKey reads. It is valid only during the call.
	RawKey []byte
	// Cells are the row as it arrived. They too are valid only during the call.
	Cells [][]byte
}

// IntegerKey returns a key that is one integer column.
func (d Digest) IntegerKey() int64 { return readInteger(d.RawKey[1:]) }

// IntegerHasher hashes a key that is one integer column.
type IntegerHasher struct{ seed uint64 }

// NewIntegerHasher returns the one for a column.
func NewIntegerHasher(c schema.Column) IntegerHasher { return IntegerHasher{columnSeed(c)} }

// KeyHash returns the _tm_key of the row with a key.
func (h IntegerHasher) KeyHash(key int64) int64 { return finish(hashWord(uint64(key), h.seed)) }

// NewDigester reads a binary COPY of the layout's Select expressions, and yields the hashes that a
// Writer would store.
func NewDigester(layout schema.Layout, o Options, each func(Digest) error) Stream {
	d, err := newDecoder(layout, o)
	if err != nil {
		return &rows{err: err}
	}
	var rawKey []byte
	return NewRows(len(layout.Columns), func(cells [][]byte) error {
		if !d.hashUsual(cells) {
			d.reset()
			if err := d.decode(cells); err != nil {
				return err
			}
		}
		rawKey = appendRawKey(rawKey[:0], layout.Key, cells)
		return each(Digest{Row: d.rowHash, Key: d.keyHash, RawKey: rawKey, Cells: cells})
	})
}

// NewTextRows reads a binary COPY of the layout's SelectText expressions, and yields the canonical
// text of what the replica should hold. A nil cell is NULL, and cells are valid only during the call.
func NewTextRows(layout schema.Layout, o Options, each func(cells [][]byte) error) Stream {
	for _, c := range layout.Columns {
		if c.Mask != "" && len(o.MaskKey) == 0 {
			return &rows{err: errNoMaskKey}
		}
	}
	// Text and JSON follow the rules below, and all else the speller's.
	var textual []int
	others := slices.Clone(layout.Columns)
	for i, c := range layout.Columns {
		if c.Mask != "" || c.Type.Kind == schema.Text || c.Type.Kind == schema.JSON {
			textual, others[i].Type = append(textual, i), schema.Type{Kind: schema.Text}
		}
	}
	masker, speller := newMasker(o.MaskKey), mapping.NewSpeller(others)
	// It is never nil, so that an empty cell is not NULL.
	buffer := make([]byte, 0, 1024)
	return NewRows(len(layout.Columns), func(cells [][]byte) error {
		buffer = buffer[:0]
		for _, i := range textual {
			c, cell, start := &layout.Columns[i], cells[i], len(buffer)
			switch {
			case cell == nil:
				continue
			case c.Mask != "":
				buffer = masker.append(buffer, cell)
			case c.Type.Kind == schema.Text:
				if !fitsText(cell) {
					cells[i] = nil
				}
				continue
			case !mapping.FitsJSON(cell) || !utf8.Valid(cell):
				cells[i] = nil
				continue
			case o.RoundsJSON:
				buffer = mapping.RoundedJSON(buffer, cell)
			default:
				buffer = mapping.Canonical(buffer, c.Type, cell)
			}
			cells[i] = buffer[start:len(buffer):len(buffer)]
		}
		return each(speller.Spell(cells))
	})
}
