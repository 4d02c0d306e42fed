package snowflake

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/snowflakedb/gosnowflake/v2"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
)

// partBytes is the least part of an upload that S3 takes. A PUT holds six in memory, and the driver's
// default is 64 MB.
const partBytes = 5 << 20

// location names a folder of the stage. Stage paths are prefixes, so it always ends with a slash.
func (d dialect) location(folder string) string {
	return literal("@" + d.stage + "/" + strings.Trim(folder, "/") + "/")
}

// globEscaper keeps the driver from reading a folder's name as a pattern.
var globEscaper = strings.NewReplacer(`*`, `[*]`, `?`, `[?]`, `[`, `[[]`, `\`, `[\\]`)

// put names one file. For a presigned URL the driver sends the statement again for each file, and
// would then ask for the wrong name if it held a wildcard.
func (d dialect) put(file, folder string) string {
	return fmt.Sprintf("PUT %s %s PARALLEL = 4 AUTO_COMPRESS = FALSE OVERWRITE = TRUE",
		literal("file://"+globEscaper.Replace(filepath.ToSlash(file))), d.location(folder))
}

// Stage uploads through a private folder of links, under names that are plain and never reused,
// whatever the files are called locally.
func (s *session) Stage(ctx context.Context, folder string, files []string) (warehouse.Staged, error) {
	staged := warehouse.Staged{Folder: folder}
	if len(files) == 0 {
		return staged, nil
	}
	// Beside the files, it is swept with them if this process is killed.
	dir, err := os.MkdirTemp(filepath.Dir(files[0]), "tidemark-put-")
	if err != nil {
		return staged, localFault(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if staged.Files, err = link(dir, files); err != nil {
		return staged, localFault(err)
	}

	for _, name := range staged.Files {
		if err := s.put(ctx, filepath.Join(dir, name), folder); err != nil {
			return staged, err
		}
	}
	return staged, nil
}

func (s *session) put(ctx context.Context, file, folder string) error {
	put := s.target.dialect.put(file, folder)
	lines, err := s.upload(ctx, put)
	if numberOf(err) == codeNotFound {
		// Somebody dropped the stage, which holds nothing between loads.
		if _, err := s.Exec(ctx, s.target.dialect.createStage()); err != nil {
			return err
		}
		lines, err = s.upload(ctx, put)
	}
	if err != nil {
		return s.fail(ctx, err)
	}
	// PUT reports a file that it skipped only in its result.
	var status string
	if len(lines) == 1 && lines[0]["target"] == filepath.Base(file) {
		status = lines[0]["status"]
	}
	if status != "UPLOADED" {
		return fault.New(fault.Transient, fmt.Sprintf("PUT did not upload %s: its status is %q", file, status),
			"nothing was loaded; the next attempt stages it again")
	}
	return nil
}

// upload runs a PUT within a limit, since the driver would wait out a stalled one five times over.
func (s *session) upload(ctx context.Context, put string) ([]map[string]string, error) {
	if s.conn.folder != "" {
		// The system may have swept it while the session was idle.
		if err := os.MkdirAll(s.conn.folder, 0o700); err != nil {
			return nil, localFault(err)
		}
	}
	limit := s.conn.uploadLimit
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	lines, err := s.report(gosnowflake.WithFileTransferOptions(ctx, &gosnowflake.SnowflakeFileTransferOptions{MultiPartThreshold: partBytes}), put)
	if err != nil && ctx.Err() != nil {
		err = fault.New(fault.Transient, fmt.Sprintf("an upload to the stage did not end within %s", limit),
			"check the network to the stage's storage; on a slow one, raise cloudStorageTimeout in target.snowflake.dsn")
	}
	return lines, err
}

func link(dir string, files []string) ([]string, error) {
	prefix := rand.Text()[:12]
	names := make([]string, len(files))
	for i, file := range files {
		path, err := filepath.Abs(file)
		if err != nil {
			return nil, err
		}
		if _, err := os.Stat(path); err != nil {
			return nil, err
		}
		names[i] = fmt.Sprintf("%s-%d.parquet", prefix, i)
		if err := os.Symlink(path, filepath.Join(dir, names[i])); err != nil {
			return nil, err
		}
	}
	return names, nil
}

func localFault(err error) error {
	return fault.Wrap(fault.Transient, fmt.Errorf("prepare files for the stage: %w", err),
		"check that the temporary folder (TMPDIR) is writable and has room")
}

func (s *session) Unstage(ctx context.Context, folder string) error {
	_, err := s.report(ctx, "REMOVE "+s.target.dialect.location(folder))
	if err == nil || numberOf(err) == codeNotFound {
		return nil
	}
	return s.fail(ctx, err)
}

// stageExists serves a role that was given a stage but may not create one, which IF NOT EXISTS does not excuse.
func (s *session) stageExists(ctx context.Context) bool {
	_, err := s.report(ctx, "LIST "+s.target.dialect.location("_tm_probe"))
	return err == nil
}
