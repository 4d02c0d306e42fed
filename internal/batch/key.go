package batch

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math/big"
	"strconv"
	"time"

	"github.com/tidemark-dev/tidemark/internal/mapping"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

var errRawKey = errors.New("a stored key does not match the table's key columns")

// appendRawKey writes the key's cells as they arrived, each after its length.
func appendRawKey(dst []byte, key []int, cells [][]byte) []byte {
	for _, at := range key {
		dst = append(binary.AppendUvarint(dst, uint64(len(cells[at]))), cells[at]...)
	}
	return dst
}

// DecodeKey spells a Digest's RawKey as mapping.Canonical would.
func DecodeKey(layout schema.Layout, rawKey []byte) (schema.Key, error) {
	parts := make([][]byte, len(layout.Key))
	for i, at := range layout.Key {
		size, n := binary.Uvarint(rawKey)
		if n <= 0 || size > uint64(len(rawKey)-n) {
			return "", errRawKey
		}
		var ok bool
		if parts[i], ok = keyText(layout.Columns[at], rawKey[n:][:size]); !ok {
			return "", errRawKey
		}
		rawKey = rawKey[n:][size:]
	}
	if len(rawKey) > 0 {
		return "", errRawKey
	}
	return schema.NewKey(parts), nil
}

// keyText returns the canonical text of a key's cell or, with false, what can be shown of one that
// does not fit.
func keyText(spec schema.Column, value []byte) ([]byte, bool) {
	// The usual keys need no converter, which is dear to set up for one value.
	switch kind := spec.Type.Kind; {
	case kind != spec.Wire || spec.Mask != "":
	case kind == schema.Int64 && len(value) == 8:
		return strconv.AppendInt(nil, int64(binary.BigEndian.Uint64(value)), 10), true
	case kind == schema.Int32 && len(value) == 4:
		return strconv.AppendInt(nil, int64(int32(binary.BigEndian.Uint32(value))), 10), true
	}
	return convertedKeyText(spec, value)
}

func convertedKeyText(spec schema.Column, value []byte) ([]byte, bool) {
	c, err := newColumn(spec, Options{})
	if err != nil {
		return nil, false
	}
	if _, result := c.put(value); result != intact {
		return []byte(excerpt(&c)), false
	}
	text := []byte{}
	switch cell := c.values; c.Type.Kind {
	case schema.Int16, schema.Int32, schema.Int64:
		return strconv.AppendInt(text, c.lastInteger(), 10), true
	case schema.Decimal:
		return mapping.Canonical(text, c.Type, []byte(c.lastDecimal().FloatString(c.Type.Scale))), true
	case schema.Bool:
		return strconv.AppendBool(text, cell[0] == 1), true
	case schema.Text:
		return cell[4:], true
	case schema.Bytes:
		return hex.AppendEncode(text, cell[4:]), true
	case schema.UUID:
		return appendUUID(text, cell), true
	case schema.Date:
		days := int64(int32(binary.LittleEndian.Uint32(cell)))
		return time.Unix(days*secondsPerDay, 0).UTC().AppendFormat(text, dateLayout), true
	case schema.Time:
		return readInstant(cell).AppendFormat(text, timeLayout), true
	case schema.Timestamp, schema.TimestampTZ:
		return readInstant(cell).AppendFormat(text, dateLayout+" "+timeLayout), true
	default:
		return nil, false
	}
}

func readInstant(cell []byte) time.Time {
	return time.UnixMicro(int64(binary.LittleEndian.Uint64(cell))).UTC()
}

// lastDecimal returns the value that was last appended to a decimal column.
func (c *column) lastDecimal() *big.Rat {
	digits := new(big.Int)
	if last := c.values[len(c.values)-c.size:]; c.size < 16 {
		digits.SetInt64(c.lastInteger())
	} else if digits.SetBytes(last); last[0] >= 0x80 {
		digits.Sub(digits, new(big.Int).Lsh(big.NewInt(1), 128))
	}
	return new(big.Rat).SetFrac(digits, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(c.Type.Scale)), nil))
}
