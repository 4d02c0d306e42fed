package batch

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/testenv/pgtest"
	"github.com/tidemark-dev/tidemark/internal/testenv/valuecases"
)

func retype(column, to string) config.Table {
	return config.Table{Columns: map[string]config.ColumnOverride{column: {Type: to}}}
}

func TestValueCases(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(t, fmt.Sprintf(`ALTER ROLE %[1]s SET DateStyle = 'German'; ALTER ROLE %[1]s SET TimeZone = 'Asia/Kathmandu';
		ALTER ROLE %[1]s SET extra_float_digits = -10; ALTER ROLE %[1]s SET IntervalStyle = 'sql_standard';
		ALTER ROLE %[1]s SET bytea_output = 'escape'; ALTER ROLE %[1]s SET client_encoding = 'LATIN1';
		ALTER ROLE %[1]s SET standard_conforming_strings = off`, db.Reader))
	b, owner := newBench(t, db), db.Conn(t)
	version, err := strconv.Atoi(db.Value(t, "SHOW server_version_num"))
	require.NoError(t, err)

	for _, c := range valuecases.Cases {
		t.Run(c.Name, func(t *testing.T) {
			if version/10_000 < c.Since {
				t.Skipf("needs PostgreSQL %d", c.Since)
			}
			_, err := owner.Exec(t.Context(), c.SQL(c.Name))
			require.NoError(t, err)
			table := b.plan(t, c.Name, retype(valuecases.Column, c.Override), "id")
			rows, files := table.load(t, Options{})

			assert.Equal(t, []string{"1", c.Want}, rows[0].cells, "the file")
			assert.Equal(t, [][]string{{"1", c.Want}}, table.expected(t), "the comparison by value")
			_, strict := write(t, table.layout, Options{FailOnBadValue: true}, table.stream(t))
			if c.Original == "" {
				assert.Equal(t, null, rows[0].originals)
				assert.NoError(t, strict)
				return
			}
			assert.JSONEq(t, c.Originals(), rows[0].originals)
			assert.Equal(t, int64(1), files.BadValues)
			assert.Equal(t, []string{"v"}, files.BadColumns)
			assert.Equal(t, fault.Data, fault.ClassOf(strict))
			assert.Regexp(t, `^public\.t: the column "v" holds .* id=1\n.*on_bad_value: record`, strict)
		})
	}
}

func TestRandomValuesRoundTrip(t *testing.T) {
	t.Parallel()
	b := newBench(t, pgtest.New(t))
	narrowed := config.Table{Mask: []string{"c_char", "c_composite", "c_date"}, Columns: map[string]config.ColumnOverride{
		"c_bigint": {Type: "integer"}, "c_integer": {Type: "numeric(9,2)"}, "c_numeric": {Type: "bigint"},
		"c_numeric9": {Type: "smallint"}, "c_numeric38": {Type: "numeric(18,4)"}, "c_wide": {Type: "numeric(38,1)"},
		"c_money": {Type: "numeric(12,0)"}, "c_double": {Type: "numeric"}, "c_real": {Type: "bigint"}, "c_oid": {Type: "integer"},
		"c_timestamp": {Type: "timestamptz"}, "c_timestamptz": {Type: "date"}, "c_text": {Type: "json"}, "c_jsonb": {Type: "text"},
	}}
	for seed := range uint64(3) {
		name := fmt.Sprint("random", seed)
		b.Exec(t, valuecases.RandomTableSQL(name, seed, 1000))
		for _, settings := range []config.Table{{}, narrowed} {
			table := b.plan(t, name, settings, "id")
			rows, _ := table.load(t, Options{Compress: seed == 1, UUIDAsText: seed == 1, FileRows: 333})
			expected, digests := table.expected(t), table.digests(t)
			require.Len(t, rows, 1000)
			for i, row := range rows {
				require.Equal(t, expected[i], row.cells, "seed %d", seed)
				require.Equal(t, [2]int64{digests[i].Row, digests[i].Key}, [2]int64{row.hash, row.key})
			}
		}
	}
}

func TestOriginalsAreTheSourcesOwnText(t *testing.T) {
	t.Parallel()
	b := newBench(t, pgtest.New(t))
	b.Exec(t, valuecases.RandomTableSQL("random", 7, 1000))
	for _, column := range []string{"c_numeric", "c_date", "c_timestamp", "c_timestamptz", "c_json", "c_jsonb", "c_array"} {
		rows, files := b.plan(t, "random", config.Table{Include: []string{column}}, "id").load(t, Options{})
		require.Positive(t, files.BadValues, column)
		asText := retype(column, "text")
		asText.Include = []string{column}
		for i, row := range b.plan(t, "random", asText, "id").expected(t) {
			if rows[i].originals != null {
				require.JSONEq(t, fmt.Sprintf("{%q: %q}", column, row[1]), rows[i].originals)
			}
		}
	}
}

