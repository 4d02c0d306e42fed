package group

import (
	"testing"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

// inTurn runs a case as a subtest on a shared rig, which spares it a server and a worker of its own.
func inTurn(r *rig.Rig, name string, test func(t *testing.T)) {
	parent := r.T
	defer func() { r.T = parent }()
	parent.Run(name, func(t *testing.T) {
		r.T = t
		test(t)
	})
}

// load makes tables of ten rows, and syncs a config with the given entries.
func load(r *rig.Rig, tables []string, entries ...string) {
	r.T.Helper()
	for _, table := range tables {
		r.Items(table, 10)
	}
	r.Configure(entries...)
	r.Tables(0, "sync")
}

// start runs a worker, which needs a config with some table.
func start(r *rig.Rig) {
	r.Items("first", 1)
	r.Configure("name: first, changes: xmin")
	r.Worker()
	r.Tables(0, "sync")
}
