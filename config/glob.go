package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Glob matches tables by name. Outside double quotes, * stands for any run of characters.
type Glob struct {
	schema, name *regexp.Regexp
	wild         bool
	text         string
}

// ParseGlob reads a name as SplitName does, with * allowed anywhere in either part.
func ParseGlob(s string) (Glob, error) {
	match := qualifiedName.FindStringSubmatch(s)
	if match == nil {
		return Glob{}, usage(fmt.Sprintf("%q is not a table's name or a pattern", s), `write schema.table, where * stands for any characters: "*.api_keys", "public.tmp_*"`)
	}
	schema, name := match[1], match[2]
	if schema == "" {
		schema = defaultSourceSchema
	}
	return Glob{globPart(schema), globPart(name), isPartialPattern(schema) || isPartialPattern(name), s}, nil
}

func globPart(part string) *regexp.Regexp {
	expression := regexp.QuoteMeta(strings.ToValidUTF8(unquotePart(part), "\uFFFD"))
	if isPartialPattern(part) {
		expression = strings.ReplaceAll(expression, `\*`, ".*")
	}
	return regexp.MustCompile("(?s)^" + expression + "$")
}

// Matches reports whether the glob matches a table. The zero Glob matches none.
func (g Glob) Matches(schema, name string) bool {
	return g.schema != nil && g.schema.MatchString(schema) && g.name.MatchString(name)
}

// IsPattern reports whether the glob can match more than one table.
func (g Glob) IsPattern() bool { return g.wild }

func globs(into *[]Glob) setting {
	add := scalar(textForm, func(_ *decoder, s string) error {
		glob, err := ParseGlob(s)
		*into = append(*into, glob)
		return err
	})
	return setting{form: namesForm, read: func(d *decoder, path string, n *node) {
		items := splitCommas(n)
		if len(items) > maxTables {
			d.add(n.at, fmt.Sprintf("%s has more than %d items", path, maxTables), "use * to match several tables with one")
			return
		}
		for _, item := range items {
			add.read(d, path, item)
		}
	}}
}

func (c *Config) excludes(t Table) bool {
	return slices.ContainsFunc(c.excluded, func(g Glob) bool { return g.Matches(t.Schema, t.Name) })
}
