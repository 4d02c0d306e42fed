package connect

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/freeport"
	"github.com/tidemark-dev/tidemark/internal/testenv/pgtest"
	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
	"github.com/tidemark-dev/tidemark/internal/testenv/sshtest"
)

func TestInitBackfillAndTheLogThroughABastion(t *testing.T) {
	t.Parallel()
	// A new slot waits for every transaction on its server.
	r := rig.On(t, rig.DuckDB, pgtest.NewCluster(t, pgtest.Options{}).New(t))
	r.SourceURL = r.DB.URL
	bastion := sshtest.New(t, freeport.Address(r.DB.Cluster.Port))
	r.Items("items", 600)
	r.Items("logged", 10)
	// A chunk after the first waits while the test holds the lock.
	r.Exec(`CREATE FUNCTION admitted(id bigint) RETURNS boolean LANGUAGE sql AS $$
		SELECT id <= 400 OR current_query() NOT LIKE 'COPY%' OR pg_advisory_xact_lock_shared(1) IS NOT NULL $$`)

	initArgs := []string{"init", "--source", r.SourceURL, "--ssh", bastion.User + "@" + bastion.Host, "--ssh-key-file", bastion.KeyFile}
	require.Contains(t, r.Run(1, initArgs...).Output(), "is not in "+r.Path(".ssh", "known_hosts"))
	write(r, "hosts", sshtest.KnownHost(bastion.Host, bastion.HostKeys[0]))
	r.Run(0, append(initArgs, "--ssh-known-hosts", "hosts", "items")...)
	written, err := os.ReadFile(r.Path("tidemark.yaml"))
	require.NoError(t, err)
	settings, _, _ := strings.Cut(string(written), "\ndefaults:")
	write(r, "tidemark.yaml", settings+`
tables:
  - {name: items, cursor: ts, where: admitted(id), backfill: {chunk_rows: 200, parallel: 1}}
  - {name: logged, changes: log}`)

	barrier := r.Session("SELECT pg_advisory_lock(1)")
	backfill := r.Start("sync", "items", "--json")
	waiting := "SELECT coalesce(max(pid), 0) " + ours + " AND wait_event = 'advisory'"
	r.Eventually("a later chunk is being read", func() bool { return r.DB.Value(t, waiting) != "0" })
	first := r.DB.Value(t, waiting)
	bastion.Kill()
	r.Eventually("the chunk is read again", func() bool { return backfill.Exited() || r.DB.Value(t, waiting+" AND pid <> "+first) != "0" })
	r.ExecIn(barrier, "SELECT pg_advisory_unlock(1)")
	require.Equal(t, [3]int64{600, 0, 0}, backfill.Tables(0)[0].Wrote())
	r.RequireEqual("items")

	r.Sync("logged")
	r.Exec("INSERT INTO logged VALUES (11); UPDATE logged SET note = 'new' WHERE id = 1; DELETE FROM logged WHERE id = 2")
	require.Equal(t, [3]int64{1, 1, 1}, r.Sync("logged").Wrote())
	r.RequireEqual("logged")

	write(r, "hosts", sshtest.KnownHost(bastion.Host, sshtest.NewKey(t).Public))
	require.Contains(t, r.Run(1, "check").Stdout, "FAIL  source: the host key of the SSH bastion "+bastion.Host+" differs")
	_, before := bastion.Connections()
	require.Contains(t, r.One(1, "sync", "logged").Error, "ssh-keygen -R")
	_, after := bastion.Connections()
	require.Equal(t, 2, after-before, "once to identify the source, and once for the job")
}
