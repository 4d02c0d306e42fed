package config

import (
	"fmt"
	"slices"
	"strings"
)

func (t Table) isPattern() bool { return t.Name == wildcard }

// HasPatterns reports whether Expand must ask the source before the tables are known.
func (c *Config) HasPatterns() bool { return slices.ContainsFunc(c.Tables, Table.isPattern) }

// Expand replaces each pattern with the tables that list finds in its schema, leaving out those that
// have an entry of their own or are in exclude_tables. After an error the config is unchanged.
func (c *Config) Expand(list func(schema string) ([]string, error)) error {
	tables, skipped, places, err := c.expanded(list)
	if err != nil {
		return err
	}
	var p problems
	checkCollisions(&p, tables, places)
	if err := p.err(); err != nil {
		return err
	}
	c.entries, c.Tables, c.skipped = c.Unexpanded().Tables, tables, skipped
	return nil
}

// ExpandAround is Expand, but where tables would share a name in the target it keeps one, and LeftOutOf has the
// others. loaded says whether a table's replica was loaded from it; such a table is the one that is kept.
func (c *Config) ExpandAround(list func(schema string) ([]string, error), loaded func(Table) (bool, error)) error {
	tables, skipped, places, err := c.expanded(list)
	if err != nil {
		return err
	}
	kept, leftOut, err := c.shareOut(tables, places, loaded)
	if err != nil {
		return err
	}
	if len(kept) == 0 {
		return leftOut[0].Err
	}
	c.entries, c.Tables, c.leftOut, c.skipped = c.Unexpanded().Tables, kept, leftOut, skipped
	return nil
}

func (c *Config) expanded(list func(schema string) ([]string, error)) (tables, skipped []Table, places []place, _ error) {
	explicit := make(map[string]bool, len(c.Tables))
	for _, t := range c.Tables {
		explicit[t.ID()] = true
	}
	for _, entry := range c.Tables {
		from := c.origins[entry.ID()]
		if !entry.isPattern() {
			tables, places = append(tables, entry), append(places, from.at)
			continue
		}
		found, err := list(entry.Schema)
		if err != nil {
			return nil, nil, nil, fmt.Errorf("list %s: %w", entry.ID(), err)
		}
		if len(found) == 0 {
			return nil, nil, nil, from.at.refuse(entry.ID()+" matches no table", "check the schema's spelling, and that the source role may read its tables")
		}
		for _, name := range slices.Sorted(slices.Values(found)) {
			switch t := entry.matched(name, from); {
			case explicit[t.ID()]:
			case c.excludes(t):
				skipped = append(skipped, t)
			default:
				tables, places = append(tables, t), append(places, from.at)
			}
		}
	}
	if len(tables) > maxTables {
		return nil, nil, nil, place{file: c.Path}.refuse(tooManyTables(len(tables)), splitPipeline)
	}
	if len(tables) == 0 {
		return nil, nil, nil, place{file: c.Path}.refuse("exclude_tables leaves no table to replicate", "make its patterns narrower")
	}
	return tables, skipped, places, nil
}

// matched gives a pattern's settings to one table.
func (t Table) matched(name string, from origin) Table {
	if t.As == wildcard {
		t.As = "{table}"
	}
	t.Name, t.As = name, fillTemplate(t.As, t.Schema, name)
	if from.usualReconcile {
		t.Reconcile = usualReconcile(t)
	}
	return t
}

func fillTemplate(as, schema, table string) string {
	return strings.NewReplacer("{schema}", schema, "{table}", table).Replace(as)
}
