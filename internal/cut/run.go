package cut

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/closing"
	"github.com/tidemark-dev/tidemark/internal/digest"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// maxTries bounds how often one step starts its cut again. Temporal then retries the step.
const maxTries = 20

// errAgain ends a try whose cause the next need not meet.
var errAgain = fault.New(fault.Reshaped, "the group's tables keep changing while they are read", "run the command again once the source's migrations have ended")

// memory is what one try tells the next.
type memory struct {
	mu sync.Mutex
	// unsettled members need more than their row showed. Struck ones have failed once in a way that may pass.
	unsettled, struck map[string]bool
	warnings          map[string][]string
	// restarts counts how often each member has made the cut start again.
	restarts map[string]int
	// waitedInVain says that a member has waited as long as it may, for a lock or a transaction.
	waitedInVain atomic.Bool
}

// attempt is one try at a cut.
type attempt struct {
	*group
	memory *memory
	// catalog is from before the first try. It is set only for a billed target.
	catalog *load.Catalog
	// again says that the try must end before it commits.
	again atomic.Bool
	// budget is how many more rows of whole tables the cut may read. Larger work goes to jobs of the members' own.
	budget atomic.Int64

	watermark job.Mark
	log       *postgres.GroupLog
	// stretch is set if the slot was read.
	stretch *postgres.Stretch
	// snapshot is the source as of the snapshot, and held how long that was kept.
	snapshot postgres.Identity
	held     time.Duration
	dir      string
	// closing is set once a close has read all members.
	closing *closing.Group
	// warnings are about no one member.
	warnings []string
}

const wholeRowsPerCut = 1_000_000

func makeCut(ctx context.Context, p *load.Pipeline, j job.Job, redact Redact, catalog *load.Catalog) (report job.Report, err error) {
	m := &memory{unsettled: map[string]bool{}, struck: map[string]bool{}, warnings: map[string][]string{}, restarts: map[string]int{}}
	for tries := 0; tries < maxTries; tries++ {
		var g *group
		if g, err = survey(ctx, p, j, redact); err != nil {
			return report, err
		}
		if hold, err := g.hold(); hold != nil || err != nil {
			return g.report(hold), err
		}
		if report := g.closed(g.report(nil)); report.Closed != nil {
			return report, nil
		}
		a := &attempt{group: g, memory: m, catalog: catalog}
		a.budget.Store(wholeRowsPerCut)
		report, err = a.run(ctx)
		switch class := fault.ClassOf(err); {
		case err == nil && !report.Again:
			return report, nil
		case err == nil:
			tries = 0 // It has moved the slot on.
		case class != fault.Reshaped && class != fault.Fenced:
			return report, err
		}
		for _, member := range g.members {
			m.warnings[member.table.ID()] = member.report.Warnings
		}
	}
	return report, err
}

func (a *attempt) run(ctx context.Context) (job.Report, error) {
	scratch := a.pipeline.NewAttempt(job.Step{Job: a.job}, "")
	remove, err := scratch.MakeDir()
	if err != nil {
		return job.Report{}, err
	}
	defer remove()
	a.dir = scratch.Dir
	for _, step := range []func(context.Context) error{
		a.begin, a.shareTables, a.lookUpMembers, a.lookUpLog, a.readWatermark, a.prepareMembers, a.prepareLog, a.handOutJobs, a.readCursorMarks, a.read,
	} {
		if err := step(ctx); err != nil {
			return job.Report{}, err
		}
		if a.again.Load() {
			return job.Report{}, errAgain
		}
		if slices.ContainsFunc(a.members, func(m *member) bool { return m.report.AskTable }) {
			return a.report(nil), nil
		}
	}
	return a.finish(ctx)
}

// begin gives a new group its first receipt, so that none of its members' is older. Then it applies the workflow's orders.
func (a *attempt) begin(ctx context.Context) error {
	for _, m := range a.members {
		m.warn(a.memory.warnings[m.table.ID()]...)
		if o := m.orders; o.Paused || o.Stopped || o.Busy {
			m.out, m.blocks = true, m.blocks || o.Paused || o.Stopped
		}
		a.dropIfRestless(m)
	}
	if a.store.Head.Seq() > 0 {
		return a.store.Prepare(ctx)
	}
	if _, err := a.commit(ctx, warehouse.Cut{}); err != nil {
		return err
	}
	return a.readHeads(ctx)
}

// shareTables lets the members rely on the shared tables that begin has prepared.
func (a *attempt) shareTables(context.Context) error {
	pipeline := *a.pipeline
	pipeline.Store = a.store.ForMembers()
	a.pipeline = &pipeline
	return nil
}

// readWatermark takes one for all members that may have a cursor.
func (a *attempt) readWatermark(ctx context.Context) (err error) {
	if slices.ContainsFunc(a.reading(), func(m *member) bool { return plan.UsesCursor(m.chosen()) }) {
		a.watermark, err = a.pipeline.Source.Watermark(ctx, a.source, a.store.Head.Ledger().Watermark)
	}
	return err
}

// trouble decides whose an error is. It returns one that must end the try, and else takes the member out.
// An error that may pass is the member's only if it comes back in a try in which both ends have answered.
func (a *attempt) trouble(ctx context.Context, m *member, err error) error {
	_, held := errors.AsType[*load.HeldError](err)
	switch class := fault.ClassOf(err); {
	case err == nil:
		return nil
	case ctx.Err() != nil, errors.Is(err, postgres.ErrGaveWay), class == fault.Fenced:
		return err
	case class == fault.Reshaped:
		a.countRestart(m)
		return err
	case postgres.WaitedInVain(err):
		a.memory.waitedInVain.Store(true)
	case class == fault.Transient && !held && a.remember(a.memory.struck, m):
		a.again.Store(true)
	}
	a.fail(m, err)
	return nil
}

// remember adds a member to one of the memory's sets, and reports whether it is new there.
func (a *attempt) remember(set map[string]bool, m *member) bool {
	a.memory.mu.Lock()
	defer a.memory.mu.Unlock()
	was := set[m.table.ID()]
	set[m.table.ID()] = true
	return !was
}

// blockers are the members for whose sake no other may be loaded.
func (a *attempt) blockers() []*member {
	closes := a.job.Request.Kind == job.Close
	return a.matching(func(m *member) bool { return m.out && (closes || m.blocks && !a.settings.Skips) })
}

// blockedHold says why the cut loaded nothing, or is nil.
func (a *attempt) blockedHold() *job.Hold {
	var names []string
	for _, m := range a.blockers() {
		names = append(names, m.table.ID())
	}
	if names == nil {
		return nil
	}
	hold := WaitsFor(a.settings.Name, names)
	if a.job.Request.Kind == job.Close {
		hold.Cause, hold.Ways = "a close must have every table of the group, and these could not be read: "+digest.Names(names)+". Nothing was closed.", hold.Ways[:1]
	}
	return hold
}

// WaitsFor is the hold of a group that has `on_problem: hold`, and some members with a problem.
func WaitsFor(group string, members []string) *job.Hold {
	return &job.Hold{
		Reason: job.MemberStopped, Cause: "on_problem is hold, and these tables of the group are held, paused or failing: " + digest.Names(members) + ". No table was loaded.",
		Ways: []job.Way{
			{To: "see what they need", Command: job.Command("status", config.GroupID(group))},
			{To: "or, to let the others go on without them, set", Command: "groups: {" + group + ": {on_problem: skip}}"},
		},
	}
}
