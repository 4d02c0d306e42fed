package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark-dev/tidemark/internal/fault"
)

// publicationOf is the publication as far as it concerns one table's family. Listed are those of the family that it names.
func (g *GroupLog) publicationOf(ctx context.Context, conn *pgx.Conn, family []member) (p publication, listed []string, err error) {
	var oids []uint32
	for _, m := range family {
		oids = append(oids, m.OID)
	}
	err = conn.QueryRow(ctx, `
		WITH p AS (SELECT *, to_jsonb(pg_publication) AS row FROM pg_publication WHERE pubname = $1),
		through AS (SELECT f.oid, a.relid, c.relnamespace FROM unnest($2::oid[]) AS f(oid),
		  LATERAL (SELECT f.oid UNION SELECT relid::oid FROM pg_partition_ancestors(f.oid)) AS a(relid) JOIN pg_class c ON c.oid = a.relid),
		listed AS (SELECT prrelid, to_jsonb(r) AS row FROM pg_publication_rel r JOIN p ON p.oid = prpubid WHERE prrelid IN (SELECT relid FROM through))
		SELECT p.oid, pg_has_role(p.pubowner, 'USAGE'), p.pubupdate OR p.pubdelete, p.pubinsert AND p.pubupdate AND p.pubdelete,
		  coalesce(p.row ->> 'pubgencols' = 's', false),
		  ARRAY(SELECT DISTINCT t.oid FROM through t WHERE p.puballtables OR t.relid IN (SELECT prrelid FROM listed)
		    OR t.relnamespace IN (SELECT pnnspid FROM `+inSchemas(conn)+` n WHERE pnpubid = p.oid)),
		  EXISTS (SELECT FROM listed WHERE row ->> 'prqual' IS NOT NULL),
		  (SELECT array_agg(DISTINCT a.attname::text) FROM listed JOIN pg_attribute a ON a.attrelid = prrelid
		   WHERE a.attnum::text = ANY (regexp_split_to_array(listed.row ->> 'prattrs', '[^0-9]+'))),
		  ARRAY(SELECT prrelid::regclass::text FROM listed WHERE prrelid = ANY ($2))
		FROM p`, g.Publication, oids).Scan(&p.OID, &p.Owned, &p.Writes, &p.AllWrites, &p.Generated, &p.Tables, &p.RowFilter, &p.Columns, &listed)
	if errors.Is(err, pgx.ErrNoRows) {
		return p, nil, nil
	}
	return p, listed, err
}

// Admission is what it takes to read a table through a group's log.
type Admission struct {
	// Advice is what the DBA should know.
	Advice     []string
	statements []string
}

// Examine changes nothing. It fails unless the table is in the publication, or can be added to it safely.
func (g *GroupLog) Examine(ctx context.Context, r *Relation) (a Admission, err error) {
	if !r.HasTable() {
		return a, errNoLog(r)
	}
	err = g.source.use(ctx, func(conn *pgx.Conn) error {
		access, family, unready, err := examineTable(ctx, conn, r)
		if err != nil {
			return err
		}
		p, listed, err := g.publicationOf(ctx, conn, family)
		if err != nil {
			return err
		}
		a = Admission{Advice: (&Log{Name: ident(g.Publication)}).advice(r, p, family)}
		gap := p.gap(family, r.KeyNames())
		if gap == "" && r.withholds() && p.Columns == nil {
			gap = "carries columns that the config leaves out"
		}
		if gap == "" {
			return unready.orNil()
		}
		unready.newPublication(r, family[0], majorVersion(conn))
		a.statements = g.addStatements(r, p, family, listed, majorVersion(conn))
		foreign := slices.ContainsFunc(family, func(m member) bool { return m.listed() && !m.Owned })
		switch {
		case !g.own && p.OID == 0:
			unready.add("the source has no publication "+g.Publication, a.statements...)
		case !g.own:
			unready.add(fmt.Sprintf("the publication %s %s", g.Publication, gap), a.statements...)
		case foreign || p.OID != 0 && !p.Owned || p.OID == 0 && !access.Create:
			unready.add(mayNotPublish(access, family[0]), a.statements...)
		}
		return unready.orNil()
	})
	return a, err
}

