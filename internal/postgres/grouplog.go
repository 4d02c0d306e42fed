package postgres

import (
	"cmp"
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// GroupLog is a group's replication slot, and the publication that it reads.
type GroupLog struct {
	*Log
	Publication string
	// own says that Tidemark made the publication. It never alters a DBA's.
	own bool
}

// GroupLog returns a group's log, whether or not it exists. The publication is a DBA's, or empty.
func (s *Source) GroupLog(slot, publication string) *GroupLog {
	return &GroupLog{Log: s.Log(slot), Publication: cmp.Or(publication, slot), own: publication == ""}
}

// Published is how a table is in a publication.
type Published struct {
	// Version changes whenever that is altered, even if it is altered back. It is empty if there is no publication.
	Version     string
	Publication uint32
	// Relations are the table, its partitions and heirs, and the tables that it is a partition of.
	Relations []uint32
}

// inSchemas lists a publication's entries for whole schemas, which PostgreSQL has from version 15.
func inSchemas(conn *pgx.Conn) string {
	if majorVersion(conn) < 15 {
		return "(SELECT 0::oid AS oid, 0::oid AS pnpubid, 0::oid AS pnnspid)"
	}
	return "pg_publication_namespace"
}

// Published looks up many tables, by their oids, with one query.
func (g *GroupLog) Published(ctx context.Context, tables []uint32) (found []Published, err error) {
	err = g.source.use(ctx, func(conn *pgx.Conn) error {
		rows, _ := conn.Query(ctx, `
			WITH RECURSIVE given AS (SELECT * FROM unnest($2::oid[]) WITH ORDINALITY AS g(oid, place)),
			below(place, oid) AS (SELECT place, oid FROM given UNION SELECT place, inhrelid FROM below JOIN pg_inherits ON inhparent = oid),
			above(place, oid) AS (SELECT place, oid FROM given UNION
			  SELECT place, inhparent FROM above JOIN pg_inherits ON inhrelid = above.oid JOIN pg_class c ON c.oid = inhrelid AND c.relispartition)
			SELECT CASE WHEN p.oid IS NULL THEN '' ELSE left(md5(concat(p.oid, ':', p.xmin::text, ':',
			    string_agg(concat(r.oid, ':', r.xmin, ':', n.oid), ',' ORDER BY r.oid, n.oid) FILTER (WHERE r.oid IS NOT NULL OR n.oid IS NOT NULL))), 16) END,
			  coalesce(p.oid, 0), array_agg(f.oid)
			FROM (TABLE below UNION TABLE above) AS f LEFT JOIN pg_class c USING (oid) LEFT JOIN pg_publication p ON p.pubname = $1
			LEFT JOIN pg_publication_rel r ON r.prpubid = p.oid AND r.prrelid = f.oid
			LEFT JOIN `+inSchemas(conn)+` n ON n.pnpubid = p.oid AND n.pnnspid = c.relnamespace
			GROUP BY f.place, p.oid, p.xmin::text ORDER BY f.place`, g.Publication, tables)
		found, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Published])
		return err
	})
	return found, err
}

// Start is Log.Start for a group. The publication must exist, since a slot cannot decode changes from before that.
func (g *GroupLog) Start(ctx context.Context, old Slot) (lsn uint64, err error) {
	g.source.makingSlot.Lock()
	defer g.source.makingSlot.Unlock()
	if !old.Exists {
		if err := g.CheckRoom(ctx, 1); err != nil {
			return 0, err
		}
	}
	return g.createSlot(ctx, old, true, false)
}

// Horizon returns a transaction id above that of every transaction which has written so far.
func (s *Source) Horizon(ctx context.Context) (xid uint64, err error) {
	err = s.use(ctx, func(conn *pgx.Conn) (err error) {
		xid, err = nextXid(ctx, conn)
		return err
	})
	return xid, err
}

// OpenBefore names a transaction in this database that is open and older than a horizon, or is empty.
func (s *Source) OpenBefore(ctx context.Context, horizon uint64) (who string, err error) {
	err = s.use(ctx, func(conn *pgx.Conn) error {
		// Prepared ones come second: a session that ended meanwhile may have become one.
		for _, open := range []string{
			`SELECT format('session %s (role %s, application %L)', pid, usename, application_name), backend_xid FROM pg_stat_activity WHERE datname = current_database()`,
			`SELECT format('prepared transaction %L (role %s)', gid, owner), transaction FROM pg_prepared_xacts WHERE database = current_database()`,
		} {
			query := fmt.Sprintf("SELECT coalesce(min(who), '') FROM (%s) AS t(who, xid) WHERE age(xid) > age('%d'::xid)", open, uint32(horizon))
			if err := conn.QueryRow(ctx, query, pgx.QueryExecModeExec).Scan(&who); err != nil || who != "" {
				return err
			}
		}
		return nil
	})
	return who, err
}
