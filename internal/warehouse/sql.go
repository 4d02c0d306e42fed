package warehouse

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Quote makes an identifier of a folded name.
func Quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// QuoteAll lists columns for SQL, each behind a prefix such as "b.".
func QuoteAll(prefix string, names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = prefix + Quote(name)
	}
	return strings.Join(quoted, ", ")
}

// SQL is the standard MERGE statement for m.
func (m Merge) SQL() string {
	matched := "WHEN MATCHED"
	if m.Changed != "" {
		matched += " AND (" + m.Changed + ")"
	}
	return fmt.Sprintf("MERGE INTO %s AS r USING %s AS b ON %s %s THEN UPDATE SET %s WHEN NOT MATCHED THEN INSERT (%s) VALUES (%s)",
		m.Replica, m.From, m.On, matched, m.Updates(), QuoteAll("", m.Columns), m.inserts())
}

func (m Merge) value(name string) string { return cmp.Or(m.Values[name], "b."+Quote(name)) }

// inserts lists the values of a new row.
func (m Merge) inserts() string {
	values := make([]string, len(m.Columns))
	for i, name := range m.Columns {
		values[i] = m.value(name)
	}
	return strings.Join(values, ", ")
}

// Updates is the SET list that overwrites a row of r with one of b.
func (m Merge) Updates() string {
	var sets []string
	for _, name := range m.Columns {
		if !slices.Contains(m.InsertOnly, name) {
			sets = append(sets, Quote(name)+" = "+m.value(name))
		}
	}
	return strings.Join(sets, ", ")
}
