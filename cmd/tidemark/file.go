package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/tidemark-dev/tidemark/internal/fault"
)

// writeFile leaves an earlier file whole if it fails.
func writeFile(path string, render func(io.Writer) error) error {
	var content bytes.Buffer
	if err := render(&content); err != nil {
		return err
	}
	if err := replace(path, content.Bytes()); err != nil {
		return fault.Wrap(fault.Setup, fmt.Errorf("write %s: %w", path, err), "choose another place with --out")
	}
	return nil
}

func replace(path string, content []byte) error {
	mode := os.FileMode(0o666)
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, content, mode) // A link or a device must stay one.
	} else if err == nil {
		mode = info.Mode().Perm()
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	partial := fmt.Sprintf("%s.%d.partial", path, os.Getpid())
	defer func() { _ = os.Remove(partial) }() // It is gone if all went well.
	if err := os.WriteFile(partial, content, mode); err != nil {
		return err
	}
	return os.Rename(partial, path)
}
