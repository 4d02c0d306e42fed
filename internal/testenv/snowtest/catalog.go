package snowtest

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest/snowsql"
)

// define runs DDL, which first commits the open transaction.
func (s *session) define(ctx context.Context, st snowsql.Statement) error {
	if err := s.commit(); err != nil {
		return err
	}
	// The table's lock comes first: its holder may need the DDL mutex before it can let go.
	if holder, _ := s.server.locks.try(s, st.Table); holder != s && st.Replaces && s.server.behaves().ReplacesLockedTables {
		defer holder.forgetWritesTo(st.Table)
	} else if err := s.server.locks.acquire(ctx, s, st.Table); err != nil {
		return err
	}
	defer s.server.locks.release(s)
	s.server.ddl.Lock()
	defer s.server.ddl.Unlock()

	if st.Kind == snowsql.CreateStage {
		return s.createStage(ctx, st)
	}
	if st.Clones && !st.Transient && s.server.propertiesOf(st.Like).Transient {
		return refusal(2120, "0A000", "SQL compilation error: Transient object cannot be cloned to a permanent object.")
	}
	describes := st.Replaces || st.Transient
	if st.Table.Object == "" { // IF NOT EXISTS leaves a schema as it is.
		describes = s.requireSchema(ctx, "Schema", st.Table) != nil
	}
	_, err := s.change(ctx, snowsql.Name{}, func() (replyData, error) { return done(), s.alterCatalog(ctx, st) })
	if err == nil && describes {
		s.server.SetProperties(st.Table.Schema, st.Table.Object, Properties{Transient: st.Transient, NoTimeTravel: st.NoTimeTravel})
	}
	if err == nil && st.Kind == snowsql.DropSchema {
		return s.server.stages.dropSchema(st.Table.Schema)
	}
	return err
}

func (s *session) createStage(ctx context.Context, st snowsql.Statement) error {
	if err := s.requireSchema(ctx, "Schema of stage", st.Table); err != nil {
		return err
	}
	return s.server.stages.create(st.Table, st.Force)
}

func (s *session) requireSchema(ctx context.Context, kind string, of snowsql.Name) error {
	found, err := queryText(ctx, s.conn, "SELECT 'found' FROM duckdb_schemas() WHERE upper(schema_name) = upper("+snowsql.Literal(of.Schema)+")")
	if err == nil && len(found) == 0 {
		return notFound(kind, of)
	}
	return err
}

// alterCatalog keeps sizes, which DuckDB's types lack, in the columns' comments.
func (s *session) alterCatalog(ctx context.Context, st snowsql.Statement) error {
	if st.Retyped != "" {
		return s.retype(ctx, st)
	}
	if len(st.Declared) == 0 && st.Like == (snowsql.Name{}) {
		_, err := s.write(ctx, st.SQL)
		return err
	}
	like, err := s.columnsOf(ctx, st.Like)
	if err != nil {
		return err
	}
	if _, err := s.write(ctx, st.SQL); err != nil {
		return err
	}
	columns, err := s.columnsOf(ctx, st.Table)
	if err != nil {
		return err
	}
	for _, c := range columns {
		declared := st.Declared[c.name]
		if original := find(like, c.name); original.duck == c.duck {
			declared = original.comment
		}
		if declared == "" || c.comment != "" {
			continue
		}
		if n := varcharLength(declared); n > 0 && n < uuidLength {
			s.server.hasShortText.Store(true)
		}
		if isLocalTime(declared) {
			s.server.hasLocalTime.Store(true)
		}
		comment := fmt.Sprintf("COMMENT ON COLUMN %s.%s IS %s", st.Table, snowsql.Quote(c.name), snowsql.Literal(declared))
		if _, err := s.write(ctx, comment); err != nil {
			return err
		}
	}
	return nil
}

var numberScale = regexp.MustCompile(`^NUMBER\(\d+,(\d+)\)$`)

// retype allows only what Snowflake can do in place: another precision at the same scale, or a longer VARCHAR.
func (s *session) retype(ctx context.Context, st snowsql.Statement) error {
	columns, err := s.columnsOf(ctx, st.Table)
	if err != nil {
		return err
	}
	from, to := find(columns, st.Retyped).declared(), st.Declared[st.Retyped]
	if was := varcharLength(from); was > 0 && varcharLength(to) >= was {
		_, err = s.write(ctx, fmt.Sprintf("COMMENT ON COLUMN %s.%s IS %s", st.Table, snowsql.Quote(st.Retyped), snowsql.Literal(to)))
		return err
	}
	before, after := numberScale.FindStringSubmatch(from), numberScale.FindStringSubmatch(to)
	if before == nil || after == nil || before[1] != after[1] {
		return refusal(40052, "22000", fmt.Sprintf("SQL compilation error: cannot change column %s from type %s to %s", st.Retyped, from, to))
	}
	_, err = s.write(ctx, st.SQL)
	return err
}

