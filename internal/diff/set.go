// Package diff finds where two large multisets of hashes differ, in bounded memory. It sorts hashes
// into buckets by their own value, so it does not depend on how either side orders keys, and it looks
// closer only at buckets whose count or sum differs.
package diff

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"os"
	"slices"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
)

// mostBuckets bounds a side's summary, at 4 MiB.
const mostBuckets = 1 << 18

// BucketsFor returns a power of two that gives each bucket one to two times so many rows, or more in a very large set.
func BucketsFor(rows, perBucket int64) int {
	return min(1<<bits.Len64(uint64(rows/perBucket/2)), mostBuckets)
}

// Set is a Side that is kept in a temporary file.
type Set struct {
	buckets []warehouse.Bucket
	// pending hashes go into their buckets together, so that the processor overlaps the cache misses.
	pending []int64
	decode  func(raw []byte) (schema.Key, error)
	file    *os.File
	writer  *bufio.Writer
}

const (
	headerSize = 12
	bufferSize = 256 << 10
	maxPending = 4096
)

// NewSet makes an empty set in a folder. Keys are stored as they come, and decoded only if they differ.
func NewSet(dir string, buckets int, decode func(raw []byte) (schema.Key, error)) (*Set, error) {
	return newSet(dir, buckets, bufferSize, decode)
}

func newSet(dir string, buckets, buffer int, decode func(raw []byte) (schema.Key, error)) (*Set, error) {
	file, err := os.CreateTemp(dir, "hashes-")
	if err != nil {
		return nil, DiskError(err)
	}
	return &Set{buckets: make([]warehouse.Bucket, buckets), decode: decode, file: file, writer: bufio.NewWriterSize(file, buffer)}, nil
}

// DiskError adds the remedy to the error of a temporary file, if there is one.
func DiskError(err error) error {
	if err == nil {
		return nil
	}
	return fault.Wrap(fault.Transient, fmt.Errorf("use a temporary file: %w", err), "free some space, or set TMPDIR to a folder that has it")
}

// Add puts a non-negative hash in the set.
func (s *Set) Add(hash int64, rawKey []byte) error {
	if s.pending = append(s.pending, hash); len(s.pending) == maxPending {
		s.settle()
	}
	record := binary.LittleEndian.AppendUint64(s.writer.AvailableBuffer(), uint64(hash))
	record = binary.LittleEndian.AppendUint32(record, uint32(len(rawKey)))
	_, err := s.writer.Write(append(record, rawKey...))
	return DiskError(err)
}

func (s *Set) settle() []warehouse.Bucket {
	for _, hash := range s.pending {
		s.buckets[hash&int64(len(s.buckets)-1)].Add(hash)
	}
	s.pending = s.pending[:0]
	return s.buckets
}

// Len counts the hashes.
func (s *Set) Len() int64 { return s.Total().Count }

// Total summarises the hashes as one bucket.
func (s *Set) Total() (total warehouse.Bucket) {
	for _, bucket := range s.settle() {
		total.Merge(bucket)
	}
	return total
}

// Buckets implements Side.
func (s *Set) Buckets(context.Context) ([]warehouse.Bucket, error) { return s.settle(), nil }

// Each implements Side.
func (s *Set) Each(_ context.Context, buckets []int, each func(hash int64, key func() schema.Key)) (err error) {
	if err := s.writer.Flush(); err != nil {
		return DiskError(err)
	}
	wanted := make([]bool, len(s.buckets))
	for _, bucket := range buckets {
		wanted[bucket] = true
	}
	reader := io.NewSectionReader(s.file, 0, 1<<62)
	var raw []byte
	key := func() schema.Key {
		key, failure := s.decode(raw)
		err = errors.Join(err, failure)
		return key
	}
	var window []byte
	var used int
	for n := s.Len(); n > 0 && err == nil; n-- {
		if len(window)-used < headerSize || len(window)-used < recordSize(window[used:]) {
			var failure error
			if window, failure = refill(reader, window, used); failure != nil {
				return DiskError(failure)
			}
			used = 0
		}
		record := window[used:]
		size := recordSize(record)
		if hash := int64(binary.LittleEndian.Uint64(record)); wanted[hash&int64(len(wanted)-1)] {
			raw = record[headerSize:size]
			each(hash, key)
		}
		used += size
	}
	return err
}

func recordSize(header []byte) int { return headerSize + int(binary.LittleEndian.Uint32(header[8:])) }

// refill drops the used start of a window, and reads on until it begins with a whole record.
func refill(file io.Reader, window []byte, used int) ([]byte, error) {
	window = append(window[:0], window[used:]...)
	for len(window) < headerSize || len(window) < recordSize(window) {
		window = slices.Grow(window, bufferSize/2)
		n, err := file.Read(window[len(window):cap(window)])
		if n == 0 {
			return nil, err
		}
		window = window[:len(window)+n]
	}
	return window, nil
}

// Close removes the file.
func (s *Set) Close() {
	_ = s.file.Close()
	_ = os.Remove(s.file.Name())
}
