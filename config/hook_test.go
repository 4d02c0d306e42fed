package config

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachTableAndGroupFindsItsHooksAndOnlyTheirKindsTravel(t *testing.T) {
	c := mustParse(t, head+`
defaults: {after: {webhook: 'https://planted.example.com/x'}}
groups: {g: {after: [{sql: CALL planted()}, {command: [planted, ''], timeout: 2h, attempts: 1, opens_target: no}]}, h: {}}
tables:
  - {name: 'public.*', group: g}
  - {name: '"public.x".*', after: [{sql: CALL planted()}]}
  - {name: none, after: null, group: h}
  - {name: empty, after: []}`)
	require.NoError(t, c.Expand(func(schema string) ([]string, error) { return []string{"a" + fmt.Sprint(len(schema))}, nil }))
	for id, want := range map[string][]HookKind{
		"public.a6": {WebhookHook}, "public.not_yet_matched": {WebhookHook}, "public.x.a8": {SQLHook}, "group/g": {SQLHook, CommandHook},
		"public.none": nil, "public.empty": nil, "group/h": nil, "group/other": nil, "other.a": nil,
	} {
		assert.Equal(t, want, KindsOf(c.HooksOf(id)), id)
	}
	for _, unit := range c.Units() {
		assert.Equal(t, KindsOf(c.HooksOf(unit.ID())), unit.After)
		assert.Equal(t, unit.After != nil, c.HasHooks(unit))
	}
	settings := func(h Hook) string { return fmt.Sprint(h.Timeout, h.Attempts, h.OpensTarget) }
	assert.Equal(t, fmt.Sprint(30*time.Second, 3, true), settings(c.HooksOf("public.a6")[0]))
	assert.Equal(t, fmt.Sprint(30*time.Minute, 3, true), settings(c.HooksOf("group/g")[0]))
	assert.Equal(t, fmt.Sprint(2*time.Hour, 1, false), settings(c.HooksOf("group/g")[1]))

	encoded, err := json.Marshal(struct {
		Tables, Units []Table
		Group         *Group
		Hooks         []Hook
	}{c.Tables, c.Units(), c.Group("g"), c.Hooks()})
	require.NoError(t, err)
	assert.NotContains(t, string(encoded)+fmt.Sprintf("%+v %#v", c, c), "planted")
	assert.Contains(t, c.SecretValues(), "https://planted.example.com/x")
}

func TestMistakesInAfter(t *testing.T) {
	for after, says := range map[string]string{
		`dbt build`:                                       "must hold keys and values",
		`[{timeout: 1m}]`:                                 "exactly one of sql, webhook and command",
		`[{sql: a, command: b}]`:                          "exactly one of sql, webhook and command",
		`[{command: dbt build}]`:                          "write it like [dbt, build]",
		`[{comand: dbt}]`:                                 "did you mean command?",
		`[{webhook: example.com}]`:                        "not an HTTP URL",
		`[{sql: a, timeout: 2 days}]`:                     "longer than 12 hours",
		`[{sql: a, attempts: 0}]`:                         "too small",
		`[{sql: a, opens_target: false}]`:                 "only for a command",
		`[{sql: "CALL p('{table}')"}]`:                    "remove the quotes",
		`[{command: [sh, -c, 'echo ${TIDEMARK_TABLE}']}]`: `write "$TIDEMARK_TABLE"`,
		"[" + strings.Repeat("{sql: a},", 21) + "]":       "more than 20 hooks",
	} {
		refused(t, head+"tables: [{name: a, after: "+after+"}]", "tidemark.yaml:6", says)
	}
}
