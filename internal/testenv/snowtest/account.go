package snowtest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest/snowsql"
)

// Behaviour is what differs between accounts, or what Snowflake's documentation leaves open.
type Behaviour struct {
	// ForgetsAborts leaves the session of an aborted transaction with none, instead of refusing its statements.
	ForgetsAborts bool
	// ReplacesLockedTables lets CREATE OR REPLACE pass another transaction's lock. That one then sees the new table.
	ReplacesLockedTables bool
	// RoundsFloatText gives a FLOAT 15 digits, whatever the format asks for.
	RoundsFloatText bool
	// OnlyJSON ignores a session's wish for Arrow.
	OnlyJSON bool
	// Iceberg is the database's DEFAULT_METADATA_WRITE_FORMAT, which its schemas inherit. It is only reported.
	Iceberg bool
}

// Behave changes the server's behaviour, also for the sessions that are open.
func (s *Server) Behave(b Behaviour) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.behaviour = b
}

func (s *Server) behaves() Behaviour {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.behaviour
}

// Properties are what an administrator sets on a table. They are lost when the table is replaced.
type Properties struct {
	Transient bool
	// NoTimeTravel is only reported. It is a schema's, whose properties are those of the table "".
	NoTimeTravel bool
	// ErrorLogging makes a MERGE of a NULL into a NOT NULL column succeed. It then skips all rows,
	// where Snowflake skips the bad ones.
	ErrorLogging bool
	// Masked are the columns that have a masking policy, and RowPolicyOn is the argument of a row access
	// policy. Both are only reported: the session's role is exempt.
	Masked      []string
	RowPolicyOn string
	// RowPolicyHidden says that the role has no privilege on that policy, so it sees neither its name nor its argument.
	RowPolicyHidden bool
}

// SetProperties takes names in upper case.
func (s *Server) SetProperties(schema, table string, p Properties) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.properties[snowsql.Name{Schema: schema, Object: table}] = p
}

// Properties returns what the table has now.
func (s *Server) Properties(schema, table string) Properties {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.properties[snowsql.Name{Schema: schema, Object: table}]
}

func (s *Server) propertiesOf(table snowsql.Name) Properties {
	return s.Properties(table.Schema, table.Object)
}

func (s *session) getDDL(ctx context.Context, table snowsql.Name) (replyData, error) {
	columns, err := s.columnsOf(ctx, table)
	if err != nil {
		return replyData{}, err
	}
	if len(columns) == 0 {
		return replyData{}, notFound("Table", table)
	}
	p, lines := s.server.propertiesOf(table), make([]string, len(columns))
	for i, c := range columns {
		lines[i] = "\t" + snowsql.Quote(snowsql.Shown(c.name)) + " " + c.declared()
		if slices.Contains(p.Masked, c.name) {
			lines[i] += " WITH MASKING POLICY #unknown_policy"
		}
	}
	ddl := fmt.Sprintf("create or replace TABLE %s (\n%s\n)", snowsql.Quote(table.Object), strings.Join(lines, ",\n"))
	if p.RowPolicyHidden {
		ddl += " WITH ROW ACCESS POLICY #unknown_policy"
	} else if p.RowPolicyOn != "" {
		ddl += " WITH ROW ACCESS POLICY GOVERNANCE.PUBLIC.REGIONS ON (" + p.RowPolicyOn + ")"
	}
	return report([]string{"ddl"}, []string{ddl + ";"}), nil
}

func (s *session) showTables(ctx context.Context, like snowsql.Name) (replyData, error) {
	tables, err := queryText(ctx, s.conn, fmt.Sprintf("SELECT table_name FROM duckdb_tables() WHERE upper(schema_name) = upper(%s) AND table_name ILIKE %s",
		snowsql.Literal(like.Schema), snowsql.Literal(like.Object)))
	rows := make([][]string, len(tables))
	for i, table := range tables {
		rows[i] = []string{snowsql.Shown(table[0].String), "TABLE"}
		if s.server.Properties(like.Schema, table[0].String).Transient {
			rows[i][1] = "TRANSIENT"
		}
	}
	return report([]string{"name", "kind"}, rows...), err
}

func (s *session) showWriteFormat(ctx context.Context, of snowsql.Name) (replyData, error) {
	if of.Schema != "" {
		if err := s.requireSchema(ctx, "Schema", of); err != nil {
			return replyData{}, err
		}
	}
	format := "SNOWFLAKE"
	if s.server.behaves().Iceberg {
		format = "ICEBERG"
	}
	return report([]string{"key", "value"}, []string{"DEFAULT_METADATA_WRITE_FORMAT", format}), nil
}

// FreezeSessions keeps the open sessions from seeing later commits, as an older session of Snowflake's may
// for a while. They must be idle.
func (s *Server) FreezeSessions() error {
	s.mu.Lock()
	sessions := slices.Collect(maps.Values(s.sessions))
	s.mu.Unlock()
	var errs []error
	for _, session := range sessions {
		session.busy.Lock()
		session.tx.begun = true
		errs = append(errs, session.control("BEGIN"), session.control("SELECT count(*) FROM "+loadsTable))
		session.busy.Unlock()
	}
	return errors.Join(errs...)
}
