package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/job"
)

// LogState is a log as the source has it now.
type LogState struct {
	Slot
	Publication job.Publication
	// Gap says which changes the publication does not carry, or is empty if it carries all.
	Gap string
	// Harm says that the publication makes the application's writes fail until Mend has run.
	Harm string
	// Advice is what the DBA should know.
	Advice []string

	// pending are the statements that would make the publication right.
	pending []string
}

// Unready lists what keeps a table from being read through the log.
type Unready struct {
	causes []string
	// Script is the statements that would cure what statements can.
	Script []string
	// otherwise is the remedy for the rest.
	otherwise string
}

func (u *Unready) Error() string {
	const shown = 3
	if more := len(u.causes) - shown; more > 0 {
		return fmt.Sprintf("%s; and %d more", strings.Join(u.causes[:shown], "; "), more)
	}
	return strings.Join(u.causes, "; ")
}

func (u *Unready) add(cause string, script ...string) {
	u.causes, u.Script = append(u.causes, cause), append(u.Script, script...)
}

func (u *Unready) refuse(cause, remedy string) {
	u.causes, u.otherwise = append(u.causes, cause), remedy
}

func (u *Unready) orNil() error {
	switch {
	case u.causes == nil:
		return nil
	case u.otherwise != "":
		u.Script = nil
		return fault.Wrap(fault.Setup, u, u.otherwise)
	default:
		return fault.Wrap(fault.Setup, u, "have the DBA run this, then try again:\n    "+strings.Join(u.Script, ";\n    ")+";")
	}
}

// logAccess is what the server and the role allow.
type logAccess struct {
	Base               uint32
	Role, Database     string
	Logical            bool
	Replicates, Create bool
	// Revoked are the functions that the log needs and that the role may not run.
	Revoked []string
}

const accessFacts = `
	SELECT $1::text::regclass::oid, quote_ident(current_user), quote_ident(current_database()),
	  current_setting('wal_level') = 'logical' AND NOT pg_is_in_recovery(),
	  (SELECT rolreplication OR rolsuper FROM pg_roles WHERE rolname = current_user)
	  OR EXISTS (SELECT FROM pg_roles WHERE rolname = 'rds_replication' AND pg_has_role(oid, 'member')),
	  has_database_privilege(current_database(), 'CREATE'),
	  ARRAY(SELECT oid::regprocedure::text FROM pg_proc WHERE pronamespace = 'pg_catalog'::regnamespace AND NOT has_function_privilege(oid, 'EXECUTE')
	    AND proname IN ('pg_current_wal_lsn', 'pg_current_wal_flush_lsn', 'pg_create_logical_replication_slot',
	      'pg_logical_slot_peek_binary_changes', 'pg_replication_slot_advance', 'pg_drop_replication_slot') ORDER BY 1)`

// Inspect reads a log's state, and fails unless the relation can be published safely. If the log is
// about to be started, it also fails for whatever would stop that.
func (l *Log) Inspect(ctx context.Context, r *Relation, starting bool) (state LogState, err error) {
	if !r.HasTable() {
		return state, errNoLog(r)
	}
	err = l.source.use(ctx, func(conn *pgx.Conn) (err error) {
		state, err = l.inspect(ctx, conn, r, starting)
		return err
	})
	return state, err
}

func (l *Log) inspect(ctx context.Context, conn *pgx.Conn, r *Relation, starting bool) (state LogState, err error) {
	p, err := l.publication(ctx, conn)
	if err != nil {
		return state, err
	}
	if state.Harm, err = l.harm(ctx, conn, p); err != nil {
		return state, err
	}
	access, family, unready, err := examineTable(ctx, conn, r)
	if err != nil {
		return state, err
	}
	major := majorVersion(conn)
	state.Publication, state.Gap, state.Advice = p.Publication, p.gap(family, r.KeyNames()), l.advice(r, p, family)
	switch {
	case state.Gap == "":
		state.pending = l.alterStatements(r, p, family, major)
	case starting:
		unready.newPublication(r, family[0], major)
		state.pending = l.createStatements(r, p, family, major)
	}
	foreign := slices.ContainsFunc(family, func(m member) bool { return m.listed() && !m.Owned })
	if state.pending != nil && (p.OID != 0 && !p.Owned || state.Gap != "" && !access.Create || r.publishes(state) && foreign) {
		unready.add(mayNotPublish(access, family[0]), state.pending...)
	}
	if err := unready.orNil(); err != nil {
		return state, err
	}
	state.Slot, err = l.slot(ctx, conn)
	return state, err
}

func errNoLog(r *Relation) error {
	return fault.New(fault.Usage, r.Table.ID()+" is a view or a foreign table, which has no log of its own", "set `base_table` to the table behind it, or use a cursor")
}

func mayNotPublish(access logAccess, m member) string {
	return fmt.Sprintf("the role %s may not publish %s: that needs the table's owner, with CREATE on the database %s", access.Role, m.Name, access.Database)
}

// examineTable finds what keeps a table from the log, whatever the publication.
func examineTable(ctx context.Context, conn *pgx.Conn, r *Relation) (access logAccess, family []member, unready *Unready, err error) {
	rows, _ := conn.Query(ctx, accessFacts, r.base())
	if access, err = pgx.CollectOneRow(rows, pgx.RowToStructByPos[logAccess]); err != nil {
		return access, nil, nil, err
	}
	if !access.Logical {
		return access, nil, nil, fault.New(fault.Setup, "`changes: log` needs a primary with wal_level = logical", "set that and restart PostgreSQL, or use a cursor")
	}
	family, err = members(ctx, conn, access.Base)
	unready = &Unready{}
	unready.role(access)
	for _, m := range family {
		unready.member(r, m, majorVersion(conn))
	}
	return access, family, unready, err
}

