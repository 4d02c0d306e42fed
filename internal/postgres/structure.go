package postgres

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"sort"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark-dev/tidemark/job"
)

// structure covers relation $1, its partitions and heirs, the tables behind its views, and the types of
// their columns; and the order of the key $2, by which a pass's chunks are bounded, unless that is the default one.
// A catalog row's xmin shows a change even if it has been changed back.
const structure = `
	WITH RECURSIVE used(oid, child) AS (
	  SELECT $1::oid, false UNION
	  SELECT next.* FROM used u, LATERAL (
	    SELECT inhrelid, true FROM pg_inherits WHERE inhparent = u.oid UNION ALL
	    SELECT d.refobjid, false FROM pg_class v JOIN pg_rewrite w ON w.ev_class = v.oid
	    JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = w.oid AND d.refclassid = 'pg_class'::regclass
	    WHERE v.oid = u.oid AND v.relkind = 'v') AS next),
	relations AS (SELECT u.child, c.* FROM used u, LATERAL (SELECT oid, relkind, relfilenode FROM pg_class WHERE oid = u.oid LIMIT 1) AS c),
	columns AS (
	  SELECT r.relkind, a.* FROM relations r,
	  LATERAL (SELECT attrelid, attnum, atttypid, xmin::text AS version FROM pg_attribute WHERE attrelid = r.oid AND attnum > 0 AND NOT attisdropped OFFSET 0) AS a
	  WHERE NOT r.child),
	types(oid) AS (
	  SELECT atttypid FROM columns WHERE atttypid >= 16384 UNION
	  SELECT part.oid FROM types t, LATERAL (SELECT * FROM pg_type WHERE oid = t.oid LIMIT 1) AS y, LATERAL (
	    SELECT y.typelem UNION ALL SELECT y.typbasetype UNION ALL
	    SELECT atttypid FROM pg_attribute WHERE attrelid = y.typrelid UNION ALL
	    SELECT rngsubtype FROM pg_range WHERE rngtypid = y.oid) AS part(oid)
	  WHERE part.oid >= 16384),
	labels AS (SELECT e.oid, concat(e.oid, ':', e.xmin) AS version FROM pg_enum e WHERE e.enumtypid = ANY (ARRAY(SELECT oid FROM types))),
	definitions(text) AS (
	  SELECT pg_get_viewdef(oid) FROM relations WHERE relkind = 'v' UNION
	  SELECT concat(CASE WHEN NOT r.child THEN d.oid END, pg_get_expr(d.adbin, d.adrelid)) FROM relations r JOIN pg_attrdef d ON d.adrelid = r.oid
	  WHERE (SELECT attgenerated <> '' FROM pg_attribute WHERE attrelid = d.adrelid AND attnum = d.adnum) UNION
	  SELECT concat(array_position($2::text[], attname::text), ':', attcollation, ':', CASE WHEN atttypid >= 16384 THEN atttypid END) FROM pg_attribute
	  WHERE attrelid = $1 AND attname::text = ANY ($2) AND attcollation <> 0 AND (attcollation <> 100 OR atttypid >= 16384) UNION
	  SELECT concat(attrelid, ':', attnum, ':', attname) FROM pg_attribute
	  WHERE attrelid = ANY (ARRAY(SELECT typrelid FROM pg_type WHERE oid = ANY (ARRAY(SELECT oid FROM types)))) AND attnum > 0),
	attached AS (
	  SELECT r.oid, i.xmin::text::bigint AS xid
	  FROM relations r JOIN pg_inherits i ON i.inhrelid = r.oid
	  WHERE r.child AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = r.oid AND attnum = -1 AND xmin = i.xmin))
	SELECT
	  (SELECT left(md5(concat(string_agg(oid || ':' || relfilenode, ',' ORDER BY oid))), 16) FROM relations WHERE relkind <> 'v'),
	  (SELECT left(md5(concat(string_agg(concat(attrelid, ':', attnum, ':', version), ',' ORDER BY attrelid, attnum))), 16) FROM columns WHERE relkind <> 'v'),
	  (SELECT left(md5(concat(string_agg(text, ',' ORDER BY text COLLATE "C"))), 16) FROM definitions),
	  ARRAY(SELECT oid FROM labels ORDER BY oid), ARRAY(SELECT version FROM labels ORDER BY oid),
	  ARRAY(SELECT oid FROM attached ORDER BY xid, oid), ARRAY(SELECT xid FROM attached ORDER BY xid, oid),
	  ARRAY(SELECT DISTINCT version::bigint FROM columns WHERE relkind <> 'v')`

