package cut

import (
	"context"
	"slices"
	"time"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/job"
)

const (
	// briefWait is how long members that are in step wait for one that joins, or that failed in the last cut too.
	briefWait = 2 * time.Second
	// leastWait is what is left for a member once another has waited in vain, most likely for the same session.
	leastWait = 250 * time.Millisecond
	// mostRestarts is how often a member may make a cut start again. A migration of several steps needs a few.
	mostRestarts = 6
)

// mayGoOnWithout reports whether the cut can commit though some member fails.
func (a *attempt) mayGoOnWithout() bool { return a.settings.Skips && a.job.Request.Kind != job.Close }

// limitWaits bounds what one member's locks and open transactions cost the others before the snapshot.
func (a *attempt) limitWaits(ctx context.Context, m *member) context.Context {
	switch {
	case a.memory.waitedInVain.Load():
		return postgres.WaitAtMost(ctx, leastWait)
	case a.mayGoOnWithout() && m.orders.Troubled && !m.named && slices.ContainsFunc(a.members, func(other *member) bool { return !other.orders.Troubled }):
		return postgres.WaitAtMost(ctx, briefWait)
	}
	return ctx
}

func (a *attempt) countRestart(m *member) {
	a.memory.mu.Lock()
	defer a.memory.mu.Unlock()
	a.memory.restarts[m.table.ID()]++
}

// dropIfRestless takes out a member that would otherwise keep every other from being loaded.
func (a *attempt) dropIfRestless(m *member) {
	if !m.out && a.mayGoOnWithout() && a.memory.restarts[m.table.ID()] >= mostRestarts {
		a.fail(m, fault.New(fault.Setup, m.table.ID()+" keeps being altered or locked while the cut reads, so the cut has left it out",
			"let the migration finish; or, if that is how the table is used, take it out of the group"))
	}
}
