package cut

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidemark-dev/tidemark/internal/closing"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/observe"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/job"
)

// read reads the members in one snapshot. It gives way to any migration, and starts again with nothing locked.
func (a *attempt) read(ctx context.Context) error {
	defer observe.Waiting(ctx, "")
	var since time.Time
	for pause, tries := 50*time.Millisecond, 1; ; pause, tries = min(2*pause, time.Second), tries+1 {
		if a.log == nil && (len(a.reading()) == 0 || len(a.blockers()) > 0) {
			return nil
		}
		err := a.readOnce(ctx)
		if !errors.Is(err, postgres.ErrGaveWay) {
			return err
		}
		if since.IsZero() {
			since = time.Now()
		}
		// A long read between two migrations is no wait.
		var waited time.Duration
		if tries >= mostRestarts {
			waited = time.Since(since)
		}
		if err := a.giveWay(ctx, err, waited); err != nil {
			return err
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// giveWay takes out a member that has been locked for too long, or fails if there is no one such member.
func (a *attempt) giveWay(ctx context.Context, cause error, waited time.Duration) error {
	const remedy = "let it finish, or raise source.lock_timeout"
	patience := a.pipeline.Source.LockTimeout()
	if m := a.wantedMember(cause); m != nil && a.mayGoOnWithout() {
		a.countRestart(m)
		a.dropIfRestless(m)
		return nil
	}
	locked, ok := errors.AsType[*postgres.Locked](cause)
	if !ok {
		if waited > patience {
			return fault.New(fault.Setup, fmt.Sprintf("the cut has kept giving way for %s; the last time, %v", patience, cause), remedy)
		}
		return nil
	}
	who, _ := a.pipeline.Source.LockHolder(ctx, locked.Table) // The lock, or the table, may have gone.
	text := cmp.Or(who, "another session") + " has locked " + locked.Table.ID()
	observe.Waiting(ctx, text)
	for _, m := range a.reading() {
		if m.table.ID() == locked.Table.ID() && (waited > patience || m.orders.Troubled && waited > briefWait) {
			a.fail(m, fault.New(fault.Setup, text+", so the cut keeps giving way", remedy))
		}
	}
	return nil
}

// wantedMember returns the member for whose lock another session has ended the cut, or nil.
func (a *attempt) wantedMember(cause error) *member {
	if wanted, ok := errors.AsType[postgres.Wanted](cause); ok && wanted.Relation != 0 {
		for _, m := range a.reading() {
			if m.entry.OID == wanted.Relation || m.entry.Base == wanted.Relation {
				return m
			}
		}
	}
	return nil
}

func (a *attempt) readOnce(ctx context.Context) error {
	for _, m := range a.members {
		m.load, m.changes = nil, postgres.Changes{}
	}
	limited, limit, stop := a.limitClose(ctx)
	defer stop()
	err := a.pipeline.Source.Cut(limited, a.log != nil, func(c *postgres.Cut) error {
		started := time.Now()
		defer func() { a.held = time.Since(started) }()
		if !c.Source.SameServer(a.source) {
			return postgres.ErrOtherServer
		}
		if a.snapshot = c.Source; limit > 0 {
			if err := c.Limit(limited, limit); err != nil {
				return err
			}
		}
		if err := a.lock(limited, c); err != nil {
			return err
		}
		if err := a.decode(limited, c); err != nil || len(a.blockers()) > 0 || a.stretch != nil && a.stretch.Partial {
			return err
		}
		return a.readChanged(limited, c)
	})
	if err != nil && ctx.Err() == nil && limited.Err() != nil {
		return closing.TooLong(a.id(), limit)
	}
	return err
}

// limitClose ends a close's snapshot at the least close.max_snapshot of its members.
func (a *attempt) limitClose(ctx context.Context) (_ context.Context, limit time.Duration, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	for _, m := range a.members {
		if a.request(m).Kind == job.Close {
			limit = min(cmp.Or(limit, m.table.Close.MaxSnapshot), m.table.Close.MaxSnapshot)
		}
	}
	if limit == 0 {
		return ctx, 0, cancel
	}
	// A timer, not a deadline: the rate limiter fails early, and for another reason, when it sees one coming.
	timer := time.AfterFunc(limit, cancel)
	return ctx, limit, func() { timer.Stop(); cancel() }
}

// lock locks the members, and makes sure that the snapshot has them as they were prepared and published.
func (a *attempt) lock(ctx context.Context, c *postgres.Cut) error {
	if len(a.blockers()) > 0 {
		return nil
	}
	members := a.reading()
	refused, err := c.Lock(ctx, tablesOf(members))
	if err != nil {
		return err
	}
	entries, err := c.Reader().Catalog(ctx, tablesOf(members))
	if err != nil {
		return err
	}
	for i, m := range members {
		switch {
		case entries[i] != m.entry:
			a.countRestart(m)
			err = errAgain
		case refused[i] != nil:
			a.fail(m, refused[i])
		}
	}
	return err
}

func (a *attempt) readChanged(ctx context.Context, c *postgres.Cut) error {
	changed, err := a.findChanged(ctx, c)
	if err != nil {
		return err
	}
	within := a.pipeline.Within(c)
	for _, m := range changed {
		err := a.readMember(ctx, c, within, m)
		if errors.Is(err, postgres.ErrLockTaken) {
			return &postgres.Locked{Table: m.table}
		}
		if err := a.trouble(ctx, m, err); err != nil || len(a.blockers()) > 0 {
			return err
		}
	}
	return a.tieOut(ctx, within)
}

// findChanged returns the members that must be read. It asks the source about those of which nothing else tells.
func (a *attempt) findChanged(ctx context.Context, c *postgres.Cut) (changed []*member, _ error) {
	var probed []*member
	var probes []postgres.Probe
	for _, m := range a.reading() {
		request, log := a.request(m), m.row.Log
		probe, canProbe := a.probeOf(m)
		switch {
		case !m.settled, m.level != "", m.orders.Listed != nil, m.restarted, request.Kind == job.Close, a.forces(m):
			changed = append(changed, m)
		case m.table.FromLog:
			if len(m.changes.Keys) > 0 || m.changes.Unlisted || log.Pending > 0 || log.Incomplete {
				changed = append(changed, m)
			}
		case canProbe:
			probed, probes = append(probed, m), append(probes, probe)
		default:
			changed = append(changed, m)
		}
	}
	answers, err := c.Probe(ctx, probes)
	for i, m := range probed {
		if answer, ok := answers[i]; !ok || answer.Changed > 0 || answer.Rows != m.row.Cut.Probe.Rows {
			changed = append(changed, m)
		}
	}
	return changed, err
}

// writtenSince returns the last cut's snapshot, if every row that has changed since then has a later xmin.
func (a *attempt) writtenSince(m *member) *job.Baseline {
	if xmin := m.row.Cut.Probe.Xmin; m.settled && postgres.WithinSweep(xmin, a.snapshot.Xid) {
		return &job.Baseline{Xmin: xmin}
	}
	return nil
}

// probeOf returns the question that shows whether a settled member has changed. Without a cursor, no new xmin and
// the same count rule out both writes and deletes.
func (a *attempt) probeOf(m *member) (_ postgres.Probe, ok bool) {
	table, last := m.chosen(), m.row.Cut
	probe := postgres.Probe{Table: table, Cursors: last.Probe.Cursors, Filter: postgres.Filter{Since: last.Standing.Since, WrittenSince: a.writtenSince(m)}}
	if !plan.UsesCursor(table) {
		return probe, probe.Filter.WrittenSince != nil
	}
	probe.Filter.From, probe.Filter.FromID, probe.Filter.Zones = last.Mark.At.Add(-table.Overlap), last.Mark.FromID(), last.Probe.Zones
	return probe, table.Deletes.Log.Name == "" && !table.AcceptRowSecurity
}

// decode reads the slot once, for all members that follow it.
func (a *attempt) decode(ctx context.Context, c *postgres.Cut) error {
	if a.log == nil {
		return nil
	}
	members := slices.DeleteFunc(a.onLog(), func(m *member) bool { return m.row.Log.Published == "" })
	var logged []postgres.Logged
	oids := []uint32{}
	for _, m := range members {
		logged = append(logged, postgres.Logged{Relations: m.published.Relations, Key: m.row.Log.Key})
		oids = append(oids, cmp.Or(m.entry.Base, m.row.Relation))
	}
	now, err := c.Reader().GroupLog(a.log.Name, a.settings.Publication).Published(ctx, oids)
	if err != nil {
		return err
	}
	for i, m := range members {
		if now[i].Version != m.published.Version {
			return errAgain
		}
	}
	stretch, err := c.Decode(ctx, a.log.Name, a.log.Publication, logged)
	if err != nil {
		return err
	}
	for i, m := range members {
		m.changes = stretch.Tables[i]
	}
	a.stretch = &stretch
	return nil
}
