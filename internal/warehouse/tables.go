package warehouse

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

var (
	textType    = schema.Type{Kind: schema.Text}
	intType     = schema.Type{Kind: schema.Int64}
	boolType    = schema.Type{Kind: schema.Bool}
	jsonType    = schema.Type{Kind: schema.JSON}
	dateType    = schema.Type{Kind: schema.Date}
	instantType = schema.Type{Kind: schema.TimestampTZ}
)

// field is a column to create, under its unfolded name.
type field struct {
	name string
	typ  schema.Type
}

// ownTable is one of the _tm_ tables that all replicas in a schema share.
type ownTable struct {
	name   string
	fields []field
}

func own(name string, fields ...field) ownTable {
	return ownTable{name, append([]field{{"format_version", intType}, {"replica", textType}}, fields...)}
}

var (
	receiptsTable = own("_tm_receipts",
		field{"source_table", textType}, field{"seq", intType}, field{"batch_id", textType},
		field{"job_id", textType}, field{"kind", textType}, field{"pass_id", textType}, field{"chunk", intType},
		field{"rows_read", intType}, field{"inserted", intType}, field{"updated", intType}, field{"deleted", intType},
		field{"committed_at", instantType}, field{"watermark", instantType}, field{"owner", textType},
		field{"complete", boolType}, field{"row_count", intType}, field{"since", instantType},
		field{"loaded_through", instantType}, field{"deletes_verified_through", instantType},
		field{"writes_verified_through", instantType}, field{"values_verified_through", instantType},
		field{"last_drift_rows", intType}, field{"unverified", textType}, field{"document", textType})
	keysTable = own("_tm_keys",
		field{"list_id", textType}, field{"place", intType}, field{"row_key", textType})
	auditTable = own("_tm_audit",
		field{"recorded_at", instantType}, field{"job_id", textType}, field{"action", textType},
		field{"actor", textType}, field{"reason", textType}, field{"detail", textType}, field{"row_key", textType})
	closesTable = own("_tm_closes",
		field{"period", textType}, field{"revision", intType}, field{"as_of", instantType},
		field{"is_match", boolType}, field{"evidence_hash", textType}, field{"evidence", textType})
	signoffsTable = own("_tm_signoffs",
		field{"period", textType}, field{"revision", intType}, field{"evidence_hash", textType},
		field{"signed_at", instantType}, field{"signed_by", textType}, field{"document", textType})

	// membersTable is not among ownTables, because a target that has no group may lack it.
	membersTable = own("_tm_members",
		field{"group_name", textType}, field{"seq", intType}, field{"cut_at", instantType}, field{"committed_at", instantType},
		field{"loaded_through", instantType}, field{"deletes_verified_through", instantType},
		field{"writes_verified_through", instantType}, field{"document", textType})
)

var ownTables = []ownTable{keysTable, auditTable, closesTable, signoffsTable, receiptsTable}

// shared names everything that prepare creates.
func (s *Store) shared() []Name {
	names := []Name{s.name(statusViewName)}
	for _, table := range ownTables {
		names = append(names, s.name(table.name))
	}
	return names
}

// probe is a select list that reads no rows, and that the target refuses if any of the tables is missing.
func probe(tables []Name) string {
	counts := make([]string, len(tables))
	for i, table := range tables {
		counts[i] = fmt.Sprintf("SELECT 1 AS n FROM %s WHERE 1 = 0", table)
	}
	return "(SELECT COUNT(*) FROM (" + strings.Join(counts, " UNION ALL ") + ") AS probed)"
}

