package closing

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/fragment"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/internal/words"
)

// Subqueries is what a tie-out's {table} stands for, on the source and on the target.
type Subqueries struct {
	Table          config.Table
	Source, Target string
}

// SubqueriesOf returns a table's live rows in scope.
func SubqueriesOf(t *load.Table, since time.Time) Subqueries {
	return Subqueries{t.Config, t.Relation.AsReplicated(postgres.Filter{Since: since}), t.Replica.AsSubquery(load.ScopeOf(t.Relation, since))}
}

// expand writes a tie-out for both sides. A name is that of a replica, or else of a table, with or without its schema.
func expand(check config.Check, tables []Subqueries) (ran evidence.Pair, rowSecurity bool, err error) {
	for _, side := range []*string{&ran.Source, &ran.Target} {
		*side, err = fragment.Fill(check.SQL, func(name string) (string, error) {
			var known []string
			for _, names := range []func(config.Table) string{func(t config.Table) string { return t.As }, config.Table.ID, func(t config.Table) string { return t.Name }} {
				found := slices.DeleteFunc(slices.Clone(tables), func(t Subqueries) bool {
					known = append(known, names(t.Table))
					return !strings.EqualFold(names(t.Table), strings.TrimSpace(name))
				})
				if len(found) == 1 {
					rowSecurity = rowSecurity || found[0].Table.AcceptRowSecurity
					return map[*string]string{&ran.Source: found[0].Source, &ran.Target: found[0].Target}[side], nil
				}
			}
			remedy := "name a replica of the group"
			if nearest := words.Nearest(name, known); nearest != "" {
				remedy = "did you mean {" + nearest + "}? Otherwise " + remedy
			}
			return "", fault.New(fault.Usage, fmt.Sprintf("close.checks.%s has {%s}, which is not one table of the group", check.Name, name), remedy)
		})
	}
	return ran, rowSecurity, err
}

// checkError blames the tie-out, unless the error may pass.
func checkError(name, side string, err error) error {
	if err == nil || fault.ClassOf(err) == fault.Transient {
		return err
	}
	if e, ok := errors.AsType[*fault.Error](err); ok {
		err = e.Cause
	}
	return fault.Wrap(fault.Usage, fmt.Errorf("the %s cannot run close.checks.%s: %w", side, name, err),
		"it must be one SELECT that yields one number, in SQL that both sides understand, with an alias after each {table}")
}

// TryChecks has the source plan each tie-out, for `check`. It reads no rows.
func TryChecks(ctx context.Context, source *postgres.Source, checks []config.Check, tables []Subqueries) error {
	for _, check := range checks {
		ran, rowSecurity, err := expand(check, tables)
		if err != nil {
			return err
		}
		if _, err := source.Number(ctx, "SELECT ("+ran.Source+"\n) WHERE false", evidence.CheckScale, rowSecurity); err != nil {
			return checkError(check.Name, "source", err)
		}
	}
	return nil
}

// CheckSource runs the tie-outs in the cut's snapshot.
func (g *Group) CheckSource(ctx context.Context, source *postgres.Source) error {
	tables := make([]Subqueries, len(g.Members))
	for i, m := range g.Members {
		tables[i] = SubqueriesOf(m.table, m.attempt.Lease.Since)
	}
	for _, check := range g.Job.Settings.Group.Checks {
		ran, rowSecurity, err := expand(check, tables)
		if err != nil {
			return err
		}
		number, err := source.Number(ctx, ran.Source, evidence.CheckScale, rowSecurity)
		if err != nil {
			return checkError(check.Name, "source", err)
		}
		g.checks = append(g.checks, evidence.Check{Name: check.Name, SQL: check.SQL, Ran: ran, Result: evidence.Pair{Source: plainNumber(number)}})
	}
	return nil
}

func (g *Group) checkTarget(ctx context.Context, store *warehouse.Store) (_ []evidence.Check, warnings []string, _ error) {
	for i := range g.checks {
		check := &g.checks[i]
		number, err := store.Number(ctx, check.Ran.Target)
		if err != nil {
			return nil, nil, checkError(check.Name, "target", withoutValues(err))
		}
		if check.Result.Target = plainNumber(number); check.Result.Matches() && check.Result.Source != "0" && check.Result.Source != "" {
			warnings = append(warnings, "the tie-out "+check.Name+" is not zero on either side, so the source's own tables disagree")
		}
	}
	return g.checks, warnings, nil
}

// withoutValues drops the text of an error about a row's value, which may quote it. Errors are stored in Temporal.
func withoutValues(err error) error {
	if fault.ClassOf(err) == fault.Data {
		return fault.New(fault.Data, "it yields several rows, or a value that cannot be converted", "")
	}
	return err
}

// plainNumber drops the zeros that only one side would write.
func plainNumber(text string) string {
	if number, err := decimal.NewFromString(text); err == nil {
		return number.String()
	}
	return text
}
