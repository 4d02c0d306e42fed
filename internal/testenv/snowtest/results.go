package snowtest

import (
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest/snowsql"
)

// The driver counts changed rows only for statement types in the DML range.
const (
	selectType = 0x1000
	dmlType    = 0x3000
	otherType  = 0x6000
)

type column struct {
	Name      string `json:"name"`
	Type      string `json:"type"`
	Precision int32  `json:"precision"`
	Scale     int32  `json:"scale"`
	Nullable  bool   `json:"nullable"`
}

func report(names []string, rows ...[]string) replyData {
	data := replyData{StatementType: otherType, Format: "json", Total: len(rows)}
	for _, name := range names {
		data.Columns = append(data.Columns, column{Name: name, Type: "text"})
	}
	for _, row := range rows {
		cells := make([]*string, len(row))
		for i := range row {
			cells[i] = &row[i]
		}
		data.Rows = append(data.Rows, cells)
	}
	return data
}

func done() replyData {
	return report([]string{"status"}, []string{"Statement executed successfully."})
}

func counts(verbs []string, numbers ...int64) replyData {
	names, row := make([]string, len(verbs)), make([]string, len(verbs))
	for i, verb := range verbs {
		names[i], row[i] = "number of rows "+verb, strconv.FormatInt(numbers[i], 10)
	}
	data := report(names, row)
	data.StatementType = dmlType
	return data
}

// secondsText spells microseconds as seconds with a fraction.
const secondsText = "CAST(CAST(epoch_us(%s) AS DECIMAL(18,0)) * 0.000001 AS VARCHAR)"

// wireTypes gives, for a type of Snowflake's, its name in the protocol and the SQL that makes its text there.
var wireTypes = map[string]struct{ name, text string }{
	"NUMBER":        {"fixed", "CAST(%s AS VARCHAR)"},
	"FLOAT":         {"real", "CAST(%s AS VARCHAR)"},
	"VARIANT":       {"variant", "CAST(%s AS VARCHAR)"},
	"BOOLEAN":       {"boolean", "CAST(CAST(%s AS INTEGER) AS VARCHAR)"},
	"BINARY":        {"binary", "hex(%s)"},
	"DATE":          {"date", "CAST(%s - DATE '1970-01-01' AS VARCHAR)"},
	"TIME":          {"time", secondsText},
	"TIMESTAMP_NTZ": {"timestamp_ntz", secondsText},
	"TIMESTAMP_TZ":  {"timestamp_tz", secondsText + " || ' 1440'"},
}

// wireColumn describes a result's column, and returns the SQL that makes its text from the expression.
func wireColumn(name, duckType, expression string) (column, string) {
	c := column{Name: snowsql.Shown(name), Type: "text", Nullable: true}
	base, size, _ := strings.Cut(snowsql.Declared(duckType), "(")
	wire, ok := wireTypes[base]
	if !ok {
		return c, "CAST(" + expression + " AS VARCHAR)"
	}
	c.Type = wire.name
	if base == "NUMBER" {
		_, _ = fmt.Sscanf(size, "%d,%d", &c.Precision, &c.Scale)
	}
	return c, fmt.Sprintf(wire.text, expression)
}

func (s *session) selectRows(ctx context.Context, query string) (replyData, error) {
	behaviour := s.server.behaves()
	if behaviour.RoundsFloatText {
		query = strings.ReplaceAll(query, "%+.16E", "%+.14E")
	}
	described, err := queryText(ctx, s.conn, "DESCRIBE "+query)
	if err != nil {
		return replyData{}, err
	}
	data := replyData{StatementType: selectType, Format: "json", Columns: make([]column, len(described))}
	texts := make([]string, len(described))
	for i, c := range described {
		data.Columns[i], texts[i] = wireColumn(c[0].String, c[1].String, fmt.Sprintf("#%d", i+1))
	}
	rows, err := queryText(ctx, s.conn, "SELECT "+strings.Join(texts, ", ")+" FROM ("+query+")")
	if err != nil {
		return replyData{}, err
	}
	data.Total = len(rows)
	s.server.count(func(u *Usage) { u.RowsFetched += int64(len(rows)) })

	first, rest := take(rows, firstChunkBytes)
	fields, ok := arrowFields(data.Columns)
	if ok && !s.settings.jsonResults && !behaviour.OnlyJSON {
		data.Format = "arrow"
		data.Arrow, err = encodeArrow(fields, first)
	} else {
		data.Rows, fields = pointers(first), nil
	}
	if err != nil {
		return replyData{}, err
	}
	data.Chunks, err = s.offer(fields, rest)
	return data, err
}

// pointers gives rows the form that JSON needs.
func pointers(rows [][]sql.NullString) [][]*string {
	all := make([][]*string, len(rows))
	for i, row := range rows {
		all[i] = make([]*string, len(row))
		for j := range row {
			if row[j].Valid {
				all[i][j] = &row[j].String
			}
		}
	}
	return all
}
