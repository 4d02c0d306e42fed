package hook

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/tidemark-dev/tidemark/job"
)

const keptBytes = 256 << 10

// tail keeps the end of what is written to it.
type tail struct{ data []byte }

func (t *tail) Write(p []byte) (int, error) {
	if t.data = append(t.data, p...); len(t.data) > 2*keptBytes {
		t.data = append(t.data[:0], t.bytes()...)
	}
	return len(p), nil
}

func (t *tail) bytes() []byte { return t.data[max(0, len(t.data)-keptBytes):] }

var notInFileNames = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// keep writes what may hold secrets or rows to a file that only the worker's user can read, and says where it is.
func (r *Runner) keep(call job.HookCall, what string, output []byte) string {
	load := call.Load
	sum := sha256.Sum256([]byte(load.Pipeline + "/" + load.Table))
	name := fmt.Sprintf("%.60s-%x-%d.log", notInFileNames.ReplaceAllString(load.Table, "_"), sum[:4], call.Index+1)
	path := filepath.Join(r.stateDir, "hooks", name)
	err := replaceFile(path, output)
	if err != nil { // A container's config is often read-only.
		path = filepath.Join(os.TempDir(), "tidemark-hook-"+name)
		err = replaceFile(path, output)
	}
	if err != nil {
		return fmt.Sprintf("%s was not kept: %v", what, err)
	}
	host, _ := os.Hostname() // The path alone still helps.
	return fmt.Sprintf("read %s in %s on %s", what, path, host)
}

// replaceFile renames a new file into place, so it follows no link that is already there.
func replaceFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return nil
}
