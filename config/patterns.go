package config

import (
	"slices"
	"strings"
)

// Unexpanded returns a copy of the config that has its patterns again, so that it can be expanded anew.
func (c *Config) Unexpanded() *Config {
	fresh := *c
	if c.entries != nil {
		fresh.Tables, fresh.leftOut, fresh.skipped = c.entries, nil, nil
	}
	return &fresh
}

// HasEntry reports whether the file names a table, as opposed to matching it by a pattern.
func (c *Config) HasEntry(t Table) bool {
	_, has := c.origins[t.ID()]
	return has
}

// UngroupedPatterns returns the patterns whose tables each have a workflow, also after they have been expanded.
func (c *Config) UngroupedPatterns() []Table {
	return c.Unexpanded().matching(func(t Table) bool { return t.isPattern() && t.Group == "" })
}

// Unfound returns the settings of a table that one of UngroupedPatterns would match, had the source listed it.
func (c *Config) Unfound(id string) (Table, bool) {
	if slices.ContainsFunc(c.Tables, func(t Table) bool { return t.ID() == id }) || slices.ContainsFunc(c.leftOut, func(l LeftOut) bool { return l.Table.ID() == id }) {
		return Table{}, false
	}
	for _, pattern := range c.UngroupedPatterns() {
		if name, ok := strings.CutPrefix(id, pattern.Schema+"."); ok {
			t := pattern.matched(name, c.origins[pattern.ID()])
			return t, !c.excludes(t)
		}
	}
	return Table{}, false
}

// HasEntry reports whether the group names a table, as opposed to matching it by a pattern.
func (m Membership) HasEntry(id string) bool {
	_, has := m.explicit[id]
	return has
}
