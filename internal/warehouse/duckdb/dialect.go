package duckdb

import (
	"fmt"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
)

type dialect struct{}

var typeNames = map[schema.Kind]string{
	schema.Bool: "BOOLEAN", schema.Int16: "SMALLINT", schema.Int32: "INTEGER", schema.Int64: "BIGINT",
	schema.Float32: "FLOAT", schema.Float64: "DOUBLE", schema.Text: "VARCHAR", schema.Bytes: "BLOB",
	schema.Date: "DATE", schema.Time: "TIME", schema.Timestamp: "TIMESTAMP",
	schema.TimestampTZ: "TIMESTAMP WITH TIME ZONE", schema.UUID: "UUID", schema.JSON: "JSON",
}

const decimalName = "DECIMAL(%d,%d)"

func (dialect) Traits() warehouse.Traits {
	return warehouse.Traits{Name: "duckdb", BeginReadOnly: "BEGIN TRANSACTION READ ONLY", Uncompressed: " USING COMPRESSION uncompressed"}
}

func (dialect) Fold(name string) string { return name }

func (dialect) FoldTable(name string) string { return name }

func (dialect) TypeName(t schema.Type) string {
	if t.Kind == schema.Decimal {
		return fmt.Sprintf(decimalName, t.Precision, t.Scale)
	}
	return typeNames[t.Kind]
}

func parseType(declared string) schema.Type {
	for kind, name := range typeNames {
		if name == declared {
			return schema.Type{Kind: kind}
		}
	}
	t := schema.Type{Kind: schema.Decimal}
	if _, err := fmt.Sscanf(declared, decimalName, &t.Precision, &t.Scale); err != nil {
		return schema.Type{}
	}
	return t
}

func (dialect) Text(expr string, t schema.Type) string {
	switch t.Kind {
	case schema.Bytes:
		return "hex(" + expr + ")"
	case schema.Float32:
		return "CAST(CAST(" + expr + " AS DOUBLE) AS VARCHAR)"
	case schema.TimestampTZ:
		// Going by the epoch spares a calendar lookup for every value.
		return "CAST(make_timestamp(epoch_us(" + expr + ")) AS VARCHAR)"
	default:
		return "CAST(" + expr + " AS VARCHAR)"
	}
}

func (d dialect) Parse(expr string, t schema.Type) string {
	if t.Kind == schema.Bytes {
		return "unhex(" + expr + ")"
	}
	return "CAST(" + expr + " AS " + d.TypeName(t) + ")"
}

func (dialect) Assignable(expr string, _ schema.Kind) string { return expr }

func (dialect) Day(expr string, t schema.Type, columnZone, zone string) string {
	switch {
	case t.Kind == schema.Date:
		return expr
	case t.Kind == schema.TimestampTZ && zone == "UTC":
		expr = "make_timestamp(epoch_us(" + expr + "))"
	case t.Kind == schema.TimestampTZ:
		expr = fmt.Sprintf("timezone(%s, %s)", literal(zone), expr)
	case columnZone != zone:
		expr = fmt.Sprintf("timezone(%s, timezone(%s, %s))", literal(zone), literal(columnZone), expr)
	}
	return "CAST(" + expr + " AS DATE)"
}

// smallBits is the width of the largest type by which DuckDB may group in an array, with no hash table.
const smallBits = 16

// LowBits avoids MOD, whose division of a 128-bit sum costs as much as the scan.
func (dialect) LowBits(expr string, n uint64) string {
	if n <= 1<<smallBits {
		return fmt.Sprintf("CAST(%s & %d AS USMALLINT)", expr, n-1)
	}
	return fmt.Sprintf("(%s & %d)", expr, n-1)
}

func (dialect) KeyRows(width int) string {
	columns := "e.n AS n, e.t AS t"
	for i := range width {
		columns += fmt.Sprintf(", e.k[%d] AS k%d", i+1, i)
	}
	// The planner would parse a constant itself, which takes it several times as long.
	return "SELECT " + columns + ` FROM (SELECT unnest(from_json(j, '[{"n":"BIGINT","t":"VARCHAR","k":["VARCHAR"]}]')) AS e FROM (SELECT CAST(? AS VARCHAR) AS j))`
}

func (dialect) Prepare() []string { return nil }

func (dialect) ReplaceView(view warehouse.Name, query string) string {
	return fmt.Sprintf("CREATE OR REPLACE VIEW %s AS %s", view, query)
}

func (dialect) Rename(from, to warehouse.Name) string {
	return fmt.Sprintf("ALTER TABLE %s RENAME TO %s", from, warehouse.Quote(to.Table))
}

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
