package mapping

import (
	"fmt"
	"math"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tidemark-dev/tidemark/internal/schema"
)

// selectText returns SQL that works out what the replica should hold for the quoted column x. It
// repeats the decoder's rules on purpose: comparing by value checks one against the other.
// The size of text in UTF-8, and FitsJSON, are left to the reader of its result.
// The cast follows each value that is printed the same without it.
func selectText(x string, from BaseType, to schema.Type, cast string) string {
	switch {
	case isExact(to.Kind):
		return numberText(x, from, to, cast)
	case isCalendar(to.Kind):
		return calendarText(x, from, to.Kind, cast)
	case to.Kind == schema.Float32 || to.Kind == schema.Float64:
		return x + "::float8" + cast
	case to.Kind == schema.Time:
		return fmt.Sprintf("nullif(%s::text, '24:00:00')", x)
	case to.Kind == schema.Bytes:
		return fmt.Sprintf("CASE WHEN octet_length(%[1]s) <= %[2]d THEN encode(%[1]s, 'hex') END", x, MaxBinaryBytes)
	case to.Kind == schema.JSON && from.Element != 0:
		return fmt.Sprintf(`CASE WHEN coalesce(array_dims(%s), '[1:0]') COLLATE "C" ~ '^(\[1:[0-9]+\])+$' THEN %s END`,
			x, arrayAsJSON(x, from))
	case nativeKinds[from.OID] == to.Kind && from.OID != pgtype.BPCharOID: // The cast drops its padding.
		return x + cast
	default:
		return textForm(x, from)
	}
}

func numberText(x string, from BaseType, to schema.Type, cast string) string {
	if from.OID == pgtype.OIDOID {
		x += "::int8"
	}
	number := x + "::numeric"
	switch {
	case from.isFloat():
		// Before PostgreSQL 14 a numeric cannot be infinite.
		number = fmt.Sprintf("(CASE WHEN abs(%[1]s) < 'Infinity' THEN %[1]s::text::numeric END)", x)
	case from.isBareNumeric() || !to.Holds(from.defaultType()):
	case from.OID == pgtype.NumericOID:
		return fmt.Sprintf("nullif(%s, 'NaN')", x) + cast
	case from.OID == moneyOID:
		return number + cast
	default:
		return x + cast
	}
	// NaN sorts above every number, so that both tests leave it out.
	rounded := fmt.Sprintf(roundCall+"%s, %d)", number, to.Scale)
	if to.Kind == schema.Decimal {
		return fmt.Sprintf("CASE WHEN abs(%[1]s) < 1e%[2]d THEN %[1]s%[3]s END", rounded, to.Precision-to.Scale, cast)
	}
	most := map[schema.Kind]int64{schema.Int16: math.MaxInt16, schema.Int32: math.MaxInt32, schema.Int64: math.MaxInt64}[to.Kind]
	return fmt.Sprintf("CASE WHEN %[1]s BETWEEN %[2]d AND %[3]d THEN %[1]s%[4]s END", rounded, -most-1, most, cast)
}

// calendarText relies on the session's time zone, which is UTC.
func calendarText(x string, from BaseType, to schema.Kind, cast string) string {
	fits := fmt.Sprintf("%[1]s >= '0001-01-01' AND %[1]s < '10000-01-01'", x)
	switch {
	case nativeKinds[from.OID] == to:
	case to == schema.Date:
		fits += fmt.Sprintf(" AND %[1]s = date_trunc('day', %[1]s)", x)
		x += "::date"
	default:
		x += "::timestamp"
	}
	return fmt.Sprintf("CASE WHEN %s THEN %s%s END", fits, x, cast)
}