func (g *GroupLog) addStatements(r *Relation, p publication, family []member, listed []string, major int) (statements []string) {
	alter := "ALTER PUBLICATION " + ident(g.Publication)
	// A column list on a partitioned table needs the first option, and the second keeps the application's writes working.
	options := "publish_via_partition_root"
	if major >= generatedSince {
		options += ", " + publishGenerated
	}
	switch {
	case p.OID == 0:
		statements = append(statements, fmt.Sprintf("CREATE PUBLICATION %s WITH (%s)", ident(g.Publication), options))
	case !p.AllWrites || major >= generatedSince && !p.Generated:
		statements = append(statements, alter+" SET (publish = 'insert, update, delete, truncate', "+options+")")
	}
	if len(listed) > 0 {
		statements = append(statements, g.dropStatement(listed))
	}
	return append(statements, alter+" ADD TABLE "+r.base()+columnList(r, family))
}

func (g *GroupLog) dropStatement(tables []string) string {
	return "ALTER PUBLICATION " + ident(g.Publication) + " DROP TABLE ONLY " + strings.Join(tables, ", ONLY ")
}

// Admit puts a table into the publication, unless it is there. That does not wait for open transactions.
func (g *GroupLog) Admit(ctx context.Context, r *Relation) error {
	a, err := g.Examine(ctx, r)
	if err == nil && a.statements != nil {
		_, err = g.alter(ctx, a.statements...)
	}
	return err
}

// Protect takes a table out of the publication, and says why, if being there makes the application's writes fail.
// For a DBA's publication it fails instead.
func (g *GroupLog) Protect(ctx context.Context, table uint32) (harm string, err error) {
	if g.replaced() {
		// Tidemark's own stays until the slot follows the DBA's.
		if harm, err = g.source.GroupLog(g.Name, "").protect(ctx, table); err != nil {
			return harm, err
		}
	}
	more, err := g.protect(ctx, table)
	return cmp.Or(more, harm), err
}

// replaced reports whether a DBA's publication stands in for one that Tidemark may have made earlier.
func (g *GroupLog) replaced() bool { return g.Publication != g.Name }

func (g *GroupLog) protect(ctx context.Context, table uint32) (harm string, err error) {
	var p publication
	var listed []string
	err = g.source.use(ctx, func(conn *pgx.Conn) error {
		family, err := members(ctx, conn, table)
		if err != nil {
			return err
		}
		p, listed, err = g.publicationOf(ctx, conn, family)
		for _, m := range family {
			if why, _ := p.harm(m, majorVersion(conn)); why != "" && slices.Contains(p.Tables, m.OID) {
				harm = fmt.Sprintf("the publication %s made every UPDATE and DELETE of %s fail, because %s", g.Publication, m.Name, why)
			}
		}
		return err
	})
	switch {
	case err != nil || harm == "":
		return "", err
	case !g.own || !p.Owned || len(listed) == 0:
		return "", fault.New(fault.Setup, strings.Replace(harm, " made ", " is making ", 1),
			"give it a primary key as its replica identity, undo the migration, or have the DBA take it out of the publication")
	}
	_, err = g.alter(ctx, g.dropStatement(listed))
	return harm + "; it has been taken out of the publication", err
}

// Keep takes all other tables out of a publication that Tidemark made and owns, or drops it if a DBA's has replaced it.
func (g *GroupLog) Keep(ctx context.Context, relations []uint32) error {
	if g.replaced() {
		return g.dropReplaced(ctx)
	}
	if !g.own {
		return nil
	}
	var others []string
	err := g.source.use(ctx, func(conn *pgx.Conn) error {
		return conn.QueryRow(ctx, `SELECT ARRAY(SELECT prrelid::regclass::text FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid
			WHERE pubname = $1 AND pg_has_role(pubowner, 'USAGE') AND prrelid NOT IN (SELECT unnest($2::oid[])))`, g.Publication, relations).Scan(&others)
	})
	if err == nil && len(others) > 0 {
		_, err = g.alter(ctx, g.dropStatement(others))
	}
	return err
}

func (g *GroupLog) dropReplaced(ctx context.Context) error {
	var exists bool
	err := g.source.use(ctx, func(conn *pgx.Conn) error {
		return conn.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_publication WHERE pubname = $1 AND pg_has_role(pubowner, 'USAGE'))", g.Name).Scan(&exists)
	})
	if err == nil && exists {
		_, err = g.alter(ctx, "DROP PUBLICATION IF EXISTS "+g.Name)
	}
	return err
}
