package duckdb

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyPlainWordsAreWrittenIntoAStatement(t *testing.T) {
	statement, args := inline("SELECT ?, ?", []string{"t_1", "2026-a"})
	require.Equal(t, "SELECT 't_1', '2026-a'", statement)
	require.Empty(t, args)
	for statement, args := range map[string][]string{
		"SELECT ?, ?":          {"a", "it's"},
		"SELECT ?":             {"a\n"},
		`SELECT "why?", ?`:     {"a"},
		"SELECT NULLIF(?, '')": {""},
	} {
		kept, keptArgs := inline(statement, args)
		require.Equal(t, statement, kept)
		require.Equal(t, args, keptArgs)
	}
}
