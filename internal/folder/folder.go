// Package folder says which files a close is written to, and reads them back.
package folder

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/report"
	"github.com/tidemark-dev/tidemark/internal/textfile"
)

// Index is the one page for several closes of a period.
const Index = "index.html"

// The endings of a close's files.
const (
	Page     = ".html"
	Evidence = ".json"
	Totals   = ".totals.csv"
	Changes  = ".changes.csv"
)

// File is one of a close's files.
type File struct {
	Path, Ending string
	Write        func(io.Writer) error
}

// Files lists the files of a close whose paths begin with stem. The page and the JSON come first.
func Files(stem string, sealed evidence.Sealed) (files []File) {
	add := func(ending string, write func(io.Writer) error) {
		files = append(files, File{stem + ending, ending, write})
	}
	text := func(content string) func(io.Writer) error {
		return func(w io.Writer) error {
			_, err := io.WriteString(w, content)
			return err
		}
	}
	add(Page, func(w io.Writer) error { return report.Close(w, []evidence.Sealed{sealed}) })
	// Not indented: the hash covers the evidence's exact bytes.
	add(Evidence, func(w io.Writer) error { return json.NewEncoder(w).Encode(sealed) })
	add(Totals, func(w io.Writer) error { return report.Totals(w, sealed) })
	if changes := sealed.Close.Changes(); slices.ContainsFunc(changes, func(t evidence.TableChanges) bool { return t.Rows > 0 }) {
		add(Changes, func(w io.Writer) error { return report.Changes(w, changes) })
	}
	for i, s := range sealed.Signatures {
		if s.HasKey() {
			add(fmt.Sprintf(".signoff-%d.txt", i+1), text(s.Statement))
			add(fmt.Sprintf(".signoff-%d.txt.sig", i+1), text(s.SSH))
		}
	}
	return files
}

// Place is where in a folder a close's files belong.
type Place struct {
	Stem string
	// Current says that the close is there already, with all its signatures.
	Current bool
	// Taken is the file that has the usual name, if the close is about to get another for that reason.
	Taken string
}

// Find returns the first place where writing a close loses no other evidence and no signature. A new target counts
// revisions from 1 again, so the usual name may be taken.
func Find(dir string, table config.Table, sealed evidence.Sealed) Place {
	name := url.PathEscape(table.As)
	if table.IsGroup() {
		name = "group." + url.PathEscape(table.Group)
	}
	usual := filepath.Join(dir, fmt.Sprintf("%s-r%d", name, sealed.Close.Revision))
	place := Place{Stem: usual}
	for n := 1; ; n++ {
		var there evidence.Sealed
		text, err := Read(place.Stem + Evidence)
		switch {
		case err == nil && json.Unmarshal(text, &there) == nil && there.Hash == sealed.Hash && hasAll(sealed, there.Signatures):
			return Place{Stem: place.Stem, Current: len(there.Signatures) == len(sealed.Signatures)}
		case !exists(place.Stem+Evidence) && !showsOther(place.Stem+Page, sealed.Hash):
			return place
		}
		place = Place{Stem: fmt.Sprintf("%s-%.12s", usual, sealed.Hash), Taken: usual + Evidence}
		if n > 1 {
			place.Stem += fmt.Sprintf("-%d", n)
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func showsOther(path, hash string) bool {
	page, err := Read(path)
	return err == nil && !bytes.Contains(page, []byte(hash))
}

func hasAll(sealed evidence.Sealed, signatures []evidence.Signature) bool {
	return !slices.ContainsFunc(signatures, func(s evidence.Signature) bool {
		return !slices.ContainsFunc(sealed.Signatures, func(own evidence.Signature) bool {
			return own.Actor == s.Actor && own.At.Equal(s.At) && own.SSH == s.SSH
		})
	})
}

// Aside names the file in which an index is kept that cannot be brought up to date.
func Aside(index string, page []byte) string {
	sum := sha256.Sum256(page)
	return fmt.Sprintf("%s-%x%s", strings.TrimSuffix(index, Page), sum[:6], Page)
}

// maxBytes bounds the time and memory that a damaged file can cost.
const maxBytes = 256 << 20

// Read returns a file's text, whichever encoding it has since been saved in.
func Read(path string) ([]byte, error) {
	data, err := ReadBytes(path)
	return textfile.Decode(data), err
}

// ReadBytes refuses, without opening it, a file that could be slow to read or never end.
func ReadBytes(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, &fs.PathError{Op: "read", Path: path, Err: errors.New("it is not a regular file")}
	case info.Size() > maxBytes:
		return nil, &fs.PathError{Op: "read", Path: path, Err: fmt.Errorf("it is larger than the limit of %d MiB", maxBytes>>20)}
	}
	return os.ReadFile(path)
}
