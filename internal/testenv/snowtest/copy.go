package snowtest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest/snowsql"
)

type stagedFile struct {
	path string
	// version changes when the file is overwritten.
	version string
}

func (s *session) copyInto(ctx context.Context, st snowsql.Statement) (replyData, error) {
	files, release, err := s.server.filesOf(ctx, st)
	defer release()
	if err == nil && !st.Force {
		files, err = s.notYetLoaded(ctx, st.Table, files)
	}
	if err != nil {
		return replyData{}, err
	}
	if len(files) == 0 {
		return report([]string{"status"}, []string{"Copy executed with 0 files processed."}), nil
	}

	paths, loads := make([]string, len(files)), make([]string, len(files))
	for i, file := range files {
		paths[i] = snowsql.Literal(globEscaper.Replace(file.path))
		loads[i] = fmt.Sprintf("(%s, %s)", snowsql.Literal(st.Table.String()), snowsql.Literal(file.version))
	}
	list := "[" + strings.Join(paths, ", ") + "]"
	// A folder such as date=2026-03-29 must not become a column.
	if _, err := s.write(ctx, st.SQL+" FROM read_parquet("+list+", hive_partitioning = false)"); err != nil {
		return replyData{}, err
	}
	if _, err := s.write(ctx, "INSERT INTO "+loadsTable+" VALUES "+strings.Join(loads, ", ")); err != nil {
		return replyData{}, err
	}
	sizes, err := queryText(ctx, s.conn, asText("SELECT file_name, num_rows FROM parquet_file_metadata("+list+")"))
	rows := make([][]string, len(sizes))
	for i, size := range sizes {
		rows[i] = []string{filepath.Base(size[0].String), "LOADED", size[1].String, size[1].String}
	}
	return report([]string{"file", "status", "rows_parsed", "rows_loaded"}, rows...), err
}

var globEscaper = strings.NewReplacer(`*`, `[*]`, `?`, `[?]`, `[`, `[[]`)

// named returns a COPY's files. Each name in FILES is appended to the path as it is, and must exist.
func (s stages) named(st snowsql.Statement) ([]stagedFile, error) {
	dir, err := s.existing(st.Location.Stage)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, file := range st.Files {
		names = append(names, st.Location.Path+file)
	}
	if names == nil {
		names = filesUnder(dir, st.Location.Path)
	}
	files := make([]stagedFile, len(names))
	for i, name := range names {
		path := filepath.Join(dir, name)
		info, err := os.Stat(path)
		if err != nil || !filepath.IsLocal(name) {
			return nil, refusal(100112, "22000", "Remote file '"+name+"' was not found.")
		}
		files[i] = stagedFile{path: path, version: fmt.Sprint(path, " ", info.ModTime().UnixNano())}
	}
	return files, nil
}

func (s *session) notYetLoaded(ctx context.Context, table snowsql.Name, files []stagedFile) ([]stagedFile, error) {
	loaded, err := queryText(ctx, s.conn, "SELECT version FROM "+loadsTable+" WHERE target = "+snowsql.Literal(table.String()))
	for _, row := range loaded {
		files = slices.DeleteFunc(files, func(file stagedFile) bool { return file.version == row[0].String })
	}
	return files, err
}

// forgetLoads is part of TRUNCATE, but not of DELETE.
func (s *session) forgetLoads(ctx context.Context, table snowsql.Name) error {
	_, err := s.write(ctx, "DELETE FROM "+loadsTable+" WHERE target = "+snowsql.Literal(table.String()))
	return err
}