const uuidLength = 36

// varcharLength is zero for any other type.
func varcharLength(declared string) (n int) {
	_, _ = fmt.Sscanf(declared, "VARCHAR(%d)", &n)
	return n
}

// enforceLengths follows a write. It looks only at columns shorter than a UUID, which Tidemark never declares.
func (s *session) enforceLengths(ctx context.Context, table snowsql.Name) error {
	if !s.server.hasShortText.Load() { // reading the catalog is slow
		return nil
	}
	columns, err := s.columnsOf(ctx, table)
	for _, c := range columns {
		if n := varcharLength(c.declared()); n > 0 && n < uuidLength {
			long, err := queryText(ctx, s.conn, fmt.Sprintf("SELECT %[1]s FROM %[2]s WHERE length(%[1]s) > %[3]d LIMIT 1", snowsql.Quote(c.name), table, n))
			if err != nil {
				return err
			}
			if len(long) > 0 {
				return refusal(100078, "22000", "String '"+long[0][0].String+"' is too long and would be truncated")
			}
		}
	}
	return err
}

func isLocalTime(declared string) bool { return strings.HasPrefix(declared, "TIMESTAMP_LTZ") }

// enforceLocalTime refuses a TIMESTAMP_TZ for a TIMESTAMP_LTZ column. It knows no expression's type, so it is
// stricter than Snowflake: all but constants need a cast.
func (s *session) enforceLocalTime(ctx context.Context, st snowsql.Statement) error {
	if !s.server.hasLocalTime.Load() { // reading the catalog is slow
		return nil
	}
	columns, err := s.columnsOf(ctx, st.Table)
	for _, c := range columns {
		if isLocalTime(c.declared()) && slices.Contains(st.NotLocal, snowsql.Quote(c.name)) {
			return refusal(2023, "22000", fmt.Sprintf(
				"SQL compilation error:\nExpression type does not match column data type, expecting %s but got TIMESTAMP_TZ(6) for column %s", c.declared(), c.name))
		}
	}
	return err
}

type storedColumn struct {
	name, duck, comment string
	// nullable is Y or N.
	nullable, initial string
}

func (c storedColumn) declared() string { return cmp.Or(c.comment, snowsql.Declared(c.duck)) }

func find(columns []storedColumn, name string) storedColumn {
	for _, c := range columns {
		if snowsql.Shown(c.name) == snowsql.Shown(name) {
			return c
		}
	}
	return storedColumn{}
}

func (s *session) columnsOf(ctx context.Context, table snowsql.Name) ([]storedColumn, error) {
	if table == (snowsql.Name{}) {
		return nil, nil
	}
	rows, err := queryText(ctx, s.conn, fmt.Sprintf(`SELECT column_name, data_type, comment, if(is_nullable, 'Y', 'N'), column_default FROM duckdb_columns()
		WHERE upper(schema_name) = upper(%s) AND upper(table_name) = upper(%s) ORDER BY column_index`,
		snowsql.Literal(table.Schema), snowsql.Literal(table.Object)))
	columns := make([]storedColumn, len(rows))
	for i, row := range rows {
		columns[i] = storedColumn{name: row[0].String, duck: row[1].String, comment: row[2].String, nullable: row[3].String, initial: row[4].String}
	}
	return columns, err
}

func (s *session) describe(ctx context.Context, table snowsql.Name) (replyData, error) {
	columns, err := s.columnsOf(ctx, table)
	if err != nil {
		return replyData{}, err
	}
	if len(columns) == 0 {
		return replyData{}, notFound("Table", table)
	}
	rows := make([][]string, len(columns))
	for i, c := range columns {
		rows[i] = []string{snowsql.Shown(c.name), c.declared(), "COLUMN", c.nullable, c.initial}
	}
	return report([]string{"name", "type", "kind", "null?", "default"}, rows...), nil
}

func (s *session) showViews(ctx context.Context, like snowsql.Name) (replyData, error) {
	views, err := queryText(ctx, s.conn, fmt.Sprintf("SELECT view_name FROM duckdb_views() WHERE upper(schema_name) = upper(%s) AND view_name ILIKE %s",
		snowsql.Literal(like.Schema), snowsql.Literal(like.Object)))
	rows := make([][]string, len(views))
	for i, view := range views {
		rows[i] = []string{snowsql.Shown(view[0].String)}
	}
	return report([]string{"name"}, rows...), err
}
