package load

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/job"
)

var ownersPipeline = regexp.MustCompile(`pipeline ([^ ]+)\)$`)

// LogOf returns the name of the slot and publication that a ledger has in a database, or "". No other is ever
// advanced, altered or dropped: one of the same name may feed another target.
func LogOf(l ledger.Ledger, table config.Table, id postgres.Identity) string {
	name := l.Slot
	// An older ledger does not record the name, but has all that it was made from.
	if owner := ownersPipeline.FindStringSubmatch(l.Owner); name == "" && l.Scope.FromLog && l.LSN != 0 && owner != nil {
		if l.Table != table.ID() {
			table.Schema, table.Name, _ = strings.Cut(l.Table, ".")
		}
		name = postgres.LogName(owner[1], table.Schema, table.Name, l.Source.Database)
	}
	if !postgres.IsLogName(name) || !l.Source.SameDatabase(LedgerSource(id)) {
		return ""
	}
	return name
}

// NewLogName is the name that a table's new slot and publication get, or those of its group.
func NewLogName(settings job.Settings, id postgres.Identity) string {
	if group := settings.Table.Group; group != "" {
		return postgres.LogName(settings.Pipeline, "", "group_"+group, id.Database)
	}
	return postgres.LogName(settings.Pipeline, settings.Table.Schema, settings.Table.Name, id.Database)
}

func (t *Table) ownLog() string { return LogOf(t.Ledger, t.Config, t.Identity) }

func (t *Table) logName() string { return cmp.Or(t.ownLog(), NewLogName(t.Job.Settings, t.Identity)) }

func (t *Table) inspectLog(ctx context.Context) (err error) {
	t.log = t.Pipeline.Source.Log(t.logName())
	if t.Config.FromLog && (!t.Config.IsMember() || t.ownLog() != "") {
		t.LogState, err = t.log.Inspect(ctx, t.Relation, t.ownLog() == "" || t.Ledger.LSN == 0)
	}
	return err
}

// preferPublicationError prefers, to an error about the table, the error that its publication makes the application fail. Dropping
// a primary key causes both.
func (t *Table) preferPublicationError(ctx context.Context, err error) error {
	if !t.Config.FromLog || t.Config.IsMember() || fault.ClassOf(err) == fault.Transient {
		return err
	}
	log, identifyErr := t.Pipeline.logByState(ctx, *t.Job)
	if identifyErr != nil {
		return err
	}
	if harm := log.CheckHarm(ctx); fault.ClassOf(harm) == fault.Setup {
		return harm
	}
	return err
}

// logByState finds a table's log without asking the target.
func (p *Pipeline) logByState(ctx context.Context, j job.Job) (*postgres.Log, error) {
	if j.Position.Slot != "" {
		return p.Source.Log(j.Position.Slot), nil
	}
	identity, err := p.Source.Identify(ctx)
	return p.Source.Log(NewLogName(j.Settings, identity)), err
}

// OwnSlotName names the slot that a member may have from before it joined, without asking the target. handedOver may be nil.
func OwnSlotName(pipeline string, table config.Table, handedOver *job.Position, id postgres.Identity) string {
	return cmp.Or(cmp.Or(handedOver, &job.Position{}).Slot, postgres.LogName(pipeline, table.Schema, table.Name, id.Database))
}

// MeasureSlot returns how many bytes of WAL a table's slot keeps on the source. For a group it is the most that its
// slot, or that of one of the job's members, keeps.
func MeasureSlot(ctx context.Context, p *Pipeline, j job.Job) (int64, error) {
	log, err := p.logByState(ctx, j)
	if err != nil {
		return 0, err
	}
	names := []string{log.Name}
	if len(j.Members) > 0 {
		identity, err := p.Source.Identify(ctx)
		if err != nil {
			return 0, err
		}
		membership := j.Settings.Group.Membership()
		for _, m := range j.Members {
			table, _ := membership.ByID(m.Table)
			names = append(names, OwnSlotName(j.Settings.Pipeline, table, m.HandedOver, identity))
		}
	}
	retained, err := p.Source.Retained(ctx, names)
	return slices.Max(append(retained, 0)), err
}

// RefuseNewSlot fails for whatever would keep a new slot from being made.
func (t *Table) RefuseNewSlot(ctx context.Context) error {
	if _, err := t.log.Inspect(ctx, t.Relation, true); err != nil {
		return err
	}
	return RefuseSlot(ctx, t.log, t.ownLog() != "")
}

// RefuseSlot fails if the source has no room for a slot, or has one of its name that the receipts do not own.
func RefuseSlot(ctx context.Context, log *postgres.Log, own bool) error {
	state, err := log.Slot(ctx)
	switch {
	case err != nil:
		return err
	case !state.Exists:
		return log.CheckRoom(ctx, 1)
	case !own:
		return fault.New(fault.Setup, fmt.Sprintf("the source has the replication slot %s already, and this target's receipts do not name it, so it may feed another target. It was left alone", log.Name),
			"give this config another `name`; or, if that target is gone for good, have the DBA run:  "+log.DropSQL())
	}
	return nil
}

// NameSlot adds the slot to the batch, if it can be made. If there is to be none, it drops the table's own.
func (t *Table) NameSlot(ctx context.Context, slot ledger.NameSlot) error {
	t.Attempt.Add(slot)
	switch {
	case slot.Name == "" && t.ownLog() != "":
		return t.log.Drop(ctx)
	case slot.Name != "" && slot.LSN == 0:
		return t.RefuseNewSlot(ctx)
	}
	return nil
}

// StartSlot makes the slot that the receipts name, if that is still to do.
func (t *Table) StartSlot(ctx context.Context) error {
	if !t.Facts().MustStartSlot() {
		return nil
	}
	if err := t.TakeEpoch(ctx); err != nil {
		return err
	}
	old, err := t.log.Slot(ctx)
	if err != nil {
		return err
	}
	if old.Exists {
		if err := t.Replica.CheckEpoch(ctx, t.Attempt.Lease.Epoch); err != nil {
			return err
		}
	}
	lsn, err := t.log.Start(ctx, t.Relation, old)
	if err != nil {
		return err
	}
	if t.LogState, err = t.log.Inspect(ctx, t.Relation, false); err != nil {
		return err
	}
	return t.Save(ctx, ledger.StartSlot{LSN: lsn, Publication: t.LogState.Publication, ServerStarted: t.Seen.Started})
}

// updatePublication brings the publication up to date, once what was written under another one has committed.
func (t *Table) updatePublication(ctx context.Context) (err error) {
	f := t.Facts()
	if !f.FollowsLog() || !f.Log.Own {
		return nil
	}
	if f.PublicationAltered() {
		if err := t.log.AwaitWriters(ctx, t.Relation); err != nil {
			return err
		}
	}
	if t.LogState.Harm != "" {
		t.Attempt.Warn(t.LogState.Harm + "; it now publishes generated columns, which ends that")
	}
	t.LogState, err = t.log.Mend(ctx, t.LogState)
	return err
}

// advanceSlot catches the slot up with a commit that a crash kept it from following.
func (t *Table) advanceSlot(ctx context.Context) error {
	if t.LogState.Confirmed >= t.Ledger.LSN || !t.Facts().FollowsLog() {
		return nil
	}
	return t.log.Advance(ctx, t.Ledger.LSN)
}
