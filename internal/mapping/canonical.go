package mapping

import (
	"bytes"
	"math"
	"strconv"

	"github.com/tidemark-dev/tidemark/internal/schema"
)

// Canonical appends the one spelling of a value, given the text of Column.SelectText or a target's
// rendering. Text that it cannot read is kept, so that it shows as a difference.
func Canonical(dst []byte, t schema.Type, text []byte) []byte {
	return spellingOf(t.Kind).append(dst, text)
}

// spelling says how a kind's text becomes canonical. With neither function, it is so already.
type spelling struct {
	// cut returns the part of a text that is its canonical form, or nil if it must be rewritten.
	cut     func(text []byte) []byte
	rewrite func(dst, text []byte) []byte
}

func spellingOf(kind schema.Kind) spelling {
	switch kind {
	case schema.Int16, schema.Int32, schema.Int64, schema.Decimal:
		return spelling{cutDecimal, canonicalDecimal}
	case schema.Float32:
		return spelling{rewrite: func(dst, text []byte) []byte { return canonicalFloat(dst, text, 32) }}
	case schema.Float64:
		return spelling{rewrite: func(dst, text []byte) []byte { return canonicalFloat(dst, text, 64) }}
	case schema.Bool:
		return spelling{rewrite: canonicalBool}
	case schema.Bytes, schema.UUID:
		return spelling{cutLower, appendLower}
	case schema.TimestampTZ:
		return spelling{cut: cutInstant}
	case schema.Time, schema.Timestamp:
		return spelling{cut: trimFraction}
	case schema.JSON:
		return spelling{rewrite: canonicalJSON}
	default:
		return spelling{}
	}
}

func (s spelling) append(dst, text []byte) []byte {
	switch {
	case s.rewrite != nil:
		return s.rewrite(dst, text)
	case s.cut != nil:
		return append(dst, s.cut(text)...)
	default:
		return append(dst, text...)
	}
}

func cutInstant(text []byte) []byte {
	if n := len(text) - len("+00:00"); n >= 0 && string(text[n:]) == "+00:00" {
		text = text[:n]
	}
	if n := len(text) - len("+00"); n >= 0 && string(text[n:]) == "+00" {
		text = text[:n]
	}
	return trimFraction(text)
}

// trimFraction drops the zeros that end a fraction, and the point if nothing is left of it.
func trimFraction(text []byte) []byte {
	point := len(text) - 1
	for point >= 0 && isDigit(text[point]) {
		point--
	}
	if point < 0 || text[point] != '.' {
		return text
	}
	end := len(text)
	for text[end-1] == '0' {
		end--
	}
	if end == point+1 {
		end = point
	}
	return text[:end]
}

func canonicalDecimal(dst, text []byte) []byte {
	if len(text) == 0 {
		return dst
	}
	digits, negative := bytes.CutPrefix(trimFraction(text), []byte("-"))
	if len(digits) == 0 || string(digits) == "0" {
		return append(dst, '0')
	}
	if negative {
		dst = append(dst, '-')
	}
	// DuckDB prints .5 when the type has no whole digits.
	if digits[0] == '.' {
		dst = append(dst, '0')
	}
	return append(dst, digits...)
}

// canonicalFloat spells a real as the double that it widens to, which every side reads back exactly.
func canonicalFloat(dst, text []byte, bits int) []byte {
	// Snowflake's format models pad with spaces, and DuckDB shows a NaN's sign.
	text = bytes.TrimSpace(text)
	if bytes.EqualFold(text, []byte("-nan")) {
		text = text[1:]
	}
	f, err := strconv.ParseFloat(string(text), bits)
	switch size := math.Abs(f); {
	case err != nil:
		return append(dst, text...)
	case math.IsInf(f, 1):
		return append(dst, "inf"...)
	case math.IsInf(f, -1):
		return append(dst, "-inf"...)
	case size == 0:
		// DuckDB's storage keeps one sign for a run of zeros, so that a repair could never restore it.
		return append(dst, '0')
	case size < 1e-6 || size >= 1e21:
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	default:
		return strconv.AppendFloat(dst, f, 'f', -1, 64)
	}
}

func canonicalBool(dst, text []byte) []byte {
	switch string(text) {
	case "t", "TRUE", "1":
		return append(dst, "true"...)
	case "f", "FALSE", "0":
		return append(dst, "false"...)
	default:
		return append(dst, text...)
	}
}

func appendLower(dst, text []byte) []byte {
	start := len(dst)
	dst = append(dst, text...)
	for i, c := range dst[start:] {
		if 'A' <= c && c <= 'Z' {
			dst[start+i] = c + 'a' - 'A'
		}
	}
	return dst
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
