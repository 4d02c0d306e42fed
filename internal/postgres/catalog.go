package postgres

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/mapping"
)

// Entry is a table as the catalog has it. It is zero for one that does not exist.
type Entry struct {
	OID uint32
	// Base is the table whose log stands for it.
	Base uint32
	// Fingerprint changes with anything that could change how the table is described or read.
	Fingerprint string
}

// fingerprints goes by the xmin of catalog rows, so it takes no lock on any table. VACUUM and ANALYZE change none.
const fingerprints = `
	WITH RECURSIVE named AS (
	  SELECT g.place, g.role, c.oid FROM unnest($1::int[], $2::int[], $3::name[], $4::name[]) AS g(place, role, nspname, relname)
	  JOIN pg_namespace n USING (nspname) JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = g.relname AND c.relkind IN ('r', 'p', 'v', 'm', 'f')),
	used(place, oid) AS (
	  SELECT place, oid FROM named UNION
	  SELECT u.place, next.oid FROM used u, LATERAL (
	    SELECT inhrelid FROM pg_inherits WHERE inhparent = u.oid UNION ALL
	    SELECT d.refobjid FROM pg_rewrite w JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = w.oid AND d.refclassid = 'pg_class'::regclass
	    WHERE w.ev_class = u.oid OFFSET 0) AS next(oid)),
	each AS (
	  SELECT u.place, string_agg((SELECT concat_ws(' ', c.oid, c.xmin, c.relfilenode, row_security_active(c.oid),
	      has_table_privilege(c.oid, 'SELECT'), has_schema_privilege(c.relnamespace, 'USAGE'),
	      ARRAY(SELECT xmin FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 ORDER BY attnum),
	      ARRAY(SELECT concat(indexrelid, ':', xmin) FROM pg_index WHERE indrelid = c.oid ORDER BY indexrelid),
	      ARRAY(SELECT xmin FROM pg_attrdef WHERE adrelid = c.oid ORDER BY adnum),
	      ARRAY(SELECT xmin FROM pg_rewrite WHERE ev_class = c.oid ORDER BY oid),
	      ARRAY(SELECT xmin FROM pg_inherits WHERE inhrelid = c.oid ORDER BY inhseqno))
	    FROM pg_class c WHERE c.oid = u.oid), ',' ORDER BY u.oid) AS text
	  FROM used u GROUP BY u.place),
	types(place, oid) AS (
	  SELECT u.place, a.atttypid FROM used u, LATERAL (SELECT atttypid FROM pg_attribute WHERE attrelid = u.oid AND atttypid >= 16384 OFFSET 0) AS a UNION
	  SELECT t.place, next.oid FROM types t, LATERAL (
	    SELECT refobjid FROM pg_depend WHERE classid = 'pg_type'::regclass AND objid = t.oid AND refclassid = 'pg_type'::regclass UNION ALL
	    SELECT atttypid FROM pg_attribute WHERE attrelid = (SELECT typrelid FROM pg_type WHERE oid = t.oid) OFFSET 0) AS next(oid)
	  WHERE next.oid >= 16384),
	typed AS (
	  SELECT t.place, string_agg(concat(t.oid, ARRAY(SELECT concat(oid, ':', xmin) FROM pg_enum WHERE enumtypid = t.oid ORDER BY oid),
	      ARRAY(SELECT xmin FROM pg_attribute WHERE attrelid = (SELECT typrelid FROM pg_type WHERE oid = t.oid) AND attnum > 0 ORDER BY attnum)), ',' ORDER BY t.oid) AS text
	  FROM types t GROUP BY t.place),
	shared AS (
	  SELECT md5(concat(
	    ARRAY(SELECT s FROM pg_db_role_setting, unnest(setconfig) AS s WHERE s ILIKE 'timezone=%' ORDER BY 1),
	    (SELECT reset_val FROM pg_settings WHERE name = 'TimeZone'), extract(epoch FROM pg_postmaster_start_time()))) AS text)
	SELECT own.place, own.oid, coalesce(base.oid, own.oid), left(md5(concat(each.text, typed.text, (SELECT text FROM shared))), 20)
	FROM named own JOIN each USING (place) LEFT JOIN typed USING (place) LEFT JOIN named base ON base.place = own.place AND base.role = 1 WHERE own.role = 0`

// Catalog looks up many tables with one query.
func (s *Source) Catalog(ctx context.Context, tables []config.Table) ([]Entry, error) {
	var places, roles []int
	var schemas, names []string
	for place, t := range tables {
		for role, name := range []TableName{{t.Schema, t.Name}, {t.BaseSchema, t.BaseName}, {t.Deletes.Log.Schema, t.Deletes.Log.Name}} {
			if name.Name != "" {
				places, roles, schemas, names = append(places, place), append(roles, role), append(schemas, name.Schema), append(names, name.Name)
			}
		}
	}
	entries := make([]Entry, len(tables))
	return entries, s.use(ctx, func(conn *pgx.Conn) error {
		type placed struct {
			Place int
			Entry
		}
		rows, _ := conn.Query(ctx, fingerprints, places, roles, schemas, names)
		found, err := pgx.CollectRows(rows, pgx.RowToStructByPos[placed])
		for _, row := range found {
			if len(tables[row.Place].Mask) > 0 {
				row.Fingerprint += mapping.MaskFingerprint(s.maskKey)
			}
			entries[row.Place] = row.Entry
		}
		return err
	})
}

// NameOf returns the name that a relation has now, or false if it has been dropped.
func (s *Source) NameOf(ctx context.Context, oid uint32) (name TableName, exists bool, err error) {
	err = s.use(ctx, func(conn *pgx.Conn) error {
		return conn.QueryRow(ctx, "SELECT nspname::text, relname::text FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = $1", oid).Scan(&name.Schema, &name.Name)
	})
	if errors.Is(err, pgx.ErrNoRows) {
		return name, false, nil
	}
	return name, err == nil, err
}

// Has reports whether a table or view has an id, which is its schema and name with a dot between them.
func (s *Source) Has(ctx context.Context, id string) (exists bool, err error) {
	err = s.use(ctx, func(conn *pgx.Conn) error {
		return conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
			WHERE nspname || '.' || relname = $1 AND relkind IN ('r', 'p', 'v', 'm', 'f'))`, id).Scan(&exists)
	})
	return exists, err
}
