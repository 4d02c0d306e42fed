package snowtest_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRefusesWhatSnowflakeWould(t *testing.T) {
	_, c := start(t)
	for statement, code := range map[string]int{
		"FROM s.t":                                               1003,
		"SELECT * FROM t":                                        90106,
		"SELECT * FROM s.missing":                                2003,
		"SELECT 1; SELECT 2":                                     1003,
		"SELECT ?":                                               2049,
		"SELECT id AS rows FROM s.t":                             1003,
		"SELECT id == 1 FROM s.t":                                1003,
		"SELECT id = 1 IS TRUE FROM s.t":                         1003,
		"SELECT (id, v) > (1, 'a') FROM s.t":                     1003,
		"SELECT COUNT(*) FILTER (WHERE id = 1) FROM s.t":         1003,
		"SELECT ROW_NUMBER() OVER () FROM s.t":                   1003,
		"SELECT hex(v) FROM s.t":                                 2140,
		"SELECT strftime(v, '%Y') FROM s.t":                      2140,
		"SELECT CAST(id AS HUGEINT) FROM s.t":                    2040,
		"SELECT CAST(v AS NUMBER) FROM s.t":                      100038,
		"SELECT CAST(v AS VARCHAR COLLATE '') FROM s.t":          1003,
		"DELETE FROM s.t RETURNING id":                           1003,
		"INSERT INTO s.t VALUES (2, PARSE_JSON('1'))":            2014,
		"INSERT INTO s.t VALUES (1, 'a') ON CONFLICT DO NOTHING": 1003,
		"MERGE INTO s.t r USING s.t b ON TRUE WHEN NOT MATCHED BY SOURCE THEN DELETE": 1003,
		`CREATE TABLE s.u ("LOCALTIME" DATE)`:                                         1003,
		"CREATE TABLE s.u (n NUMBER(38,38))":                                          1003,
		"CREATE TABLE missing.u (n NUMBER)":                                           2003,
		"CREATE STAGE missing.files":                                                  2003,
		"ALTER TABLE s.t ALTER COLUMN id TYPE BIGINT":                                 1003,
		"ALTER TABLE s.t ALTER COLUMN id SET DATA TYPE NUMBER(38,2)":                  40052,
		"REMOVE '@s.missing/a/'":                                                      2003,
		strings.Replace(copyInto("x"), "'new'", "UPPER('new')", 1):                    2300,
		strings.Replace(copyInto("x"), "USE_LOGICAL_TYPE = TRUE", "", 1):              1003,
		copyInto(strings.Repeat("x', '", 1000) + "x"):                                 1003,
	} {
		c.fails(code, statement)
	}
}

func TestUnquotedNamesFoldAndQuotedOnesDoNot(t *testing.T) {
	_, c := start(t)
	require.Equal(t, "old", c.shows(`SELECT "V" FROM "S"."T"`))
	c.fails(904, `SELECT "v" FROM s.t`)
	c.fails(2003, `SELECT v FROM s."t"`)

	c.run(`CREATE TABLE s.u ("fareClass" VARCHAR(36), fareClass NUMBER(12,2))`, "CREATE TABLE s.w CLONE s.u")
	require.Equal(t, "fareClass,VARCHAR(36),COLUMN,Y,;FARECLASS,NUMBER(12,2),COLUMN,Y,", c.shows("DESCRIBE TABLE s.w"))
}

func TestBackslashStartsAnEscape(t *testing.T) {
	_, c := start(t)
	require.Equal(t, "a\nb,N,\\,it's,A", c.shows(`SELECT 'a\nb', '\N', '\\', 'it\'s', '\x41'`))
}

func TestDefaultsThatChangeValues(t *testing.T) {
	_, c := start(t)
	require.Equal(t, "0.123456789", c.shows("SELECT TO_VARCHAR(CAST('0.1234567890123' AS FLOAT))"))
	require.Equal(t, "2026-01-01 08:00:00.000000", c.shows(
		"SELECT TO_VARCHAR(CONVERT_TIMEZONE('UTC', CAST('2026-01-01' AS TIMESTAMP_TZ)), 'YYYY-MM-DD HH24:MI:SS.FF6')"))
}

func TestMergeTrustsNoKey(t *testing.T) {
	_, c := start(t)
	const merge = "MERGE INTO s.t AS r USING s.b AS b ON r.id = b.id WHEN MATCHED THEN UPDATE SET v = b.v " +
		"WHEN NOT MATCHED THEN INSERT (id, v) VALUES (b.id, b.v)"
	c.run("CREATE TABLE s.b (id NUMBER, v VARCHAR)", "INSERT INTO s.b VALUES (1, 'new'), (2, 'a'), (2, 'b')")
	require.Equal(t, "2,1", c.shows(merge), "inserted and updated")
	require.Equal(t, "1,new;2,a;2,b", c.table())
	c.fails(100090, merge)
}

func TestPutSkipsAnExistingFile(t *testing.T) {
	server, c := start(t)
	statement := put(t, server, "f.parquet", "SELECT 2 AS id", "a/")
	require.Contains(t, c.shows(statement), "UPLOADED")
	require.Contains(t, c.shows(statement), "SKIPPED")
	require.Contains(t, c.shows(statement+" OVERWRITE = TRUE"), "UPLOADED")
}

func TestCopySkipsLoadedFilesUnlessForced(t *testing.T) {
	server, c := start(t)
	c.run(put(t, server, "f.parquet", "SELECT 2 AS id", "a/"))
	require.Equal(t, "f.parquet,LOADED,1,1", c.shows(copyInto("f.parquet")))
	require.Equal(t, "Copy executed with 0 files processed.", c.shows(copyInto("f.parquet")))
	c.run(copyInto("f.parquet") + " FORCE = TRUE")
	require.Equal(t, "1,old;2,new;2,new", c.table())

	c.run("TRUNCATE TABLE s.t", copyInto("f.parquet"))
	require.Equal(t, "2,new", c.table())
	c.fails(100112, copyInto("missing.parquet"))
}

func TestStagePathsArePrefixes(t *testing.T) {
	server, c := start(t)
	for _, folder := range []string{"1/", "10/", "2/", "20/"} {
		c.run(put(t, server, "f.parquet", "SELECT 1", folder))
	}
	c.run("REMOVE '@s.files/1'", "REMOVE '@s.files/2/'")
	require.Equal(t, []string{"S/FILES/20/f.parquet"}, server.StagedFiles())
}
