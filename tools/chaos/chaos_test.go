//go:build linux

package main

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

// TestEveryKindOfFault leaves out the upgrade unless $TIDEMARK_RELEASE_BIN is set, since that binary needs the git history.
func TestEveryKindOfFault(t *testing.T) {
	o := options{seed: 1, targets: targetsByName["both"], limit: 15 * time.Minute, release: os.Getenv("TIDEMARK_RELEASE_BIN"), trace: t.Output()}
	score, err := run(t.Context(), o)
	score.print(t.Output())
	require.NoError(t, err)
	for _, target := range o.targets {
		expected := append(slices.Clone(checks), longCommits, uploads)
		if target == rig.DuckDB {
			expected = slices.DeleteFunc(expected, func(what string) bool { return what == idleClaims || what == uploads })
		}
		if o.release != "" {
			expected = append(expected, upgraded)
		}
		for _, f := range kindsFor(target) {
			expected = append(expected, f.name)
		}
		for _, what := range expected {
			assert.Positive(t, score.counts[entry{target, what}], "%s: %s", target, what)
		}
	}
}
