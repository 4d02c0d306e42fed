package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var groupName = regexp.MustCompile(`^[a-z0-9_-]{1,50}$`)

// timeKeys are the settings that a group has in place of its members.
var timeKeys = []string{"schedule", "deadline", "max_staleness", "wait_for"}

// groupEntry is an item of groups, with the defaults section merged in.
type groupEntry struct {
	Group
	// times has the timeKeys.
	times Table
	at    place
}

func (g *groupEntry) keys() []key {
	return append(slices.DeleteFunc(g.times.sharedKeys(), func(k key) bool { return !slices.Contains(timeKeys, k.name) }),
		key{"on_problem", either(&g.Skips, "hold", "skip")},
		key{"publication", text(&g.Publication)},
		key{"close", section(key{"schedule", schedule(&g.CloseSchedule)}, key{"checks", checks(&g.Checks)})},
		key{"after", hookList(&g.hooks, new([]HookKind))},
	)
}

// maxChecks bounds how long a close holds its snapshot for them, and maxCheckBytes what they add to a workflow's state.
const (
	maxChecks     = 100
	maxCheckBytes = 10_000
)

func checks(into *[]Check) setting {
	return setting{form: textsByNameForm, read: func(d *decoder, path string, n *node) {
		if n.kind != mapNode || len(n.entries) > maxChecks {
			d.add(n.at, fmt.Sprintf("%s must map up to %d names to their queries", path, maxChecks), `write checks: {orphans: "SELECT count(*) FROM {lines} l WHERE ..."}`)
			return
		}
		for _, e := range n.entries {
			check, path := Check{Name: e.key}, joinPath(path, e.key)
			if len(e.value.text) > maxCheckBytes || e.value.kind == nullNode || strings.Trim(e.value.text, "; \t\n") == "" {
				d.add(e.at, fmt.Sprintf("%s must be one query of up to %d bytes", path, maxCheckBytes), "write a SELECT that yields one number, in quotes or after >")
				continue
			}
			query(&check.SQL).read(d, path, e.value)
			*into = append(*into, check)
		}
	}}
}

// ParseGroupName ignores case, as the targets do for the names of its tables there.
func ParseGroupName(s string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(s))
	if !groupName.MatchString(name) {
		return "", usage(fmt.Sprintf("%q cannot name a group", s), "use up to 50 ASCII letters, digits, hyphens and underscores: the name is part of workflow ids")
	}
	return name, nil
}

// readGroups reads the groups section. A group needs no entry there.
func (d *decoder) readGroups(root, defaults *node) map[string]*groupEntry {
	groups, section := map[string]*groupEntry{}, root.get("groups")
	if section == nil {
		return groups
	}
	if section.kind != mapNode || len(section.entries) > maxTables {
		d.add(section.at, "groups must map each group's name to its settings", "write groups: {billing: {on_problem: skip}}")
		return groups
	}
	inherited := &node{kind: mapNode, entries: slices.DeleteFunc(slices.Clone(defaults.entries), func(e entry) bool { return !slices.Contains(timeKeys, e.key) })}
	for _, e := range section.entries {
		name, err := ParseGroupName(e.key)
		if err == nil && groups[name] != nil {
			err = usage(fmt.Sprintf("%s is given twice, first on line %d", name, groups[name].at.line), "keep one of them; case does not matter in a group's name")
		}
		if err != nil {
			d.fail("groups", &node{at: e.at}, err)
			continue
		}
		g, settings := &groupEntry{times: newTable(), at: e.at}, inherited
		if e.value.kind != nullNode {
			settings = overlay(inherited, e.value)
		}
		d.readSection("groups."+name, settings, g.keys())
		if e.value.get("wait_for") != nil && g.times.WaitFor.SQL == "" {
			d.add(e.value.placeOf("wait_for"), "groups."+name+": wait_for has no query", "add sql: a SELECT that yields true when the group may be read")
		}
		groups[name] = g
	}
	return groups
}

// checkGroup refuses a setting that a member cannot have for itself.
func (t tableCheck) checkGroup() {
	for _, key := range timeKeys {
		if t.Group != "" && t.own.index(key) >= 0 {
			t.problems.add(t.own.placeOf(key), fmt.Sprintf("%s: it is synced with the group %s, so it cannot have its own %s", t.ID(), t.Group, key),
				fmt.Sprintf("move %s to groups.%s; or take the table out of the group with group: null", key, t.Group))
		}
	}
}

// gatherGroups gives each group its entries, in the order of their first ones.
func (c *Config) gatherGroups(p *problems, settings map[string]*groupEntry) {
	var used []string
	for _, t := range c.Tables {
		if t.Group != "" && !slices.Contains(used, t.Group) {
			used = append(used, t.Group)
		}
	}
	for _, name := range used {
		var g Group
		if stated := settings[name]; stated != nil {
			g = stated.Group
		}
		g.Name, g.Entries = name, c.matching(func(t Table) bool { return t.Group == name })
		if slices.ContainsFunc(g.Entries, Table.isPattern) {
			g.Except = ids(c.matching(func(t Table) bool { return t.Group != name && !t.isPattern() }))
			for _, glob := range c.excluded {
				g.Exclude = append(g.Exclude, glob.text)
			}
		}
		c.groups = append(c.groups, g)
	}
	for name, g := range settings {
		if !slices.Contains(used, name) {
			p.add(g.at, "no table is in the group "+name, "write group: "+name+" in defaults or in its tables' entries, or remove it from groups")
		}
	}
}
