package schema

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Key identifies a row: a JSON array with the canonical text of each key column, such as ["7","a"].
// Equal keys are equal strings, whichever side they were read from.
type Key string

// NewKey joins canonical texts into a Key. A nil part is NULL, which only a damaged replica holds.
func NewKey(parts [][]byte) Key {
	var b strings.Builder
	b.WriteByte('[')
	for i, part := range parts {
		if i > 0 {
			b.WriteByte(',')
		}
		writeKeyPart(&b, part)
	}
	b.WriteByte(']')
	return Key(b.String())
}

func writeKeyPart(b *strings.Builder, part []byte) {
	if part == nil {
		b.WriteString("null")
		return
	}
	b.WriteByte('"')
	for _, c := range part {
		switch {
		case c == '"' || c == '\\':
			b.WriteByte('\\')
			b.WriteByte(c)
		case c < ' ':
			fmt.Fprintf(b, `\u%04x`, c)
		default:
			b.WriteByte(c)
		}
	}
	b.WriteByte('"')
}

// Parts splits a key. It reports false if a part is NULL or the key is malformed.
func (k Key) Parts() ([]string, bool) {
	// Most keys have no escape and no NULL, and need no decoder.
	if text := string(k); len(text) >= 4 && text[:2] == `["` && text[len(text)-2:] == `"]` && !strings.Contains(text, `\`) {
		if parts := strings.Split(text[2:len(text)-2], `","`); strings.Count(text, `"`) == 2*len(parts) {
			return parts, true
		}
	}
	var nullable []*string
	if json.Unmarshal([]byte(k), &nullable) != nil {
		return nil, false
	}
	parts := make([]string, len(nullable))
	for i, part := range nullable {
		if part == nil {
			return nil, false
		}
		parts[i] = *part
	}
	return parts, true
}

// Describe shows a key to a person, as in booking_id=7.
func (k Key) Describe(columns []Column) string {
	parts, ok := k.Parts()
	if !ok || len(parts) != len(columns) {
		return string(k)
	}
	for i, column := range columns {
		if column.Type.Kind == Text {
			parts[i] = fmt.Sprintf("%q", parts[i])
		}
		parts[i] = column.Source + "=" + parts[i]
	}
	return strings.Join(parts, ", ")
}

// Range is the keys from From up to, but not including, To. An empty bound is open, and a bound may
// hold only the first columns of the key.
type Range struct {
	From, To Key
}

// RangeAt returns the i-th of the len(bounds)+1 ranges that the bounds divide all keys into.
func RangeAt(bounds []Key, i int) Range {
	var r Range
	if i > 0 {
		r.From = bounds[i-1]
	}
	if i < len(bounds) {
		r.To = bounds[i]
	}
	return r
}
