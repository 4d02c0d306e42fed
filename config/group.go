package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/packed"
	"github.com/tidemark-dev/tidemark/internal/words"
)

// Group is tables that are read in one snapshot and committed in one transaction. It is stored in workflow state,
// so its JSON names never change.
type Group struct {
	Name string `json:"name"`
	// Skips is `on_problem: skip`.
	Skips bool `json:"skips,omitempty"`
	// Publication is one that a DBA made, or empty.
	Publication string `json:"publication,omitempty"`
	// CloseSchedule, if set, stands for those of the entries. Checks are the tie-outs of a close.
	CloseSchedule Schedule `json:"close_schedule,omitzero"`
	Checks        []Check  `json:"checks,omitempty"`
	// Entries keep their patterns, which every cut expands anew.
	Entries packed.List[Table] `json:"entries"`
	// Except names tables that the patterns may match, and that are not members. Exclude is exclude_tables.
	Except  packed.List[string] `json:"except,omitempty"`
	Exclude packed.List[string] `json:"exclude,omitempty"`

	// hooks are the group's own. Config.UnitOf has their kinds.
	hooks []Hook
}

// Check is a query that yields one number, with {table} for a member's rows.
type Check struct {
	Name string `json:"name"`
	SQL  string `json:"sql"`
}

const groupPrefix = "group/"

// GroupID is a group's name in workflow ids, alerts and receipts. Unlike a table's, it has no dot.
func GroupID(name string) string { return groupPrefix + name }

// GroupOfID is the inverse of GroupID. It reports false for a table's id.
func GroupOfID(id string) (string, bool) {
	name, isGroup := strings.CutPrefix(id, groupPrefix)
	return name, isGroup && !strings.Contains(name, ".")
}

// UnitOfGroup stands for a group where a Table is asked for: one workflow, with its schedule and its receipts.
func UnitOfGroup(name string) Table {
	return Table{Name: GroupID(name), As: reservedPrefix + "group_" + name, Group: name}
}

// IsGroup reports whether t stands for a whole group.
func (t Table) IsGroup() bool { return t.Group != "" && t.Schema == "" }

// IsMember reports whether t is a table in a group.
func (t Table) IsMember() bool { return t.Group != "" && t.Schema != "" }

// Group returns a group that has an entry under tables, or nil.
func (c *Config) Group(name string) *Group {
	at := slices.IndexFunc(c.groups, func(g Group) bool { return g.Name == name })
	if at < 0 {
		return nil
	}
	g := c.groups[at]
	g.Except = slices.Clone(g.Except)
	for _, out := range c.leftOut {
		g.Except = append(g.Except, out.Table.ID())
	}
	return &g
}

// UnitOf returns what has the workflow of a table: its group, or else the table itself.
func (c *Config) UnitOf(table Table) Table {
	at := slices.IndexFunc(c.groups, func(g Group) bool { return g.Name == table.Group })
	if at < 0 || !table.IsMember() {
		return table
	}
	unit, entries := UnitOfGroup(table.Group), c.groups[at].Entries
	unit.takeTimes(entries[0])
	unit.After = KindsOf(c.groups[at].hooks)
	unit.MaxRetainedWAL, unit.Close.Schedule = entries[0].MaxRetainedWAL, c.groups[at].CloseSchedule
	for _, entry := range entries {
		unit.FromLog, unit.MaxRetainedWAL = unit.FromLog || entry.FromLog, min(unit.MaxRetainedWAL, entry.MaxRetainedWAL)
	}
	return unit
}

// Units lists all that has a workflow: each table that is in no group, and each group.
func (c *Config) Units() []Table {
	units := slices.DeleteFunc(slices.Clone(c.Tables), Table.IsMember)
	for _, g := range c.groups {
		units = append(units, c.UnitOf(g.Entries[0]))
	}
	return units
}

// SelectGroup returns the members of the group that a command names.
func (c *Config) SelectGroup(name string) ([]Table, error) {
	name = strings.ToLower(strings.TrimSpace(name))
	if c.Group(name) != nil {
		return c.matching(func(t Table) bool { return t.Group == name }), nil
	}
	var known []string
	for _, g := range c.groups {
		known = append(known, g.Name)
	}
	remedy := "give tables a group in " + c.Path
	if known != nil {
		remedy = suggest(name, known)
	}
	return nil, usage(fmt.Sprintf("the config has no group %q", name), remedy)
}

// takeTimes copies the settings that a group has in place of its members.
func (t *Table) takeTimes(from Table) {
	t.Schedule, t.Deadline, t.MaxStaleness, t.WaitFor = from.Schedule, from.Deadline, from.MaxStaleness, from.WaitFor
}

// Membership answers which tables a group has.
type Membership struct {
	explicit, patterns map[string]Table
	except             map[string]bool
	exclude            []Glob
}

// Membership indexes the group's entries.
func (g Group) Membership() Membership {
	m := Membership{explicit: map[string]Table{}, patterns: map[string]Table{}, except: map[string]bool{}}
	for _, entry := range g.Entries {
		if entry.isPattern() {
			m.patterns[entry.Schema] = entry
		} else {
			m.explicit[entry.ID()] = entry
		}
	}
	for _, id := range g.Except {
		m.except[id] = true
	}
	for _, text := range g.Exclude {
		glob, _ := ParseGlob(text) // The config has parsed it.
		m.exclude = append(m.exclude, glob)
	}
	return m
}

// Member returns the settings that the group has for a table, whether or not the source has that table.
func (m Membership) Member(schema, name string) (Table, bool) {
	id := schema + "." + name
	if t, ok := m.explicit[id]; ok || m.except[id] {
		return t, ok && !m.except[id]
	}
	pattern, ok := m.patterns[schema]
	if !ok || slices.ContainsFunc(m.exclude, func(g Glob) bool { return g.Matches(schema, name) }) {
		return Table{}, false
	}
	return pattern.matched(name, origin{}), true
}

// ByID is Member for a table's id, in which either name may hold a dot.
func (m Membership) ByID(id string) (Table, bool) {
	for at, c := range id {
		if c != '.' {
			continue
		}
		if t, ok := m.Member(id[:at], id[at+1:]); ok {
			return t, true
		}
	}
	return Table{}, false
}

// Expand returns the members: first those with an entry of their own, then those that list finds for the patterns.
func (g Group) Expand(list func(schema string) ([]string, error)) (members []Table, _ error) {
	m := g.Membership()
	var matched []Table
	for _, entry := range g.Entries {
		if !entry.isPattern() {
			if !m.except[entry.ID()] {
				members = append(members, entry)
			}
			continue
		}
		found, err := list(entry.Schema)
		if err != nil {
			return nil, fmt.Errorf("list %s: %w", entry.ID(), err)
		}
		for _, name := range slices.Sorted(slices.Values(found)) {
			t, ok := m.Member(entry.Schema, name)
			if _, own := m.explicit[t.ID()]; ok && !own {
				matched = append(matched, t)
			}
		}
	}
	if members = append(members, matched...); len(members) > maxTables {
		return nil, usage(fmt.Sprintf("the group %s has %s, which is more than the limit of %d", g.Name, words.Plural(int64(len(members)), "table"), maxTables), splitPipeline)
	}
	return members, nil
}

// TakenNames says, for each table whose name in the target an earlier one has, why it cannot be replicated.
func TakenNames(tables []Table) map[string]error {
	owners, taken := map[string]string{}, map[string]error{}
	for _, t := range tables {
		if cause := claimNames(owners, t); cause != "" {
			taken[t.ID()] = usage(t.ID()+" is not replicated: "+cause, leftOutRemedy)
		}
	}
	return taken
}
