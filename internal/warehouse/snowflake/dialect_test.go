package snowflake_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/mapping"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/internal/warehouse/snowflake"
)

func decimal(precision, scale int) schema.Type {
	return schema.Type{Kind: schema.Decimal, Precision: precision, Scale: scale}
}

func TestFold(t *testing.T) {
	for name, want := range map[string]string{
		"fareClass": "FARECLASS", "order": "ORDER", "localtime": "LOCALTIME_", "LOCALTIME_": "LOCALTIME_", "größe": "GRÖßE",
	} {
		require.Equal(t, want, snowflake.Dialect("bronze").Fold(name))
	}
}

func TestTextReadsBackWhatParseWrote(t *testing.T) {
	t.Parallel()
	f := start(t)
	session, d := f.session(), f.target.Dialect()
	for typ, values := range map[schema.Type][]string{
		{Kind: schema.Bool}:        {"true", "false"},
		integer:                    {"-9223372036854775808", "0"},
		decimal(38, 18):            {"-99999999999999999999.999999999999999999", "0.5"},
		{Kind: schema.Float32}:     {"0.10000000149011612"},
		{Kind: schema.Float64}:     {"0.30000000000000004", "1.7976931348623157e+308", "5e-324", "0", "NaN", "inf", "-inf"},
		{Kind: schema.Text}:        {"", `\N`, "a\nb'😀"},
		{Kind: schema.Bytes}:       {"", "00ff5c"},
		{Kind: schema.Date}:        {"0001-01-01", "9999-12-31"},
		{Kind: schema.Time}:        {"00:00:00", "23:59:59.999999"},
		{Kind: schema.Timestamp}:   {"1969-12-31 23:59:59.000001"},
		{Kind: schema.TimestampTZ}: {"2026-03-29 02:30:00.5", "2026-10-25 01:30:00"},
		{Kind: schema.UUID}:        {"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
		{Kind: schema.JSON}:        {"null", `"null"`, `{"n":9007199254740993}`},
	} {
		statement := fmt.Sprintf("SELECT %s FROM (SELECT %s AS v) AS x", d.Text("x.v", typ), d.Parse("NULLIF(?, '-')", typ))
		require.Equal(t, []string{null}, cells(t, session, statement, "-"), typ)
		for _, value := range values {
			text := cells(t, session, statement, value)[0]
			require.Equal(t, string(mapping.Canonical(nil, typ, []byte(value))), string(mapping.Canonical(nil, typ, []byte(text))), typ)
		}
	}
}

func TestKeyRows(t *testing.T) {
	t.Parallel()
	f := start(t)
	require.Equal(t, []string{"4", `["7",null]`, "7", null}, cells(t, f.session(),
		"SELECT k.n, k.t, k.k0, k.k1 FROM ("+f.target.Dialect().KeyRows(2)+") AS k", `[{"n":4,"t":"[\"7\",null]","k":["7",null]}]`))
}

func TestFieldsWakeNoWarehouse(t *testing.T) {
	t.Parallel()
	f := start(t)
	session := f.session()
	run(t, session, `CREATE TABLE bronze.theirs (fare NUMBER(30,2) DEFAULT 0 NOT NULL, ref VARCHAR(36) COLLATE 'en-ci')`)

	f.server.ResetUsage()
	fields, err := session.Fields(t.Context(), warehouse.Name{Schema: "BRONZE", Table: "THEIRS"})
	require.NoError(t, err)
	require.Equal(t, []schema.Field{
		{Name: "FARE", Type: decimal(30, 2), Declared: "NUMBER(30,2)", NotNull: true, HasDefault: true},
		{Name: "REF", Type: schema.Type{Kind: schema.Text}, Declared: "VARCHAR(36) COLLATE 'en-ci'", Length: 36, Collation: "en-ci"},
	}, fields)
	fields, err = session.Fields(t.Context(), warehouse.Name{Schema: "MISSING", Table: "THINGS"})
	require.NoError(t, err)
	require.Empty(t, fields)
	require.Zero(t, f.server.Usage().WarehouseStatements)
}
