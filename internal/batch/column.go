package batch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/tidemark-dev/tidemark/internal/schema"
)

// outcome is what became of a value that is not NULL.
type outcome uint8

const (
	// intact: the cell holds the value.
	intact outcome = iota
	// rounded: the cell holds it less some decimals, and column.original has its text.
	rounded
	// unfit: the cell is NULL, and column.original has the value's text.
	unfit
	// undecodable: the bytes are not of the column's wire format.
	undecodable
)

// convert appends a value to the column's page, and returns the hash of what it appended.
type convert func(c *column, value []byte) (uint64, outcome)

// column turns one column's values from PostgreSQL's binary form into Parquet's.
type column struct {
	page
	convert convert
	// wireSize is the length of every value, or zero if it varies.
	wireSize int
	seed     uint64
	inKey    bool
	shortcut shortcut
	// size is the length of a number in the page.
	size int
	// original is the source's text of the last value that did not fit. It may point into the row.
	original []byte
	scratch  []byte
	masker   *masker
	schema.Column
}

var wireSizes = map[schema.Kind]int{
	schema.Bool: 1, schema.Int16: 2, schema.Int32: 4, schema.Int64: 8, schema.Float32: 4, schema.Float64: 8,
	schema.Date: 4, schema.Time: 8, schema.Timestamp: 8, schema.TimestampTZ: 8, schema.UUID: 16,
}

var errNoMaskKey = errors.New("a column is masked, but there is no key to hash it with")

func newColumn(c schema.Column, o Options) (column, error) {
	result := column{
		Column:   c,
		convert:  converter(c, o),
		wireSize: wireSizes[c.Wire],
		seed:     columnSeed(c),
		shortcut: shortcutFor(c),
		size:     numberSize(c.Type),
	}
	result.boolean = c.Type.Kind == schema.Bool
	switch {
	case result.convert == nil:
		return result, fmt.Errorf("column %q: no conversion from %s to %s", c.Source, c.Wire, c.Type)
	case c.Mask != "" && len(o.MaskKey) == 0:
		return result, errNoMaskKey
	case c.Mask != "":
		result.masker = newMasker(o.MaskKey)
	}
	return result, nil
}

func converter(c schema.Column, o Options) convert {
	switch c.Type.Kind {
	case schema.Int16, schema.Int32, schema.Int64, schema.Decimal:
		return numberConverter(c)
	case schema.Date, schema.Timestamp, schema.TimestampTZ:
		return calendarConverter(c)
	case schema.Text, schema.JSON:
		return textConverter(c)
	default:
	}
	if !c.Type.Holds(schema.Type{Kind: c.Wire}) {
		return nil
	}
	if c.Wire == schema.UUID && o.UUIDAsText {
		return convertUUIDToText
	}
	return map[schema.Kind]convert{
		schema.Bool: convertBool, schema.Float32: convertFloat, schema.Float64: convertFloat,
		schema.Bytes: convertBytes, schema.Time: convertTime, schema.UUID: convertUUID,
	}[c.Wire]
}

// put converts a value that is not NULL.
func (c *column) put(value []byte) (uint64, outcome) {
	if c.wireSize != 0 && len(value) != c.wireSize {
		return 0, undecodable
	}
	return c.convert(c, value)
}

func convertBool(c *column, value []byte) (uint64, outcome) {
	bit := min(value[0], 1)
	c.values = append(c.values, bit)
	return hashWord(uint64(bit), c.seed), intact
}

func convertFloat(c *column, value []byte) (uint64, outcome) {
	var f float64
	if len(value) == 4 {
		f = float64(math.Float32frombits(binary.BigEndian.Uint32(value)))
	} else {
		f = math.Float64frombits(binary.BigEndian.Uint64(value))
	}
	// Every NaN is the same value, whatever its sign and payload.
	if math.IsNaN(f) {
		f = math.Float64frombits(0x7ff8 << 48)
	}
	if c.Type.Kind == schema.Float32 {
		c.append32(math.Float32bits(float32(f)))
	} else {
		c.append64(math.Float64bits(f))
	}
	return hashWord(math.Float64bits(f), c.seed), intact
}
