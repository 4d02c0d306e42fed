package batch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

const copySignature = "PGCOPY\n\xff\r\n\x00"

var errTruncated = errors.New("the source's COPY stream ended before its last row")

func malformed(what string) error {
	return fmt.Errorf("the source's COPY stream is malformed: %s", what)
}

// Stream takes rows, either as a binary COPY or one by one.
type Stream interface {
	io.WriteCloser
	// Row takes a row that is split already, and may change the list of its cells.
	Row(cells [][]byte) error
}

// NewRows splits a binary COPY stream, written in pieces of any size, into rows of width cells. A nil
// cell is NULL, and cells are valid only during the call. Close fails unless the stream was complete.
func NewRows(width int, each func(cells [][]byte) error) Stream {
	return &rows{cells: make([][]byte, width), each: each}
}

type rows struct {
	cells [][]byte
	each  func(cells [][]byte) error
	// pending is the start of a row that a write cut short. PostgreSQL sends whole rows, so it is
	// usually empty, and the cells point into the caller's buffer.
	pending        []byte
	started, ended bool
	err            error
}

func (r *rows) Write(p []byte) (int, error) {
	if r.err != nil {
		return 0, r.err
	}
	data := p
	if len(r.pending) > 0 {
		r.pending = append(r.pending, p...)
		data = r.pending
	}
	rest := data
	for len(rest) > 0 {
		n, err := r.next(rest)
		if err != nil {
			r.err = err
			return 0, err
		}
		if n == 0 {
			break
		}
		rest = rest[n:]
	}
	if len(rest) != len(r.pending) {
		r.pending = append(r.pending[:0], rest...)
	}
	return len(p), nil
}

func (r *rows) Row(cells [][]byte) error {
	if r.err != nil {
		return r.err
	}
	return r.each(cells)
}

func (r *rows) Close() error {
	if r.err == nil && !r.ended {
		r.err = errTruncated
	}
	return r.err
}

// next consumes the header, a row or the trailer, and returns its length: zero if it is incomplete.
func (r *rows) next(data []byte) (int, error) {
	switch {
	case r.ended:
		return 0, malformed("it goes on after its trailer")
	case !r.started:
		return r.header(data)
	case len(data) < 2:
		return 0, nil
	}
	width := int(int16(binary.BigEndian.Uint16(data)))
	if width == -1 {
		r.ended = true
		return 2, nil
	}
	cells := r.cells
	if width != len(cells) {
		return 0, malformed(fmt.Sprintf("a row has %d columns, not %d", width, len(cells)))
	}
	at := 2
	for i := range cells {
		if len(data)-at < 4 {
			return 0, nil
		}
		size := int(int32(binary.BigEndian.Uint32(data[at:])))
		at += 4
		switch {
		case size > len(data)-at:
			return 0, nil
		case size >= 0:
			cells[i] = data[at : at+size : at+size]
			at += size
		case size == -1:
			cells[i] = nil
		default:
			return 0, malformed("a value has a negative length")
		}
	}
	return at, r.each(cells)
}

func (r *rows) header(data []byte) (int, error) {
	const fixed = len(copySignature) + 8
	if len(data) < fixed {
		return 0, nil
	}
	// The upper half of the flags announces changes of format that a reader must not ignore.
	if !bytes.HasPrefix(data, []byte(copySignature+"\x00\x00")) {
		return 0, malformed("it does not start with the binary format's header")
	}
	size := fixed + int(binary.BigEndian.Uint32(data[fixed-4:]))
	if len(data) < size {
		return 0, nil
	}
	r.started = true
	return size, nil
}
