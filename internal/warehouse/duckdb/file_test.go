package duckdb_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/observe"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/internal/warehouse/duckdb"
)

const holdVariable = "TIDEMARK_TEST_HOLD_DUCKDB"

// TestMain doubles as another program that holds a file until its input ends, because DuckDB's lock
// does not keep a process out of its own files.
func TestMain(m *testing.M) {
	path := os.Getenv(holdVariable)
	if path == "" {
		os.Exit(m.Run())
	}
	// With no time to wait, this gets the file only if it is free now.
	ctx, cancel := context.WithCancel(context.Background())
	ctx, pulse := observe.WithPulse(ctx)
	go func() {
		for _, waiting := pulse.Read(); waiting == ""; _, waiting = pulse.Read() {
			time.Sleep(10 * time.Millisecond)
		}
		cancel()
	}()
	_, err := duckdb.Open(duckdb.Options{Path: path}).Session(ctx)
	fmt.Println("error:", err)
	_, _ = io.Copy(io.Discard, os.Stdin)
}

// holdElsewhere returns what the other program said of opening the file, and a way to end it.
func holdElsewhere(t *testing.T, path string) (said string, pid int, end func()) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), holdVariable+"="+path)
	input, err := cmd.StdinPipe()
	require.NoError(t, err)
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	end = func() { _, _ = input.Close(), cmd.Wait() }
	t.Cleanup(end)
	said, err = bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	return strings.TrimSpace(said), cmd.Process.Pid, end
}

func TestReleaseFreesTheFileOnlyWhenNoSessionIsOpen(t *testing.T) {
	options := newFile(t)
	store := storeOn(t, duckdb.Open(options))
	require.NoError(t, store.Use(t.Context(), func(warehouse.Session) error {
		require.NoError(t, store.Release())
		said, _, end := holdElsewhere(t, options.Path)
		end()
		require.Contains(t, said, "is open in another program")
		return nil
	}))
	require.NoError(t, store.Release())
	said, _, _ := holdElsewhere(t, options.Path)
	require.Equal(t, "error: <nil>", said)
}

func TestASessionWaitsForAnotherProgramAndSaysSo(t *testing.T) {
	options := newFile(t)
	_, pid, end := holdElsewhere(t, options.Path)
	store := storeOn(t, duckdb.Open(options))
	ctx, pulse := observe.WithPulse(t.Context())
	waiting := func() string {
		_, reason := pulse.Read()
		return reason
	}
	done := make(chan error, 1)
	go func() { done <- store.Use(ctx, func(warehouse.Session) error { return nil }) }()

	require.Eventually(t, func() bool { return waiting() != "" }, 30*time.Second, 10*time.Millisecond)
	for _, part := range []string{options.Path + " is open in another program", fmt.Sprint("PID ", pid), "close it there"} {
		require.Contains(t, waiting(), part)
	}
	end()
	require.NoError(t, <-done)
	require.Empty(t, waiting())
}

func TestACancelledLoadDoesNotWaitForTheFileAgain(t *testing.T) {
	options := newFile(t)
	holdElsewhere(t, options.Path)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.NoError(t, storeOn(t, duckdb.Open(options)).Replica("things", schema.Layout{}).Unstage(ctx, "things/1/"))
}

func TestOddPaths(t *testing.T) {
	for _, folder := range []string{`it's "a" [b]* {c} größe`, "#1", "100%", `back\slash`} {
		t.Run(folder, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), folder)
			require.NoError(t, os.Mkdir(dir, 0o700))
			t.Setenv("TMPDIR", dir) // where the proof writes its Parquet files
			options := duckdb.Options{Path: filepath.Join(dir, `my 'replica' [1]*.duckdb`), Memory: 512 << 20}
			store := storeOn(t, duckdb.Open(options))
			require.NoError(t, proofNamed(t, "PUT").Run(t.Context(), store))
			require.Equal(t, []string{"512.0 MiB"}, column(t, store, "SELECT current_setting('memory_limit')"))

			require.NoError(t, store.Release())
			left, err := os.ReadDir(dir)
			require.NoError(t, err)
			require.Len(t, left, 1)
			require.FileExists(t, options.Path)
		})
	}
}

func TestParquetFilesMayBeUnderAQuestionMark(t *testing.T) {
	store, dir := storeOn(t, duckdb.Open(newFile(t))), filepath.Join(t.TempDir(), "what?")
	require.NoError(t, os.Mkdir(dir, 0o700))
	t.Setenv("TMPDIR", dir)
	require.NoError(t, proofNamed(t, "PUT").Run(t.Context(), store))
}

func TestPathsThatCannotWorkAreRefused(t *testing.T) {
	for _, name := range []string{"what?.duckdb", "what?/replica.duckdb", "#1.duckdb", "100%.duckdb"} {
		dir := t.TempDir()
		_, err := duckdb.Open(duckdb.Options{Path: filepath.Join(dir, name)}).Session(t.Context())
		require.ErrorContains(t, err, "set target.duckdb to a path without")
		require.Equal(t, fault.Usage, fault.ClassOf(err))
		made, err := os.ReadDir(dir)
		require.NoError(t, err)
		require.Empty(t, made)
	}
}

func TestAFileRenamedAfterItsSchemaIsExplained(t *testing.T) {
	options := newFile(t)
	store := storeOn(t, duckdb.Open(options))
	require.NoError(t, proofNamed(t, "PUT").Run(t.Context(), store))
	require.NoError(t, store.Release())

	renamed := filepath.Join(filepath.Dir(options.Path), "landing.duckdb")
	require.NoError(t, os.Rename(options.Path, renamed))
	err := proofNamed(t, "PUT").Run(t.Context(), storeOn(t, duckdb.Open(duckdb.Options{Path: renamed})))
	require.ErrorContains(t, err, "give the file or the schema another name")
}
