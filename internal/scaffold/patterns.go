package scaffold

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/postgres"
)

// bySchema keeps the order of the schemas, and that of each one's tables.
func bySchema(tables []postgres.Proposal) (schemas [][]postgres.Proposal) {
	for _, t := range tables {
		at := slices.IndexFunc(schemas, func(s []postgres.Proposal) bool { return s[0].Schema == t.Schema })
		if at < 0 {
			at, schemas = len(schemas), append(schemas, nil)
		}
		schemas[at] = append(schemas[at], t)
	}
	return schemas
}

// fitsPattern is false for a schema with a table that must be left out, and that exclude_tables cannot name.
func (f Found) fitsPattern(schema string) bool {
	unnameable := func(t postgres.TableName) bool { return t.Schema == schema && !utf8.ValidString(t.Schema+t.Name) }
	return f.Whole[schema] &&
		!slices.ContainsFunc(f.Tables, func(t postgres.Proposal) bool { return unnameable(t.TableName) }) &&
		!slices.ContainsFunc(f.Omitted, func(o postgres.Omitted) bool { return o.Why == postgres.Heir && unnameable(o.TableName) })
}

// writePattern returns what the pattern puts before its tables' names in the target.
func writePattern(b *strings.Builder, tables []postgres.Proposal, taken map[string]bool) (prefix string) {
	schema := tables[0].Schema
	fmt.Fprintf(b, "  - name: %s   # every table there that has no entry of its own, new ones too\n", scalar(config.QuoteName(schema, "*")))
	b.WriteString("    cursor: auto   # a column that records the last write, or else xmin; \"tidemark check\" shows each choice\n")
	if !slices.ContainsFunc(tables, func(t postgres.Proposal) bool { return taken[strings.ToLower(t.Name)] }) {
		return ""
	}
	b.WriteString("    as: \"{schema}_{table}\"   # some of their own names are taken in the target\n")
	return schema + "_"
}

func findsChanges(t postgres.Proposal) bool { return len(t.Key) > 0 && (t.Cursor != "" || t.HasXmin) }

// needsEntry reports whether a table has a setting or a warning that a pattern cannot carry.
func needsEntry(t postgres.Proposal) bool {
	return !findsChanges(t) || t.Rows >= largeTable || secretHint(t, true) != "" || columnLines(t) != nil
}

// writeExcluded lists the heirs that the patterns would match.
func writeExcluded(b *strings.Builder, omitted []postgres.Omitted, patterns []string) {
	var lines []string
	for _, o := range omitted {
		if o.Why == postgres.Heir && slices.Contains(patterns, o.Schema) {
			lines = append(lines, "  - "+scalar(config.QuoteName(o.Schema, o.Name))+"   # its rows are replicated with its parent's\n")
		}
	}
	switch {
	case lines != nil:
		b.WriteString("# What the patterns leave out.\nexclude_tables:\n" + strings.Join(slices.Compact(lines), "") + "\n")
	case patterns != nil:
		b.WriteString("# What the patterns leave out.\n# exclude_tables: [\"public.tmp_*\"]\n\n")
	}
}
