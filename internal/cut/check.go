package cut

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tidemark-dev/tidemark/internal/closing"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/words"
	"github.com/tidemark-dev/tidemark/job"
)

// Checkup is what `check` finds out about a group as a whole.
type Checkup struct {
	// Hold holds every member, and LogHold those with `changes: log`.
	Hold, LogHold *job.Hold
	Warnings      []string
}

// Check examines a group, and changes nothing. A nil position is taken to agree with the receipts.
func Check(ctx context.Context, p *load.Pipeline, settings job.Settings, position *job.Position) (c Checkup, _ error) {
	g, err := survey(ctx, p, job.Job{Settings: settings}, error.Error)
	if err != nil {
		return c, err
	}
	was := g.store.Head.Ledger()
	g.job.Position = *cmp.Or(position, &job.Position{Lineage: was.Lineage, Owner: was.Owner, Seq: g.store.Head.Seq()})
	if c.Hold, err = g.hold(); err != nil {
		return c, err
	}
	needed, room, err := p.Source.CountLocks(ctx, tablesOf(g.members))
	if err != nil {
		return c, err
	}
	if needed > room/2 {
		c.Warnings = append(c.Warnings, fmt.Sprintf("a cut of %s may hold %s locks at once, of about %s that the source has for all sessions; "+
			"raise max_locks_per_transaction, or split the group", g.id(), words.Number(needed), words.Number(room)))
	}
	if err := g.tryChecks(ctx); err != nil {
		return c, err
	}
	if c.Hold != nil || len(g.onLog()) == 0 || g.source.Standby {
		return c, nil
	}
	if g.record.LSN == 0 {
		return c, g.refuseNewSlot(ctx)
	}
	f, err := g.logFacts(ctx, g.groupLog())
	c.LogHold = plan.GroupSlotHold(f)
	return c, err
}

// tryChecks leaves a member that cannot be read to its own check.
func (g *group) tryChecks(ctx context.Context) error {
	if len(g.settings.Checks) == 0 {
		return nil
	}
	var tables []closing.Subqueries
	for _, m := range g.members {
		if t, err := g.pipeline.GatherWithoutState(ctx, g.jobFor(m, job.Request{Kind: job.Sync})); err == nil {
			tables = append(tables, closing.SubqueriesOf(t, t.Ledger.Scope.Admitted))
		}
	}
	return closing.TryChecks(ctx, g.pipeline.Source, g.settings.Checks, tables)
}

func (g *group) refuseNewSlot(ctx context.Context) error {
	// A group that has no receipt yet has not read its members' either.
	if err := g.readHeads(ctx); err != nil && fault.ClassOf(err) == fault.Transient {
		return err
	}
	return g.refuseSlot(ctx, g.groupLog())
}
