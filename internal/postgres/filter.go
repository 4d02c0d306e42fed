package postgres

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/job"
)

// Filter selects among a relation's rows. The table's own `where` and `deletes.when` always apply.
type Filter struct {
	Range schema.Range
	// TargetOrder compares text in Range by its bytes, as the targets do.
	TargetOrder bool
	// WholeKey lets Split cut such ranges by every column of the key.
	WholeKey bool
	// From and To bound the cursor, To exclusively. A zero time is no bound.
	From, To time.Time
	// FromID and ToID take their place if the cursor is a sequence.
	FromID, ToID *int64
	// WrittenSince selects the rows whose xmin is not before a baseline.
	WrittenSince *job.Baseline
	// Zones are those in which writers may set a cursor that has none, besides cursor_timezone.
	Zones []string
	// Since admits only rows whose cursor is NULL or not older.
	Since time.Time
	// Band is the user's SQL.
	Band string
	// AnyOf selects rows that have a value in one of these columns.
	AnyOf []string
	// Keys, unless nil, selects the rows with these keys.
	Keys []schema.Key
	// Departed selects the rows that the table's `where` and `deletes.when` leave out, instead.
	Departed bool
}

// from is a query's FROM and WHERE clauses.
func (r *Relation) from(f Filter) string { return " FROM " + r.name() + r.where(f) }

func (r *Relation) where(f Filter) string {
	terms := append([]string{r.membership(f.Departed)}, r.inRange(f)...)
	if window := r.inWindow(f); window != "" {
		terms = append(terms, window)
	}
	if f.WrittenSince != nil {
		terms = append(terms, writtenSince(*f.WrittenSince))
	}
	if !f.Since.IsZero() && r.HasTimeCursor() {
		terms = append(terms, fmt.Sprintf("(%[1]s >= %[2]s OR %[1]s IS NULL)", ident(r.Table.Cursor), cursorLiteral(r.CursorAt(f.Since))))
	}
	if f.Band != "" {
		terms = append(terms, fragment(f.Band))
	}
	if len(f.AnyOf) > 0 {
		terms = append(terms, r.hasValueIn(f.AnyOf))
	}
	if f.Keys != nil {
		terms = r.amongKeys(f, terms)
	}
	return " WHERE " + strings.Join(terms, " AND ")
}

// hasValueIn leaves out the columns that have been dropped since a pass began.
func (r *Relation) hasValueIn(wanted []string) string {
	columns := slices.DeleteFunc(slices.Clone(r.Layout.Columns), func(c schema.Column) bool { return !slices.Contains(wanted, c.Source) })
	if len(columns) == 0 {
		return "FALSE"
	}
	return "num_nonnulls(" + names(columns) + ") > 0"
}

// fragment closes the user's SQL on a new line, in case it ends in a comment.
func fragment(sql string) string { return "(" + sql + "\n)" }

func (r *Relation) membership(departed bool) string {
	member := "TRUE"
	if r.Table.Where != "" {
		member = fragment(r.Table.Where)
	}
	if r.Table.Deletes.When != "" {
		member += " AND " + fragment(r.Table.Deletes.When) + " IS NOT TRUE"
	}
	if departed {
		return "(" + member + ") IS NOT TRUE"
	}
	return member
}

// order returns the first n key columns as a range compares them.
func (r *Relation) order(n int, targetOrder bool) []string {
	var columns []string
	for _, column := range r.Layout.KeyColumns()[:n] {
		if targetOrder && !r.sortsAlike(column) {
			columns = append(columns, "("+column.Select+`)::text COLLATE "C"`)
		} else {
			columns = append(columns, ident(column.Source))
		}
	}
	return columns
}

func (r *Relation) inRange(f Filter) (terms []string) {
	for _, bound := range []struct {
		key      schema.Key
		operator string
	}{{f.Range.From, ">="}, {f.Range.To, "<"}} {
		parts, ok := bound.key.Parts()
		if !ok {
			continue
		}
		values := make([]string, len(parts))
		for i, column := range r.Layout.KeyColumns()[:len(parts)] {
			values[i] = typed(parts[i], column)
			if f.TargetOrder && !r.sortsAlike(column) {
				values[i] = literal(parts[i])
			}
		}
		terms = append(terms, fmt.Sprintf("(%s) %s (%s)",
			strings.Join(r.order(len(parts), f.TargetOrder), ", "), bound.operator, strings.Join(values, ", ")))
	}
	return terms
}

// input turns canonical text into what the source's type reads.
func input(text string, column schema.Column) string {
	if column.Type.Kind == schema.Bytes {
		return `\x` + text
	}
	return text
}

func typed(text string, column schema.Column) string {
	return literal(input(text, column)) + "::" + column.SourceType
}
