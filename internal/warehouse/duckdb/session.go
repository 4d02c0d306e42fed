package duckdb

import (
	"context"
	sqldriver "database/sql/driver"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	driver "github.com/duckdb/duckdb-go/v2"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
)

type session struct {
	target *Target
	// conn is nil if the session lost its connection and could get no other.
	conn          *driver.Conn
	inTransaction bool
}

func named(args []string) []sqldriver.NamedValue {
	values := make([]sqldriver.NamedValue, len(args))
	for i, arg := range args {
		values[i] = sqldriver.NamedValue{Ordinal: i + 1, Value: arg}
	}
	return values
}

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

// inline writes the arguments into the statement if all are plain words, and no name in it has a question mark.
// DuckDB plans a statement with parameters twice, which for a small one is most of its time.
func inline(statement string, args []string) (string, []string) {
	if strings.Count(statement, "?") != len(args) || slices.ContainsFunc(args, func(arg string) bool { return !plainWord.MatchString(arg) }) {
		return statement, args
	}
	for _, arg := range args {
		statement = strings.Replace(statement, "?", "'"+arg+"'", 1)
	}
	return statement, nil
}

func (s *session) Exec(ctx context.Context, statement string, args ...string) (int64, error) {
	if statement == "COMMIT" && s.mayPutOffCheckpoint(ctx) {
		return 0, s.commitToLog(ctx)
	}
	return s.exec(ctx, statement, args...)
}

