package group

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/billing"
	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest"
	"github.com/tidemark-dev/tidemark/internal/testenv/temporaltest"
)

func TestThreeWorkersShareABackfillAndCutsSurviveTheLossOfEach(t *testing.T) {
	r := alone(t, rig.Snowflake, "")
	r.Top = fmt.Sprintf("temporal: {address: '%s', heartbeat_timeout: 4s}", temporaltest.New(t).Address)
	r.Snow.SetIdleAbort(2 * time.Second)
	r.Items("items", 1800)
	r.Exec(billing.Schema)
	tables := []string{
		"name: items, cursor: ts, backfill: {chunk_rows: 100, parallel: 9}",
		"name: invoices, changes: xmin, group: g", "name: invoice_lines, changes: log, group: g", "name: payments, changes: log, group: g",
	}
	r.Configure(tables...)
	var machines []*rig.Rig
	var workers []*rig.Worker
	for range 3 {
		m := r.Sibling()
		m.Top = r.Top
		m.Configure(tables...)
		machines, workers = append(machines, m), append(workers, m.Worker())
	}

	require.EqualValues(t, 1800, r.Sync("items").Inserted)
	r.RequireEqual("items")
	for i, m := range machines {
		require.True(t, hasStaged(m), "worker %d has loaded a chunk", i+1)
	}

	// Whichever worker has a cut dies with all of it written, and not committed. Only the last one is replaced.
	r.Tables(0, "sync", "--group", "g")
	for len(machines) > 0 {
		r.Exec("SELECT churn(i / 10.0) FROM generate_series(0, 9) i")
		r.Snow.ResetUsage()
		commit := r.Snow.Inject(snowtest.Fault{Match: "^COMMIT", Kind: snowtest.Stall})
		cut := r.Start("sync", "--group", "g", "--json")
		r.Eventually("the cut is about to commit", func() bool { return commit.Count() > 0 })
		i := slices.IndexFunc(machines, hasStaged)
		require.GreaterOrEqual(t, i, 0, "a worker has staged the cut")
		workers[i].Kill()
		requireBalanced(r, "after the loss of a worker")
		if len(machines) == 1 {
			machines[0].Worker()
		}
		machines, workers = slices.Delete(machines, i, i+1), slices.Delete(workers, i, i+1)

		require.Positive(t, rig.Named(cut.Tables(0))["invoice_lines"].Inserted)
		requireOneCut(r, "invoices", "invoice_lines", "payments")
	}
}

// hasStaged goes by the machine's own folder, which its PUT statements name.
func hasStaged(machine *rig.Rig) bool {
	return slices.ContainsFunc(machine.Snow.Statements(), func(s string) bool {
		return strings.HasPrefix(s, "PUT") && strings.Contains(s, machine.Path("tmp"))
	})
}
