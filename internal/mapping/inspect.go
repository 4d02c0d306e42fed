package mapping

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// Attribute is a column as PostgreSQL's catalog describes it.
type Attribute struct {
	Name    string
	Number  int
	NotNull bool
	// Readable says that the session's role may select the column.
	Readable bool
	// Declared is the type as the table names it, such as numeric(12,2) or a domain.
	Declared string
	// Base is the type that is left when every domain is resolved.
	Base BaseType
}

// BaseType is a type that is not a domain.
type BaseType struct {
	OID uint32
	// Name is the type as a cast that never truncates names it: bpchar, not character.
	Name string
	// Modifier is PostgreSQL's typmod, or -1. For money it is the scale that lc_monetary gives it.
	Modifier int32
	// Element is the type of an array's elements, or zero.
	Element uint32
	// Textual marks enums and citext, whose OIDs vary and whose binary form is their text.
	Textual bool
}

// NeverNullSQL tells of the row a of pg_attribute. From PostgreSQL 18, attnotnull is also set by a constraint that is
// NOT VALID, which older rows may break.
const NeverNullSQL = `a.attnotnull AND NOT EXISTS (SELECT FROM pg_catalog.pg_constraint
    WHERE conrelid = a.attrelid AND contype = 'n' AND NOT convalidated AND a.attnum = ANY (conkey))`

// Domains are resolved for each column on its own, which keeps pg_type to index lookups however
// large the catalog is. int2vector and point have elements too, hence the test of typarray.
const attributesSQL = `
SELECT a.attname::text, a.attnum::int, ` + NeverNullSQL + `, has_column_privilege(a.attrelid, a.attnum, 'SELECT'),
       format_type(a.atttypid, a.atttypmod), b.oid, format_type(b.oid, -1),
       CASE WHEN b.oid = 'pg_catalog.money'::regtype THEN scale(0::money::numeric) ELSE b.modifier END,
       coalesce((SELECT e.oid FROM pg_catalog.pg_type e WHERE e.oid = b.typelem AND e.typarray = b.oid), 0::oid),
       b.typtype = 'e' OR (b.typtype = 'b' AND b.typname = 'citext')
FROM pg_catalog.pg_attribute a,
LATERAL (
    WITH RECURSIVE chain AS (
        SELECT t.oid, t.typname, t.typtype, t.typelem, t.typbasetype, t.typtypmod, a.atttypmod AS modifier
        FROM pg_catalog.pg_type t WHERE t.oid = a.atttypid
        UNION ALL
        SELECT t.oid, t.typname, t.typtype, t.typelem, t.typbasetype, t.typtypmod, greatest(c.modifier, c.typtypmod)
        FROM chain c, LATERAL (SELECT * FROM pg_catalog.pg_type WHERE oid = c.typbasetype LIMIT 1) t
        WHERE c.typtype = 'd'
    )
    SELECT * FROM chain WHERE typtype <> 'd' LIMIT 1
) b
WHERE a.attrelid = $1::oid AND a.attnum > 0 AND NOT a.attisdropped
ORDER BY a.attnum`

// Inspect lists a relation's columns in their order, with one catalog query.
func Inspect(ctx context.Context, conn *pgx.Conn, relation uint32) ([]Attribute, error) {
	rows, err := conn.Query(ctx, attributesSQL, relation)
	if err != nil {
		return nil, fmt.Errorf("list columns: %w", err)
	}
	attributes, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (Attribute, error) {
		var a Attribute
		err := row.Scan(&a.Name, &a.Number, &a.NotNull, &a.Readable, &a.Declared,
			&a.Base.OID, &a.Base.Name, &a.Base.Modifier, &a.Base.Element, &a.Base.Textual)
		return a, err
	})
	if err != nil {
		return nil, fmt.Errorf("list columns: %w", err)
	}
	return attributes, nil
}
