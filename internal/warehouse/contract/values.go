package contract

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

func kind(k schema.Kind) schema.Type { return schema.Type{Kind: k} }

// edges holds the values that a careless load changes. The names are those that careless SQL trips over.
var edges = []struct {
	name   string
	typ    schema.Type
	values []string
}{
	{"fareClass", kind(schema.Bool), []string{"true", "false"}},
	{"current_role", text, []string{"a"}},
	{"a b", kind(schema.Int16), []string{"-32768", "32767"}},
	{"größe", kind(schema.Int32), []string{"-2147483648", "2147483647"}},
	{"order", integer, []string{"-9223372036854775808", "9223372036854775807", "9007199254740993"}},
	{"whole", decimal(38, 0), []string{strings.Repeat("9", 38), "-" + strings.Repeat("9", 38), "0"}},
	{"exact", decimal(38, 18), []string{"12345678901234567890.123456789012345678", "-0.000000000000000001"}},
	{"fare", decimal(12, 2), []string{"-100.5", "9999999999.99", "0.01"}},
	{"limit", kind(schema.Float32), []string{"0.10000000149011612", "3.4028234663852886e+38", "NaN", "inf", "-inf"}},
	{"why?", kind(schema.Float64), []string{"0.30000000000000004", "1.7976931348623157e+308", "-2.2250738585072014e-308", "NaN", "inf", "-inf"}},
	{`x"y`, text, []string{"", `\N`, `\`, "two\nlines", "🌊 größe", `it's "quoted" `, "NULL"}},
	{"it's; --", kind(schema.Bytes), []string{"00ff5c", ""}},
	{"current_date", kind(schema.Date), []string{"0001-01-01", "9999-12-31", "1582-10-10", "1969-12-31"}},
	{"localtime", kind(schema.Time), []string{"00:00:00", "23:59:59.999999"}},
	{"wall", kind(schema.Timestamp), []string{"0001-01-01 00:00:00", "9999-12-31 23:59:59.999999", "2026-03-29 02:30:00.000001"}},
	{"at", kind(schema.TimestampTZ), []string{"0001-01-01 00:00:00", "9999-12-31 23:59:59.999999", "1969-12-31 23:59:59.999999", "2026-10-25 00:30:00"}},
	{"ref", kind(schema.UUID), []string{"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "ffffffff-ffff-ffff-ffff-ffffffffffff"}},
	{"doc", kind(schema.JSON), []string{`{"n":9007199254740993}`, "null", `"null"`, "[]", `[[1,null],[2,3]]`, `{"a":"🌊\n","b":0.1}`}},
}

// edgeRows lays the values out in rows numbered from zero, the last of which is all NULL.
func edgeRows() (schema.Layout, []row) {
	columns, height := []schema.Column{column("id", integer)}, 0
	for _, edge := range edges {
		columns, height = append(columns, column(edge.name, edge.typ)), max(height, len(edge.values)+1)
	}
	content := make([]row, height)
	for i := range content {
		content[i] = append(row{strconv.Itoa(i)}, slices.Repeat(row{null}, len(edges))...)
		for j, edge := range edges {
			if i < len(edge.values) {
				content[i][j+1] = edge.values[i]
			}
		}
	}
	return layoutOf(1, columns...), content
}

func edgeValues(t *trial) {
	layout, content := edgeRows()
	s := t.scratch(layout)
	s.fill(content...)
	s.holdsCells("the first load", content)
	// This also takes DuckDB's rows through bronze, which a first load skips.
	s.load("a comparison of equal values", s.batch(warehouse.Batch{Mode: warehouse.Compare}, content...), job.Counts{})

	// Each row takes the values of the next, so that every value is also written by an update.
	moved := make([]row, len(content))
	for i := range content {
		moved[i] = append(row{content[i][0]}, content[(i+1)%len(content)][1:]...)
	}
	s.load("an update of every value", s.batch(warehouse.Batch{}, moved...), job.Counts{Updated: int64(len(moved))})
	s.holdsCells("an update", moved)

	// In a VARIANT, a number with an exponent is a double, which Snowflake prints with 16 digits.
	doubles := moved[0]
	document := &doubles[len(doubles)-1]
	*document = "[6.5e-05,3.0000000000000004e-1,0.30000000000000004]"
	s.load("a load of doubles in JSON", s.batch(warehouse.Batch{}, doubles), job.Counts{Updated: 1})
	*document = "[0.000065,0.30000000000000004,0.30000000000000004]"
	if s.Dialect().Traits().RoundsJSON {
		*document = "[0.000065,0.3,0.30000000000000004]"
	}
	s.holdsCells("a load of doubles in JSON", moved)
}

// holdsCells is holds for wide rows: it names the column that differs.
func (s *scratch) holdsCells(after string, want []row) {
	got := s.values(warehouse.Selection{})
	expect(s.t, "the row count after "+after, len(want), len(got))
	if s.t.err != nil {
		return
	}
	slices.SortFunc(got, slices.Compare)
	for i := range want {
		for j, c := range s.layout.Columns {
			what := fmt.Sprintf("the %s column %q after %s", c.Type, c.Name, after)
			expect(s.t, what, strconv.Quote(want[i][j]), strconv.Quote(got[i][j]))
		}
	}
}