func (s *session) exec(ctx context.Context, statement string, args ...string) (int64, error) {
	var result sqldriver.Result
	err := s.run(ctx, func() (err error) {
		result, err = s.conn.ExecContext(ctx, statement, named(args))
		return err
	})
	switch statement {
	case "BEGIN":
		s.inTransaction = err == nil
	case "COMMIT", "ROLLBACK":
		s.inTransaction = false
	}
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (s *session) Query(ctx context.Context, statement string, args []string, each func([][]byte) error) (err error) {
	statement, args = inline(statement, args)
	// The driver gathers the whole result first, so a repeat calls each for no row twice.
	var rows sqldriver.Rows
	err = s.run(ctx, func() (err error) {
		rows, err = s.conn.QueryContext(ctx, statement, named(args))
		return err
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	values := make([]sqldriver.Value, len(rows.Columns()))
	cells, buffers := make([][]byte, len(values)), make([][]byte, len(values))
	for i := range buffers {
		buffers[i] = make([]byte, 0, 32)
	}
	for {
		if err := rows.Next(values); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return classify(err)
		}
		for i, value := range values {
			cells[i] = nil
			if value != nil {
				buffers[i] = appendText(buffers[i][:0], value)
				cells[i] = buffers[i]
			}
		}
		if err := each(cells); err != nil {
			return err
		}
	}
}

func appendText(dst []byte, value sqldriver.Value) []byte {
	switch v := value.(type) {
	case string:
		return append(dst, v...)
	case int64:
		return strconv.AppendInt(dst, v, 10)
	default:
		return fmt.Append(dst, v)
	}
}

func (s *session) Fields(ctx context.Context, table warehouse.Name) (fields []schema.Field, err error) {
	// Listing the catalog costs time for every column in the file, so ask for the one table.
	err = s.Query(ctx, "SELECT column_name, column_type FROM (DESCRIBE "+table.String()+")", nil, func(row [][]byte) error {
		declared := string(row[1])
		fields = append(fields, schema.Field{Name: string(row[0]), Type: parseType(declared), Declared: declared})
		return nil
	})
	if e, ok := errors.AsType[*driver.Error](err); ok && strings.Contains(e.Msg, "does not exist") {
		return nil, nil
	}
	return fields, err
}

func (s *session) IsView(ctx context.Context, table warehouse.Name) (view bool, err error) {
	const statement = "SELECT 1 FROM duckdb_views() WHERE database_name = current_database() AND lower(schema_name) = lower(?) AND lower(view_name) = lower(?)"
	err = s.Query(ctx, statement, []string{table.Schema, table.Table}, func([][]byte) error {
		view = true
		return nil
	})
	return view, err
}

func (s *session) CheckSchema(context.Context, string) error { return nil }

func (s *session) Widen(ctx context.Context, table warehouse.Name, column schema.Field, to schema.Type, _ func() error) error {
	_, err := s.Exec(ctx, fmt.Sprintf("ALTER TABLE %s ALTER COLUMN %s TYPE %s", table, warehouse.Quote(column.Name), dialect{}.TypeName(to)))
	return err
}

// UndoWiden has nothing to do, because Widen is one statement.
func (s *session) UndoWiden(_ context.Context, _ warehouse.Name, fields []schema.Field) ([]schema.Field, error) {
	return fields, nil
}

func (s *session) Clone(ctx context.Context, to, from warehouse.Name) error {
	_, err := s.Exec(ctx, fmt.Sprintf("CREATE OR REPLACE TABLE %s AS SELECT * FROM %s", to, from))
	return err
}

// Stage has nothing to move: DuckDB reads the files where they are.
func (s *session) Stage(_ context.Context, folder string, files []string) (warehouse.Staged, error) {
	return warehouse.Staged{Folder: folder, Files: files}, nil
}

func (s *session) Unstage(context.Context, string) error { return nil }

// escapeGlob keeps DuckDB from reading a path as a pattern.
var escapeGlob = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]")

func (s *session) Copy(ctx context.Context, c warehouse.Copy) (rows int64, err error) {
	var names, values, files []string
	for _, f := range c.Fields {
		names = append(names, f.Name)
		value := f.SQL
		if f.File != "" {
			value = warehouse.Quote(f.File)
		}
		if c.AsView {
			value = fmt.Sprintf("CAST(%s AS %s)", value, dialect{}.TypeName(f.Type))
		}
		values = append(values, value)
	}
	for _, file := range c.From.Files {
		files = append(files, literal(escapeGlob.Replace(file)))
	}
	into := fmt.Sprintf("%s (%s)", c.Into, warehouse.QuoteAll("", names))
	query := fmt.Sprintf("SELECT %s FROM read_parquet([%s], hive_partitioning = false)", strings.Join(values, ", "), strings.Join(files, ", "))
	if !c.AsView {
		return s.Exec(ctx, "INSERT INTO "+into+" "+query)
	}
	if _, err := s.Exec(ctx, "CREATE OR REPLACE TEMPORARY VIEW "+into+" AS "+query); err != nil {
		return 0, err
	}
	err = s.Query(ctx, "SELECT count(*) FROM "+c.Into.String(), nil, func(row [][]byte) (err error) {
		rows, err = strconv.ParseInt(string(row[0]), 10, 64)
		return err
	})
	return rows, err
}

// Close always drops the connection, which rolls back whatever it left open.
func (s *session) Close(bool) {
	if s.conn == nil {
		return
	}
	_ = s.conn.Close() // It fails only for a connection that is already closed.
	s.conn = nil
	s.target.sessionClosed()
}

func classify(err error) error {
	e, ok := errors.AsType[*driver.Error](err)
	if !ok {
		return err
	}
	err = fmt.Errorf("DuckDB: %w", err)
	if strings.Contains(e.Msg, "Ambiguous reference to catalog or schema") {
		return fault.Wrap(fault.Usage, err, "DuckDB names a database after its file, so give the file or the schema another name")
	}
	switch e.Type {
	case driver.ErrorTypeConversion, driver.ErrorTypeConstraint, driver.ErrorTypeOutOfRange, driver.ErrorTypeInvalidInput:
		return fault.Wrap(fault.Data, err, "a column of the replica cannot hold the value; compare its type and constraints with the source's")
	case driver.ErrorTypeCatalog, driver.ErrorTypeBinder, driver.ErrorTypeParser, driver.ErrorTypeDependency:
		return fault.Wrap(fault.Setup, err, "if the replica was changed by hand, undo that or run `tidemark reload`")
	default:
		return err
	}
}
