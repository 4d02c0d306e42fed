package reconcile

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/tidemark-dev/tidemark/internal/diff"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

// backlog keeps the suspects that do not fit in memory, as sorted runs in one file. It gives each key back once.
type backlog struct {
	dir  string
	file *os.File
	size int64
	// runs are those that have keys left, in the order of their next key.
	runs []*run
}

type run struct {
	next schema.Key
	rest *bufio.Reader
}

func (b *backlog) has() bool { return b != nil && len(b.runs) > 0 }

// add sorts the suspects in place.
func (b *backlog) add(suspects []schema.Key) (err error) {
	if b.file == nil {
		if b.file, err = os.CreateTemp(b.dir, "suspects-"); err != nil {
			return diff.DiskError(err)
		}
	}
	start, lines := b.size, bufio.NewWriterSize(b.file, 64<<10)
	for _, key := range load.Distinct(suspects) {
		// A key is JSON, so it has no line break. Flush reports any error.
		_, _ = lines.WriteString(string(key))
		_ = lines.WriteByte('\n')
		b.size += int64(len(key)) + 1
	}
	if err := lines.Flush(); err != nil {
		return diff.DiskError(err)
	}
	return b.advance(&run{rest: bufio.NewReader(io.NewSectionReader(b.file, start, b.size-start))})
}

// advance reads a run's next key, and puts the run in its place unless it has ended.
func (b *backlog) advance(r *run) error {
	line, err := r.rest.ReadString('\n')
	if errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return diff.DiskError(err)
	}
	r.next = schema.Key(line[:len(line)-1])
	at, _ := slices.BinarySearchFunc(b.runs, r.next, func(other *run, key schema.Key) int { return cmp.Compare(other.next, key) })
	b.runs = slices.Insert(b.runs, at, r)
	return nil
}

// take removes the first n keys, or fewer once they have come to so many bytes.
func (b *backlog) take(n int, bytes int64) ([]schema.Key, error) {
	suspects := make([]schema.Key, 0, n)
	for b.has() {
		first := b.runs[0]
		if len(suspects) == 0 || first.next != suspects[len(suspects)-1] {
			if len(suspects) == n || bytes <= 0 {
				break
			}
			suspects, bytes = append(suspects, first.next), bytes-int64(len(first.next))
		}
		b.runs = slices.Delete(b.runs, 0, 1)
		if err := b.advance(first); err != nil {
			return nil, err
		}
	}
	return suspects, nil
}

// clear drops the keys and the file.
func (b *backlog) clear() {
	if b.file != nil {
		_ = b.file.Close()
		_ = os.Remove(b.file.Name())
	}
	*b = backlog{dir: b.dir}
}
