package source

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/pgtest"
	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

func TestWhatChangesRowsWithoutTheirCursorIsComparedAndNothingElseIs(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	compared := map[string]string{
		"cents":     "ALTER TABLE cents ALTER amount TYPE numeric(14,2) USING amount / 100.0",
		"same_type": "ALTER TABLE same_type ALTER amount TYPE numeric(12,2) USING amount + 1",
		"swapped":   "CREATE TABLE fresh (LIKE swapped INCLUDING ALL); INSERT INTO fresh SELECT id, 0, note, ts FROM swapped; DROP TABLE swapped; ALTER TABLE fresh RENAME TO swapped",
		"labelled":  "ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'",
		"composite": "ALTER TYPE pair ADD ATTRIBUTE c int",
		"viewed":    "CREATE OR REPLACE VIEW viewed AS SELECT id, amount * 3 AS amount, ts FROM behind",
		"attached":  "ALTER TABLE attached ATTACH PARTITION archive FOR VALUES FROM (100) TO (200)",
	}
	spared := map[string]string{
		"vacuumed": "VACUUM FULL vacuumed",
		"altered":  "ALTER TABLE altered ALTER note SET NOT NULL; ALTER TYPE size ADD VALUE 'large'",
		"grown":    "CREATE TABLE grown_high PARTITION OF grown FOR VALUES FROM (100) TO (200)",
		"extended": "ALTER TABLE extended ATTACH PARTITION unfilled FOR VALUES FROM (100) TO (200); INSERT INTO extended VALUES (100, 1, now())",
	}
	for _, name := range []string{"cents", "same_type", "swapped", "labelled", "composite", "behind", "vacuumed", "altered"} {
		r.Items(name, 10)
	}
	partitioned(r, "attached")
	partitioned(r, "grown")
	partitioned(r, "extended")
	r.Exec(`CREATE TYPE mood AS ENUM ('sad'); ALTER TABLE labelled ADD moods mood[] DEFAULT '{sad}';
		CREATE TYPE size AS ENUM ('small'); ALTER TABLE altered ADD size size DEFAULT 'small';
		CREATE TYPE pair AS (a int, b int); ALTER TABLE composite ADD pair pair DEFAULT '(1,2)';
		CREATE VIEW viewed AS SELECT id, amount * 2 AS amount, ts FROM behind;
		CREATE TABLE unfilled (LIKE extended); CREATE TABLE archive (LIKE attached); INSERT INTO archive VALUES (100, 1, '2020-01-01')`)
	var tables []string
	for _, migrations := range []map[string]string{compared, spared} {
		for name := range migrations {
			tables = append(tables, "name: "+name)
		}
	}
	r.Top = "defaults: {key: id, " + byCursor + "}"
	r.Configure(tables...)
	r.ByName(0, "sync")
	for _, migrations := range []map[string]string{compared, spared} {
		for _, migration := range migrations {
			r.Exec(migration)
		}
	}
	for name, table := range r.ByName(0, "sync") {
		r.RequireEqual(name)
		require.Equal(t, compared[name] != "", strings.Contains(warnings(table), "comparing every row"), name)
	}
	for name, table := range r.ByName(0, "sync") {
		require.Zero(t, table.RowsRead, name)
	}
}

func TestNothingIsClaimedUntilTheComparisonThatAMigrationCallsForHasEnded(t *testing.T) {
	r := asOwner(t, pgtest.Options{})
	r.Items("rewritten", 10)
	partitioned(r, "logged")
	r.Exec("CREATE TABLE archive (LIKE logged); INSERT INTO archive SELECT generate_series(100, 199)")
	configure := func(pace int) {
		r.Top = fmt.Sprintf("defaults: {max_rows_per_second: %d}", pace)
		r.Configure("name: rewritten, "+byCursor, "name: logged, "+byLog)
	}
	configure(0)
	before := r.ByName(0, "sync")
	r.Exec(`ALTER TABLE rewritten ALTER amount TYPE numeric(14,2) USING amount / 100.0;
		ALTER TABLE logged ATTACH PARTITION archive FOR VALUES FROM (100) TO (200)`)
	migrated := now(r)
	configure(1)
	interrupted := r.Start("sync")
	awaitCopies(r, "rewritten", 1)
	awaitCopies(r, "logged", 1)
	r.ByName(0, "cancel", "public.*")
	interrupted.Wait()
	for name, table := range r.ByName(0, "status") {
		require.False(t, claims(r, name, migrated), name)
		require.Equal(t, before[name].Watermark, table.Watermark, name)
	}
	configure(0)
	for name := range r.ByName(0, "sync") {
		require.True(t, claims(r, name, migrated), name)
		r.RequireEqual(name)
	}
}

