package hook

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/internal/warehouse/duckdb"
	"github.com/tidemark-dev/tidemark/job"
)

// runnerOf returns a function that runs the one item of an after, and the folder that it runs in.
func runnerOf(t *testing.T, item string) (run func(context.Context) error, dir string) {
	t.Helper()
	t.Parallel()
	dir = t.TempDir()
	c, err := config.Parse(filepath.Join(dir, "tidemark.yaml"), []byte("name: p\nsource: {url: 'postgres://db/a'}\ntarget: {duckdb: w.duckdb}\ntables: [{name: t, after: {"+item+"}}]"))
	require.NoError(t, err)
	store := warehouse.NewStore(duckdb.Open(duckdb.Options{Path: c.Target.DuckDB}), "landing", "bronze")
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	runner := NewRunner(c, store)
	return func(ctx context.Context) error {
		return runner.Run(ctx, c.Hooks()[0], job.HookCall{Load: job.Load{ID: "id", Pipeline: "p", Table: "../../t"}})
	}, dir
}

func keptOutput(t *testing.T, dir string, failure error) string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(dir, ".tidemark", "hooks", "*"))
	require.NoError(t, err)
	require.Len(t, files, 1)
	require.ErrorContains(t, failure, files[0])
	info, err := os.Stat(files[0])
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode())
	output, err := os.ReadFile(files[0])
	require.NoError(t, err)
	return string(output)
}

func TestATimeoutEndsTheWholeProcessGroup(t *testing.T) {
	run, dir := runnerOf(t, `command: [sh, -c, 'trap "" TERM; sleep 1000 >held & wait'], timeout: 2s`)
	require.NoError(t, syscall.Mkfifo(filepath.Join(dir, "held"), 0o600))
	ended := make(chan error)
	go func() { ended <- run(t.Context()) }()
	held, err := os.Open(filepath.Join(dir, "held"))
	require.NoError(t, err)
	defer held.Close()
	require.ErrorContains(t, <-ended, "did not finish within 2s, and was killed")
	_, err = io.ReadAll(held) // It ends when the shell's child has.
	require.NoError(t, err)
}

func TestOnlyAPrivateFileHasTheEndOfACommandsOutput(t *testing.T) {
	run, dir := runnerOf(t, `command: [sh, -c, 'head -c 2000000 /dev/zero; echo planted >&2; exit 7']`)
	err := run(t.Context())
	require.ErrorContains(t, err, "exit status 7")
	require.NotContains(t, err.Error(), "planted")
	output := keptOutput(t, dir, err)
	require.Len(t, output, keptBytes)
	require.True(t, strings.HasSuffix(output, "planted\n"))
}

func TestOnlyAPrivateFileHasAStatementsError(t *testing.T) {
	run, dir := runnerOf(t, `sql: "SELECT 'planted'::int"`)
	err := run(t.Context())
	require.Contains(t, keptOutput(t, dir, err), "planted")
	require.NotContains(t, err.Error(), "planted")
}

func TestAStatementHasATimeout(t *testing.T) {
	run, _ := runnerOf(t, `sql: "SELECT max(hash(range)) FROM range(10000000000000)", timeout: 1s`)
	require.ErrorContains(t, run(t.Context()), "did not finish within 1s")
}

func TestAMissingProgramIsNotRetried(t *testing.T) {
	run, _ := runnerOf(t, `command: ./planted`)
	err := run(t.Context())
	require.Equal(t, fault.Setup, fault.ClassOf(err))
	require.ErrorContains(t, err, "its program was not found")
	require.NotContains(t, err.Error(), "planted")
}

func TestACommandThatTablesShareNeverRunsTwiceAtOnce(t *testing.T) {
	run, _ := runnerOf(t, `command: [sh, -c, 'mkdir busy && sleep 0.2 && rmdir busy'], opens_target: false`)
	var runs sync.WaitGroup
	for range 3 {
		runs.Go(func() { assert.NoError(t, run(t.Context())) })
	}
	runs.Wait()
}

func TestFactsAreBoundOutsideQuotesAndComments(t *testing.T) {
	for _, c := range []struct{ target, statement, want string }{
		{"duckdb", `SELECT 'a\', {table}, E'\' {load}', {'a': 1}, {other}, 4 // {load_id}`, `SELECT 'a\', ?, E'\' {load}', {'a': 1}, {other}, 4 // ?`},
		{"snowflake", `SELECT 'a\' {load}', {table}, $1, {load_id} // it's {load}`, `SELECT 'a\' {load}', ?, $1, ? // it's {load}`},
		{"snowflake", "-- it's {load}\n\"{load}\" /* {load} */ $$ {load} $$ {table}{load_id}", "-- it's {load}\n\"{load}\" /* {load} */ $$ {load} $$ ??"},
	} {
		statement, args := bind(c.target, c.statement, job.Load{ID: "id", Table: "{load_id}'"})
		assert.Equal(t, c.want, statement)
		assert.Equal(t, []string{"{load_id}'", "id"}, args)
	}
}
