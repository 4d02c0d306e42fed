package postgres

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark-dev/tidemark/internal/mapping"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

// formPlaces says where a column's two forms are in a row of the result.
type formPlaces struct {
	binary, text int
	// encode, if set, makes the binary form from the text. The text is always the source's own.
	encode func(dst, text []byte) ([]byte, error)
}

// selectWithTexts sends a column only once if its text holds all of its binary form, because the source's time goes
// by the number of cells.
func selectWithTexts(columns []schema.Column) (list string, formats []int16, places []formPlaces) {
	var selected []string
	add := func(expression string, format int16) int {
		selected, formats = append(selected, expression), append(formats, format)
		return len(selected) - 1
	}
	for _, c := range columns {
		text, same := add(c.SelectValue, pgx.TextFormatCode), c.Select == c.SelectValue
		place := formPlaces{binary: text, text: text}
		switch {
		case same && (c.Wire == schema.Text || c.Wire == schema.JSON && c.SourceType != mapping.VersionedJSON):
		case same && encoders[c.Wire] != nil:
			place.encode = encoders[c.Wire]
		default:
			place.binary = add(c.Select, pgx.BinaryFormatCode)
		}
		places = append(places, place)
	}
	return strings.Join(selected, ", "), formats, places
}

var encoders = map[schema.Kind]func(dst, text []byte) ([]byte, error){
	schema.Int16: integerEncoder(2), schema.Int32: integerEncoder(4), schema.Int64: integerEncoder(8),
	schema.Bool: func(dst, text []byte) ([]byte, error) {
		switch string(text) {
		case "t":
			return append(dst, 1), nil
		case "f":
			return append(dst, 0), nil
		}
		return nil, errUnreadableText
	},
	schema.UUID: func(dst, text []byte) (_ []byte, err error) {
		if len(text) != 36 {
			return nil, errUnreadableText
		}
		for _, group := range [...][]byte{text[:8], text[9:13], text[14:18], text[19:23], text[24:]} {
			if dst, err = hex.AppendDecode(dst, group); err != nil {
				return nil, err
			}
		}
		return dst, nil
	},
}

func integerEncoder(size int) func(dst, text []byte) ([]byte, error) {
	return func(dst, text []byte) ([]byte, error) {
		n, err := strconv.ParseInt(string(text), 10, 8*size)
		return binary.BigEndian.AppendUint64(dst, uint64(n)<<(64-8*size))[:len(dst)+size], err
	}
}

// errUnreadableText leaves out the value, since errors are stored in Temporal.
var errUnreadableText = errors.New("the source sent an integer or a UUID as text that is not one")

// bothForms holds a row in binary and as text.
type bothForms struct {
	places     []formPlaces
	row, texts [][]byte
	buffer     []byte
}

func newBothForms(places []formPlaces) *bothForms {
	return &bothForms{places: places, row: make([][]byte, len(places)), texts: make([][]byte, len(places))}
}

func (b *bothForms) split(cells [][]byte) (err error) {
	buffer := b.buffer[:0]
	for i, place := range b.places {
		cell := cells[place.binary]
		if place.encode != nil && cell != nil {
			start := len(buffer)
			if buffer, err = place.encode(buffer, cell); err != nil {
				return errUnreadableText
			}
			cell = buffer[start:]
		}
		b.row[i], b.texts[i] = cell, cells[place.text]
	}
	b.buffer = buffer
	return nil
}
