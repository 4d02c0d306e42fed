// Package verify checks the files of closes with nothing but those files.
package verify

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/folder"
	"github.com/tidemark-dev/tidemark/internal/report"
	"github.com/tidemark-dev/tidemark/internal/signing"
)

// Result is what was found. Its JSON fields are a public contract.
type Result struct {
	Closes []*Close `json:"closes"`
	// Faults are what is wrong with the files, and Notes what could not be checked or should be known.
	Faults []Remark `json:"faults"`
	Notes  []Remark `json:"notes"`
}

// Close is one revision whose evidence has its hash.
type Close struct {
	File       string      `json:"file"`
	Table      string      `json:"table"`
	Period     string      `json:"period"`
	Revision   int         `json:"revision"`
	Format     int         `json:"format"`
	Hash       string      `json:"hash"`
	Matched    bool        `json:"matched"`
	Signatures []Signature `json:"signatures"`

	sealed evidence.Sealed
	// chained says that the close was found below a folder of periods, which should have every close that it names.
	chained bool
	// alone says that it was asked for by its file, so that the rest of its folder was not read.
	alone bool
}

// Remark is about one file.
type Remark struct {
	File string `json:"file"`
	Text string `json:"text"`
}

type verifier struct {
	Result
	signers *signing.Signers
	// seen has the files that have been dealt with.
	seen map[string]bool
	catalog
}

// Paths checks files of closes, periods' folders, and folders of those. Signers may be nil.
func Paths(paths []string, signers *signing.Signers) (Result, error) {
	v := &verifier{Result: Result{[]*Close{}, []Remark{}, []Remark{}}, signers: signers, seen: map[string]bool{}}
	var others []string
	for _, path := range paths {
		rest, err := v.gather(filepath.Clean(path))
		if err != nil {
			return Result{}, fault.Wrap(fault.Usage, err, "give a folder that `tidemark close` wrote, or a close's JSON file")
		}
		others = append(others, rest...)
	}
	v.catalog = catalogOf(v.Closes)
	for _, c := range v.Closes {
		v.checkArithmetic(c)
		v.checkChain(c)
		v.checkSignatures(c)
		v.checkFiles(c)
	}
	for _, path := range others {
		v.checkOther(path)
	}
	if len(v.Closes)+len(v.Faults) == 0 {
		return Result{}, fault.New(fault.Usage, strings.Join(paths, ", ")+" has no evidence of a close", "give a folder that `tidemark close` wrote, or a close's JSON file")
	}
	return v.Result, nil
}

func (v *verifier) fault(file, format string, args ...any) {
	v.Faults = append(v.Faults, Remark{file, fmt.Sprintf(format, args...)})
}

func (v *verifier) note(file, format string, args ...any) {
	v.Notes = append(v.Notes, Remark{file, fmt.Sprintf(format, args...)})
}

var (
	// closeFile matches the name of any of a close's files, and captures its stem and its ending.
	closeFile = regexp.MustCompile(`^(.+-r\d+(?:-[0-9a-f]{12}(?:-\d+)?)?)(\.json|\.html|\.totals\.csv|\.changes\.csv|\.signoff-\d+\.txt(?:\.sig)?)$`)
	indexFile = regexp.MustCompile(`^index(-[0-9a-f]{12})?\.html$`)
)

// gather opens the closes at a path, and returns the other files there.
func (v *verifier) gather(path string) (others []string, _ error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return v.gatherFolder(path, false)
	}
	switch parts := closeFile.FindStringSubmatch(path); {
	case indexFile.MatchString(filepath.Base(path)):
		return v.gatherFolder(filepath.Dir(path), false)
	case parts != nil:
		path, others = parts[1]+folder.Evidence, []string{path}
	}
	v.open(path, Close{alone: true})
	return others, nil
}

func (v *verifier) gatherFolder(dir string, chained bool) (others []string, _ error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch info, err := os.Stat(path); {
		case strings.HasPrefix(entry.Name(), ".") && !closeFile.MatchString(entry.Name()), strings.HasPrefix(entry.Name(), "._"):
			// File managers leave these.
		case err == nil && info.IsDir() && !chained:
			rest, err := v.gatherFolder(path, true)
			if err != nil {
				return nil, err
			}
			others = append(others, rest...)
		case strings.HasSuffix(path, folder.Evidence) && (closeFile.MatchString(entry.Name()) || hasEvidence(path)):
			v.open(path, Close{chained: chained})
		default:
			others = append(others, path)
		}
	}
	return others, err
}

