package load

import (
	"context"
	"slices"

	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/postgres"
)

// unseenChange says why rows may have changed, since the last job recorded its facts, in a way that a sync does not find.
func (t *Table) unseenChange(ctx context.Context) (string, error) {
	was := t.Ledger.Facts
	if t.Survey.Head == nil {
		return "", nil
	}
	if was == nil {
		return t.unseenBeforeFacts(ctx)
	}
	switch altered := t.structure.Since(was.Structure); {
	case altered.Redefined:
		return "a view, a generated column, a composite type, an enum's label or the key's collation has changed", nil
	case altered.Rewritten:
		return "the table was rewritten by a change to its columns, or replaced", nil
	case t.Config.FromXmin:
		return t.unseenByXmin(), nil
	case altered.Attached != nil && !t.Config.FromLog:
		return t.unseenInAttached(ctx, altered.Attached)
	case !t.Facts().FollowsLog() && (!t.Config.FromLog || !t.Config.IsMember()):
	case altered.Files:
		return ledger.FilesChanged, nil
	case t.Facts().PublicationAltered():
		return "its publication was altered", nil
	case t.Identity.Timeline != t.Ledger.Source.Timeline:
		return "the source is on a new timeline, as after a failover", nil
	// After a restore from its disk, the source has written other changes where we have read already.
	case t.Facts().FollowsLog() && !was.ServerStarted.Equal(t.Seen.Started) && t.LogState.Confirmed < t.Ledger.LSN:
		return "the source has restarted with its slot behind the receipts, as after a crash or a restore", nil
	}
	return "", nil
}

// unseenInAttached spares the comparison if the next window has all the rows of the new partitions, as it
// does of one that was attached empty.
func (t *Table) unseenInAttached(ctx context.Context, tables []uint32) (cause string, err error) {
	// A pass that is under way has left some keys behind, and will move the watermark.
	missed := plan.Refreshes(t.Config) || !t.Ledger.Complete || t.Ledger.Pass != nil || t.Job.Pass != nil
	if !missed {
		mark := t.Job.Position.Mark
		if mark.Before(t.Ledger.Mark) {
			mark = t.Ledger.Mark
		}
		window := FilterOf(plan.Window(t.Facts(), mark), t.Lease())
		err = t.ReadNow(ctx, func(snapshot *postgres.Snapshot) (err error) {
			missed, err = snapshot.MissedByWindow(ctx, tables, window)
			return err
		})
	}
	if missed {
		cause = "a table that may have older rows has become a partition or an heir"
	}
	return cause, err
}

// unseenBeforeFacts is unseenChange for a ledger from before facts were recorded.
func (t *Table) unseenBeforeFacts(ctx context.Context) (cause string, err error) {
	if plan.Refreshes(t.Config) {
		return "", nil
	}
	west := slices.IndexFunc(t.zones, func(zone string) bool { return postgres.WestOfUTC(zone, t.Seen.Clock) })
	if west >= 0 && !t.Config.FromLog && t.Relation.ZonelessCursor() {
		return "an earlier version read the cursor as UTC, and the source's writers may use the time zone " + t.zones[west], nil
	}
	was := t.Ledger.Baseline
	if pass := t.Ledger.Pass; pass != nil && !t.Ledger.Complete {
		was = pass.Baseline
	}
	if was.Storage == "" || !t.Config.FromLog && !t.structure.AlteredSince(was) {
		return "", nil
	}
	err = t.ReadNow(ctx, func(snapshot *postgres.Snapshot) error {
		now, err := snapshot.Baseline(ctx)
		if was.Storage != now.Storage {
			cause = "the table was rewritten, or its partitions have changed, since it was last compared"
		}
		return err
	})
	return cause, err
}
