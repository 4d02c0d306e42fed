package snowflake

import (
	"context"
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
)

func (s *session) Widen(ctx context.Context, table warehouse.Name, column schema.Field, to schema.Type) error {
	from, declared := column.Type, castType(to)
	switch {
	case column.TooShort(to):
		if _, collation, has := strings.Cut(column.Declared, " COLLATE "); has {
			declared += " COLLATE " + collation // It must be repeated.
		}
	case castType(from) == declared, from.Kind.IsInteger() && to.Scale == 0:
		return nil
	case from.Scale != to.Scale:
		return s.rescale(ctx, table, column.Name, to)
	}
	return s.run(ctx, fmt.Sprintf("ALTER TABLE %s ALTER COLUMN %s SET DATA TYPE %s", table, warehouse.Quote(column.Name), declared))
}

// workingColumn matches the names that rescale uses. They hold a token of the attempt, so that one
// which was given up for dead cannot move the unfilled column of its retry into place.
var workingColumn = regexp.MustCompile(`(?s)^_TM_(NEW|OLD)_[A-Z2-7]{8}_(.+)$`)

// rescale swaps in a new column, because ALTER cannot change a scale, and replacing the table would drop
// its policies. The old values are dropped last, so UndoWiden can follow any step.
func (s *session) rescale(ctx context.Context, table warehouse.Name, column string, to schema.Type) error {
	ddl, err := s.text(ctx, fmt.Sprintf("SELECT GET_DDL('TABLE', %s)", literal(table.String())))
	if err != nil {
		return err
	}
	name, suffix := warehouse.Quote(column), rand.Text()[:8]+"_"+column
	if isAttached(ddl, column) {
		return fault.New(fault.Setup,
			fmt.Sprintf("%s must become %s, which takes a new column, and that would lack its policy, tag or place in a key. The column is unchanged", name, castType(to)),
			"keep readers out, remove that from the column, sync the table, and set it again; GET_DDL shows what it is")
	}
	alter, next, former := "ALTER TABLE "+table.String(), warehouse.Quote("_TM_NEW_"+suffix), warehouse.Quote("_TM_OLD_"+suffix)
	return s.run(ctx,
		fmt.Sprintf("%s ADD COLUMN %s %s", alter, next, castType(to)),
		fmt.Sprintf("UPDATE %s SET %s = CAST(%s AS %s)", table, next, name, castType(to)),
		fmt.Sprintf("%s RENAME COLUMN %s TO %s", alter, name, former),
		fmt.Sprintf("%s RENAME COLUMN %s TO %s", alter, next, name),
		fmt.Sprintf("%s DROP COLUMN %s", alter, former))
}

func (s *session) UndoWiden(ctx context.Context, table warehouse.Name, fields []schema.Field) ([]schema.Field, error) {
	var statements []string
	for _, f := range fields {
		parts := workingColumn.FindStringSubmatch(f.Name)
		switch {
		case parts == nil:
		case parts[1] == "OLD" && !slices.ContainsFunc(fields, func(other schema.Field) bool { return other.Name == parts[2] }):
			statements = append(statements, fmt.Sprintf("ALTER TABLE %s RENAME COLUMN %s TO %s", table, warehouse.Quote(f.Name), warehouse.Quote(parts[2])))
		default:
			statements = append(statements, fmt.Sprintf("ALTER TABLE %s DROP COLUMN %s", table, warehouse.Quote(f.Name)))
		}
	}
	if statements == nil {
		return fields, nil
	}
	if err := s.run(ctx, statements...); err != nil {
		return nil, err
	}
	return s.Fields(ctx, table)
}

var ddlToken = regexp.MustCompile(`(?s)"(?:[^"]|"")*"|'(?:[^'\\]|\\.|'')*'|[\w$#.]+|\S`)

// isAttached reports whether a table's DDL gives a NUMBER column a policy or a tag, or names it as the
// argument of a policy or a key. POLICY_REFERENCES would need a privilege on the policy; GET_DDL does not.
func isAttached(ddl, column string) bool {
	tokens := ddlToken.FindAllString(ddl, -1)
	for i := 1; i+1 < len(tokens); i++ {
		named := tokens[i] == warehouse.Quote(column) || strings.ToUpper(tokens[i]) == column
		if !named || tokens[i-1] != "(" && tokens[i-1] != "," {
			continue
		}
		if !strings.EqualFold(tokens[i+1], "NUMBER") || hasPolicyOrTag(tokens[i+1:]) {
			return true
		}
	}
	return false
}

// hasPolicyOrTag reads to the end of a column's definition.
func hasPolicyOrTag(tokens []string) bool {
	depth := 0
	for _, token := range tokens {
		switch token = strings.ToUpper(token); {
		case token == "POLICY", token == "TAG":
			return true
		case depth == 0 && (token == "," || token == ")"):
			return false
		case token == "(":
			depth++
		case token == ")":
			depth--
		}
	}
	return false
}
