package cut

import (
	"bufio"
	"errors"
	"fmt"
	"os"

	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

// keyFile keeps keys on disk, one to a line, because a cut is one transaction however many rows it deletes.
type keyFile struct {
	path string
	// synced counts the first keys, which a sync has found. A comparison found the rest.
	count, synced int64
}

func (f *keyFile) add(keys []schema.Key) error {
	if len(keys) == 0 {
		return nil
	}
	file, err := os.OpenFile(f.path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	w := bufio.NewWriter(file)
	for _, key := range keys {
		_, _ = w.WriteString(string(key) + "\n") // Flush reports the first error.
	}
	f.count += int64(len(keys))
	return errors.Join(w.Flush(), file.Close())
}

// each calls use with a batch of keys at a time.
func (f *keyFile) each(use func(keys []schema.Key, repaired bool) error) error {
	file, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // It was only read.
	r := bufio.NewReader(file)
	for done := int64(0); done < f.count; {
		end, repaired := f.synced, done >= f.synced
		if repaired {
			end = f.count
		}
		keys := make([]schema.Key, min(end-done, load.DeletesPerBatch))
		done += int64(len(keys))
		for i := range keys {
			line, err := r.ReadString('\n')
			if err != nil {
				return fmt.Errorf("read the keys to delete: %w", err)
			}
			keys[i] = schema.Key(line[:len(line)-1])
		}
		if err := use(keys, repaired); err != nil {
			return err
		}
	}
	return nil
}
