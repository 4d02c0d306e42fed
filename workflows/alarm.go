package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"
)

// alarm is the one timer that a table keeps.
type alarm struct {
	at     time.Time
	cancel workflow.CancelFunc
}

// setAlarm wakes the table when a pause ends, a deadline passes, it goes stale or its slot is due a
// look. A run that never starts never fails, so these cannot wait for a job.
func (t *table) setAlarm(ctx workflow.Context) {
	var next time.Time
	for _, at := range []time.Time{t.PausedUntil, t.Due, t.staleAt(), t.slotDue(), t.memberPauseEnd()} {
		if !at.IsZero() && (next.IsZero() || at.Before(next)) {
			next = at
		}
	}
	// An alarm that rings early is set again, which is cheaper than moving it after every sync.
	if next.IsZero() || !t.alarm.at.IsZero() && !t.alarm.at.After(next) {
		return
	}
	if t.alarm.cancel != nil {
		t.alarm.cancel()
	}
	timer, cancel := workflow.WithCancel(ctx)
	t.alarm = alarm{next, cancel}
	t.events.AddFuture(workflow.NewTimer(timer, max(next.Sub(workflow.Now(ctx)), time.Millisecond)), func(f workflow.Future) {
		if f.Get(ctx, nil) == nil {
			t.alarm = alarm{}
		}
	})
}

// expire acts on the times that have come.
func (t *table) expire(ctx workflow.Context) {
	passed := func(at time.Time) bool { return !at.IsZero() && !at.After(workflow.Now(ctx)) }
	if passed(t.PausedUntil) {
		t.Paused, t.PausedUntil = false, time.Time{}
	}
	t.endMemberPauses(workflow.Now(ctx))
	if passed(t.Due) {
		t.missedDeadline(ctx)
	}
	if passed(t.staleAt()) {
		t.wentStale(ctx)
	}
	if passed(t.slotDue()) {
		t.measureSlot(ctx)
	}
}
