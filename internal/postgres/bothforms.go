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
	// encode, if set, makes the binary form from the text.
	encode func(dst, text []byte) ([]byte, error)
	// isUUID says that the text is made from the binary form. That is only its bytes in hex, which PostgreSQL may
	// be slow to print. Every other text is the source's own.
	isUUID bool
}

// selectWithTexts sends a column only once if one form holds all of the other, because the source's time goes
// by the number of cells.
func selectWithTexts(columns []schema.Column) (list string, formats []int16, places []formPlaces) {
	var selected []string
	add := func(expression string, format int16) int {
		selected, formats = append(selected, expression), append(formats, format)
		return len(selected) - 1
	}
	for _, c := range columns {
		same := c.Select == c.SelectValue
		if same && c.Wire == schema.UUID {
			at := add(c.Select, pgx.BinaryFormatCode)
			places = append(places, formPlaces{binary: at, text: at, isUUID: true})
			continue
		}
		text := add(c.SelectValue, pgx.TextFormatCode)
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
		return nil, errUnreadable
	},
}

func integerEncoder(size int) func(dst, text []byte) ([]byte, error) {
	return func(dst, text []byte) ([]byte, error) {
		n, err := strconv.ParseInt(string(text), 10, 8*size)
		return binary.BigEndian.AppendUint64(dst, uint64(n)<<(64-8*size))[:len(dst)+size], err
	}
}

// appendUUID repeats the decoder's on purpose: comparing by value checks one against the other.
func appendUUID(dst []byte, id *[16]byte) []byte {
	dst = hex.AppendEncode(dst, id[:4])
	for _, group := range [...][]byte{id[4:6], id[6:8], id[8:10], id[10:]} {
		dst = hex.AppendEncode(append(dst, '-'), group)
	}
	return dst
}

// errUnreadable leaves out the value, since errors are stored in Temporal.
var errUnreadable = errors.New("the source sent an integer, a boolean or a UUID that is not one")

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
		cell, text, start := cells[place.binary], cells[place.text], len(buffer)
		switch {
		case cell == nil:
		case place.encode != nil:
			if buffer, err = place.encode(buffer, cell); err != nil {
				return errUnreadable
			}
			cell = buffer[start:]
		case place.isUUID:
			if len(cell) != 16 {
				return errUnreadable
			}
			buffer = appendUUID(buffer, (*[16]byte)(cell))
			text = buffer[start:]
		}
		b.row[i], b.texts[i] = cell, text
	}
	b.buffer = buffer
	return nil
}
