package warehouse

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/schema"
)

// Selection is some of the replica's live rows.
type Selection struct {
	Range schema.Range
	// Where is the user's band, in SQL that both sides understand.
	Where string
	// Since leaves out rows whose cursor is older; it is canonical text.
	Cursor schema.Column
	Since  string
	// Unclaimed says that the table has no _tm_ columns yet.
	Unclaimed bool
}

func (r *Replica) where(s Selection) (string, []string) {
	terms, args := []string{"TRUE"}, []string(nil)
	if !s.Unclaimed {
		terms[0] = r.live()
	} else if r.hidden != "" {
		terms[0] = "NOT " + r.hidden
	}
	add := func(term string, termArgs []string) {
		terms, args = append(terms, term), append(args, termArgs...)
	}
	if s.Range.From != "" {
		add(r.atLeast(s.Range.From))
	}
	if s.Range.To != "" {
		add(r.below(s.Range.To, s.Range.From == ""))
	}
	if s.Since != "" {
		since, sinceArgs := r.bind(s.Since, s.Cursor.Type)
		add(fmt.Sprintf("COALESCE(r.%s >= %s, TRUE)", r.col(s.Cursor.Name), since), sinceArgs)
	}
	if s.Where != "" {
		add("("+s.Where+"\n)", nil)
	}
	return strings.Join(terms, " AND "), args
}

func (r *Replica) atLeast(bound schema.Key) (string, []string) { return r.order(bound, ">", ">=") }

// below also takes in rows with NULL in their key, which compare as neither, if it bounds the first range.
func (r *Replica) below(bound schema.Key, first bool) (string, []string) {
	term, args := r.order(bound, "<", "<")
	if first {
		for _, column := range r.layout.KeyColumns() {
			term += " OR r." + r.col(column.Name) + " IS NULL"
		}
	}
	return "(" + term + ")", args
}

// order compares the key with a bound column by column, since Snowflake cannot order row values.
func (r *Replica) order(bound schema.Key, strict, last string) (term string, args []string) {
	parts, _ := bound.Parts()
	columns := r.layout.KeyColumns()
	for i, part := range parts {
		name := "r." + r.col(columns[i].Name)
		value, valueArgs := r.bind(part, columns[i].Type)
		if i == len(parts)-1 {
			term += fmt.Sprintf("%s %s %s", name, last, value) + strings.Repeat(")", i)
			return term, append(args, valueArgs...)
		}
		term += fmt.Sprintf("(%s %s %s OR %s = %s AND ", name, strict, value, name, value)
		args = slices.Concat(args, valueArgs, valueArgs)
	}
	return "TRUE", nil
}
