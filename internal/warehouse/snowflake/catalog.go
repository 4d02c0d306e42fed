package snowflake

import (
	"context"
	"fmt"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
)

func isMissing(err error) bool {
	n := numberOf(err)
	return n == codeNotFound || n == codeNoSuchObject
}

// Fields uses DESCRIBE, which wakes no warehouse.
func (s *session) Fields(ctx context.Context, table warehouse.Name) ([]schema.Field, error) {
	lines, err := s.report(ctx, "DESCRIBE TABLE "+table.String())
	if isMissing(err) {
		s.doomed = s.inTransaction
		return nil, nil
	}
	if err != nil {
		return nil, s.fail(ctx, err)
	}
	fields := make([]schema.Field, len(lines))
	for i, line := range lines {
		declared := line["type"]
		_, collation, _ := strings.Cut(declared, " COLLATE ")
		fields[i] = schema.Field{
			Name: line["name"], Type: heldType(declared), Declared: declared, Length: shortLength(declared),
			Collation: strings.Trim(collation, "'"), NotNull: line["null?"] == "N", HasDefault: line["default"] != "",
		}
	}
	return fields, nil
}

// IsView uses SHOW, because DESCRIBE answers alike for both.
func (s *session) IsView(ctx context.Context, table warehouse.Name) (bool, error) {
	line, err := s.show(ctx, "VIEWS", table)
	return line != nil, err
}

// show returns an object's line, or nil. LIKE ignores case and has wildcards, so the names are compared here.
func (s *session) show(ctx context.Context, objects string, name warehouse.Name) (line map[string]string, err error) {
	pattern := literal(strings.ReplaceAll(name.Table, `\`, "_"))
	lines, err := s.report(ctx, "SHOW "+objects+" LIKE "+pattern+" IN SCHEMA "+warehouse.Quote(name.Schema))
	if err != nil {
		return nil, s.fail(ctx, err)
	}
	for _, candidate := range lines {
		if candidate["name"] == name.Table {
			line = candidate
		}
	}
	return line, nil
}

// Clone makes a transient copy of a transient table, which Snowflake cannot clone to a permanent one.
func (s *session) Clone(ctx context.Context, to, from warehouse.Name) error {
	line, err := s.show(ctx, "TABLES", from)
	if err != nil {
		return err
	}
	kind := "TABLE"
	if line["kind"] == "TRANSIENT" {
		kind = "TRANSIENT TABLE"
	}
	return s.run(ctx, fmt.Sprintf("CREATE OR REPLACE %s %s CLONE %s", kind, to, from))
}

// CheckSchema refuses a schema in which CREATE TABLE makes Iceberg tables. A missing one will inherit the database's setting.
func (s *session) CheckSchema(ctx context.Context, name string) error {
	const show = "SHOW PARAMETERS LIKE 'DEFAULT_METADATA_WRITE_FORMAT' IN "
	quoted := warehouse.Quote(name)
	lines, err := s.report(ctx, show+"SCHEMA "+quoted)
	if isMissing(err) {
		lines, err = s.report(ctx, show+"DATABASE")
	}
	if err != nil {
		return s.fail(ctx, err)
	}
	if len(lines) > 0 && strings.EqualFold(lines[0]["value"], "ICEBERG") {
		return fault.New(fault.Setup, fmt.Sprintf("new tables in the schema %s would be Iceberg tables, which Tidemark does not support", quoted),
			fmt.Sprintf("create the schema if it is missing, and run: ALTER SCHEMA %s SET DEFAULT_METADATA_WRITE_FORMAT = 'SNOWFLAKE'", quoted))
	}
	return nil
}
