package snowflake

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
)

// maxCopyFiles is Snowflake's limit on a FILES list.
const maxCopyFiles = 1000

// An empty NULL_IF keeps the text \N, which the default would load as NULL.
const copyOptions = "FILE_FORMAT = (TYPE = PARQUET BINARY_AS_TEXT = FALSE NULL_IF = () " +
	"USE_LOGICAL_TYPE = TRUE USE_VECTORIZED_SCANNER = TRUE) FORCE = TRUE ON_ERROR = ABORT_STATEMENT"

func (d dialect) copyInto(c warehouse.Copy, files []string) string {
	names := make([]string, len(c.Fields))
	values := make([]string, len(c.Fields))
	for i, field := range c.Fields {
		names[i], values[i] = field.Name, copyValue(field)
	}
	listed := make([]string, len(files))
	for i, file := range files {
		listed[i] = literal(file)
	}
	return fmt.Sprintf("COPY INTO %s (%s) FROM (SELECT %s FROM %s) FILES = (%s) %s",
		c.Into, warehouse.QuoteAll("", names), strings.Join(values, ", "),
		d.location(c.From.Folder), strings.Join(listed, ", "), copyOptions)
}

func copyValue(field warehouse.CopyField) string {
	if field.File == "" {
		return field.SQL
	}
	cell := "$1:" + warehouse.Quote(field.File) + "::"
	if field.Type.Kind == schema.JSON {
		// Going through text keeps JSON null, the text "null", apart from a missing value.
		return "PARSE_JSON(" + cell + typeNames[schema.Text] + ")"
	}
	return cell + castType(field.Type)
}

func (s *session) Copy(ctx context.Context, c warehouse.Copy) (int64, error) {
	if len(c.From.Files) > maxCopyFiles && !s.inTransaction {
		return s.copyInTransaction(ctx, c)
	}
	var total int64
	for files := range slices.Chunk(c.From.Files, maxCopyFiles) {
		lines, err := s.report(ctx, s.target.dialect.copyInto(c, files))
		if err != nil {
			return 0, s.failRead(ctx, err)
		}
		loaded, err := rowsLoaded(lines, len(files))
		if err != nil {
			s.doomed = s.inTransaction
			return 0, fault.Wrap(fault.Transient, fmt.Errorf("COPY INTO %s: %w", c.Into, err),
				"the next attempt stages the files again")
		}
		total += loaded
	}
	return total, nil
}

// copyInTransaction keeps a load that needs several statements all or nothing.
func (s *session) copyInTransaction(ctx context.Context, c warehouse.Copy) (int64, error) {
	if _, err := s.Exec(ctx, "BEGIN"); err != nil {
		return 0, err
	}
	total, err := s.Copy(ctx, c)
	if err != nil {
		return 0, err
	}
	_, err = s.Exec(ctx, "COMMIT")
	return total, err
}

// rowsLoaded checks COPY's result, because a COPY that loads nothing also succeeds.
func rowsLoaded(lines []map[string]string, files int) (int64, error) {
	var total int64
	for _, line := range lines {
		n, err := strconv.ParseInt(line["rows_loaded"], 10, 64)
		if err != nil || line["status"] != "LOADED" {
			return 0, fmt.Errorf("a file was not loaded: %s", strings.TrimSpace(line["file"]+" "+line["status"]))
		}
		total += n
	}
	if len(lines) != files {
		return 0, fmt.Errorf("%d of %d files were loaded", len(lines), files)
	}
	return total, nil
}

// Merge reads the statement's result, because the driver's count adds the two numbers up.
func (s *session) Merge(ctx context.Context, m warehouse.Merge) (inserted, updated int64, err error) {
	lines, err := s.report(ctx, m.SQL())
	if err != nil {
		return 0, 0, s.fail(ctx, err)
	}
	if len(lines) != 1 {
		return 0, 0, fmt.Errorf("MERGE INTO %s returned %d rows of counts", m.Replica, len(lines))
	}
	inserted, insertedErr := strconv.ParseInt(lines[0]["number of rows inserted"], 10, 64)
	updated, updatedErr := strconv.ParseInt(lines[0]["number of rows updated"], 10, 64)
	if err := errors.Join(insertedErr, updatedErr); err != nil {
		return 0, 0, fmt.Errorf("read the counts of MERGE INTO %s: %w", m.Replica, err)
	}
	return inserted, updated, nil
}
