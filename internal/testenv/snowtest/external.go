package snowtest

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest/snowsql"
)

// Storage is a bucket as Snowflake reaches it, with credentials of its own.
type Storage interface {
	List(ctx context.Context, prefix string) (keys []string, err error)
	// Download returns fs.ErrNotExist for a missing key.
	Download(ctx context.Context, key, path string) error
}

type externalStage struct {
	// bucket is the URL up to the prefix.
	bucket, prefix string
	storage        Storage
}

// SetExternalStage creates or replaces a stage, as an administrator would. A schema in another database is "DATABASE.SCHEMA".
func (s *Server) SetExternalStage(schema, name, url string, storage Storage) {
	parts := strings.SplitAfterN(url, "/", 4)
	prefix := strings.Join(parts[3:], "")
	s.external.Store(snowsql.Name{Schema: schema, Object: name}, externalStage{strings.TrimSuffix(url, prefix), prefix, storage})
}

func (s *Server) externalStage(name snowsql.Name) (externalStage, bool) {
	found, _ := s.external.Load(name)
	stage, ok := found.(externalStage)
	return stage, ok
}

func stageFailure(cause string) error {
	return refusal(91003, "22000", "Failure using stage area. Cause: ["+cause+"]")
}

func (s *Server) describeStage(name snowsql.Name) (replyData, error) {
	var url string
	if stage, ok := s.externalStage(name); ok {
		url = `["` + stage.bucket + stage.prefix + `"]`
	} else if _, err := s.stages.existing(name); err != nil {
		return replyData{}, err
	}
	return report([]string{"parent_property", "property", "property_type", "property_value", "property_default"},
		[]string{"STAGE_FILE_FORMAT", "TYPE", "String", "CSV", "CSV"},
		[]string{"STAGE_LOCATION", "URL", "String", url, ""},
	), nil
}

// list refuses REMOVE, because the documented role of the storage integration may only read.
func (e externalStage) list(ctx context.Context, st snowsql.Statement) (replyData, error) {
	keys, err := e.storage.List(ctx, e.prefix+st.Location.Path)
	if err != nil || st.Kind == snowsql.Remove {
		return replyData{}, stageFailure("Access Denied (Status Code: 403; Error Code: AccessDenied)")
	}
	rows := make([][]string, len(keys))
	for i, key := range keys {
		rows[i] = []string{e.bucket + key}
	}
	return report([]string{"name"}, rows...), nil
}

// filesOf returns a COPY's files on this machine, where they stay until release.
func (s *Server) filesOf(ctx context.Context, st snowsql.Statement) (files []stagedFile, release func(), err error) {
	stage, ok := s.externalStage(st.Location.Stage)
	if !ok {
		files, err = s.stages.named(st)
		return files, func() {}, err
	}
	dir, err := os.MkdirTemp(filepath.Dir(s.stages.root), "download-")
	if err == nil {
		files, err = stage.download(ctx, st, dir)
	}
	return files, func() { _ = os.RemoveAll(dir) }, err
}

func (e externalStage) download(ctx context.Context, st snowsql.Statement, dir string) (files []stagedFile, _ error) {
	if len(st.Files) == 0 || !st.Force {
		return nil, refusal(1003, "42000", "the test server copies from an external stage only with FILES and FORCE")
	}
	for _, name := range st.Files {
		key, path := e.prefix+st.Location.Path+name, filepath.Join(dir, folderName(name))
		switch err := e.storage.Download(ctx, key, path); {
		case errors.Is(err, fs.ErrNotExist):
			return nil, refusal(100112, "22000", "Remote file '"+e.bucket+key+"' was not found.")
		case err != nil:
			return nil, refusal(100089, "42501", "Failed to access remote file: access denied. Please check your credentials")
		}
		files = append(files, stagedFile{path: path, version: key})
	}
	return files, nil
}
