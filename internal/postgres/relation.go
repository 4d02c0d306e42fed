package postgres

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/mapping"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/words"
)

// Relation is a configured table or view, as the catalog describes it.
type Relation struct {
	Table config.Table
	OID   uint32
	// IsView is also true of a foreign table, which has no rows of its own either.
	IsView bool
	Layout schema.Layout
	// Unique says that the source enforces the key.
	Unique bool
	// Filtered says that row security may hide rows, so that absence proves nothing.
	Filtered bool
	// Cursor is the cursor's first column, if there is one. Sequence is set if that is a sequence.
	Cursor   schema.Column
	Sequence *Sequence
	// Attributes are all its columns, replicated or not.
	Attributes []mapping.Attribute

	cursors []cursor
	// hasChildren says that it has partitions or heirs.
	hasChildren bool
	// indexed names the columns that an index starts with.
	indexed []string
	// keyLabels holds the labels of each key column that is an enum.
	keyLabels map[string][]string
	// bytes leaves out the long values that storedBytes includes. analysedRows may be stale, or zero.
	bytes, storedBytes, analysedRows int64
	// byteOrdered names the text columns that the source sorts by their bytes, as the targets do.
	byteOrdered []string
	// structure is nil until it has been read. A relation is described anew for each snapshot.
	structure *Structure
}

// KeyNames returns the source's names of the key's columns.
func (r *Relation) KeyNames() []string {
	names := []string{}
	for _, column := range r.Layout.KeyColumns() {
		names = append(names, column.Source)
	}
	return names
}

// Column finds a replicated column by its name in the source.
func (r *Relation) Column(name string) (schema.Column, bool) {
	at := slices.IndexFunc(r.Layout.Columns, func(c schema.Column) bool { return c.Source == name })
	if at < 0 {
		return schema.Column{}, false
	}
	return r.Layout.Columns[at], true
}

// Shape fingerprints the layout, so that a read can tell that the table changed after it was planned.
func (r *Relation) Shape() string {
	encoded, _ := json.Marshal(r.Layout) // Plain structs always encode.
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:8])
}

func (r *Relation) name() string { return ident(r.Table.Schema, r.Table.Name) }

// base names the table whose xmin and log stand for the relation's, or is empty for a bare view.
func (r *Relation) base() string {
	switch {
	case r.Table.BaseName != "":
		return ident(r.Table.BaseSchema, r.Table.BaseName)
	case r.IsView:
		return ""
	default:
		return r.name()
	}
}

// HasTable reports whether a table stands behind the relation: itself, or base_table.
func (r *Relation) HasTable() bool { return r.base() != "" }

// HasEnumKey reports whether a key's text changes when a label is renamed.
func (r *Relation) HasEnumKey() bool { return len(r.keyLabels) > 0 }

// FindsKeysCheaply reports whether rows can be looked up by key without a long scan.
func (r *Relation) FindsKeysCheaply() bool {
	const smallBytes = 8 << 20
	return !r.IsView && len(r.Layout.Key) > 0 && (r.bytes < smallBytes || slices.Contains(r.indexed, r.KeyNames()[0]))
}

// RoughRows is the relation's size as far as the catalog knows it, which for a view is not at all.
func (r *Relation) RoughRows() (rows int64, known bool) {
	const bytesPerRow = 100
	return cmp.Or(r.analysedRows, r.bytes/bytesPerRow), !r.IsView
}

func (r *Relation) locate(ctx context.Context, conn *pgx.Conn) error {
	oid, kind, err := locate(ctx, conn, r.Table.Schema, r.Table.Name)
	r.OID, r.IsView = oid, kind == "v" || kind == "f"
	return err
}

// locate finds a relation, and returns its oid and relkind.
func locate(ctx context.Context, conn *pgx.Conn, schemaName, name string) (oid uint32, kind string, err error) {
	err = conn.QueryRow(ctx, `SELECT c.oid, c.relkind::text FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE n.nspname = $1 AND c.relname = $2 AND c.relkind IN ('r', 'p', 'v', 'm', 'f')`, schemaName, name).Scan(&oid, &kind)
	if !errors.Is(err, pgx.ErrNoRows) {
		return oid, kind, err
	}
	rows, _ := conn.Query(ctx, `SELECT n.nspname || '.' || c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname NOT IN ('pg_catalog', 'information_schema')`)
	names, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return 0, "", err
	}
	id := schemaName + "." + name
	return 0, "", fault.New(fault.Usage, fmt.Sprintf("the source has no table or view %s", id),
		suggest(id, names)+"check the name in the config, where case matters, and the database in source.url")
}

func suggest(word string, candidates []string) string {
	if near := words.Nearest(word, candidates); near != "" {
		return "did you mean " + near + "? Otherwise "
	}
	return ""
}

// uniqueKeys lists the unique indexes that can serve as a key, the primary key first.
const uniqueKeys = `
	SELECT i.indisprimary, array_agg(a.attname::text ORDER BY k.n)
	FROM pg_index i, unnest(i.indkey::int2[]) WITH ORDINALITY k(attnum, n), pg_attribute a
	WHERE i.indrelid = $1 AND i.indisunique AND i.indisvalid AND i.indpred IS NULL AND i.indexprs IS NULL
	  AND k.n <= i.indnkeyatts AND a.attrelid = i.indrelid AND a.attnum = k.attnum
	GROUP BY i.indexrelid, i.indisprimary HAVING bool_and(` + mapping.NeverNullSQL + `)
	ORDER BY i.indisprimary DESC, count(*), i.indexrelid`

