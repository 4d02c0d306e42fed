package snowflake

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
)

const stageName = "_TM_STAGE"

// reservedColumns cannot name a column even in quotes.
var reservedColumns = []string{
	"CONSTRAINT", "CURRENT_DATE", "CURRENT_ROLE", "CURRENT_TIME", "CURRENT_TIMESTAMP", "CURRENT_USER", "LOCALTIME", "LOCALTIMESTAMP",
}

type dialect struct {
	// stage is a quoted name. An external one is the administrator's to create.
	stage    string
	external bool
}

// Dialect returns Snowflake's spelling for a pipeline whose stage is in bronzeSchema. It needs no connection.
func Dialect(bronzeSchema string) warehouse.Dialect { return newDialect(bronzeSchema) }

func newDialect(bronzeSchema string) dialect {
	return dialect{stage: warehouse.Name{Schema: dialect{}.FoldTable(bronzeSchema), Table: stageName}.String()}
}

func (d dialect) Traits() warehouse.Traits {
	return warehouse.Traits{
		Name: "snowflake", Remote: true, UUIDAsText: true, ExactNames: true, FetchesFloats: true, RoundsJSON: true, TimeTravel: true,
		MaxRowBytes: 128 << 20, // COPY reads a row as one VARIANT.

		ExternalStage: d.external,
	}
}

func (dialect) Fold(name string) string {
	name = strings.ToUpper(name)
	if slices.Contains(reservedColumns, name) {
		return name + "_"
	}
	return name
}

// FoldTable leaves CURRENT_ROLE as it is, because the first release stored a table of that name so.
func (d dialect) FoldTable(name string) string {
	if upper := strings.ToUpper(name); upper == "CURRENT_ROLE" {
		return upper
	}
	return d.Fold(name)
}

func (dialect) TypeName(t schema.Type) string {
	if t.Kind == schema.Text || t.Kind == schema.UUID {
		// A database's default collation could make distinct keys equal.
		return castType(t) + " COLLATE ''"
	}
	return castType(t)
}

// Text names every format, so that an account's output settings change nothing.
func (dialect) Text(expr string, t schema.Type) string {
	const timestamp = "'YYYY-MM-DD HH24:MI:SS.FF6'"
	switch t.Kind {
	case schema.Text, schema.UUID:
		return expr
	case schema.Float32, schema.Float64:
		// The default format drops digits, and a format model has no spelling for NaN or infinity.
		return fmt.Sprintf("CASE WHEN %[1]s IN (CAST('NaN' AS FLOAT), CAST('inf' AS FLOAT), CAST('-inf' AS FLOAT)) "+
			"THEN TO_VARCHAR(%[1]s) ELSE TO_VARCHAR(%[1]s, 'S9.0000000000000000EEEEE') END", expr)
	case schema.Bytes:
		return "HEX_ENCODE(" + expr + ", 0)"
	case schema.Date:
		return "TO_VARCHAR(" + expr + ", 'YYYY-MM-DD')"
	case schema.Time:
		return "TO_VARCHAR(" + expr + ", 'HH24:MI:SS.FF6')"
	case schema.Timestamp:
		return "TO_VARCHAR(" + expr + ", " + timestamp + ")"
	case schema.TimestampTZ:
		return "TO_VARCHAR(CONVERT_TIMEZONE('UTC', " + expr + "), " + timestamp + ")"
	case schema.JSON:
		return "TO_JSON(" + expr + ")"
	default:
		return "TO_VARCHAR(" + expr + ")"
	}
}

// Parse relies on the session's time zone being UTC. It uses only functions that COPY allows.
func (dialect) Parse(expr string, t schema.Type) string {
	switch t.Kind {
	case schema.Text, schema.UUID:
		return expr
	case schema.Bytes:
		return "TO_BINARY(" + expr + ", 'HEX')"
	case schema.JSON:
		return "PARSE_JSON(" + expr + ")"
	default:
		return "CAST(" + expr + " AS " + castType(t) + ")"
	}
}

// Assignable relies on the session's time zone being UTC. Snowflake refuses a TIMESTAMP_TZ for a TIMESTAMP_LTZ
// column, but takes a TIMESTAMP_LTZ for both.
func (dialect) Assignable(expr string, kind schema.Kind) string {
	if kind == schema.TimestampTZ {
		return "CAST(" + expr + " AS TIMESTAMP_LTZ(6))"
	}
	return expr
}

func (dialect) Day(expr string, t schema.Type, columnZone, zone string) string {
	if t.Kind == schema.Date {
		return expr
	}
	if t.Kind == schema.TimestampTZ {
		expr, columnZone = "CAST(CONVERT_TIMEZONE('UTC', "+expr+") AS "+castType(schema.Type{Kind: schema.Timestamp})+")", "UTC"
	}
	if columnZone != zone {
		expr = fmt.Sprintf("CONVERT_TIMEZONE(%s, %s, %s)", literal(columnZone), literal(zone), expr)
	}
	return "CAST(" + expr + " AS DATE)"
}

func (dialect) LowBits(expr string, n uint64) string { return fmt.Sprintf("MOD(%s, %d)", expr, n) }

func (dialect) KeyRows(width int) string {
	var b strings.Builder
	b.WriteString(`SELECT f.VALUE:"n"::NUMBER(38,0) AS n, f.VALUE:"t"::VARCHAR AS t`)
	for i := range width {
		fmt.Fprintf(&b, `, f.VALUE:"k"[%d]::VARCHAR AS k%[1]d`, i)
	}
	b.WriteString(" FROM TABLE(FLATTEN(INPUT => PARSE_JSON(?))) AS f")
	return b.String()
}

func (d dialect) Prepare() []string {
	if d.external {
		return nil
	}
	return []string{d.createStage()}
}

func (d dialect) createStage() string { return "CREATE STAGE IF NOT EXISTS " + d.stage }

// literal quotes text for Snowflake, where a backslash starts an escape.
func literal(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `''`).Replace(text) + "'"
}

func (dialect) ReplaceView(view warehouse.Name, query string) string {
	return fmt.Sprintf("CREATE OR REPLACE VIEW %s COPY GRANTS AS %s", view, query)
}

// Rename names the schema, or the table would move to the session's.
func (dialect) Rename(from, to warehouse.Name) string {
	return fmt.Sprintf("ALTER TABLE %s RENAME TO %s", from, to)
}
