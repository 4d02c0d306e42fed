package dbt

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

const (
	oddTable   = `it's "{{ 1/0 }}": #x`
	oddColumn  = `k" {% if %} '{#é`
	oddComment = "{% endraw %}{{ env_var('HOME') }} {# }} {\r\n- a: &b *c \"\\\t\x1b\u0085\u2028😀\n---\n"
	// oddName is oddTable as models name it.
	oddName = "it_s_1_0_x_9af49196"
)

func TestDbtReadsTheSourcesAndRunsTheRecipes(t *testing.T) {
	rig.Both(t, func(t *testing.T, r *rig.Rig) {
		p := newProject(r)
		r.Items("bookings", 5)
		r.Exec(fmt.Sprintf(`
			COMMENT ON TABLE bookings IS 'One row for each sale'; COMMENT ON COLUMN bookings.amount IS 'yes';
			COMMENT ON COLUMN bookings.note IS 'left out';
			CREATE TABLE lines (gone int, b int, a int, "order" uuid, card int, "current_date" date, PRIMARY KEY (a, b));
			ALTER TABLE lines DROP gone; COMMENT ON COLUMN lines."order" IS '=';
			INSERT INTO lines (a, b) VALUES (1, 1), (1, 2);
			CREATE TABLE loose (n int); CREATE TABLE unloaded (id int PRIMARY KEY);
			CREATE TABLE %[1]s (%[2]s int PRIMARY KEY); INSERT INTO %[1]s VALUES (1);
			COMMENT ON TABLE %[1]s IS $c$%[3]s$c$; COMMENT ON COLUMN %[1]s.%[2]s IS $c$%[3]s$c$`,
			pgx.Identifier{oddTable}.Sanitize(), pgx.Identifier{oddColumn}.Sanitize(), oddComment))
		r.Top = "groups: {shop: {max_staleness: 90s}}"
		r.Configure(
			"name: bookings, cursor: ts, overlap: 0s, exclude: [note], max_staleness: 2h, columns: {amount: {as: total}}",
			"name: lines, changes: xmin, strategy: historical, mask: [card], group: shop",
			"name: loose, strategy: full_refresh",
			"name: unloaded, cursor: auto, max_staleness: 1h",
			"name: "+strconv.Quote(pgx.Identifier{oddTable}.Sanitize())+", cursor: auto, max_staleness: 1h")
		r.EditConfig("tables:", "mask_key: a-key-that-is-long-enough-for-masks\ntables:")

		before := r.Run(0, "dbt-sources")
		assert.Contains(t, before.Stderr, "no freshness limit for 1 table")
		assert.NotContains(t, before.Stdout, "left out")
		r.Worker()
		r.Run(0, "sync", "bookings", "lines", "loose", "it*")
		// The choice of `cursor: auto` stands, though the source would now suggest a refresh without a key.
		r.Exec(fmt.Sprintf(`ALTER TABLE %s DROP CONSTRAINT %s`, pgx.Identifier{oddTable}.Sanitize(), pgx.Identifier{oddTable + "_pkey"}.Sanitize()))
		assert.Contains(t, r.Run(2, "dbt-sources").Stderr, "has no primary key")
		r.Exec(fmt.Sprintf(`ALTER TABLE %s ADD PRIMARY KEY (%s)`, pgx.Identifier{oddTable}.Sanitize(), pgx.Identifier{oddColumn}.Sanitize()))
		r.Run(0, "dbt-sources", "--out", "models/sources.yml")
		require.Equal(t, before.Stdout, p.read("models/sources.yml"))

		p.copyRecipes()
		require.True(t, p.dbt("build --exclude source:landing.unloaded"))
		assert.Len(t, p.statuses("run_results.json"), 8, "two recipes, and two tests of each of three keys")
		checkManifest(t, p)

		// The rows are old, and only the status view shows that the table is up to date.
		r.Tamper("UPDATE landing.bookings SET _tm_loaded_at = _tm_loaded_at - INTERVAL 9 DAY")
		r.Tamper("UPDATE landing._tm_receipts SET loaded_through = loaded_through - INTERVAL 4 HOUR WHERE replica LIKE 'it%'")
		assert.False(t, p.dbt("source freshness"))
		assert.Equal(t, map[string]string{"bookings": "pass", "lines": "pass", "lines_history": "pass", "unloaded": "error", oddName: "error"},
			p.statuses("sources.json"))
		if r.Snow != nil { // There, a sync that finds nothing would wait an hour to say so.
			r.Exec("INSERT INTO " + pgx.Identifier{oddTable}.Sanitize() + " VALUES (2)")
		}
		r.Exec("DELETE FROM bookings WHERE id = 2; UPDATE bookings SET amount = 0 WHERE id = 3; INSERT INTO bookings (id) VALUES (6)")
		r.Run(0, "sync", "it*")
		r.Reconcile("hashes", "bookings")
		assert.True(t, p.dbt("source freshness --select source:landing."+oddName))

		// A row that only the model has changed shows that the run was incremental.
		r.Tamper("UPDATE marts.stg_bookings SET total = 99 WHERE id = 1")
		require.True(t, p.dbt("run"))
		assert.Equal(t, [][]string{{"1", "99.00"}, {"3", "0.00"}, {"4", "5.00"}, {"5", "6.25"}, {"6", "NULL"}},
			r.Query("SELECT id, total FROM marts.stg_bookings ORDER BY id"))
	})
}

