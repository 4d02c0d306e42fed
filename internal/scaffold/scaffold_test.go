package scaffold

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/postgres"
)

func TestWithoutPassword(t *testing.T) {
	for given, want := range map[string]string{
		"postgres://u@h/d":                                     "postgres://u@h/d",
		"postgres://u:s%40cret@h:5432/d":                       "postgres://u@h:5432/d",
		"postgresql://h/d?password=a&sslmode=require":          "postgresql://h/d?sslmode=require",
		"postgres://u:a@h/d?sslmode=require&sslpassword=b":     "postgres://u@h/d?sslmode=require",
		`password='a \' b' host=h sslpassword = c\ d dbname=d`: "host=h dbname=d",
		"host=h passfile=/p":                                   "host=h passfile=/p",
	} {
		stripped, had := WithoutPassword(given)
		require.Equal(t, want, stripped)
		require.Equal(t, given != want, had, given)
	}
}

func TestAnyNameIsReadBackAsItWas(t *testing.T) {
	for _, name := range []string{"plain", "null", "No", "123", "a: b # c", "q1.2026", `x"y`, "${HOME}", "größe", "[a, b]"} {
		text := Config("postgres://u@h/d", nil, Found{Database: name, Tables: []postgres.Proposal{
			{TableName: postgres.TableName{Schema: "public", Name: name}, Key: []string{name}, Cursor: name + name},
		}})
		c, err := config.Parse("tidemark.yaml", []byte(text))
		require.NoError(t, err, text)
		table := c.Tables[0]
		require.Equal(t, []string{name, name, name + name}, []string{table.Name, table.Key[0], table.Cursor})
	}
}

func TestCollidingTablesAreRenamedAndLargeOnesGuarded(t *testing.T) {
	text := Config("postgres://u@h/d", nil, Found{Tables: []postgres.Proposal{
		{TableName: postgres.TableName{Schema: "public", Name: "t"}, Key: []string{"id"}, Cursor: "ts", Rows: 260_000_000},
		{TableName: postgres.TableName{Schema: "sales", Name: "T"}, Cursor: "ts"},
		{TableName: postgres.TableName{Schema: "public", Name: "_tm_x"}},
	}})
	c, err := config.Parse("tidemark.yaml", []byte(text))
	require.NoError(t, err, text)
	require.Equal(t, []string{"t", "public__tm_x", "sales_T"}, []string{c.Tables[0].As, c.Tables[1].As, c.Tables[2].As})
	require.EqualValues(t, 26_000_000, c.Tables[0].MaxRows)
	require.Equal(t, config.FullRefresh, c.Tables[2].Strategy)
}

func keyed(schema, name string) postgres.Proposal {
	return postgres.Proposal{TableName: postgres.TableName{Schema: schema, Name: name}, Key: []string{"id"}, HasXmin: true}
}

// expanded reads a config against a source that has the tables and the omitted ones.
func expanded(t *testing.T, text string, found Found) (c *config.Config, replicas map[string]string) {
	c, err := config.Parse("tidemark.yaml", []byte(text))
	require.NoError(t, err, text)
	require.NoError(t, c.Expand(func(schema string) (names []string, _ error) {
		for _, table := range found.Tables {
			if table.Schema == schema {
				names = append(names, table.Name)
			}
		}
		for _, o := range found.Omitted {
			if o.Schema == schema {
				names = append(names, o.Name)
			}
		}
		return names, nil
	}), text)
	replicas = map[string]string{}
	for _, table := range c.Tables {
		require.Equal(t, "main", table.Group)
		replicas[table.ID()] = table.As
	}
	return c, replicas
}

func TestWholeSchemasBecomePatternsOfOneGroup(t *testing.T) {
	large := keyed("crm", "large")
	large.Rows = 20e6
	found := Found{
		Tables: []postgres.Proposal{
			keyed("public", "t"), keyed("public", "crm_u"), keyed("public", "api_keys"), {TableName: postgres.TableName{Schema: "public", Name: "keyless"}},
			keyed("crm", "T"), keyed("crm", "u"), large, keyed("part", "one"), keyed("bytes", "caf\xe9"), keyed("bytes", "tea"), keyed("${a.b}", "odd"),
		},
		Omitted: []postgres.Omitted{{TableName: postgres.TableName{Schema: "public", Name: "*r"}, Why: postgres.Heir}},
		Whole:   map[string]bool{"public": true, "crm": true, "bytes": true, "${a.b}": true},
	}
	found.Tables = append(found.Tables, keyed("public", "other"))
	text := Config("postgres://u@h/d", nil, found)
	c, replicas := expanded(t, text, found)
	require.Equal(t, map[string]string{
		"public.t": "t", "public.crm_u": "crm_u", "public.api_keys": "api_keys", "public.keyless": "keyless", "public.other": "other",
		"crm.T": "crm_T", "crm.u": "crm_u_2", "crm.large": "crm_large", "part.one": "one", "bytes.tea": "tea", "${a.b}.odd": "odd",
	}, replicas, text)
	var entries []string
	for _, entry := range c.Group("main").Entries {
		entries = append(entries, entry.ID())
	}
	require.Equal(t, []string{"public.*", "public.api_keys", "public.keyless", "crm.*", "crm.u", "crm.large", "part.one", "bytes.tea", "${a.b}.*"}, entries)
	require.True(t, c.Group("main").Skips)
	require.Contains(t, text, "list the table in exclude_tables")

	c, _ = expanded(t, strings.Replace(text, "# schedule:", "schedule:", 1), found)
	require.Equal(t, "15m0s", c.Units()[0].Schedule.Every.String())
}
