package reconcile

import (
	"bytes"
	"os"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/diff"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

// backlog keeps the suspects that do not fit in memory, in one file for each batch.
type backlog struct {
	dir   string
	paths []string
}

func (b *backlog) add(suspects []schema.Key) error {
	var lines bytes.Buffer
	for _, key := range suspects {
		lines.WriteString(string(key)) // It is JSON, so it has no line break.
		lines.WriteByte('\n')
	}
	file, err := os.CreateTemp(b.dir, "suspects-")
	if err != nil {
		return diff.DiskError(err)
	}
	defer file.Close()
	b.paths = append(b.paths, file.Name())
	if _, err := lines.WriteTo(file); err != nil {
		return diff.DiskError(err)
	}
	return diff.DiskError(file.Close())
}

// take removes one batch of suspects.
func (b *backlog) take() (suspects []schema.Key, err error) {
	path := b.paths[0]
	b.paths = b.paths[1:]
	lines, err := os.ReadFile(path)
	if err != nil {
		return nil, diff.DiskError(err)
	}
	for line := range strings.Lines(string(lines)) {
		suspects = append(suspects, schema.Key(line[:len(line)-1]))
	}
	return suspects, diff.DiskError(os.Remove(path))
}
