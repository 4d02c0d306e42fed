package verify

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/folder"
)

// checkFiles makes each of a close's other files again, and compares what they say.
func (v *verifier) checkFiles(c *Close) {
	for _, file := range folder.Files(strings.TrimSuffix(c.File, folder.Evidence), c.sealed) {
		if file.Ending == folder.Evidence {
			continue
		}
		if _, err := os.Lstat(file.Path); errors.Is(err, fs.ErrNotExist) {
			// The first release wrote no CSV.
			if c.Format > 1 || file.Ending == folder.Page {
				v.note(file.Path, "it is not among these files, and was not checked")
			}
			continue
		}
		given, ok := v.read(file.Path)
		if !ok {
			continue
		}
		if file.Ending == folder.Page {
			v.checkPage(file.Path, given, []evidence.Sealed{c.sealed})
			continue
		}
		var made bytes.Buffer
		switch err := file.Write(&made); {
		case err != nil:
			v.fault(file.Path, "it cannot be checked: %v", err)
		case file.Ending == folder.Totals, file.Ending == folder.Changes:
			v.checkCSV(file.Path, given, made.Bytes())
		default:
			v.checkSignoffFile(file.Path, given, made.Bytes())
		}
	}
}

func (v *verifier) checkSignoffFile(path string, given, made []byte) {
	if !sameLines(given, made) {
		v.fault(path, "it is not the statement or the signature that the evidence's JSON has")
	} else if exact, err := folder.ReadBytes(path); err == nil && !bytes.Equal(exact, made) {
		v.note(path, "it was saved with other line ends or another encoding, as git's autocrlf does. Its text is intact, "+
			"but ssh-keygen needs the bytes that `tidemark close PERIOD --revision N` writes")
	}
}

// sameLines takes CRLF for LF.
func sameLines(a, b []byte) bool {
	crlf, lf := []byte("\r\n"), []byte("\n")
	return bytes.Equal(bytes.ReplaceAll(a, crlf, lf), bytes.ReplaceAll(b, crlf, lf))
}

// checkCSV allows any order of records and columns, and further columns.
func (v *verifier) checkCSV(path string, given, made []byte) {
	want, _ := csv.NewReader(bytes.NewReader(made)).ReadAll() // This process wrote it.
	reader := csv.NewReader(bytes.NewReader(given))
	header, err := reader.Read()
	if err != nil {
		v.fault(path, "it is damaged (%v)", err)
		return
	}
	places := make([]int, len(want[0]))
	for i, name := range want[0] {
		if places[i] = slices.Index(header, name); places[i] < 0 || slices.Contains(header[places[i]+1:], name) {
			v.fault(path, "it does not have exactly one column %q", name)
			return
		}
	}
	if len(header) > len(places) {
		v.note(path, "it has columns that this release does not write, and they were not checked")
	}
	left := map[string]int{}
	for _, record := range want[1:] {
		left[fmt.Sprintf("%q", record)]++
	}
	for range want[1:] {
		record, err := reader.Read()
		if err != nil {
			v.fault(path, "it lacks records that the evidence has, or is damaged (%v)", err)
			return
		}
		known := make([]string, len(places))
		for i, at := range places {
			known[i] = record[at]
		}
		key := fmt.Sprintf("%q", known)
		if left[key]--; left[key] < 0 {
			line, _ := reader.FieldPos(0)
			v.fault(path, "line %d is not what the evidence says: %.200q", line, strings.Join(known, ","))
			return
		}
	}
	if _, err := reader.Read(); !errors.Is(err, io.EOF) {
		v.fault(path, "it has more records than the evidence")
	}
}
