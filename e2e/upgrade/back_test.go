//go:build upgrade

package upgrade

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

func (s *site) useRelease() { s.Use(os.Getenv("TIDEMARK_RELEASE_BIN")) }

func TestTheReleaseRefusesTodaysFolder(t *testing.T) {
	s := newSite(t, rig.DuckDB, embedded)
	s.Items("items", 3)
	s.Configure("name: items, " + byCursor)
	s.Sync()

	s.upgrade()
	s.Run(0, "status")
	s.useRelease()
	s.Sync() // A command that only looks leaves the folder as it is.

	s.upgrade()
	s.startWorker()
	s.useRelease()
	s.Run(2, "sync")
	s.worker.Stop()
	for _, command := range []string{"sync", "worker"} {
		require.Regexp(t, `is "format 2, .*but this tidemark reads "format 1, `, s.Run(1, command).Output())
	}
}

func TestTheReleaseSendsJobsToTodaysWorkerAndRefusesItsTarget(t *testing.T) {
	s := newSite(t, rig.DuckDB, separate)
	s.Items("items", 3)
	s.Configure("name: items, close: {period_column: ts, sum: amount}, " + byCursor)
	s.upgrade()
	s.startWorker()

	s.useRelease()
	s.Run(0, "apply")
	require.Equal(t, work{read: 3, inserted: 3}, workOf(s.Sync()))
	s.Reconcile("quick")
	s.Run(0, "pause", "items")
	s.Run(0, "resume", "items")
	s.Run(0, "status", "--check")
	const newer = "written by a newer Tidemark (format 2; this one reads up to 1)"
	require.Contains(t, s.Run(1, "check").Output(), newer)

	// With a new Temporal, only the target can stop the release's worker.
	s.worker.Stop()
	s.Top = ""
	s.Configure("name: items, " + byCursor)
	const receipts = "SELECT count(*) FROM landing._tm_receipts"
	before := s.Value(receipts)
	require.Contains(t, s.Run(1, "reseed", "items", "--from-target", "--take-over").Output(), newer)
	require.Equal(t, before, s.Value(receipts))
}
