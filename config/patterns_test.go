package config

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestExcludeTablesNarrowsPatternsOnly(t *testing.T) {
	c := mustParse(t, head+`exclude_tables: ["*.api_keys", "tmp_*", 's."a*"']`+"\ntables: [public.*, s.*, tmp_kept]")
	require.NoError(t, c.Expand(func(schema string) ([]string, error) {
		return map[string][]string{"public": {"api_keys", "tmp_1", "tmp_kept", "xtmp_1"}, "s": {"api_keys", "tmp_2", "a*", "ab"}}[schema], nil
	}))
	assert.Equal(t, []string{"public.xtmp_1", "s.ab", "s.tmp_2", "public.tmp_kept"}, ids(c.Tables))

	refused(t, head+"exclude_tables: [a.b.c]\ntables: [a]", "tidemark.yaml:6", "not a table's name or a pattern")
	requireUsage(t, mustParse(t, head+"exclude_tables: '*.*'\ntables: [s.*]").Expand(listing("a")), "leaves no table")
}

func TestAsIsATemplateOnlyForAPattern(t *testing.T) {
	c := mustParse(t, head+`tables: [{name: s.*, as: "{schema}_{table}"}, {name: b, as: "{schema}_{table}"}]`)
	require.NoError(t, c.Expand(listing("a", "{schema}")))
	assert.Equal(t, []string{"s_a", "s_{schema}", "{schema}_{table}"}, []string{c.Tables[0].As, c.Tables[1].As, c.Tables[2].As})

	refused(t, head+`tables: [{name: s.*, as: "{schema}"}]`, "must have {table}")
	refused(t, head+`tables: [{name: s.*, as: "{shema}_{table}"}]`, "only {schema} and {table}")
	refused(t, head+`tables: [{name: s.*, as: "_tm_{table}"}]`, "reserved")
}

func TestSelectTakesGlobs(t *testing.T) {
	c := mustParse(t, head+`tables: [tmp_a, tmp_b, s.tmp_c, '"tmp_*"']`)
	for name, want := range map[string][]string{
		"*.tmp_c": {"s.tmp_c"}, "s.t*": {"s.tmp_c"}, "*_a": {"public.tmp_a"}, "t*p_*": {"public.tmp_a", "public.tmp_b", "public.tmp_*"},
		"public.tmp_*": {"public.tmp_*"},
	} {
		tables, err := c.Select([]string{name})
		require.NoError(t, err, name)
		assert.Equal(t, want, ids(tables), name)
	}
	_, err := c.Select([]string{"*.none"})
	require.ErrorIs(t, err, ErrNoTable)
}

func TestACollisionLeavesOutOnlyTheTableThatIsNotLoaded(t *testing.T) {
	list := func(schema string) ([]string, error) { return []string{"x", schema + "1"}, nil }
	for _, row := range []struct{ tables, loaded, out string }{
		{"[a.*, b.*]", "", "b.x"}, {"[a.*, b.*]", "b.x", "a.x"}, {"[a.*, b.*, b.x]", "", "a.x"}, {"[a.*, b.*, b.x]", "a.x", "b.x"},
	} {
		c := mustParse(t, head+"tables: "+row.tables)
		require.NoError(t, c.ExpandAround(list, func(table Table) (bool, error) {
			assert.Equal(t, "x", table.Name)
			return table.ID() == row.loaded, nil
		}))
		assert.Len(t, c.Tables, 3)
		assert.NotContains(t, ids(c.Tables), row.out)
		assert.Len(t, c.LeftOutOf([]string{"*.x"}), 1)
		assert.Empty(t, c.LeftOutOf([]string{"x", "a.a1"}))
		_, err := c.Select([]string{row.out})
		requireUsage(t, err, row.out+" is not replicated", `has the name "x"`)
		_, err = c.Select([]string{"x"})
		require.NoError(t, err)
	}
	down := errors.New("down")
	require.ErrorIs(t, mustParse(t, head+"tables: [a.*, b.*]").ExpandAround(list, func(Table) (bool, error) { return false, down }), down)
}

func TestAnExclusionThatKeepsNothingOutIsReported(t *testing.T) {
	for item, want := range map[string]UnusedExclusion{
		"api_keys": {}, "s.tokens": {}, `"tmp_*"`: {}, `"archive.*"`: {}, `"ow*"`: {},
		"API_Keys":           {"public.api_keys is replicated", true},
		`"*.API_*"`:          {"public.api_keys is replicated", true},
		"tokens":             {"s.tokens is replicated", true},
		"other.tokens":       {"s.tokens is replicated", true},
		`"tok*"`:             {"s.tokens is replicated", true},
		`"api_keys, tokens"`: {"an item of its own", true},
		"api_kyes":           {"did you mean public.api_keys?", false},
		"gone":               {"check its spelling", false},
		"own":                {"has an entry in tables", false},
	} {
		c := mustParse(t, head+"exclude_tables: ["+item+"]\ntables: [public.*, s.*, own]")
		require.NoError(t, c.Expand(func(schema string) ([]string, error) {
			return map[string][]string{"public": {"api_keys", "own"}, "s": {"tokens"}}[schema], nil
		}))
		if unused := c.UnusedExclusions(); want.Warning == "" {
			assert.Empty(t, unused, item)
		} else if assert.Len(t, unused, 1, item) {
			assert.Contains(t, unused[0].Warning, want.Warning)
			assert.Equal(t, want.Mistaken, unused[0].Mistaken, item)
		}
	}
}
