package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/words"
)

// UnusedExclusion is an item of exclude_tables that keeps no table out.
type UnusedExclusion struct {
	Warning string
	// Mistaken says that the item has a comma, or differs from a replicated table only in letter case or schema.
	Mistaken bool
}

// UnusedExclusions is for a config that has been expanded. A pattern may be meant for tables that do not exist yet, so
// it is listed only if it is mistaken.
func (c *Config) UnusedExclusions() (unused []UnusedExclusion) {
	picked := c.matching(func(t Table) bool { return !c.HasEntry(t) })
	for _, g := range c.excluded {
		matches := func(t Table) bool { return g.Matches(t.Schema, t.Name) }
		if slices.ContainsFunc(c.skipped, matches) {
			continue
		}
		item := fmt.Sprintf("exclude_tables: %q ", g.text)
		if at := slices.IndexFunc(c.Tables, matches); at >= 0 {
			if !g.wild {
				unused = append(unused, UnusedExclusion{Warning: item + "has no effect, because " + c.Tables[at].ID() + " has an entry in tables; remove one of the two"})
			}
		} else if remedy, mistaken := g.remedy(picked); mistaken || !g.wild {
			unused = append(unused, UnusedExclusion{item + "matches no table that the patterns find; " + remedy, mistaken})
		}
	}
	return unused
}

// remedy says what a glob that matches none of the tables may have meant.
func (g Glob) remedy(tables []Table) (remedy string, mistaken bool) {
	if strings.Contains(g.text, ",") {
		return "a comma inside an item is part of the name, so write each table as an item of its own", true
	}
	anyCase := func(part *regexp.Regexp) *regexp.Regexp { return regexp.MustCompile("(?i)" + part.String()) }
	schema, name := anyCase(g.schema), anyCase(g.name)
	parts := qualifiedName.FindStringSubmatch(g.text)
	at := slices.IndexFunc(tables, func(t Table) bool { return schema.MatchString(t.Schema) && name.MatchString(t.Name) })
	// A pattern such as archive.* says nothing of the tables in other schemas.
	if at < 0 && (parts[1] == "" || !isPartialPattern(parts[2])) {
		at = slices.IndexFunc(tables, func(t Table) bool { return name.MatchString(t.Name) })
	}
	if at >= 0 {
		return QuoteName(tables[at].Schema, tables[at].Name) + " is replicated; to keep it out, write its schema and its letter case", true
	}
	names := make([]string, len(tables))
	for i, t := range tables {
		names[i] = t.Name
	}
	if at := slices.Index(names, words.Nearest(unquotePart(parts[2]), names)); at >= 0 {
		return "did you mean " + QuoteName(tables[at].Schema, tables[at].Name) + "?", false
	}
	return "check its spelling, unless the table is gone or the role may not read it", false
}
