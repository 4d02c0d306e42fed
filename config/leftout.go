package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const leftOutRemedy = "give it an entry with another name in as, or list it in exclude_tables"

// LeftOut is a table that cannot be replicated, because its name in the target is taken.
type LeftOut struct {
	Table Table
	Err   error
}

// LeftOutOf returns the tables that ExpandAround left out and that the names match, or all if there are no names.
func (c *Config) LeftOutOf(names []string) []LeftOut {
	return slices.DeleteFunc(slices.Clone(c.leftOut), func(l LeftOut) bool {
		return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool {
			glob, _ := ParseGlob(name) // a malformed name matches nothing
			return name == l.Table.ID() || glob.Matches(l.Table.Schema, l.Table.Name)
		})
	})
}

// shareOut gives each name in the target to one table: the one that is loaded there, else one with an entry
// of its own, else the first. It calls loaded only for tables that collide.
func (c *Config) shareOut(tables []Table, places []place, loaded func(Table) (bool, error)) (kept []Table, leftOut []LeftOut, err error) {
	wanted := map[string]int{}
	for _, t := range tables {
		for _, name := range t.targetNames() {
			wanted[strings.ToUpper(name)]++
		}
	}
	order, claims := make([]int, len(tables)), make([]int, len(tables))
	for i, t := range tables {
		order[i] = i
		if _, own := c.origins[t.ID()]; own {
			claims[i] = 1
		}
		if !isReserved(t.As) && slices.ContainsFunc(t.targetNames(), func(name string) bool { return wanted[strings.ToUpper(name)] > 1 }) {
			if is, err := loaded(t); err != nil {
				return nil, nil, fmt.Errorf("ask the target which table is loaded into %q: %w", t.As, err)
			} else if is {
				claims[i] = 2
			}
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(claims[b], claims[a]) })
	owners, causes := map[string]string{}, make([]string, len(tables))
	for _, i := range order {
		causes[i] = claimNames(owners, tables[i])
	}
	for i, t := range tables {
		if causes[i] == "" {
			kept = append(kept, t)
			continue
		}
		leftOut = append(leftOut, LeftOut{t, places[i].refuse(t.ID()+" is not replicated: "+causes[i], leftOutRemedy)})
	}
	return kept, leftOut, nil
}

// claimNames takes all of a table's names in the target, or takes none and says why.
func claimNames(owners map[string]string, t Table) (cause string) {
	for _, name := range t.targetNames() {
		if isReserved(name) {
			return fmt.Sprintf("the name %q starts with %s, which is reserved", name, reservedPrefix)
		}
		if owner, taken := owners[strings.ToUpper(name)]; taken {
			return fmt.Sprintf("%s has the name %q in the target", owner, name)
		}
	}
	for _, name := range t.targetNames() {
		owners[strings.ToUpper(name)] = t.ID()
	}
	return ""
}
