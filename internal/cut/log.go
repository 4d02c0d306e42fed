package cut

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/observe"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

const missedByLog = "the group's slot does not have all of them, as after a TRUNCATE, a change to the publication, or very many changes while the table sat out"

// onLog are the members with `changes: log`, also those that sit out.
func (g *group) onLog() []*member {
	return g.matching(func(m *member) bool { return m.table.FromLog && !m.leftOut && !m.foreign })
}

// restartLog forgets what a member has missed, because a read of the whole table will follow this cut.
func (m *member) restartLog() {
	m.stalePending = m.stalePending || m.row.Log.Pending > 0
	m.row.Log.Incomplete, m.row.Log.Pending = false, 0
}

// missLog records that the keys which the slot gives are not all of a member's changes.
func (m *member) missLog() {
	m.restartLog()
	m.row.Log.Incomplete = true
}

func (g *group) groupLog() *postgres.GroupLog {
	name := cmp.Or(g.record.Slot, load.NewLogName(g.job.Settings, g.source))
	return g.pipeline.Source.GroupLog(name, g.settings.Publication)
}

// logFacts reads the slot, and how each member is published.
func (g *group) logFacts(ctx context.Context, log *postgres.GroupLog) (plan.TableFacts, error) {
	f, members := g.facts(), g.onLog()
	slot, err := log.Slot(ctx)
	if err != nil {
		return f, err
	}
	oids := []uint32{0} // This one gives the publication, if there is no member.
	for _, m := range members {
		oids = append(oids, cmp.Or(m.entry.Base, m.row.Relation))
	}
	published, err := log.Published(ctx, oids)
	if err != nil {
		return f, err
	}
	for i, m := range members {
		m.published = published[i+1]
	}
	f.Log = plan.Log{Name: log.Name, Usable: slot.Usable, Confirmed: slot.Confirmed, Publication: job.Publication{OID: published[0].Publication}}
	return f, nil
}

// lookUpLog finds the members whose changes the slot may not have.
func (a *attempt) lookUpLog(ctx context.Context) error {
	members, log := a.onLog(), a.groupLog()
	if len(members) == 0 {
		return a.dropLog(ctx)
	}
	if a.source.Standby {
		a.failLog(fault.New(fault.Setup, "`changes: log` needs a primary with wal_level = logical", "point source.url at the primary, or use a cursor or `changes: xmin`"))
		return nil
	}
	// This comes before all else, because the application may be failing.
	for _, m := range members {
		if m.entry.Base == 0 || m.row.Cut.Fingerprint == m.fingerprint {
			continue
		}
		harm, err := log.Protect(ctx, m.entry.Base)
		if harm != "" {
			m.warn(harm)
		}
		if err := a.trouble(ctx, m, err); err != nil {
			return err
		}
	}
	f, err := a.logFacts(ctx, log)
	if err != nil {
		return err
	}
	if hold := plan.GroupSlotHold(f); hold != nil {
		for _, m := range members {
			m.hold(*hold)
		}
		return nil
	}
	for _, m := range members {
		if l := &m.row.Log; l.LSN == 0 || l.LSN != a.record.LSN || l.Published != m.published.Version || plan.SlotMayLackChanges(f) {
			m.missLog()
			l.Published, l.Horizon = "", 0
		}
	}
	a.log, a.record.ServerStarted = log, a.source.Started
	if a.record.LSN == 0 {
		return a.findRoom(ctx)
	}
	if f.Log.Confirmed < a.record.LSN && !plan.SlotMayLackChanges(f) {
		return log.Advance(ctx, a.record.LSN) // A crash came between the last commit and this.
	}
	return nil
}

// findRoom fails the members on the log if no slot can be made. It comes before any table's own workflow is ended.
func (a *attempt) findRoom(ctx context.Context) error {
	if !slices.ContainsFunc(a.onLog(), func(m *member) bool { return !m.out }) {
		return nil
	}
	err := a.refuseSlot(ctx, a.log)
	if err == nil || fault.ClassOf(err) == fault.Transient {
		return err
	}
	a.failLog(err)
	for _, m := range a.members {
		m.out = m.out || !a.settings.Skips && !m.known && m.seq > 0 // It would join only to wait for them.
	}
	return nil
}

// refuseSlot lets the group's slot take the place of those that its members have to themselves.
func (g *group) refuseSlot(ctx context.Context, log *postgres.GroupLog) error {
	own, err := g.pipeline.Source.Retained(ctx, g.ownSlots())
	if err != nil {
		return err
	}
	log.Replaces = len(own)
	return load.RefuseSlot(ctx, log.Log, g.record.Slot != "")
}

// ownSlots names the slots that members may still have to themselves.
func (g *group) ownSlots() (names []string) {
	for _, m := range g.members {
		if m.table.FromLog && m.seq > 0 {
			names = append(names, cmp.Or(m.row.Log.OldSlot, load.OwnSlotName(g.job.Settings.Pipeline, m.table, m.orders.HandedOver, g.source)))
		}
	}
	return names
}

// retainedWAL is the most that the group's slot, or a member's own, keeps.
func (g *group) retainedWAL(ctx context.Context) int64 {
	names := g.ownSlots()
	if g.record.Slot != "" {
		names = append(names, g.record.Slot)
	}
	retained, _ := g.pipeline.Source.Retained(ctx, names) // The workflow also measures it by itself.
	return slices.Max(append(retained, 0))
}