func TestLatin1AndAwkwardNames(t *testing.T) {
	t.Parallel()
	b := newBench(t, pgtest.NewWith(t, "ENCODING 'LATIN1' LC_COLLATE 'C' LC_CTYPE 'C'"))
	owner := b.Conn(t)
	_, err := owner.Exec(t.Context(), "SET client_encoding = 'UTF8'")
	require.NoError(t, err)
	_, err = owner.Exec(t.Context(), `
		CREATE TABLE t ("order" int, "fareClass" char(3), "localtime" text[], "a b" jsonb, "x""y" numeric, "größe" date, "%s" text);
		INSERT INTO t VALUES (1, 'é', '{ñ}', '{"ü": "ß"}', 'NaN', 'infinity', 'ÿ')`)
	require.NoError(t, err)

	table := b.plan(t, "t", config.Table{}, "order")
	rows, _ := table.load(t, Options{})
	want := []string{"1", "é", `["ñ"]`, `{"ü":"ß"}`, null, null, "ÿ"}
	assert.Equal(t, want, rows[0].cells)
	assert.Equal(t, [][]string{want}, table.expected(t))
	assert.JSONEq(t, `{"x\"y": "NaN", "größe": "infinity"}`, rows[0].originals)
}

func TestMasksHideValuesFromFiles(t *testing.T) {
	t.Parallel()
	b := newBench(t, pgtest.New(t))
	b.Exec(t, `CREATE TABLE t (id int, secret char(50));
		INSERT INTO t VALUES (1, 'The quick brown fox jumps over the lazy dog'), (2, ''), (3, NULL)`)
	table := b.plan(t, "t", config.Table{Mask: []string{"secret"}}, "id")
	rows, _ := table.load(t, Options{})
	// From: printf %s VALUE | openssl dgst -sha256 -hmac key
	want := [][]string{
		{"1", "f7bc83f430538424b13298e6aa6fb143ef4d59a14946175997479dbc2d1a3cd8"},
		{"2", "5d5d139563c95b5967b9bd9a8c9b233a9dedb45072794cd232dc1b74832607d0"},
		{"3", null},
	}
	assert.Equal(t, want, [][]string{rows[0].cells, rows[1].cells, rows[2].cells})
	assert.Equal(t, want, table.expected(t))

	_, err := NewWriter(table.layout, Options{}).Close()
	assert.ErrorIs(t, err, errNoMaskKey)
	assert.ErrorIs(t, NewTextRows(table.layout, Options{}, nil).Close(), errNoMaskKey)
}

func TestLargeValueArrivesIntact(t *testing.T) {
	t.Parallel()
	b, large := newBench(t, pgtest.New(t)), valuecases.Large()
	b.Exec(t, "CREATE VIEW t AS SELECT 1 AS id, "+large.Literal+" AS v")
	rows, _ := b.plan(t, "t", config.Table{}, "id").load(t, Options{Compress: true})
	assert.True(t, rows[0].cells[1] == large.Want)
}

func TestDamageIsSeenAnywhereInAText(t *testing.T) {
	t.Parallel()
	for size := range 20 {
		for at := range size {
			text := bytes.Repeat([]byte("a"), size)
			assert.True(t, fitsText(text))
			text[at] = 0x80
			assert.False(t, fitsText(text), "%q", text)
		}
	}
}

func TestOversizedAndDamagedValuesAreSummarised(t *testing.T) {
	t.Parallel()
	value := bytes.Repeat([]byte("1"), 128<<20+1)
	duck := openDuckDB(t)
	for _, c := range []struct {
		kind  schema.Kind
		value []byte
	}{{schema.Text, value}, {schema.Bytes, value[:64<<20+1]}, {schema.Text, []byte("gr\xf6\xdfe")}, {schema.JSON, []byte("\"\xf6\"")}} {
		layout, stream := keyed(c.kind), encode([][]byte{bigint(1), c.value})
		files, err := write(t, layout, Options{}, stream)
		require.NoError(t, err)
		row := readFiles(t, duck, layout, files)[0]
		assert.Equal(t, null, row.cells[1])
		assert.Equal(t, fmt.Sprintf(`{"b":"%d bytes, sha256 %x"}`, len(c.value), sha256.Sum256(c.value)), row.originals)
		if c.kind != schema.Bytes {
			require.NoError(t, feed(NewTextRows(layout, Options{}, func(cells [][]byte) error {
				assert.True(t, cells[1] == nil)
				return nil
			}), stream))
		}
	}
}

func TestARowIsLimitedAsWellAsItsCells(t *testing.T) {
	t.Parallel()
	layout, options := keyed(schema.Text), Options{MaxRowBytes: 100}
	small, large := bytes.Repeat([]byte("s"), 60), bytes.Repeat([]byte("L"), 95)
	_, err := write(t, layout, options, encode([][]byte{bigint(1), small}, [][]byte{bigint(2), small}))
	require.NoError(t, err)
	_, err = write(t, layout, options, encode([][]byte{bigint(1), small}, [][]byte{bigint(7), large}))
	require.ErrorContains(t, err, "less than 100 bytes")
	assert.Contains(t, err.Error(), "=7")
	assert.NotContains(t, err.Error(), "LLL")
}