func TestQuickComparesHashesWhereValuesChangeWithNoNewXmin(t *testing.T) {
	r := asOwner(t, newest)
	partitioned(r, "parts")
	remote := r.DB.Cluster.New(t)
	remote.Exec(t, "CREATE TABLE far (id int, amount numeric(12,2), ts timestamptz); INSERT INTO far VALUES (100, 1, '2020-01-01')")
	r.Exec(fmt.Sprintf(`CREATE EXTENSION postgres_fdw; CREATE SERVER remote FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '127.0.0.1', port '%d', dbname '%s');
		CREATE USER MAPPING FOR CURRENT_USER SERVER remote OPTIONS (user '%s', password '%s');
		ALTER TABLE parts DROP CONSTRAINT parts_pkey;
		CREATE FOREIGN TABLE parts_far PARTITION OF parts FOR VALUES FROM (100) TO (200) SERVER remote OPTIONS (table_name 'far');
		CREATE FOREIGN TABLE far (id int, amount numeric(12,2), ts timestamptz) SERVER remote;
		CREATE TABLE virtual (id int PRIMARY KEY, ts timestamptz, scaled int GENERATED ALWAYS AS (id * 2) VIRTUAL); INSERT INTO virtual VALUES (1, '2020-01-01');
		CREATE TABLE refreshed (LIKE virtual INCLUDING ALL); INSERT INTO refreshed VALUES (1)`,
		remote.Cluster.Port, remote.Name, remote.Reader, remote.ReaderPassword))
	r.Configure("name: parts, key: id, "+byCursor, "name: virtual, "+byCursor, "name: refreshed")
	r.ByName(0, "sync")
	r.ByName(0, "reconcile", "refreshed")
	remote.Exec(t, "UPDATE far SET amount = 2")
	r.Exec("ALTER TABLE virtual ALTER scaled SET EXPRESSION AS (id * 3); ALTER TABLE refreshed ALTER scaled SET EXPRESSION AS (id * 3)")
	tables := r.ByName(0, "reconcile", "--level", "quick")
	for _, name := range []string{"parts", "virtual", "refreshed"} {
		require.Equal(t, wrote{0, 1, 0}, tables[name].Wrote(), name)
	}

	r.Configure("name: far, key: id, " + byCursor)
	r.Sync()
	remote.Exec(t, "UPDATE far SET amount = 3")
	changed := now(r)
	require.True(t, r.Reconcile("quick").Verified.Writes.Before(changed), "as of a view, quick claims no writes")
	require.Equal(t, wrote{0, 1, 0}, r.Reconcile("hashes").Wrote())
}

func TestAForeignTableLoads(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Exec(`CREATE EXTENSION file_fdw; CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
		CREATE FOREIGN TABLE listed (id int) SERVER files OPTIONS (program 'seq 3')`)
	r.Configure("name: listed")
	require.Equal(t, wrote{3, 0, 0}, r.Sync().Wrote())
}

