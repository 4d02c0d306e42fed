package batch

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"strings"
	"testing"

	_ "github.com/duckdb/duckdb-go/v2"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/mapping"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/testenv/pgtest"
	"github.com/tidemark-dev/tidemark/internal/testenv/valuecases"
)

const null = valuecases.Null

var maskKey = []byte("key")

func TestMain(m *testing.M) { pgtest.Main(m) }

// bench is a source, read as a role that has only SELECT, and a DuckDB that reads our files.
type bench struct {
	*pgtest.DB
	conn *pgx.Conn
	duck *sql.DB
}

func newBench(t testing.TB, db *pgtest.DB) *bench {
	t.Helper()
	settings, err := pgx.ParseConfig(db.ReaderURL)
	require.NoError(t, err)
	maps.Copy(settings.RuntimeParams, mapping.SessionSettings(db.Value(t, "SHOW server_encoding")))
	conn, err := pgx.ConnectConfig(t.Context(), settings)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return &bench{DB: db, conn: conn, duck: openDuckDB(t)}
}

func openDuckDB(t testing.TB) *sql.DB {
	t.Helper()
	duck, err := sql.Open("duckdb", "?autoinstall_known_extensions=false&autoload_known_extensions=false")
	require.NoError(t, err)
	t.Cleanup(func() { _ = duck.Close() })
	return duck
}

// table is a planned relation, which is read in the order of its first column.
type table struct {
	*bench
	name   string
	layout schema.Layout
}

func (b *bench) plan(t testing.TB, name string, settings config.Table, key ...string) table {
	t.Helper()
	var oid uint32
	require.NoError(t, b.conn.QueryRow(t.Context(), "SELECT $1::text::regclass::oid", name).Scan(&oid))
	attributes, err := mapping.Inspect(t.Context(), b.conn, oid)
	require.NoError(t, err)
	layout, err := mapping.Plan(attributes, settings, key, maskKey)
	require.NoError(t, err)
	return table{bench: b, name: name, layout: layout}
}

func (tb table) query(expression func(schema.Column) string) string {
	var expressions []string
	for _, c := range tb.layout.Columns {
		expressions = append(expressions, expression(c))
	}
	return fmt.Sprintf("SELECT %s FROM %s t ORDER BY t.%s", strings.Join(expressions, ", "), tb.name, pgx.Identifier{tb.layout.Columns[0].Source}.Sanitize())
}

func (tb table) copy(t testing.TB, expression func(schema.Column) string) []byte {
	t.Helper()
	var stream bytes.Buffer
	_, err := tb.conn.PgConn().CopyTo(t.Context(), &stream, "COPY ("+tb.query(expression)+") TO STDOUT (FORMAT binary)")
	require.NoError(t, err)
	return stream.Bytes()
}

func (tb table) stream(t testing.TB) []byte {
	t.Helper()
	return tb.copy(t, func(c schema.Column) string { return c.Select })
}

// expected is what PostgreSQL says that the replica should hold.
func (tb table) expected(t testing.TB) [][]string {
	t.Helper()
	var all [][]string
	reader := NewTextRows(tb.layout, Options{MaskKey: maskKey}, func(cells [][]byte) error {
		all = append(all, texts(cells))
		return nil
	})
	require.NoError(t, feed(reader, tb.copy(t, func(c schema.Column) string { return c.SelectText })))

	// A comparison selects the same values without their casts, and has them sent as text.
	byCast := all
	all = nil
	rows, err := tb.conn.PgConn().Exec(t.Context(), tb.query(func(c schema.Column) string { return c.SelectValue })).ReadAll()
	require.NoError(t, err)
	for _, row := range rows[0].Rows {
		require.NoError(t, reader.Row(row))
	}
	require.Equal(t, byCast, all)
	return all
}

func (tb table) digests(t testing.TB) []Digest {
	t.Helper()
	return digests(t, tb.layout, tb.stream(t))
}

func (tb table) load(t testing.TB, o Options) ([]fileRow, Files) {
	t.Helper()
	files, err := write(t, tb.layout, o, tb.stream(t))
	require.NoError(t, err)
	return readFiles(t, tb.duck, tb.layout, files), files
}

