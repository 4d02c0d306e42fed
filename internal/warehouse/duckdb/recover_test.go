package duckdb_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/internal/warehouse/duckdb"
)

func execute(t *testing.T, store *warehouse.Store, statement string) error {
	t.Helper()
	return store.Use(t.Context(), func(s warehouse.Session) error {
		_, err := s.Exec(t.Context(), statement)
		return err
	})
}

func TestASessionOutlivesAnotherSessionsFatalError(t *testing.T) {
	store := storeOn(t, duckdb.Open(newFile(t)))
	require.NoError(t, execute(t, store, "CREATE TABLE t AS SELECT 1 AS id"))
	require.NoError(t, store.Use(t.Context(), func(bystander warehouse.Session) error {
		require.NoError(t, execute(t, store, "SET debug_checkpoint_abort = 'before_header'"))
		require.ErrorContains(t, execute(t, store, "CHECKPOINT"), "FATAL")
		_, err := bystander.Exec(t.Context(), "INSERT INTO t VALUES (2)")
		return err
	}))
	require.Equal(t, []string{"1", "2"}, column(t, store, "SELECT id FROM t ORDER BY id"))
}

// Each commit fits the limit. A checkpoint then merges their rows, which together do not.
func TestACheckpointThatExceedsASetLimitDoesNotStopTheFile(t *testing.T) {
	options := newFile(t)
	options.Memory = 48 << 20
	store := storeOn(t, duckdb.Open(options))
	require.NoError(t, execute(t, store, "CREATE TABLE docs (id BIGINT, body VARCHAR); CREATE TABLE other (id BIGINT)"))
	require.NoError(t, store.Use(t.Context(), func(s warehouse.Session) error {
		compactor, ok := s.(warehouse.Compactor)
		require.True(t, ok)
		return compactor.PlanCompaction(t.Context(), warehouse.CommitSize{Rows: 80, Stored: 80})
	}))
	for from := 0; from < 80; from += 4 {
		require.NoError(t, untilDone(func() error {
			return execute(t, store, fmt.Sprintf("INSERT INTO docs SELECT i, repeat(md5(i::text), 32768) FROM range(%d, %d) r(i) WHERE i NOT IN (SELECT id FROM docs)", from, from+4))
		}))
	}
	require.NoError(t, untilDone(func() error { return execute(t, store, "DELETE FROM docs WHERE id % 2 = 0; CHECKPOINT") }))
	require.NotEqual(t, []string{"48.0 MiB"}, column(t, store, "SELECT current_setting('memory_limit')"), "no checkpoint failed, so this proves nothing")
	require.NoError(t, execute(t, store, "INSERT INTO other VALUES (1)"))

	require.NoError(t, store.Release())
	require.Equal(t, []string{"48.0 MiB"}, column(t, store, "SELECT current_setting('memory_limit')"))
	require.Equal(t, []string{"40"}, column(t, store, "SELECT count(*) FROM docs"))
	err := execute(t, store, "SELECT list(repeat(md5(i::text), 32768)) FROM range(100) r(i)")
	require.ErrorContains(t, err, "DuckDB needs more than 48 MiB")
	require.Equal(t, fault.Setup, fault.ClassOf(err))
}

// untilDone repeats work as a load does.
func untilDone(work func() error) error {
	for {
		if err := work(); !errors.Is(err, warehouse.ErrRecovered) {
			return err
		}
	}
}
