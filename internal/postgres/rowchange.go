package postgres

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/jackc/pglogrepl"
)

// rowChange is an insert, an update or a delete in the log. The library would copy every column of it, which takes as
// long as the source needs to decode it, and only the key is wanted.
type rowChange struct {
	kind     pglogrepl.MessageType
	relation uint32
	// old and current are empty if the message lacks them. They are valid until the next message.
	old, current tuple
}

func (c *rowChange) Type() pglogrepl.MessageType { return c.kind }

// tuple has each column's text, or nil for NULL and for an unchanged TOAST value.
type tuple [][]byte

var errShortMessage = errors.New("a row's message ends too soon")

// parse returns a message of the log. One about a row is c itself.
func (c *rowChange) parse(data []byte) (_ pglogrepl.Message, err error) {
	if len(data) < 5 {
		return nil, errShortMessage
	}
	if c.kind = pglogrepl.MessageType(data[0]); c.kind != pglogrepl.MessageTypeInsert && c.kind != pglogrepl.MessageTypeUpdate && c.kind != pglogrepl.MessageTypeDelete {
		return pglogrepl.Parse(data)
	}
	c.relation, c.old, c.current = binary.BigEndian.Uint32(data[1:]), c.old[:0], c.current[:0]
	for data = data[5:]; len(data) > 0 && err == nil; {
		if data[0] == 'N' {
			c.current, data, err = readTuple(c.current, data[1:])
		} else {
			c.old, data, err = readTuple(c.old, data[1:])
		}
	}
	return c, err
}

func readTuple(into tuple, data []byte) (_ tuple, rest []byte, _ error) {
	if len(data) < 2 {
		return nil, nil, errShortMessage
	}
	columns, data := binary.BigEndian.Uint16(data), data[2:]
	for range columns {
		switch {
		case len(data) > 0 && (data[0] == pglogrepl.TupleDataTypeNull || data[0] == pglogrepl.TupleDataTypeToast):
			into, data = append(into, nil), data[1:]
		case len(data) < 5 || len(data)-5 < int(binary.BigEndian.Uint32(data[1:])):
			return nil, nil, errShortMessage
		case data[0] != pglogrepl.TupleDataTypeText:
			return nil, nil, fmt.Errorf("a column has the unknown form %q", data[0])
		default:
			end := 5 + int(binary.BigEndian.Uint32(data[1:]))
			into, data = append(into, data[5:end]), data[end:]
		}
	}
	return into, data, nil
}

func (t tuple) cell(at int) []byte {
	if at < 0 || at >= len(t) {
		return nil
	}
	return t[at]
}
