package workflows

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/job"
)

const (
	volumeFactor = 10
	// volumeFloor keeps a table that usually has no changes from alerting at a handful.
	volumeFloor = 100
	// pinFloor keeps a short overlap from alerting at every ordinary transaction.
	pinFloor = time.Minute
)

func (t *table) statusCommand() string { return "`" + job.Command("status", t.id()) + "`" }

func (t *table) alertHold(ctx workflow.Context, hold job.Hold) {
	t.raise(ctx, Raised{job.AlertHold, string(hold.Reason)}, t.id()+" is held: "+hold.Cause, waysOut(hold))
}

func waysOut(hold job.Hold) string {
	var ways []string
	for _, way := range hold.Ways {
		ways = append(ways, way.To+": "+way.Command)
	}
	return strings.Join(ways, "\n")
}

const (
	failureAction   = "The replica is as the last commit left it, and the next run tries again. To fix the cause: "
	driftAction     = "Nothing, if a purge or a correction explains them. Otherwise find what deletes rows or bypasses the cursor; _tm_audit has the deleted keys."
	badValuesAction = "Select the rows where _tm_originals is not NULL. Fix them in the source, or override the column's type."
)

func badValuesMessage(table string, values int64) string {
	return fmt.Sprintf("%d values of %s did not fit the target, and were loaded rounded or as NULL.", values, table)
}

func mismatchAction(table string) string {
	return "Run `" + job.Command("reconcile", table, "--level", "values") + "`, then close the period again."
}

// noteClose moves a period to the list that its latest close belongs in.
func noteClose(unsigned, mismatched []string, c job.Closed) (_, _ []string) {
	const remembered = 24
	unsigned, mismatched = without(unsigned, c.Period), without(mismatched, c.Period)
	if c.Matched {
		return append(unsigned[max(0, len(unsigned)-remembered):], c.Period), mismatched
	}
	return unsigned, append(mismatched[max(0, len(mismatched)-remembered):], c.Period)
}

func (t *table) failed(ctx workflow.Context, ticket *Ticket, f Failure) {
	if !readsRows(ticket) {
		return
	}
	name, kind := ticket.Job.Request.Name(), job.AlertFailure
	if f.RolledBack {
		kind = job.AlertRollback
	} else if f.Gate {
		kind = job.AlertGate
	}
	cause, remedy, found := strings.Cut(f.Message, "\n  ")
	if !found {
		remedy = "see " + t.statusCommand() + " and the worker's log"
	}
	t.raise(ctx, Raised{kind, name}, fmt.Sprintf("The %s of %s failed: %s", name, t.id(), cause), failureAction+remedy)
}

// review looks at a job that succeeded for what a person should hear of.
func (t *table) review(ctx workflow.Context, ticket *Ticket, result Result) {
	if ticket.kind() == job.Inspect {
		return
	}
	request, counts := ticket.Job.Request, ticket.Job.Counts
	for _, kind := range []job.AlertKind{job.AlertFailure, job.AlertRollback, job.AlertGate} {
		t.clear(ctx, kind, request.Name())
	}
	if t.isGroup() {
		counts = job.Counts{} // Its members have had their alerts.
	}
	if counts.Drift > 0 {
		t.send(ctx, job.AlertDrift, fmt.Sprintf("The %s of %s repaired %d rows that no sync would have brought.", request.Name(), t.id(), counts.Drift), driftAction)
	}
	if counts.BadValues > 0 {
		t.raise(ctx, Raised{Kind: job.AlertBadValues}, badValuesMessage(t.id(), counts.BadValues), badValuesAction)
	} else if ticket.kind() == job.Sync {
		t.forget(job.AlertBadValues, "")
	}
	if result.Closed != nil {
		t.reviewClose(ctx, *result.Closed)
	}
	if result.Window != nil {
		t.reviewVolume(ctx, ticket, *result.Window)
	}
	if advancesWatermark(request) {
		t.reviewFreshness(ctx, ticket, result)
	}
}

func (t *table) reviewClose(ctx workflow.Context, c job.Closed) {
	name := fmt.Sprintf("The %s close of %s (revision %d)", c.Period, t.id(), c.Revision)
	if t.Unsigned, t.Mismatched = noteClose(t.Unsigned, t.Mismatched, c); !c.Matched {
		t.send(ctx, job.AlertMismatch, name+" does not match the source.", mismatchAction(t.id()))
		return
	}
	t.send(ctx, job.AlertUnsigned, name+" matches the source, and awaits a signature.", fmt.Sprintf("Read it with `%s`, then run `%s`.",
		job.Command("close "+c.Period, t.id(), "--show"), job.Command("signoff "+c.Period, t.id(), "--by", "NAME", "--evidence", c.Hash[:12])))
}