func TestARenamedLabelInAKeyReplacesItsRows(t *testing.T) {
	r := asOwner(t, pgtest.Options{})
	r.Exec("CREATE TYPE region AS ENUM ('north', 'south', 'west')")
	names := []string{"cursored", "logged", "unfinished"}
	for _, name := range names {
		r.Exec(fmt.Sprintf(`CREATE TABLE %[1]s (region region, n int, ts timestamptz DEFAULT '2020-01-01', PRIMARY KEY (region, n));
			INSERT INTO %[1]s SELECT unnest(enum_range(NULL::region)), n FROM generate_series(1, 10) n`, name))
	}
	configure := func(pace int) {
		r.Configure("name: cursored, "+byCursor, "name: logged, "+byLog,
			fmt.Sprintf("name: unfinished, max_rows_per_second: %d, backfill: {chunk_rows: 10, parallel: 1}, %s", pace, byCursor))
	}
	configure(1)
	r.ByName(0, "sync", "cursored", "logged")
	backfill := r.Start("sync", "unfinished")
	awaitCopies(r, "unfinished", 1)
	r.Run(0, "cancel", "unfinished")
	backfill.Wait()

	r.Exec("UPDATE logged SET ts = now() WHERE region = 'south'")
	r.Exec("ALTER TYPE region RENAME VALUE 'south' TO 'coast'")
	configure(0)
	tables := r.ByName(0, "sync")
	require.Equal(t, wrote{10, 0, 10}, tables["cursored"].Wrote())
	for _, name := range names {
		r.RequireEqual(name)
	}
}

func TestAKeyThatAParentAndItsHeirShareStopsTheTable(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Exec(`CREATE TABLE parent (id int PRIMARY KEY, note text, updated_at timestamptz DEFAULT now()); CREATE TABLE heir (PRIMARY KEY (id)) INHERITS (parent);
		INSERT INTO parent VALUES (1, 'of the parent', '2020-01-01'); INSERT INTO heir VALUES (2, 'of the heir', '2020-01-01')`)
	require.Contains(t, r.Run(0, "init", "--source", r.SourceURL).Stdout, "with 1 table")
	require.Contains(t, warnings(r.One(0, "check")), "nothing enforces that the key (id) is unique")
	r.Sync()
	r.Exec("INSERT INTO heir VALUES (1, 'of the heir')")
	require.Contains(t, r.One(1, "sync").Error, "more than one row with the key id=1")
	require.Equal(t, "of the parent", r.Value("SELECT note FROM landing.parent WHERE id = 1"))

	r.Configure("name: parent", "name: heir")
	require.Contains(t, r.Start("check").Wait().Stdout, "public.heir inherits from public.parent")
}

func TestKeepingDeletedRowsDropsOnlyAComparisonThatHasRun(t *testing.T) {
	r := asOwner(t, pgtest.Options{})
	r.Items("rewritten", 10)
	partitioned(r, "logged")
	r.Top = "defaults: {deletes: {max: 1}}"
	r.Configure("name: rewritten, "+byCursor, "name: logged, "+byLog)
	r.ByName(0, "sync")
	r.Exec("DELETE FROM rewritten WHERE id > 5; DROP TABLE logged_low")
	r.Run(3, "reconcile", "rewritten", "--level", "quick")
	r.Run(3, "sync", "logged")

	// The held job plans again, and finds the rewrite after it has compared.
	r.Exec("ALTER TABLE rewritten ALTER amount TYPE numeric(14,2) USING amount / 100.0")
	r.Top = "defaults: {deletes: {max: 2}}"
	r.Configure("name: rewritten, "+byCursor, "name: logged, "+byLog)
	r.Run(3, "reconcile", "rewritten", "--level", "quick")
	r.ByName(0, "cancel", "public.*")

	require.Zero(t, r.Sync("logged").RowsRead)
	require.Equal(t, wrote{0, 5, 0}, r.One(3, "sync", "rewritten").Wrote())
}

func TestANotNullThatIsNotValidIsNotTrusted(t *testing.T) {
	r := asOwner(t, newest)
	r.Exec(`CREATE TABLE codes AS SELECT nullif(i, 7) AS code, now() - interval '1 day' AS ts FROM generate_series(1, 30) i;
		ALTER TABLE codes ADD UNIQUE (code), ADD CONSTRAINT later NOT NULL code NOT VALID; GRANT SELECT ON codes TO PUBLIC`)
	r.Configure("name: codes, key: code, cursor: ts, backfill: {chunk_rows: 10}")
	require.Contains(t, r.Run(1, "sync").Stderr, "has a row with NULL in its key")

	r.Exec("DELETE FROM codes WHERE code IS NULL; ALTER TABLE codes VALIDATE CONSTRAINT later")
	r.Sync()
	require.Equal(t, "29", r.Value("SELECT count(*) FROM landing.codes"))
}