// prepare creates whatever is missing of the replicas' schema, the shared tables and the status view.
func (s *Store) prepare(ctx context.Context) error {
	if s.prepared {
		return nil
	}
	release, err := s.takeTurn(ctx, ddlTurn)
	if err != nil {
		return err
	}
	defer release()
	err = s.query(ctx, "SELECT "+probe(s.shared()), nil, func([][]byte) error { return nil })
	if err == nil || fault.ClassOf(err) == fault.Transient {
		return err
	}
	for _, table := range append([]ownTable{membersTable}, ownTables...) {
		if err := s.create(ctx, s.name(table.name), table.fields); err != nil {
			return err
		}
	}
	return s.Use(ctx, func(session Session) error {
		return execAll(ctx, session, fmt.Sprintf("CREATE VIEW IF NOT EXISTS %s AS %s", s.name(statusViewName), s.statusQuery()))
	})
}

// create makes a table if it is missing. It makes the schema only if it must, because a role may be
// granted a schema without the right to create one.
func (s *Store) create(ctx context.Context, table Name, fields []field) error {
	statement := fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (%s)", table, s.declare(fields))
	first := s.Use(ctx, func(session Session) error { return execAll(ctx, session, statement) })
	if first == nil || fault.ClassOf(first) == fault.Transient {
		return first
	}
	return s.Use(ctx, func(session Session) error {
		if err := execAll(ctx, session, s.createSchema(table.Schema)); err != nil {
			// The schema may exist, and then the first error is the cause.
			return fault.Wrap(fault.ClassOf(err), fmt.Errorf("create %s: %w\nthen create its schema, in case that is missing: %w", table, first, err), "")
		}
		if err := execAll(ctx, session, statement); err != nil {
			return fmt.Errorf("create %s: %w", table, err)
		}
		return nil
	})
}

// createSchema leaves a schema that exists as it is, since it may be another pipeline's.
func (s *Store) createSchema(name string) string {
	if name == s.bronze && name != s.schema && s.dialect.Traits().TimeTravel {
		// Every load rewrites bronze, and all that is in its schema can be made again.
		return "CREATE TRANSIENT SCHEMA IF NOT EXISTS " + Quote(name) + " DATA_RETENTION_TIME_IN_DAYS = 0"
	}
	return "CREATE SCHEMA IF NOT EXISTS " + Quote(name)
}

func (s *Store) declare(fields []field, uncompressed ...string) string {
	columns := make([]string, len(fields))
	for i, f := range fields {
		columns[i] = s.col(f.name) + " " + s.dialect.TypeName(f.typ)
		if slices.Contains(uncompressed, f.name) {
			columns[i] += s.dialect.Traits().Uncompressed
		}
	}
	return strings.Join(columns, ", ")
}

func (s *Store) names(fields []field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = s.dialect.Fold(f.name)
	}
	return names
}

// insert adds one row to a shared table. The values follow the format and the replica; "" is NULL.
func (r *Replica) insert(ctx context.Context, session Session, table ownTable, values ...string) error {
	_, err := r.insertWhere(ctx, session, table, "", values...)
	return err
}

// insertWhere is insert with a WHERE clause, which may be empty. It returns how many rows it added.
func (r *Replica) insertWhere(ctx context.Context, session Session, table ownTable, where string, values ...string) (int64, error) {
	values = append([]string{strconv.Itoa(ledger.Format), r.id}, values...)
	params := make([]string, len(table.fields))
	typed := make([]string, len(table.fields))
	for i, f := range table.fields {
		params[i] = fmt.Sprintf("NULLIF(?, '') AS p%d", i)
		typed[i] = r.dialect.Parse(fmt.Sprintf("p.p%d", i), f.typ)
	}
	return session.Exec(ctx, fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM (SELECT %s) AS p%s",
		r.name(table.name), QuoteAll("", r.names(table.fields)), strings.Join(typed, ", "), strings.Join(params, ", "), where), values...)
}

const instantFormat = "2006-01-02 15:04:05.000000"

func instant(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(instantFormat)
}

func (s *Store) instantSQL(t time.Time) string {
	return s.dialect.Parse("'"+instant(t)+"'", instantType)
}

func itoa(n int64) string { return strconv.FormatInt(n, 10) }
