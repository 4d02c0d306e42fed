//go:build upgrade

package upgrade

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

func TestTheReleasesEvidenceVerifiesAndIsChainedTo(t *testing.T) {
	s := newSite(t, rig.DuckDB, embedded)
	s.Items("items", 10)
	s.Exec("ALTER TABLE items ADD day date DEFAULT '2024-03-05'")
	const table = "name: items, close: {period_column: day, sum: amount}, " + byCursor
	s.Configure(table)
	s.Sync()
	old := s.One(0, "close", "2024-03").Close
	s.Run(0, "signoff", "2024-03", "--by", "the controller")

	s.upgrade()
	s.startWorker()
	require.Contains(t, s.Run(0, "verify", "closes").Stdout, "signed by the controller")
	s.Sync()
	page, err := os.ReadFile(s.One(0, "close", "2024-04").Files[0])
	require.NoError(t, err)
	require.True(t, strings.Contains(string(page), "closed 2024-03. The watch on it began"), "no change is known, which is not to say that there was none")
	require.Contains(t, s.Run(0, "verify", "closes").Stdout, "no fault in 2 closes")
	require.NoError(t, os.RemoveAll(s.Path("closes", "2024-03")))
	require.Contains(t, s.Run(4, "verify", "closes").Stdout, old.Hash[:12])

	s.worker.Stop()
	s.Configure(table + ", group: g")
	s.startWorker()
	require.Equal(t, old, s.One(0, "close", "2024-03", "--show").Close, "a member still shows the closes that it had alone")
	s.Run(0, "verify", "closes")
	require.Contains(t, s.Run(2, "signoff", "2024-04", "items", "--by", "Ada").Stderr, "tidemark close 2024-04 --group g")
}