func digests(t testing.TB, layout schema.Layout, stream []byte) []Digest {
	t.Helper()
	var all []Digest
	require.NoError(t, feed(NewDigester(layout, Options{MaskKey: maskKey}, func(d Digest) error {
		d.RawKey = bytes.Clone(d.RawKey)
		all = append(all, d)
		return nil
	}), stream))
	return all
}

func write(t testing.TB, layout schema.Layout, o Options, streams ...[]byte) (Files, error) {
	o.Table, o.Dir, o.MaskKey = "public.t", t.TempDir(), maskKey
	w := NewWriter(layout, o)
	for _, stream := range streams {
		// Close reports whatever the stream did.
		_ = feed(w.Stream(), stream)
	}
	return w.Close()
}

func feed(w io.WriteCloser, stream []byte) error {
	if _, err := w.Write(stream); err != nil {
		return err
	}
	return w.Close()
}

func texts(cells [][]byte) []string {
	row := make([]string, len(cells))
	for i, cell := range cells {
		if row[i] = string(cell); cell == nil {
			row[i] = null
		}
	}
	return row
}

// fileRow is a row as DuckDB reads it, with canonical cells.
type fileRow struct {
	cells     []string
	hash, key int64
	originals string
}

func readFiles(t testing.TB, duck *sql.DB, layout schema.Layout, files Files) []fileRow {
	t.Helper()
	var expressions []string
	for i, c := range layout.Columns {
		format := "%s::VARCHAR"
		switch c.Type.Kind {
		case schema.Bytes:
			format = "hex(%s)"
		case schema.Float32:
			format = "%s::DOUBLE::VARCHAR"
		case schema.JSON:
			format = "%s::JSON::VARCHAR"
		case schema.TimestampTZ:
			format = "make_timestamp(epoch_us(%s))::VARCHAR"
		}
		expressions = append(expressions, fmt.Sprintf(format, schema.FileColumn(i)))
	}
	rows, err := duck.Query(fmt.Sprintf("SELECT %s, _tm_originals, _tm_hash, _tm_key FROM read_parquet(['%s'])",
		strings.Join(expressions, ", "), strings.Join(files.Paths, "', '")))
	require.NoError(t, err)
	defer rows.Close()

	var all []fileRow
	cells := make([]sql.NullString, len(layout.Columns)+1)
	for rows.Next() {
		row := fileRow{originals: null}
		var targets []any
		for i := range cells {
			targets = append(targets, &cells[i])
		}
		require.NoError(t, rows.Scan(append(targets, &row.hash, &row.key)...))
		for i, c := range layout.Columns {
			text := null
			if cells[i].Valid {
				text = string(mapping.Canonical(nil, c.Type, []byte(cells[i].String)))
			}
			row.cells = append(row.cells, text)
		}
		if originals := cells[len(layout.Columns)]; originals.Valid {
			row.originals = originals.String
		}
		all = append(all, row)
	}
	require.NoError(t, rows.Err())
	return all
}

// encode builds a binary COPY stream.
func encode(rows ...[][]byte) []byte {
	stream := []byte("PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00")
	for _, row := range rows {
		stream = binary.BigEndian.AppendUint16(stream, uint16(len(row)))
		for _, cell := range row {
			if cell == nil {
				stream = append(stream, 0xff, 0xff, 0xff, 0xff)
			} else {
				stream = append(binary.BigEndian.AppendUint32(stream, uint32(len(cell))), cell...)
			}
		}
	}
	return append(stream, 0xff, 0xff)
}

func bigint(n int) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

// keyed is a layout of a bigint key and columns that arrive as they are stored.
func keyed(kinds ...schema.Kind) schema.Layout {
	layout := schema.Layout{Key: []int{0}}
	for i, kind := range append([]schema.Kind{schema.Int64}, kinds...) {
		name := string(rune('a' + i))
		layout.Columns = append(layout.Columns, schema.Column{Source: name, Name: name, Type: schema.Type{Kind: kind}, Wire: kind})
	}
	return layout
}
