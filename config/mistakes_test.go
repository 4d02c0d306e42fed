package config

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSeveralMistakesAreReportedTogether(t *testing.T) {
	assert.Equal(t, `tidemark.yaml:6: the key "timezon" is unknown in the top level
  did you mean timezone?
tidemark.yaml:9: the key "curser" is unknown in tables
  did you mean cursor?
tidemark.yaml:10: tables.strategy: "incremantal" is not a valid value
  did you mean incremental?`, refused(t, head+`timezon: UTC
tables:
  - name: a
    curser: b
    strategy: incremantal
`))
}

func TestAMistakeInDefaultsIsReportedOnce(t *testing.T) {
	message := refused(t, head+"defaults: {overlap: 60}\ntables: [a, b, c]", "tidemark.yaml:6: defaults.overlap")
	assert.Equal(t, 1, strings.Count(message, "not a duration"))
}

func TestMistakesInTheFile(t *testing.T) {
	const table = head + "tables:\n  - name: a\n    cursor: b\n"
	for _, c := range []struct{ file, cause, remedy string }{
		{"# nothing\n", "holds no settings", "tidemark init"},
		{"```yaml\n" + table + "```\n", ":1: this line is a Markdown code fence", "remove it"},
		{table + "    since: 01/02/2026\n", `:9: tables.since: "01/02/2026" could have the day or the month first`, "year first"},
		{"- a\n", ":1: the top level must hold keys", "name, temporal"},
		{table + "\toverlap: 1h\n", ":9: this line is indented with a tab", "spaces"},
		{table + "\u00a0\u00a0overlap: 1h\n", ":9: this line is indented with the invisible character U+00A0", "spaces"},
		{table + "   overlap: 1h\n", ":9: invalid YAML", "indentation"},
		{table + "    as: gr\xf6\xdfe\n", ":9: this line is not UTF-8", "save the file as UTF-8"},
		{table + "    cursor: c\n", `:9: the key "cursor" is given twice, first on line 8`, "keep one"},
		{table + "    schedule: */5 * * * *\n", ":9: a value that starts with *", "quotes"},
		{table + "    schedule: @daily\n", ":9: a value that starts with *, @", "quotes"},
		{table + "    where: \"order\" > 1\n", ":9: text follows a closing quote", "single quotes"},
		{table + "    where: “a > 1”\n", ":9: tables.where: the value is in typographic quotes", "replace"},
		{table + "    where: ok AND doc #>> '{a}' = 'x'\n", ":9: tables.where: YAML takes the operator #>", "quotes"},
		{table + "    key: [${TM_KEY}]\n", ":9: a ${VAR} inside", `"${VAR}"`},
		{table + "    as: ${TM_UNSET}\n", ":9: tables.as: the environment variable TM_UNSET is not set", "export"},
		{table + "    as: ${TM_UNSET:-x}\n", ":9: tables.as: a ${ is not followed", "no default value"},
		{table + "    chunk_rows: 5\n", `:9: the key "chunk_rows" is unknown`, "belongs in tables.backfill"},
		{table + "    Overlap: 1h\n", `:9: the key "Overlap" is unknown`, "did you mean overlap?"},
		{table + "    primary_key: id\n", `:9: the key "primary_key" is unknown`, "did you mean key?"},
		{table + "    columns: {a: {type: numeric(18,4)}}\n", ":9: tables.columns.a.type", "in quotes"},
		{table + "---\nname: b\n", ":10: a second YAML document", "remove the ---"},
		{table + "  - cursor: c\n", ":9: an item of tables has no name", "add name"},
		{table + "defaults: {as: x}\n", `:9: the key "as" is unknown in defaults`, "belongs in tables"},
		{table + "timezone: Local\n", `:9: timezone: "Local" is not a time zone`, "IANA"},
		{table + "notify: [{webhook: 'https://a.example', slack: 'https://b.example'}]\n", ":9: an item of notify needs exactly one", "-"},
		{head + "tables: []\n", ":6: no table is listed", "public.*"},
		{head + "  bronze_schema: LANDING\ntables: a\n", ":6: target.bronze_schema is the same", "another schema"},
		{head + "  snowflake: {dsn: x}\ntables: a\n", ":6: target has both", "keep one"},
		{"tables: a\n", "name is missing", "source.url is missing"},
		{"tables: a\n", "there is no target", "duckdb"},
		{"name: a/b\n", `:1: name: "a/b" cannot name a pipeline`, "letters, digits"},
		{"target: {snowflake: {account: a}}", "no way to sign in", "private_key_file"},
		{"target: {snowflake: {token: t, private_key_file: k}}", "two ways to sign in: private_key_file and token", "keep one"},
		{"target: {snowflake: {workload_identity: oidc}}", "needs a token for oidc", "add or remove token"},
		{"target: {snowflake: {workload_identity: aws, private_key_file: k}}", "a private key and workload_identity", "keep one"},
		{"target: {snowflake: {workload_identity: gcp, account: a}}", "needs account and database", "add them"},
		{"target: {snowflake: {connection: c, dsn: d}}", "two ways to sign in: connection and dsn", "keep one"},
		{"target: {snowflake: {dsn: d, private_key_passphrase: p}}", "no private_key_file", "name the key's file"},
		{"target: {snowflake: {token: t, account: a}}", "target.snowflake.user is missing", "target.snowflake.database is missing"},
		{"target: {snowflake: {password: p}}", `"password" is unknown`, "private_key_file or token"},
	} {
		t.Run(c.cause, func(t *testing.T) { refused(t, c.file, c.cause, c.remedy) })
	}
}

