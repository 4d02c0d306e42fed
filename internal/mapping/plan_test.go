package mapping

import (
	"strconv"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/testenv/pgtest"
)

type overrides = map[string]config.ColumnOverride

func TestMain(m *testing.M) { pgtest.Main(m) }

// inspect lists the columns of the table t, as the reader sees them.
func inspect(t *testing.T, db *pgtest.DB) []Attribute {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), db.ReaderURL)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	oid, err := strconv.ParseUint(db.Value(t, "SELECT 't'::regclass::oid"), 10, 32)
	require.NoError(t, err)
	attributes, err := Inspect(t.Context(), conn, uint32(oid))
	require.NoError(t, err)
	return attributes
}

func TestDefaultTypes(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(t, `CREATE DOMAIN d1 AS numeric(7,3); CREATE DOMAIN d2 AS d1; CREATE DOMAIN d3 AS d2; CREATE TYPE "Mood" AS ENUM ();
		CREATE TABLE t (gone int, a d3 NOT NULL, b char(3), c varchar(9), d numeric, e numeric(39,2), f money, g oid,
			h "Mood", i d3[], j bit(3), k timestamptz(3), l jsonb, m interval, n point);
		ALTER TABLE t DROP gone`)
	attributes := inspect(t, db)
	assert.Equal(t, "d3", attributes[0].Declared)
	layout, err := Plan(attributes, config.Table{}, nil, nil)
	require.NoError(t, err)
	assert.Equal(t, schema.Column{
		Source: "a", Name: "a", Number: 2, Type: schema.Type{Kind: schema.Decimal, Precision: 7, Scale: 3}, SourceType: "numeric",
		NotNull: true, Select: `"a"`, Wire: schema.Decimal, SelectText: `nullif("a", 'NaN')::text`, SelectValue: `nullif("a", 'NaN')`,
	}, layout.Columns[0])

	var got []string
	for i, c := range layout.Columns[1:] {
		assert.Equal(t, c.Type.Kind, attributes[i+1].Kind())
		how := " is read as "
		if c.Select != `"`+c.Source+`"` {
			how = " is cast to "
		}
		got = append(got, c.SourceType+how+c.Type.String())
	}
	assert.Equal(t, []string{
		"bpchar is read as text", "character varying is read as text", "numeric is read as decimal(38,18)", "numeric is cast to text",
		"money is cast to decimal(19,2)", "oid is cast to bigint", `"Mood" is read as text`, "d3[] is cast to json",
		`"bit" is cast to text`, "timestamp with time zone is read as timestamptz", "jsonb is read as json",
		"interval is cast to text", "point is cast to text",
	}, got)
}

func TestSelection(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(t, "CREATE TABLE t (a int, b int, c numeric, d date, e text, _tm_x int, f int)")
	attributes := inspect(t, db)
	settings := config.Table{
		Include: []string{"e", "d", "c", "_tm_x"}, Exclude: []string{"e"}, Mask: []string{"d"},
		Columns: overrides{"c": {Type: " NUMERIC (18, 4)", As: "amount"}, "_tm_x": {As: "x"}},
	}
	layout, err := Plan(attributes, settings, []string{"b", "a"}, []byte("one"))
	require.NoError(t, err)
	var got []string
	for _, c := range layout.Columns {
		got = append(got, c.Name+" "+c.Type.String())
	}
	assert.Equal(t, []string{"a integer", "b integer", "amount decimal(18,4)", "d text", "x integer"}, got)
	assert.Equal(t, []int{1, 0}, layout.Key)

	rekeyed, err := Plan(attributes, settings, []string{"b", "a"}, []byte("two"))
	require.NoError(t, err)
	assert.Len(t, layout.Columns[3].Mask, 12)
	assert.NotEqual(t, layout.Columns[3].Mask, rekeyed.Columns[3].Mask)
}

func TestMistakesNameCauseAndRemedy(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(t, "CREATE TABLE t (id int, amount numeric, doc jsonb, ratio real, tags text[])")
	attributes := inspect(t, db)
	type list = []string
	for want, settings := range map[string]config.Table{
		"`key` names the column \"ID\", which does not exist\n  did you mean \"id\"?": {Key: list{"ID"}},
		"`include` names the column \"amuont\".*\n  did you mean \"amount\"":          {Include: list{"amuont"}},
		"`exclude` names .*\n  use one of its columns: id, amount":                    {Exclude: list{"zzzzzzzz"}},
		"`mask` names":                          {Mask: list{"x"}},
		"`columns` names":                       {Columns: overrides{"x": {As: "y"}}},
		`"id" twice`:                            {Key: list{"id", "id"}},
		`"id" cannot be excluded`:               {Key: list{"id"}, Exclude: list{"id"}},
		`"id" cannot be masked`:                 {Key: list{"id"}, Mask: list{"id"}},
		`"doc" cannot be part of the key`:       {Key: list{"doc"}},
		`"ratio" cannot be part of the key`:     {Key: list{"ratio"}},
		`"tags" cannot be part of the key`:      {Key: list{"tags"}},
		"no key to hash it with\n  set `mask_k": {Mask: list{"doc"}},
		"no column is left":                     {Include: list{"id"}, Exclude: list{"id"}},
		`"_TM_a" starts with _tm_`:              {Columns: overrides{"id": {As: "_TM_a"}}},
		`"id" and "doc" would both be "ID"`:     {Columns: overrides{"doc": {As: "ID"}}},
		"1 to 38 digits":                        {Columns: overrides{"amount": {Type: "numeric(39,2)"}}},
		"not a type that a replica can have":    {Columns: overrides{"doc": {Type: "varchar(10)"}}},
		"no exact conversion from numeric\n  use one of: numeric.p,s., smallint, integer, bigint, text$": {
			Columns: overrides{"amount": {Type: "real"}},
		},
	} {
		settings.Schema, settings.Name = "public", "t"
		_, err := Plan(attributes, settings, settings.Key, nil)
		assert.Regexp(t, `^public\.t: .*`+want, err)
		assert.Equal(t, fault.Usage, fault.ClassOf(err), want)
	}
}

func TestUnreadableColumnMustBeExcluded(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(t, "CREATE TABLE t (id int, card text); REVOKE ALL ON t FROM "+db.Reader+"; GRANT SELECT (id) ON t TO "+db.Reader)
	attributes := inspect(t, db)
	_, err := Plan(attributes, config.Table{Schema: "public", Name: "t"}, nil, nil)
	require.ErrorContains(t, err, `GRANT SELECT ("card") ON "public"."t"`)
	assert.Equal(t, fault.Setup, fault.ClassOf(err))
	_, err = Plan(attributes, config.Table{Exclude: []string{"card"}}, nil, nil)
	assert.NoError(t, err)

	db.Exec(t, "REVOKE ALL ON t FROM "+db.Reader)
	_, err = Plan(inspect(t, db), config.Table{Schema: "public", Name: "t"}, nil, nil)
	require.ErrorContains(t, err, "SELECT on the whole table", "excluding a column would not help")
}
