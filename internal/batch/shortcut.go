package batch

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/tidemark-dev/tidemark/internal/mapping"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

// shortcut is a way to hash a column's usual values without converting them. It is zero if there is none.
type shortcut uint8

const (
	wholeNumber shortcut = iota + 1
	plainText
	paddedText
	uuidBytes
	timestamp
	date
	fixedPoint
)

var shortcuts = map[schema.Kind]shortcut{
	schema.Int16: wholeNumber, schema.Int32: wholeNumber, schema.Int64: wholeNumber, schema.Text: plainText,
	schema.UUID: uuidBytes, schema.Timestamp: timestamp, schema.TimestampTZ: timestamp, schema.Date: date,
}

func shortcutFor(c schema.Column) shortcut {
	switch {
	case c.Mask != "" || c.Wire != c.Type.Kind:
		return 0
	case c.SourceType == mapping.PaddedText && c.Wire == schema.Text:
		return paddedText
	case c.Wire == schema.Decimal && c.Type.Precision > 0:
		return fixedPoint
	}
	return shortcuts[c.Wire]
}

// hashUsual sets the hashes that decode would. It reports false for a row that only decode can handle.
func (d *decoder) hashUsual(cells [][]byte) bool {
	var rowSum, keySum uint64
	for i, cell := range cells {
		c := &d.columns[i]
		if cell == nil && !c.inKey {
			continue
		}
		if cell == nil || c.wireSize != 0 && len(cell) != c.wireSize {
			return false
		}
		var hash uint64
		usual := true
		switch c.shortcut {
		case wholeNumber:
			hash = hashWord(uint64(readInteger(cell)), c.seed)
		case paddedText:
			for len(cell) > 0 && cell[len(cell)-1] == ' ' {
				cell = cell[:len(cell)-1]
			}
			fallthrough
		case plainText:
			hash, usual = xxh3.HashSeed(cell, c.seed), fitsText(cell)
		case uuidBytes:
			hash = xxh3.HashSeed(cell, c.seed)
		case timestamp:
			micros := int64(binary.BigEndian.Uint64(cell))
			hash, usual = hashWord(uint64(micros+epochDays*microsPerDay), c.seed), micros >= firstDay*microsPerDay && micros < endDay*microsPerDay
		case date:
			days := int64(int32(binary.BigEndian.Uint32(cell)))
			hash, usual = hashWord(uint64((days+epochDays)*microsPerDay), c.seed), days >= firstDay && days < endDay
		case fixedPoint:
			if !numeric(cell).valid() {
				return false
			}
			var n decimal
			n, usual = numeric(cell).decimal(c.wholeDigits(), c.Type.Scale)
			hash = hashDecimal(n, c.seed)
		default:
			var result outcome
			c.reset()
			hash, result = c.convert(c, cell)
			usual = result == intact
		}
		if !usual {
			return false
		}
		if rowSum += hash; c.inKey {
			keySum += hash
		}
	}
	d.setHashes(rowSum, keySum)
	return true
}
