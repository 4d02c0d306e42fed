package config

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAGroupTakesItsTimesFromItsEntryOrFromDefaults(t *testing.T) {
	c := mustParse(t, head+`defaults: {group: Rest, schedule: every 1h, max_staleness: 3h}
groups:
  BILLING: {schedule: every 5m, on_problem: Skip, publication: For_Us}
  empty:
tables:
  - {name: a, group: " Billing", changes: log, max_retained_wal: 1GiB}
  - {name: b, group: billing}
  - c
  - {name: d, group: null, schedule: every 2h}
  - {name: e, group: empty}`)
	units := c.Units()
	require.Equal(t, []string{"public.d", "group/billing", "group/rest", "group/empty"}, ids(units))
	for i, every := range []time.Duration{2 * time.Hour, 5 * time.Minute, time.Hour, time.Hour} {
		assert.Equal(t, every, units[i].Schedule.Every, units[i].ID())
		assert.Equal(t, 3*time.Hour, units[i].MaxStaleness, units[i].ID())
	}
	assert.Equal(t, []bool{true, false}, []bool{units[1].FromLog, units[2].FromLog})
	assert.EqualValues(t, 1<<30, units[1].MaxRetainedWAL)
	assert.Equal(t, 5*time.Minute, c.Tables[1].Schedule.Every)
	assert.Equal(t, []bool{true, false}, []bool{c.Group("billing").Skips, c.Group("rest").Skips})
	assert.Equal(t, "For_Us", c.Group("billing").Publication)

	members, err := c.SelectGroup(" BILLING ")
	require.NoError(t, err)
	assert.Equal(t, []string{"public.a", "public.b"}, ids(members))
	_, err = c.SelectGroup("biling")
	requireUsage(t, err, `no group "biling"`, "billing")
	_, err = mustParse(t, head+"tables: [a]").SelectGroup("g")
	requireUsage(t, err, "give tables a group")
}

func TestMistakesInGroupsNameTheirRemedy(t *testing.T) {
	const member = "\ntables: [{name: a, group: g}]"
	for text, parts := range map[string][]string{
		"tables: [{name: a, group: a.b}]":                               {"tidemark.yaml:6", `"a.b" cannot name a group`, "ASCII letters"},
		"tables: [{name: a, group: " + strings.Repeat("g", 51) + "}]":   {"up to 50"},
		"tables: [{name: a, group: [g, h]}]":                            {"group"},
		"groups: [g]" + member:                                          {"groups must map", "write groups: {"},
		"groups: {'g h': {}}" + member:                                  {`"g h" cannot name a group`},
		"groups:\n  g: {}\n  G: {}" + member:                            {"tidemark.yaml:8", "given twice, first on line 7", "case does not matter"},
		"groups: {g: {}, h: {}}" + member:                               {"no table is in the group h", "write group: h"},
		"groups: {g: {on_problem: continue}}" + member:                  {"on_problem", "hold", "skip"},
		"groups: {g: {on_problme: skip}}" + member:                      {"on_problem"},
		"groups: {g: {cursor: ts}}" + member:                            {"cursor"},
		"groups: {g: {wait_for: {every: 5s}}}" + member:                 {"wait_for has no query", "add sql"},
		"tables: [{name: a, group: g, schedule: every 5m}]":             {"cannot have its own schedule", "move schedule to groups.g", "group: null"},
		"defaults: {group: g}\ntables: [{name: a, deadline: '06:00'}]":  {"tidemark.yaml:7", "cannot have its own deadline"},
		"tables: [{name: s.*, group: g, max_staleness: 1h}]":            {"cannot have its own max_staleness"},
		"tables: [{name: a, group: g, wait_for: {sql: 'SELECT true'}}]": {"cannot have its own wait_for"},
	} {
		t.Run(text, func(t *testing.T) { refused(t, head+text, parts...) })
	}
}

func TestAGroupsPatternsLeaveOutWhatIsExcludedOrElsewhere(t *testing.T) {
	g := mustParse(t, head+`exclude_tables: ["*.tmp_*"]
tables:
  - {name: s.*, group: g, as: "{schema}_{table}", changes: xmin}
  - {name: s.own, group: g, changes: log}
  - {name: s.tmp_kept, group: g}
  - {name: s.alone}
  - {name: s.other, group: h}`).Group("g")
	members, err := g.Expand(listing("tmp_1", "own", "b.c", "alone", "a", "other"))
	require.NoError(t, err)
	require.Equal(t, []string{"s.own", "s.tmp_kept", "s.a", "s.b.c"}, ids(members))
	assert.Equal(t, []bool{true, true}, []bool{members[0].FromLog, members[2].FromXmin})

	m := g.Membership()
	for id, as := range map[string]string{"s.own": "own", "s.b.c": "s_b.c", "s.later": "s_later", "s.tmp_1": "", "s.alone": "", "s.other": "", "t.a": "", "s": ""} {
		table, ok := m.ByID(id)
		assert.Equal(t, as != "", ok, id)
		assert.Equal(t, as, table.As, id)
	}
	assert.Equal(t, []bool{true, false}, []bool{m.HasEntry("s.own"), m.HasEntry("s.a")})

	g.Except = append(g.Except, "s.own")
	members, err = g.Expand(listing("own"))
	require.NoError(t, err)
	assert.Equal(t, []string{"s.tmp_kept"}, ids(members), "a removed member stays out, though a pattern matches it too")

	many := make([]string, maxTables+1)
	for i := range many {
		many[i] = fmt.Sprint("t", i)
	}
	_, err = g.Expand(listing(many...))
	requireUsage(t, err, "more than the limit")
	down := errors.New("down")
	_, err = g.Expand(func(string) ([]string, error) { return nil, down })
	require.ErrorIs(t, err, down)
}

func TestAConfigCanBeExpandedAgain(t *testing.T) {
	c := mustParse(t, head+"exclude_tables: [s.out]\ntables: [s.*, own, {name: grouped.*, group: g, as: 'g_{table}'}]")
	require.NoError(t, c.Expand(listing("a", "b")))
	again := c.Unexpanded()
	require.NoError(t, again.Expand(listing("b", "c")))
	assert.Equal(t, []string{"s.a", "s.b", "public.own", "grouped.a", "grouped.b"}, ids(c.Tables))
	assert.Equal(t, []string{"s.b", "s.c", "public.own", "grouped.b", "grouped.c"}, ids(again.Tables))
	for id, lost := range map[string]bool{"s.a": true, "s.b": false, "s.out": false, "grouped.a": false, "public.gone": false} {
		_, is := again.Unfound(id)
		assert.Equal(t, lost, is, id)
	}
}