type uniqueKey struct {
	Primary bool
	Columns []string
}

func listUniqueKeys(ctx context.Context, conn *pgx.Conn, oid uint32) ([]uniqueKey, error) {
	rows, _ := conn.Query(ctx, uniqueKeys, oid)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[uniqueKey])
}

// family is a relation with its partitions and heirs; $1 is its oid.
const family = `WITH RECURSIVE family(oid) AS (
	SELECT $1::oid UNION SELECT i.inhrelid FROM pg_inherits i JOIN family f ON i.inhparent = f.oid) `

const relationFacts = family + `
	SELECT c.relkind = 'p', (SELECT count(*) FROM family) > 1, row_security_active(c.oid),
	  ARRAY(SELECT attname::text FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0] WHERE indrelid = c.oid AND indisvalid AND indpred IS NULL),
	  size.*,
	  ARRAY(SELECT a.attname::text FROM pg_attribute a JOIN pg_collation l ON l.oid = a.attcollation, pg_database d
	        WHERE a.attrelid = c.oid AND a.atttypid IN ('text'::regtype, 'varchar'::regtype) AND d.datname = current_database()
	          AND (l.collname IN ('C', 'POSIX') OR l.collname = 'default' AND d.datcollate IN ('C', 'POSIX', 'C.UTF-8', 'C.utf8')
	               AND coalesce(to_jsonb(d) ->> 'datlocprovider', 'c') <> 'i'))
	FROM pg_class c, (
	  SELECT coalesce(sum(pg_relation_size(oid)), 0)::bigint,
	    coalesce(sum(pg_relation_size(oid) + coalesce(pg_relation_size(nullif(reltoastrelid, 0)), 0)), 0)::bigint,
	    coalesce(sum(reltuples::float8) FILTER (WHERE reltuples > 0 AND relkind <> 'p'), 0)::bigint
	  FROM family JOIN pg_class USING (oid)) AS size
	WHERE c.oid = $1`

// describe completes a relation that has been located.
func (r *Relation) describe(ctx context.Context, conn *pgx.Conn, maskKey []byte) (err error) {
	table := r.Table
	var partitioned, children, rowSecurity bool
	err = conn.QueryRow(ctx, relationFacts, r.OID).Scan(&partitioned, &children, &rowSecurity, &r.indexed, &r.bytes, &r.storedBytes, &r.analysedRows, &r.byteOrdered)
	if err != nil {
		return err
	}
	r.hasChildren = partitioned || children
	r.Filtered = table.AcceptRowSecurity && (rowSecurity || r.IsView)
	if r.Attributes, err = mapping.Inspect(ctx, conn, r.OID); err != nil {
		return err
	}
	keys, err := listUniqueKeys(ctx, conn, r.OID)
	if err != nil {
		return err
	}
	key := table.Key
	if len(key) == 0 && len(keys) > 0 && keys[0].Primary && (table.Strategy != config.FullRefresh || r.CanKeyBy(keys[0].Columns)) {
		key = keys[0].Columns
	}
	// An index does not reach into a table's heirs.
	r.Unique = (partitioned || !children) && slices.ContainsFunc(keys, func(k uniqueKey) bool { return covers(key, k.Columns) })
	if err := r.describeCursors(ctx, conn); err != nil {
		return err
	}
	if err := r.plan(key, maskKey); err != nil {
		return err
	}
	return r.readKeyLabels(ctx, conn)
}

// CanKeyBy reports whether the targets can compare these columns. A table that is refreshed in full
// does without a primary key that they cannot.
func (r *Relation) CanKeyBy(key []string) bool {
	attributes := slices.DeleteFunc(slices.Clone(r.Attributes), func(a mapping.Attribute) bool { return !slices.Contains(key, a.Name) })
	for i := range attributes {
		attributes[i].Name = fmt.Sprint("k", i) // Only the types matter.
	}
	_, err := mapping.Plan(attributes, config.Table{}, attributeNames(attributes), nil)
	return err == nil
}

func covers(columns, needed []string) bool {
	return !slices.ContainsFunc(needed, func(name string) bool { return !slices.Contains(columns, name) })
}

func (r *Relation) plan(key []string, maskKey []byte) (err error) {
	table := r.Table
	if len(key) == 0 && (table.Strategy != config.FullRefresh || table.Deletes.Soft || r.Filtered) {
		return fault.New(fault.Usage, table.ID()+" has no primary key, and its settings need one",
			"set `key` to columns that identify a row, or use `strategy: full_refresh` with hard deletes")
	}
	if len(table.Include) > 0 && !covers(table.Include, table.Cursors()) {
		table.Include = slices.Concat(table.Include, table.Cursors())
	}
	if r.Layout, err = mapping.Plan(r.Attributes, table, key, maskKey); err != nil {
		return err
	}
	r.Cursor, _ = r.Column(table.Cursor)
	return nil
}