func (a *attempt) failLog(err error) {
	a.log = nil
	for _, m := range a.onLog() {
		if !m.out {
			a.fail(m, err)
		}
	}
}

// dropLog drops a slot that no member needs any more.
func (g *group) dropLog(ctx context.Context) error {
	if g.record.Slot == "" {
		return nil
	}
	if err := g.groupLog().Drop(ctx); err != nil {
		return err
	}
	g.record.Slot, g.record.LSN, g.record.Publication = "", 0, 0
	return nil
}

// prepareLog publishes the members that are not yet, and makes the slot if there is none.
func (a *attempt) prepareLog(ctx context.Context) error {
	if a.log == nil {
		return nil
	}
	joining := slices.DeleteFunc(a.onLog(), func(m *member) bool {
		if m.out || m.facts == nil {
			return true
		}
		if key := m.facts.Relation.KeyNames(); !slices.Equal(key, m.row.Log.Key) {
			m.missLog()
			m.row.Log.Key = key
		}
		return false
	})
	if a.record.LSN == 0 && len(joining) == 0 {
		a.log = nil
		return nil
	}
	// The slot is named before the publication is made, so that no crash leaves either without a receipt.
	err := a.nameSlot(ctx)
	if err == nil {
		err = a.publish(ctx, joining)
	}
	if err == nil && a.log != nil {
		err = a.awaitHorizons(ctx)
	}
	if class := fault.ClassOf(err); err != nil && ctx.Err() == nil && class != fault.Fenced && a.record.LSN == 0 {
		a.failLog(err)
		return nil
	}
	return err
}

func (a *attempt) nameSlot(ctx context.Context) error {
	if a.record.Slot != "" {
		return nil
	}
	a.record.Slot = a.log.Name
	_, err := a.commit(ctx, warehouse.Cut{})
	return err
}

func (a *attempt) publish(ctx context.Context, joining []*member) error {
	for _, m := range joining {
		if err := a.trouble(ctx, m, a.log.Admit(ctx, m.facts.Relation)); err != nil {
			return err
		}
	}
	joining = slices.DeleteFunc(joining, func(m *member) bool { return m.out })
	if len(joining) > 0 {
		f, err := a.logFacts(ctx, a.log)
		if err != nil {
			return err
		}
		a.record.Publication = f.Log.Publication.OID
	} else if a.record.LSN == 0 {
		a.log = nil
		return nil
	}
	var relations []uint32
	for _, m := range a.onLog() {
		relations = append(relations, m.published.Relations...)
	}
	// No member needs this, and a VACUUM of a table that has left may prevent it for hours.
	if err := a.log.Keep(ctx, relations); err != nil {
		a.warnings = append(a.warnings, "a table that the group no longer reads through Tidemark's publication is still in it; the next cut tries again: "+a.redact(err))
	}
	if err := a.startSlot(ctx); err != nil {
		return err
	}
	joining = slices.DeleteFunc(joining, func(m *member) bool { return m.row.Log.Published == m.published.Version })
	if len(joining) == 0 {
		return nil
	}
	horizon, err := a.pipeline.Source.Horizon(ctx)
	for _, m := range joining {
		m.missLog()
		m.row.Log.Published, m.row.Log.Horizon = m.published.Version, horizon
	}
	return err
}

func (a *attempt) startSlot(ctx context.Context) error {
	if a.record.LSN != 0 {
		return nil
	}
	old, err := a.log.Slot(ctx)
	if err == nil && old.Exists {
		_, err = a.commit(ctx, warehouse.Cut{}) // It fails if a newer cut has taken that slot into use.
	}
	if err != nil {
		return err
	}
	lsn, err := a.log.Start(ctx, old)
	if err != nil {
		return err
	}
	a.record.LSN = lsn
	_, err = a.commit(ctx, warehouse.Cut{})
	return err
}

// awaitHorizons keeps a member out until the transactions that were open when it was published have ended. What they
// had written by then is never decoded, so only a later read finds it.
func (a *attempt) awaitHorizons(ctx context.Context) error {
	defer observe.Waiting(ctx, "")
	patience := a.pipeline.Source.TransactionWait()
	if slices.ContainsFunc(a.reading(), func(m *member) bool { return m.inLastCut() && m.row.Log.Horizon == 0 }) {
		patience = min(patience, briefWait)
	}
	deadline, ended := time.Now().Add(patience), uint64(0)
	for _, m := range a.onLog() {
		for l := &m.row.Log; !m.out && l.Horizon > ended; {
			who, err := a.pipeline.Source.OpenBefore(ctx, l.Horizon)
			cause := who + " was open when " + m.table.ID() + " was added to the publication, and must end before the table is read"
			switch {
			case err != nil:
				return err
			case who == "":
				ended = l.Horizon
			case time.Now().After(deadline):
				a.fail(m, fault.New(fault.Setup, cause, "let it end; the next sync then carries on"))
				m.blocks = m.seq > 0 && m.facts.Ledger.Complete
			default:
				observe.Waiting(ctx, cause)
				if err := sleep(ctx, 50*time.Millisecond); err != nil {
					return err
				}
			}
		}
		if m.row.Log.Horizon <= ended {
			m.row.Log.Horizon = 0
		}
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
