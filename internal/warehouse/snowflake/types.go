package snowflake

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/tidemark-dev/tidemark/internal/schema"
)

// Bare VARCHAR and BINARY hold an eighth of what Snowflake allows, so the lengths are spelt out.
var typeNames = map[schema.Kind]string{
	schema.Bool:        "BOOLEAN",
	schema.Int16:       "NUMBER(38,0)",
	schema.Int32:       "NUMBER(38,0)",
	schema.Int64:       "NUMBER(38,0)",
	schema.Float32:     "FLOAT",
	schema.Float64:     "FLOAT",
	schema.Text:        "VARCHAR(134217728)",
	schema.Bytes:       "BINARY(67108864)",
	schema.Date:        "DATE",
	schema.Time:        "TIME(6)",
	schema.Timestamp:   "TIMESTAMP_NTZ(6)",
	schema.TimestampTZ: "TIMESTAMP_TZ(6)",
	schema.UUID:        "VARCHAR(36)",
	schema.JSON:        "VARIANT",
}

// castType names a type without its collation, which a cast does not take.
func castType(t schema.Type) string {
	if t.Kind == schema.Decimal {
		return fmt.Sprintf("NUMBER(%d,%d)", t.Precision, t.Scale)
	}
	return typeNames[t.Kind]
}

var (
	declaredType = regexp.MustCompile(`^([A-Z_]+)(?:\((\d+)(?:, ?(\d+))?\))?`)

	plainKinds = map[string]schema.Kind{
		"BOOLEAN": schema.Bool, "FLOAT": schema.Float64, "VARCHAR": schema.Text, "BINARY": schema.Bytes,
		"DATE": schema.Date, "VARIANT": schema.JSON,
	}
	clockKinds = map[string]schema.Kind{
		"TIME": schema.Time, "TIMESTAMP_NTZ": schema.Timestamp,
		"TIMESTAMP_TZ": schema.TimestampTZ, "TIMESTAMP_LTZ": schema.TimestampTZ,
	}
)

// shortLength returns the length of a VARCHAR that could be longer, or else zero.
func shortLength(declared string) int {
	parts := declaredType.FindStringSubmatch(declared)
	if parts == nil || parts[1] != "VARCHAR" || parts[0] == typeNames[schema.Text] {
		return 0
	}
	length, _ := strconv.Atoi(parts[2])
	return length
}

// heldType reads a type as DESCRIBE TABLE shows it. A short VARCHAR counts as text, because
// it can grow in place; a coarse timestamp counts as nothing, because it would round.
func heldType(declared string) schema.Type {
	const microseconds = 6
	parts := declaredType.FindStringSubmatch(declared)
	if parts == nil {
		return schema.Type{}
	}
	name := parts[1]
	size, _ := strconv.Atoi(parts[2])
	scale, _ := strconv.Atoi(parts[3])
	switch {
	case name == "NUMBER":
		return schema.Type{Kind: schema.Decimal, Precision: size, Scale: scale}
	case clockKinds[name] != "" && size >= microseconds:
		return schema.Type{Kind: clockKinds[name]}
	default:
		return schema.Type{Kind: plainKinds[name]}
	}
}
