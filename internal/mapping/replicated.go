package mapping

import (
	"fmt"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/schema"
)

// AsReplicated is SQL for the value that the replica holds of the quoted column x, in a type of the source's.
func AsReplicated(x string, column schema.Column) string {
	kind := column.Type.Kind
	// Where nothing can change, the column itself lets a join use its index.
	if column.Select == x && column.Wire == kind && (kind.IsInteger() || kind == schema.UUID || kind == schema.Text || kind == schema.Bool) {
		return x
	}
	if kind == schema.Bytes {
		return "decode(" + column.SelectText + ", 'hex')"
	}
	return "(" + column.SelectText + ")::" + map[schema.Kind]string{
		schema.Bool: "boolean", schema.Int16: "smallint", schema.Int32: "integer", schema.Int64: "bigint", schema.Float32: "float8", schema.Float64: "float8",
		schema.Decimal: "numeric", schema.Text: "text", schema.Date: "date", schema.Time: "time", schema.Timestamp: "timestamp",
		schema.TimestampTZ: "timestamptz", schema.UUID: "uuid", schema.JSON: "json",
	}[kind]
}

const roundCall = "round("

// MayRound reports whether the replica can hold another number than the source, or none.
func MayRound(column schema.Column) bool { return strings.Contains(column.SelectText, roundCall) }

// FiniteNumeric is SQL for the source's own value of a column that is replicated as an exact number.
func FiniteNumeric(x string, column schema.Column) string {
	if !MayRound(column) {
		return "(" + column.SelectText + ")::numeric"
	}
	if column.SourceType != "money" {
		x += "::text"
	}
	// NaN sorts above infinity.
	return fmt.Sprintf("CASE WHEN abs(%[1]s::numeric) < 'Infinity' THEN %[1]s::numeric END", x)
}