func (t *table) reviewVolume(ctx workflow.Context, ticket *Ticket, v job.Volume) {
	usual, known := job.Usual(t.Recent, v.Span)
	t.Recent = append(t.Recent[max(0, len(t.Recent)-job.RecentWindows+1):], v)
	if !known || v.Rows < max(volumeFactor*usual, volumeFloor) {
		t.forget(job.AlertVolume, "")
		return
	}
	message := fmt.Sprintf("A window of %s had %d rows, where about %d are usual for the time that it covers.", t.id(), v.Rows, usual)
	ticket.Warnings = append(ticket.Warnings, message)
	t.raise(ctx, Raised{Kind: job.AlertVolume}, message, "They have been loaded. Check that a bulk update in the source was intended; set max_rows to hold such a window before it is read.")
}

func (t *table) reviewFreshness(ctx workflow.Context, ticket *Ticket, result Result) {
	settings, mark := t.Settings.Table, t.Position.Mark
	// A sync from a standby that is behind is only as fresh as what that has replayed.
	if fresh := workflow.Now(ctx).Add(-mark.Behind); fresh.After(t.FreshAt) {
		t.FreshAt = fresh
	}
	t.Due, t.Reseeded, t.WasReset = time.Time{}, false, false
	t.resolve(ctx, t.forget(job.AlertAtRisk, ""))
	t.clear(ctx, job.AlertMissed, "")
	if settings.MaxStaleness == 0 || mark.Behind < settings.MaxStaleness {
		t.clear(ctx, job.AlertStale, "")
	}

	behind := mark.Clock.Sub(mark.At)
	pinned := fmt.Sprintf("The watermark of %s is pinned %s behind the source by %s.", t.id(), behind.Round(time.Second), mark.PinnedBy)
	if mark.LongPinnedBy() != "" {
		ticket.Warnings = append(ticket.Warnings, pinned)
	}
	if behind > max(settings.Overlap, pinFloor) {
		t.raise(ctx, Raised{Kind: job.AlertPinned}, pinned, "No change is lost, but each sync reads more until that transaction ends. Have its owner commit it or roll it back.")
	} else {
		t.clear(ctx, job.AlertPinned, "")
	}
	t.reviewSlot(ctx, result.RetainedWAL)
}

func (t *table) checkProjection(ctx workflow.Context, p job.Progress) {
	if !t.Due.IsZero() && p.EndsAt.After(t.Due) {
		t.raise(ctx, Raised{Kind: job.AlertAtRisk}, fmt.Sprintf("The %s of %s is projected to end at %s, after its deadline of %s.",
			p.Name, t.id(), p.EndsAt.UTC().Format(time.RFC3339), t.Due.UTC().Format(time.RFC3339)),
			"Warn those who read the replica. To speed it up, raise max_rows_per_second or backfill.parallel and run `tidemark apply`.")
	}
}

func (t *table) missedDeadline(ctx workflow.Context) {
	t.raise(ctx, Raised{Kind: job.AlertMissed}, fmt.Sprintf("%s has missed its deadline of %s.", t.id(), t.Due.UTC().Format(time.RFC3339)),
		"Warn those who read the replica, and see what its sync is waiting for with "+t.statusCommand()+".")
	t.Due = time.Time{}
}

// staleAt is when the table goes stale, or zero if it cannot or already has.
func (t *table) staleAt() time.Time {
	limit := t.Settings.Table.MaxStaleness
	if limit == 0 || slices.Contains(t.Raised, Raised{Kind: job.AlertStale}) {
		return time.Time{}
	}
	return t.FreshAt.Add(limit)
}

func (t *table) wentStale(ctx workflow.Context) {
	if mark := t.Position.Mark; mark.Behind > 0 && t.LastRun != nil && t.LastRun.Ending == job.Succeeded {
		t.raise(ctx, Raised{Kind: job.AlertStale}, fmt.Sprintf("%s is older than max_staleness (%s). At its last sync the source, a standby, had replayed nothing after %s.",
			t.id(), t.Settings.Table.MaxStaleness, mark.Clock.UTC().Format(time.RFC3339)), "Have the standby's replay, and its connection to the primary, looked at; then see "+t.statusCommand()+".")
		return
	}
	t.raise(ctx, Raised{Kind: job.AlertStale}, fmt.Sprintf("No sync of %s has succeeded since %s, which is longer than max_staleness (%s).",
		t.id(), t.FreshAt.UTC().Format(time.RFC3339), t.Settings.Table.MaxStaleness),
		"Run `"+job.Command("status", t.id(), "--check")+"`: it finds holds, pauses, missing schedules and absent workers.")
}
