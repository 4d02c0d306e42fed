package snowflake_test

import (
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/toolbox"
)

var update = flag.Bool("update", false, "rewrite testdata/*.sql from what the contract suite sends")

const (
	goldenFile = "testdata/statements.sql"
	// externalFile has the further statements that an external stage needs.
	externalFile = "testdata/external.sql"
)

type rewrite struct {
	pattern *regexp.Regexp
	with    string
}

func rewrites(pairs ...string) func(string) string {
	var all []rewrite
	for pair := range slices.Chunk(pairs, 2) {
		all = append(all, rewrite{regexp.MustCompile(pair[0]), pair[1]})
	}
	return func(text string) string {
		for _, r := range all {
			text = r.pattern.ReplaceAllString(text, r.with)
		}
		return text
	}
}

var (
	// steady replaces what differs from run to run.
	steady = rewrites(
		`\s+`, " ",
		scratchPrefix+`[A-Z0-9]+`, "LANDING",
		`(?i)(_tm_scratch_)[a-z0-9]{12}`, "${1}1",
		`'file://[^']*'`, "'file:///tmp/tidemark-put-1/a-0.parquet'",
		`(_TM_(?:NEW|OLD)_)[A-Z2-7]{8}`, "${1}1",
		`(ABORT_TRANSACTION\()\d+`, "${1}1",
		`"_TM_STAGE"/[^']*'`, `"_TM_STAGE"/batch/'`,
		`FILES = \([^)]*\)`, "FILES = ('a-0.parquet')",
		`'\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{6}'`, "'2026-03-29 01:00:00.000000'",
		`'[\w-]+', (CAST\('2026-03-29 )`, "'batch', $1",
		`("_TM_BATCH" = )'[\w-]+'`, "$1'batch'",
		`("(?:EPOCH|SEQ)" >?= )\d+`, "${1}1",
		`'\d{10}\.\d{6}'`, "'1774746000.000000'",
		`(WHERE \(SELECT COUNT\(\*\) FROM [^)]*\) = )\d+`, "${1}1",
		`SELECT \d{13} `, "SELECT 1 ",
	)
	// anonymous leaves only the syntax.
	anonymous = rewrites(`'(?:[^']|'')*'`, "''", `"(?:[^"]|"")*"`, `"x"`, `\d+`, "0")
)

// shapeOf is equal for statements that differ only in names, constants, or how often a list repeats an item.
func shapeOf(statement string) string {
	items := strings.Split(anonymous(statement), ", ")
	slices.Sort(items)
	return strings.Join(slices.Compact(items), ", ")
}

// examples keeps the shortest statement of each shape.
func examples(statements []string) []string {
	shortest := map[string]string{}
	for _, statement := range statements {
		statement = steady(statement)
		shape := shapeOf(statement)
		kept, ok := shortest[shape]
		if !ok || len(statement) < len(kept) || (len(statement) == len(kept) && statement < kept) {
			shortest[shape] = statement
		}
	}
	return slices.Sorted(maps.Values(shortest))
}

func goldenStatements(t *testing.T, files ...string) (statements []string) {
	t.Helper()
	for _, file := range files {
		golden, err := os.ReadFile(file)
		require.NoError(t, err)
		statements = append(statements, strings.Split(strings.TrimSuffix(string(golden), ";\n"), ";\n")...)
	}
	return statements
}

// shapesIn returns the shapes that a file has an example of.
func shapesIn(t *testing.T, file string) map[string]bool {
	t.Helper()
	known := map[string]bool{}
	for _, statement := range goldenStatements(t, file) {
		known[shapeOf(statement)] = true
	}
	return known
}

// requireGolden checks that the file has an example of every shape sent. Races may leave one unsent.
func requireGolden(t *testing.T, file string, sent []string) {
	t.Helper()
	if *update {
		require.NoError(t, os.WriteFile(file, []byte(strings.Join(examples(sent), ";\n")+";\n"), 0o600))
	}
	known := shapesIn(t, file)
	for _, statement := range examples(sent) {
		if !known[shapeOf(statement)] {
			t.Errorf("%s has no statement like this one; run this package's tests with -update:\n%s", file, statement)
		}
	}
}

// forSqlfluff removes what the grammar of sqlfluff 1.4.5 lacks, and fills in the binds.
var forSqlfluff = rewrites(
	` USE_LOGICAL_TYPE = TRUE USE_VECTORIZED_SCANNER = TRUE`, "",
	`NULL_IF = \(\)`, "NULL_IF = ('')",
	`\b""\b`, "_",
	`SYSTEM\$`, "SYSTEM_",
	`\?`, "'bind'",
)

func TestGoldenStatementsParse(t *testing.T) {
	t.Parallel()
	statements := goldenStatements(t, goldenFile, externalFile)
	t.Run("sqlfluff", func(t *testing.T) { parseWithSqlfluff(t, statements) })
	t.Run("sqlglot", func(t *testing.T) { parseWithSqlglot(t, statements) })
}

func parseWithSqlfluff(t *testing.T, statements []string) {
	sqlfluff, err := exec.LookPath("sqlfluff")
	require.NoError(t, err, "install it with: apt-get install sqlfluff")
	version, err := exec.CommandContext(t.Context(), sqlfluff, "--version").Output()
	require.NoError(t, err)
	// Any one cheap rule will do: parse errors are reported under all of them.
	const settings = "[sqlfluff]\ndialect = snowflake\ntemplater = raw\nrules = L050\nlarge_file_skip_byte_limit = 0\n"

	// Parsing all takes half a minute, so a statement that this sqlfluff has accepted is not parsed again.
	accepted := toolbox.Path("test", "sqlfluff-accepted")
	require.NoError(t, os.MkdirAll(accepted, 0o750))

	// The control shows that sqlfluff is reading the files, and can refuse one.
	const control = "MERGE INTO t WHEN MATCHED THEN"
	dir, byFile := t.TempDir(), map[string]string{}
	for _, statement := range slices.Concat(statements, []string{control}) {
		text := forSqlfluff(statement) + ";\n"
		name := fmt.Sprintf("%x.sql", sha256.Sum256([]byte(string(version)+settings+text)))
		if _, err := os.Stat(filepath.Join(accepted, name)); err != nil {
			byFile[name] = statement
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		}
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, ".sqlfluff"), []byte(settings), 0o600))
	cmd := exec.CommandContext(t.Context(), sqlfluff, "lint", "--nofail", "--processes", "2", "--format", "json", ".")
	cmd.Dir = dir
	output, err := cmd.Output()
	require.NoError(t, err)

	var files []struct {
		Filepath   string
		Violations []struct{ Description string }
	}
	require.NoError(t, json.Unmarshal(output, &files), string(output))
	refusedControl := false
	for _, file := range files {
		statement := byFile[filepath.Base(file.Filepath)]
		switch {
		case len(file.Violations) == 0:
		case statement == control:
			refusedControl = true
		default:
			t.Errorf("sqlfluff refuses %s\n%s", statement, file.Violations[0].Description)
		}
	}
	require.True(t, refusedControl, "sqlfluff accepted a statement that is not SQL")
	for name, statement := range byFile {
		if statement != control && !t.Failed() {
			require.NoError(t, os.WriteFile(filepath.Join(accepted, name), nil, 0o600))
		}
	}
}