func checkManifest(t *testing.T, p *project) {
	sources := p.sources()
	require.ElementsMatch(t, []string{"bookings", "lines", "lines_history", "loose", "unloaded", oddName, "_tm_status", "_tm_audit"},
		slices.Collect(maps.Keys(sources)))
	fold, database := func(name string) string { return name }, "profiles"
	types, limits := []string{"DECIMAL(12,2)", "UUID", "VARCHAR"}, []string{"{2 hour}", "{2 minute}"}
	if p.Snow != nil {
		fold, database = strings.ToUpper, "ANALYTICS"
		types, limits = []string{"NUMBER(12,2)", "VARCHAR(36)", "VARCHAR(134217728)"}, []string{"{3 hour}", "{62 minute}"}
	}
	bookings, lines, odd := sources["bookings"], sources["lines"], sources[oddName]
	for _, s := range []source{bookings, lines, sources["lines_history"], sources["loose"], odd} {
		var stored []string
		for _, row := range p.Query("SELECT column_name FROM (DESCRIBE " + s.Relation + ")") {
			stored = append(stored, strings.ReplaceAll(row[0], `"`, `""`))
		}
		assert.ElementsMatch(t, stored, slices.Collect(maps.Keys(s.Columns)), s.Name)
	}
	assert.Equal(t, database, bookings.Database)
	assert.Equal(t, fold(`"landing"."bookings"`), bookings.Relation)
	assert.Equal(t, types, []string{bookings.Columns[fold("total")].Type, lines.Columns[fold("order")].Type, lines.Columns[fold("card")].Type})
	assert.Equal(t, limits, []string{fmt.Sprint(bookings.Freshness.ErrorAfter), fmt.Sprint(lines.Freshness.ErrorAfter)})
	assert.Equal(t, []string{"One row for each sale", "yes", "=", oddComment, oddComment}, []string{
		bookings.Description, bookings.Columns[fold("total")].Description, lines.Columns[fold("order")].Description,
		odd.Description, odd.Columns[fold(strings.ReplaceAll(oddColumn, `"`, `""`))].Description,
	})
	assert.Equal(t, []string{fold("a"), fold("b")}, lines.Meta.Key)
	assert.Equal(t, []string{fold(oddColumn)}, odd.Meta.Key)
	assert.Equal(t, "public."+oddTable, odd.Meta.Table)
}

func TestOutReplacesOnlyItsOwnUneditedFile(t *testing.T) {
	p := &project{Rig: rig.New(t, rig.DuckDB)}
	p.Items("a", 0)
	p.Items("b", 0)
	p.Configure("name: a, cursor: ts", "name: b, cursor: ts")
	all, one := p.Run(0, "dbt-sources").Stdout, p.Run(0, "dbt-sources", "a", "--name", "erp").Stdout
	assert.Contains(t, one, `- name: "erp"`)
	assert.NotContains(t, one, "public.b")
	assert.Contains(t, p.Run(2, "dbt-sources", "--name", "a'b").Stderr, "use only ASCII letters")

	for _, own := range []string{"", one, strings.ReplaceAll(one, "\n", "\r\n")} {
		p.write("sources.yml", own)
		p.Run(0, "dbt-sources", "--out", "sources.yml")
		assert.Equal(t, all, p.read("sources.yml"))
	}
	for _, others := range []string{"version: 2\n", one + "# mine\n"} {
		p.write("sources.yml", others)
		assert.Contains(t, p.Run(2, "dbt-sources", "--out", "sources.yml").Stderr, "or has been edited since")
		assert.Equal(t, others, p.read("sources.yml"))
	}

	p.write("sources.yml", all)
	p.Exec("DROP TABLE b")
	assert.Contains(t, p.Run(2, "dbt-sources", "--out", "sources.yml").Stderr, "no table or view public.b")
	assert.Equal(t, all, p.read("sources.yml"))
	assert.NoFileExists(t, p.Path("warehouse.duckdb"))
}