// Structure is the catalog facts that can change a row without a write to it.
type Structure struct {
	job.Structure
	labels   []uint32
	versions []string
	// attached are the tables that were not made as partitions or heirs, and attachedBy the transaction of each.
	attached   []uint32
	attachedBy []int64
	// columnsBy are the transactions that last altered a column.
	columnsBy []int64
}

// Structure reads the relation's.
func (s *Snapshot) Structure(ctx context.Context) (now Structure, err error) {
	if s.structure != nil {
		return *s.structure, nil
	}
	err = s.conn.QueryRow(ctx, structure, s.OID, s.KeyNames()).Scan(&now.Files, &now.Columns, &now.Definitions, &now.labels, &now.versions, &now.attached, &now.attachedBy, &now.columnsBy)
	if err != nil {
		return now, err
	}
	now.Attached = slices.Compact(append([]int64(nil), now.attachedBy...))
	if len(now.labels) > 0 {
		now.LastLabel = now.labels[len(now.labels)-1]
	}
	now.Labels = now.labelsUpTo(now.LastLabel)
	s.structure = &now
	return now, nil
}

// labelsUpTo leaves out the labels that were added later, which change no row.
func (s Structure) labelsUpTo(last uint32) string {
	n := sort.Search(len(s.labels), func(i int) bool { return s.labels[i] > last })
	if n == 0 {
		return ""
	}
	sum := sha256.Sum256([]byte(strings.Join(s.versions[:n], ",")))
	return hex.EncodeToString(sum[:8])
}

// Alterations is how a structure differs from an earlier one.
type Alterations struct {
	// Files says that a table was truncated, rewritten or replaced, or that a partition came or went.
	Files bool
	// Rewritten says that a column changed along with the files. VACUUM FULL changes only the files.
	Rewritten bool
	// Redefined says that stored rows now read differently: by a view, a generated column, a composite type or a label.
	// Or they sort differently.
	Redefined bool
	// Attached are the existing tables that have become partitions or heirs.
	Attached []uint32
}

// Since compares the structure with an earlier one.
func (s Structure) Since(was job.Structure) Alterations {
	attached := s.attachedIf(func(xid int64) bool { return !slices.Contains(was.Attached, xid) })
	return Alterations{
		Files:     s.Files != was.Files || attached != nil,
		Rewritten: s.Files != was.Files && s.Columns != was.Columns,
		Redefined: s.Definitions != was.Definitions || s.labelsUpTo(was.LastLabel) != was.Labels,
		Attached:  attached,
	}
}

// AlteredSince reports whether a column was altered, or a table attached, at or after a baseline.
func (s Structure) AlteredSince(from job.Baseline) bool {
	// The difference of two xids keeps its sign across a wraparound.
	recent := func(xid int64) bool { return int32(uint32(xid)-uint32(from.Xmin)) >= 0 }
	return slices.ContainsFunc(s.columnsBy, recent) || s.attachedIf(recent) != nil
}

func (s Structure) attachedIf(by func(xid int64) bool) (tables []uint32) {
	for i, xid := range s.attachedBy {
		if by(xid) {
			tables = append(tables, s.attached[i])
		}
	}
	return tables
}

// MissedByWindow reports whether some of the relation's partitions or heirs may have a row that a window
// does not select. It reads a partition through its parent, by its bounds, which needs no further grant.
func (s *Snapshot) MissedByWindow(ctx context.Context, children []uint32, window Filter) (missed bool, err error) {
	rows, _ := s.conn.Query(ctx, `SELECT CASE WHEN has_table_privilege($2::oid, 'SELECT') THEN pg_get_partition_constraintdef(oid) END
		FROM pg_class WHERE oid = ANY ($1) AND (relkind <> 'r' OR pg_relation_size(oid) > 0)`, children, s.OID)
	bounds, err := pgx.CollectRows(rows, pgx.RowTo[*string])
	if err != nil {
		return false, err
	}
	inWindow := cmp.Or(s.inWindow(window), "FALSE")
	for _, bound := range bounds {
		if bound == nil || s.IsView {
			return true, nil
		}
		n, err := s.Count(ctx, Filter{Since: window.Since, Band: "(" + *bound + ") AND (" + inWindow + ") IS NOT TRUE"}, 1)
		if n > 0 || err != nil {
			return true, err
		}
	}
	return false, nil
}