// publishes reports whether the pending statements name the table, which only its owner may.
func (r *Relation) publishes(state LogState) bool {
	return slices.ContainsFunc(state.pending, func(statement string) bool { return strings.Contains(statement, " TABLE "+r.base()) })
}

func (u *Unready) role(a logAccess) {
	if !a.Replicates {
		u.add("`changes: log` needs a role that may replicate", "ALTER ROLE "+a.Role+" REPLICATION")
	}
	for _, function := range a.Revoked {
		u.add("`changes: log` needs the function "+function, "GRANT EXECUTE ON FUNCTION "+function+" TO "+a.Role)
	}
}

func (u *Unready) member(r *Relation, m member, major int) {
	key := r.KeyNames()
	if m.Kind == "p" {
		return
	}
	if m.Kind != "r" {
		u.refuse(m.Name+" is not an ordinary table, so its changes do not reach the log", "use a cursor for this table")
		return
	}
	if !m.Logged {
		u.add(m.Name+" is unlogged, so its changes do not reach the log", "ALTER TABLE "+m.Name+" SET LOGGED")
	}
	virtual := major >= generatedSince && len(m.Virtual) > 0
	switch {
	case r.withholds() && (m.Full || major < 15):
		u.refuse("with `changes: log`, leaving out columns needs PostgreSQL 15 and a replica identity other than FULL",
			"use a cursor for this table, or `mask` the columns instead")
	case r.withholds() && major < generatedSince && slices.ContainsFunc(m.Identity, func(name string) bool { return slices.Contains(m.Stored, name) }):
		u.refuse("the replica identity of "+m.Name+" has a generated column, which a publication can list only from PostgreSQL 18",
			"use a cursor for this table, or `mask` the columns instead")
	case m.Full && virtual:
		u.refuse(m.Name+" has REPLICA IDENTITY FULL and a virtual generated column, so publishing it would make the application's own UPDATEs fail",
			"give it a primary key and REPLICA IDENTITY DEFAULT, or use a cursor")
	case !m.Full && !covers(m.Identity, key):
		cause := fmt.Sprintf("the replica identity of %s does not cover the key (%s)", m.Name, strings.Join(key, ", "))
		if m.Deferrable {
			cause += ", because a deferrable primary key cannot be one"
		}
		if cause += ", so the log cannot name its rows, and publishing it could make the application's own UPDATEs fail"; virtual || r.withholds() {
			u.refuse(cause, "give it a primary key on those columns that is not deferrable, or use a cursor")
		} else {
			u.add(cause, "ALTER TABLE "+m.Name+" REPLICA IDENTITY FULL")
		}
	}
}

const partitionsUnkeyed = " is partitioned and has no primary key that a new partition could take as its replica identity, so the application's UPDATEs of that partition would fail"

// newPublication refuses what works today, and would do harm later or cost a comparison at every sync.
func (u *Unready) newPublication(r *Relation, root member, major int) {
	if root.Kind == "p" && !root.Keyed {
		u.refuse(root.Name+partitionsUnkeyed, "add a primary key to "+root.Name+" itself, or use a cursor")
	}
	if major < generatedSince && slices.ContainsFunc(r.KeyNames(), func(name string) bool { return slices.Contains(root.Stored, name) }) {
		u.refuse("the key of "+root.Name+" has a generated column, which the log carries only from PostgreSQL 18", "set `key` to other columns, or use a cursor")
	}
}

func (l *Log) advice(r *Relation, p publication, family []member) (advice []string) {
	root := family[0]
	if root.Kind == "p" && !root.Keyed {
		advice = append(advice, root.Name+partitionsUnkeyed+"; set REPLICA IDENTITY FULL in the transaction that adds one")
	}
	list := columnList(r, family)
	around := fmt.Sprintf(". Put such a migration, in one transaction, between `ALTER PUBLICATION %[1]s DROP TABLE %[2]s` and `ALTER PUBLICATION %[1]s ADD TABLE %[2]s%[3]s`", l.Name, root.Name, list)
	if list != "" || p.Columns != nil {
		advice = append(advice, "the publication lists its columns, so PostgreSQL refuses to drop those of the key or to change their type"+around)
	}
	if len(root.Virtual) > 0 {
		advice = append(advice, "PostgreSQL refuses to change the expression of a virtual column in a published table"+around)
	}
	return advice
}

// harm fails if the publication makes the application's writes fail, unless Mend can end that.
func (l *Log) harm(ctx context.Context, conn *pgx.Conn, p publication) (mendableHarm string, err error) {
	if len(p.Tables) == 0 {
		return "", nil
	}
	published, err := members(ctx, conn, p.Tables...)
	for _, m := range published {
		why, mendable := p.harm(m, majorVersion(conn))
		cause := fmt.Sprintf("Tidemark's publication %s is making every UPDATE and DELETE of %s fail, because %s", l.Name, m.Name, why)
		switch {
		case why == "":
		case mendable && p.Owned:
			mendableHarm = cause
		case mendable:
			return "", fault.New(fault.Setup, cause, "to stop that, have the DBA run:  "+l.publishGeneratedStatement()+";")
		default:
			return "", fault.New(fault.Setup, cause, "give it a primary key as its replica identity, or undo the migration. To stop it at once, have the DBA run:  DROP PUBLICATION "+l.Name+";")
		}
	}
	return mendableHarm, err
}

// CheckHarm fails if the publication makes the application's writes fail. It needs nothing of the table.
func (l *Log) CheckHarm(ctx context.Context) error {
	return l.source.use(ctx, func(conn *pgx.Conn) error {
		p, err := l.publication(ctx, conn)
		if err == nil {
			p.Owned = false // No job gets as far as mending it.
			_, err = l.harm(ctx, conn, p)
		}
		return err
	})
}