// hasEvidence tells a close's JSON that was renamed from any other.
func hasEvidence(path string) bool {
	var file evidence.Sealed
	text, err := folder.Read(path)
	return err == nil && json.Unmarshal(text, &file) == nil && file.Document != nil
}

// IsEvidence reports whether a path leads to one of a close's files, or to a page of closes.
func IsEvidence(path string) bool {
	page, err := folder.Read(path)
	parts := closeFile.FindStringSubmatch(folder.Resolve(path))
	return err == nil && (hasEvidence(path) || report.Read(page).Closes != nil || parts != nil && hasEvidence(parts[1]+folder.Evidence))
}

// read reports false, and a fault, if it cannot.
func (v *verifier) read(path string) ([]byte, bool) {
	v.seen[path] = true
	text, err := folder.Read(path)
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		v.fault(path, "cannot be read: %v", e.Err)
	}
	return text, err == nil
}

// maxSignatures bounds the work that a damaged file can cause.
const maxSignatures = 1000

func (v *verifier) open(path string, c Close) {
	if v.seen[path] {
		return
	}
	text, ok := v.read(path)
	if !ok {
		return
	}
	sealed, err := decode(text)
	if err != nil {
		v.fault(path, "%v", err)
		return
	}
	e := sealed.Close
	c.File, c.Table, c.Period, c.Revision, c.Format, c.Hash, c.Matched = path, e.Table, e.Period.Name, e.Revision, e.Format, sealed.Hash, e.Matched
	c.sealed, c.Signatures = sealed, []Signature{}
	v.Closes = append(v.Closes, &c)
	if named, err := evidence.ParsePeriod(filepath.Base(filepath.Dir(path)), "UTC"); err == nil && named.Name != c.Period && len(named.Name) == len(c.Period) {
		v.fault(path, "it is a close of %s, in the folder of %s", c.Period, named.Name)
	}
}

func decode(text []byte) (evidence.Sealed, error) {
	var file struct {
		Format     int               `json:"format"`
		Hash       string            `json:"hash"`
		Document   json.RawMessage   `json:"evidence"`
		Signatures []json.RawMessage `json:"signatures"`
	}
	err := evidence.DecodeObject(text, &file)
	errNewer := fmt.Errorf("%w, so it cannot be checked: upgrade Tidemark", evidence.ErrNewer)
	switch {
	case file.Format > evidence.Format:
		return evidence.Sealed{}, errNewer
	case err != nil:
		return evidence.Sealed{}, fmt.Errorf("it is damaged, or is not the JSON of a close (%.200s)", err.Error())
	case file.Document == nil || file.Hash == "" || file.Format < 1 || len(file.Signatures) > maxSignatures:
		return evidence.Sealed{}, errors.New("it is damaged, or is not the JSON of a close")
	case evidence.Hash(file.Document) != file.Hash:
		return evidence.Sealed{}, fmt.Errorf("the evidence does not have the hash %.12s: it has been edited or reformatted", file.Hash)
	}
	signatures := make([][]byte, len(file.Signatures))
	for i, s := range file.Signatures {
		signatures[i] = s
	}
	sealed, err := evidence.Open(file.Document, file.Hash, signatures)
	switch c := sealed.Close; {
	case errors.Is(err, evidence.ErrNewer):
		return sealed, errNewer
	case err != nil:
		return sealed, fmt.Errorf("it is damaged (%.200s)", err.Error())
	case c.Format != file.Format || c.Table == "" || c.Period.Name == "" || c.Revision < 1:
		return sealed, errors.New("it is damaged: the evidence lacks its format, table, period or revision")
	case sealed.Close.CheckShape() != nil:
		return sealed, errors.New("it is damaged: the totals do not have the columns that the evidence names")
	}
	return sealed, nil
}

// checkOther deals with a file that belongs to no close that could be opened.
func (v *verifier) checkOther(path string) {
	parts := closeFile.FindStringSubmatch(path)
	switch {
	case v.seen[path]:
	case indexFile.MatchString(filepath.Base(path)):
		v.checkIndex(path)
	case parts == nil:
		v.note(path, "it is not a file of a close, and was not checked")
	case !v.seen[parts[1]+folder.Evidence]:
		v.fault(path, "its evidence, %s, is missing", filepath.Base(parts[1])+folder.Evidence)
	case v.byFile[parts[1]+folder.Evidence] != nil:
		v.fault(path, "%s has nothing that this file could come from", filepath.Base(parts[1])+folder.Evidence)
	}
}
