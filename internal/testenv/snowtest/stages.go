package snowtest

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest/snowsql"
)

// stages keeps each stage in the folder root/SCHEMA/STAGE. The driver copies files there itself.
type stages struct {
	root string
}

func folderName(name string) string { return strings.ReplaceAll(url.PathEscape(name), ".", "%2E") }

func (s stages) folder(stage snowsql.Name) string {
	return filepath.Join(s.root, folderName(stage.Schema), folderName(stage.Object))
}

func (s stages) existing(stage snowsql.Name) (string, error) {
	if _, err := os.Stat(s.folder(stage)); err != nil {
		return "", notFound("Stage", stage)
	}
	return s.folder(stage), nil
}

func (s stages) create(stage snowsql.Name, mayExist bool) error {
	if _, err := s.existing(stage); err == nil && !mayExist {
		return refusal(2002, "42710", "SQL compilation error: Object '"+stage.String()+"' already exists.")
	}
	return os.MkdirAll(s.folder(stage), 0o700)
}

func (s stages) dropSchema(schema string) error {
	return os.RemoveAll(filepath.Join(s.root, folderName(schema)))
}

// filesUnder lists the files whose path below dir starts with prefix. A prefix is not a folder:
// "a/1" also finds "a/10/x".
func filesUnder(dir, prefix string) []string {
	var files []string
	start := path.Dir(prefix + "x")
	_ = fs.WalkDir(os.DirFS(dir), start, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.HasPrefix(name, prefix) {
			files = append(files, name)
		}
		return nil // a folder may be missing, or be removed meanwhile
	})
	return files
}

func (s *Server) listOrRemove(ctx context.Context, st snowsql.Statement) (replyData, error) {
	if stage, ok := s.externalStage(st.Location.Stage); ok {
		return stage.list(ctx, st)
	}
	dir, err := s.stages.existing(st.Location.Stage)
	if err != nil {
		return replyData{}, err
	}
	var rows [][]string
	for _, name := range filesUnder(dir, st.Location.Path) {
		rows = append(rows, []string{name})
		if st.Kind != snowsql.Remove {
			continue
		}
		if err := os.Remove(filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return replyData{}, err
		}
	}
	return report([]string{"name"}, rows...), nil
}

// StagedFiles lists the files that are on a stage now, as SCHEMA/STAGE/path.
func (s *Server) StagedFiles() []string { return filesUnder(s.stages.root, "") }

func (s *Server) put(st snowsql.Statement) (replyData, error) {
	if _, ok := s.externalStage(st.Location.Stage); ok {
		return replyData{}, stageFailure("GET and PUT commands are not supported with external stage")
	}
	dir, err := s.stages.existing(st.Location.Stage)
	if err != nil {
		return replyData{}, err
	}
	dir = filepath.Join(dir, st.Location.Path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return replyData{}, err
	}
	sources, _ := filepath.Glob(st.Source) // the driver reports a pattern that is bad or finds nothing
	for _, source := range sources {
		if info, err := os.Stat(source); err == nil {
			s.count(func(u *Usage) { u.StagedFiles, u.StagedBytes = u.StagedFiles+1, u.StagedBytes+info.Size() })
		}
		if st.Force { // the driver would write over the old file without truncating it
			_ = os.Remove(filepath.Join(dir, filepath.Base(source)))
		}
	}
	return replyData{
		Command: "UPLOAD", Sources: []string{st.Source}, SourceCompression: "auto_detect",
		AutoCompress: st.Compress, Overwrite: st.Force, Parallel: st.Parallel, Stage: s.stageAt(dir),
	}, nil
}