func TestSettingsThatContradictEachOther(t *testing.T) {
	for tables, cause := range map[string]string{
		"{name: a, strategy: incremental}":                  "public.a: strategy incremental needs a cursor, changes: xmin or changes: log",
		"{name: a, strategy: full-refresh, changes: log}":   "changes: log has no use",
		"{name: a, since: 90d, changes: log}":               "since needs a cursor",
		"{name: a, deletes: {log: {table: l, cursor: c}}}":  "needs a cursor on the table itself",
		"{name: a, cursor: c, deletes: {log: {table: l}}}":  "deletes.log needs a cursor",
		"{name: a, cursor: c, deletes: {log: {cursor: c}}}": "deletes.log needs a table",
		"{name: a, include: x, exclude: y}":                 "include and exclude are both set",
		"{name: a, key: id, exclude: id}":                   `key needs the column "id", which is excluded`,
		"{name: a, key: id, include: x}":                    `key needs the column "id", which is not included`,
		"{name: a, cursor: c, mask: c}":                     `cursor needs the column "c", which is masked`,
		"{name: a, mask: x}":                                "mask needs a mask_key",
		"{name: a, exclude: x, close: {sum: x}}":            `close.sum needs the column "x"`,
		"{name: a, mask: x, close: {by: x}}":                `close.by needs the column "x"`,
		"{name: a, exclude: x, close: {period_column: x}}":  `close.period_column needs the column "x"`,
		"{name: a, key: [x, x]}":                            `"x" is listed twice`,
		"{name: a, columns: {x: {as: z}, y: {as: Z}}}":      `"x" and "y" would both be named "Z"`,
		"{name: a, columns: {x: {as: _tm_hash}}}":           "reserved",
		"{name: a, wait_for: {every: 1m}}":                  "wait_for has no query",
		"{name: a, deletes: {when: 'x) OR (true'}}":         "closes nothing",
		"{name: a, backfill: {parallel: 0}}":                "0 is too small",
		"{name: s.*, as: b}":                                "cannot rename every table",
		"{name: a, base_table: s.*}":                        "a pattern cannot stand here",
		"{name: a, as: _TM_status}":                         "reserved",
		"a, public.a":                                       "public.a is listed twice",
		"a, sales.A":                                        `public.a and sales.A would both write "A"`,
		"{name: a, strategy: historical}, a_history":        `public.a and public.a_history would both write "a_history"`,
	} {
		t.Run(tables, func(t *testing.T) { refused(t, head+"tables: ["+tables+"]", "tidemark.yaml:6: ", cause) })
	}
}
