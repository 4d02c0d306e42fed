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

func (s *session) Widen(ctx context.Context, table warehouse.Name, column schema.Field, to schema.Type, checkEpoch func() error) error {
	from, declared := column.Type, castType(to)
	switch {
	case column.TooShort(to):
		if _, collation, has := strings.Cut(column.Declared, " COLLATE "); has {
			declared += " COLLATE " + collation // It must be repeated.
		}
	case castType(from) == declared, from.Kind.IsInteger() && to.Scale == 0:
		return nil
	case from.Scale != to.Scale:
		return s.rescale(ctx, table, column.Name, to, checkEpoch)
	}
	return s.run(ctx, fmt.Sprintf("ALTER TABLE %s ALTER COLUMN %s SET DATA TYPE %s", table, warehouse.Quote(column.Name), declared))
}

// workingColumn matches the names that rescale uses. They hold a token of the attempt, so that one
// which was given up for dead cannot move the unfilled column of its retry into place.
var workingColumn = regexp.MustCompile(`(?s)^_TM_(NEW|OLD)_[A-Z2-7]{8}_(.+)$`)

// rescale swaps in a new column, because ALTER cannot change a scale, and replacing the table would drop
// its policies. The old values are dropped last, so UndoWiden can follow any step.
func (s *session) rescale(ctx context.Context, table warehouse.Name, column string, to schema.Type, checkEpoch func() error) error {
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
	if hidesRowPolicy(ddl) {
		return fault.New(fault.Setup,
			fmt.Sprintf("%s must become %s, which takes a new column, and the role cannot see whether the table's row access policy uses it. The column is unchanged", name, castType(to)),
			"grant the role APPLY on that policy; or keep readers out, remove the policy, sync the table, and set it again")
	}
	alter, next, former := "ALTER TABLE "+table.String(), warehouse.Quote("_TM_NEW_"+suffix), warehouse.Quote("_TM_OLD_"+suffix)
	// A retry that takes its epoch after the first check sees the new column and drops it, so the copy cannot be
	// swapped in over later loads. The second check keeps an attempt that outlasted its UPDATE from moving the column.
	for _, statement := range []string{
		fmt.Sprintf("%s ADD COLUMN %s %s", alter, next, castType(to)),
		fmt.Sprintf("UPDATE %s SET %s = CAST(%s AS %s)", table, next, name, castType(to)),
	} {
		if err := s.run(ctx, statement); err != nil {
			return err
		}
		if err := checkEpoch(); err != nil {
			_ = s.run(ctx, dropWorking(table, next)) // If this fails, the next UndoWiden drops it.
			return err
		}
	}
	return s.run(ctx,
		fmt.Sprintf("%s RENAME COLUMN %s TO %s", alter, name, former),
		fmt.Sprintf("%s RENAME COLUMN %s TO %s", alter, next, name),
		fmt.Sprintf("%s DROP COLUMN %s", alter, former))
}

// dropWorking accepts a missing column, because an attempt and its retry may both drop it.
func dropWorking(table warehouse.Name, quoted string) string {
	return fmt.Sprintf("ALTER TABLE %s DROP COLUMN IF EXISTS %s", table, quoted)
}

// UndoWiden reads the fields again after each statement, because an attempt that was given up for dead may
// have moved the column away meanwhile.
func (s *session) UndoWiden(ctx context.Context, table warehouse.Name, fields []schema.Field) (_ []schema.Field, err error) {
	for statement := nextUndo(table, fields); statement != ""; statement = nextUndo(table, fields) {
		if err := s.run(ctx, statement); err != nil {
			return nil, err
		}
		if fields, err = s.Fields(ctx, table); err != nil {
			return nil, err
		}
	}
	return fields, nil
}

// nextUndo returns the statement that restores or drops a working column, or "" if there is none.
func nextUndo(table warehouse.Name, fields []schema.Field) string {
	for _, f := range fields {
		parts := workingColumn.FindStringSubmatch(f.Name)
		switch {
		case parts == nil:
		case parts[1] == "OLD" && !slices.ContainsFunc(fields, func(other schema.Field) bool { return other.Name == parts[2] }):
			return fmt.Sprintf("ALTER TABLE %s RENAME COLUMN %s TO %s", table, warehouse.Quote(f.Name), warehouse.Quote(parts[2]))
		default:
			return dropWorking(table, warehouse.Quote(f.Name))
		}
	}
	return ""
}

var ddlToken = regexp.MustCompile(`(?s)"(?:[^"]|"")*"|'(?:[^'\\]|\\.|'')*'|[\w$#.]+|\S`)

var numberNames = []string{"NUMBER", "DECIMAL", "DEC", "NUMERIC", "INT", "INTEGER", "BIGINT", "SMALLINT", "TINYINT", "BYTEINT"}

// hidesRowPolicy reports whether a table's DDL has a row access policy without its arguments, as it does for a
// role with no privilege on the policy.
func hidesRowPolicy(ddl string) bool {
	tokens := append(ddlToken.FindAllString(strings.ToUpper(ddl), -1), "")
	for i := 0; i+3 < len(tokens); i++ {
		if tokens[i] == "ACCESS" && tokens[i+1] == "POLICY" && strings.HasPrefix(tokens[i+2], "#") && tokens[i+3] != "ON" {
			return true
		}
	}
	return false
}

// isAttached reports whether a table's DDL gives a NUMBER column a policy or a tag, or names it as the
// argument of a policy or a key. POLICY_REFERENCES would need a privilege on the policy; GET_DDL does not.
func isAttached(ddl, column string) bool {
	tokens := ddlToken.FindAllString(ddl, -1)
	for i := 1; i+1 < len(tokens); i++ {
		named := tokens[i] == warehouse.Quote(column) || strings.ToUpper(tokens[i]) == column
		if !named || tokens[i-1] != "(" && tokens[i-1] != "," {
			continue
		}
		if !slices.Contains(numberNames, strings.ToUpper(tokens[i+1])) || hasPolicyOrTag(tokens[i+1:]) {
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
