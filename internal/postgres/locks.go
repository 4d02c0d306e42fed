package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
)

// lock takes the locks of the relations that a read names: the tables behind views, and those in its
// filters too. Parsing the query does that. LOCK TABLE would miss some, refuses foreign tables, and needs
// more than a grant on columns; and planning would lock every index of every partition.
func (s *Snapshot) lock(ctx context.Context) error {
	for _, name := range s.companions() {
		if _, _, err := locate(ctx, s.conn, name.Schema, name.Name); err != nil {
			return err
		}
	}
	if s.Table.AcceptRowSecurity {
		if _, err := s.conn.Exec(ctx, "SET LOCAL row_security = on"); err != nil {
			return err
		}
	}
	if slices.Contains(s.locked, s.OID) {
		return nil // A cut has locked and checked it.
	}
	if _, err := s.conn.PgConn().Prepare(ctx, "", s.lockingQuery(), nil); err != nil {
		return err
	}
	return s.checkLocks(ctx, []uint32{s.OID})
}

// companions are the other tables that a relation's settings name.
func (r *Relation) companions() []TableName {
	t := r.Table
	return slices.DeleteFunc([]TableName{{t.BaseSchema, t.BaseName}, {t.Deletes.Log.Schema, t.Deletes.Log.Name}}, func(n TableName) bool { return n.Name == "" })
}

func (r *Relation) lockingQuery() string {
	query := "SELECT 1" + r.from(Filter{})
	for _, name := range r.companions() {
		query += " UNION ALL SELECT 1 FROM " + ident(name.Schema, name.Name)
	}
	return query
}

// Confirm must precede any use of what was read, other than after Read has returned. Partitions, and the
// tables of a function in a filter or a view, are locked only when they are read.
func (s *Snapshot) Confirm(ctx context.Context) error {
	t := s.Table
	if !s.hasChildren && !s.IsView && t.Where == "" && t.Deletes.When == "" && t.Deletes.Log.Name == "" && !t.AcceptRowSecurity {
		return nil
	}
	return s.checkLocks(ctx, []uint32{})
}

// newLocks lists the relations in $2, and those that we have locked beyond $1, and says of each whether
// the snapshot shows an outdated catalog: it lacks the relation, or has a row about it that a committed
// transaction has replaced. A new partition of a table that we had locked does no harm. age() turns that row's 32-bit xmax into a full transaction id.
const newLocks = `
	WITH snapshot AS (SELECT txid_snapshot_xmin(txid_current_snapshot()) AS oldest),
	locked(oid) AS (
	  SELECT unnest($2::oid[]) UNION
	  SELECT relation FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'relation' AND relation >= 16384 AND relation <> ALL ($1::oid[])
	    AND (pg_identify_object('pg_class'::regclass, relation, 0)).type IN ('table', 'view', 'materialized view', 'foreign table'))
	SELECT l.oid, NOT EXISTS (SELECT FROM pg_class WHERE oid = l.oid) AND coalesce(pg_partition_root(l.oid)::oid, 0) <> ALL ($1::oid[]) OR EXISTS (
	  SELECT FROM snapshot, LATERAL (
	    SELECT xmax FROM pg_class WHERE oid = l.oid UNION ALL
	    SELECT xmax FROM pg_attribute WHERE attrelid = l.oid UNION ALL
	    SELECT xmax FROM pg_inherits WHERE inhparent = l.oid) AS catalog,
	  LATERAL (SELECT age((oldest & 4294967295)::text::xid)::bigint - age(catalog.xmax) AS later) AS distance
	  WHERE CASE WHEN NOT catalog.xmax = '0' AND later >= 0 THEN txid_status(oldest + later) = 'committed' END)
	FROM locked l`

// checkLocks starts the read again unless it is as if the locks had come before the snapshot. TRUNCATE
// and rewrites ignore older snapshots, so a read that waited behind one would see no rows and no error.
func checkLocks(ctx context.Context, conn *pgx.Conn, table string, accepted, also []uint32) ([]uint32, error) {
	type lock struct {
		Relation uint32
		Outdated bool
	}
	accepted = append([]uint32{}, accepted...)
	rows, _ := conn.Query(ctx, newLocks, accepted, also)
	locks, err := pgx.CollectRows(rows, pgx.RowToStructByPos[lock])
	for _, l := range locks {
		if l.Outdated {
			return nil, fmt.Errorf("%w, because %s, or a table that it depends on, was altered or truncated", errStartAgain, table)
		}
		accepted = append(accepted, l.Relation)
	}
	return accepted, err
}

func (s *Snapshot) checkLocks(ctx context.Context, also []uint32) (err error) {
	s.locked, err = checkLocks(ctx, s.conn, s.Table.ID(), s.locked, also)
	return err
}
