package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/job"
)

// StateFormat is the version of State, job.Settings and Ask.
const StateFormat = 1

// methodsFormat is the version of a State and job.Settings that use a setting which a worker of
// the first release would ignore.
const methodsFormat = 2

// groupFormat is the version of those of a group and its members.
const groupFormat = 3

// NewestFormat is the highest version that this build writes and reads.
const NewestFormat = groupFormat

// FormatOf returns the lowest version that can hold a table's settings.
func FormatOf(table config.Table) int {
	if table.Group != "" {
		return groupFormat
	}
	if table.FromXmin || table.CursorUnit != "" || len(table.MoreCursors) > 0 || table.Close.PeriodTimezone != "" || len(table.After) > 0 {
		return methodsFormat
	}
	return StateFormat
}

// maxTableEvents makes a table's workflow continue as new, long before Temporal's limits.
const maxTableEvents = 1500

// State is all that a table's workflow carries across continue-as-new. It starts from Format, Settings
// and Position.Owner.
type State struct {
	Format   int           `json:"format"`
	Settings job.Settings  `json:"settings"`
	Position job.Position  `json:"position"`
	Standing *job.Standing `json:"standing,omitempty"`

	Queue []*Ticket `json:"queue,omitempty"`
	Hold  *job.Hold `json:"hold,omitempty"`
	// HeldTicket is the job that a guard stopped.
	HeldTicket  *Ticket   `json:"held_ticket,omitempty"`
	Paused      bool      `json:"paused,omitempty"`
	PausedUntil time.Time `json:"paused_until,omitzero"`

	// FreshAt is when a sync last succeeded. Due is the deadline of the first one asked for since.
	FreshAt time.Time    `json:"fresh_at"`
	Due     time.Time    `json:"due,omitzero"`
	Recent  []job.Volume `json:"recent,omitempty"`
	Rate    float64      `json:"rate,omitempty"`
	// Raised lists the alerts that have been sent and have not cleared.
	Raised []Raised `json:"raised,omitempty"`
	// MemberIncidents are those that alerts of members have opened.
	MemberIncidents []string `json:"member_incidents,omitempty"`
	// AlertsID is the workflow that was last given alerts to deliver.
	AlertsID string    `json:"alerts_id,omitempty"`
	Hooks    HookState `json:"hooks,omitzero"`

	// Reseeded and WasReset last until a sync has succeeded.
	Reseeded bool `json:"reseeded,omitempty"`
	WasReset bool `json:"was_reset,omitempty"`
	// AttentionSearchable says that the namespace has AttentionAttribute.
	AttentionSearchable bool `json:"attention_searchable,omitempty"`

	LastRun    *job.LastRun `json:"last_run,omitempty"`
	Refused    string       `json:"refused,omitempty"`
	RefusedAt  time.Time    `json:"refused_at,omitzero"`
	Mismatched []string     `json:"mismatched,omitempty"`
	Unsigned   []string     `json:"unsigned,omitempty"`
	// Watched are the changes to closed periods that an alert has told of.
	Watched     []job.ChangedPeriod `json:"watched,omitempty"`
	RetainedWAL int64               `json:"retained_wal,omitempty"`
	SlotSeenAt  time.Time           `json:"slot_seen_at,omitzero"`
	PickedUpAt  time.Time           `json:"picked_up_at,omitzero"`

	GroupState
}

// Table owns one table's watermark, and runs its jobs one at a time for as long as it is replicated.
func Table(cancellable workflow.Context, state State) error {
	// A cancellation is an event like any other, so the table can still stop its job and send an alert.
	ctx, _ := workflow.NewDisconnectedContext(cancellable)
	t, err := newTable(ctx, state, cancellationOf(cancellable))
	if err != nil {
		return err
	}
	for {
		t.release1.noticeUpgrade(ctx)
		if t.cancelled && t.release1.repeating() {
			return cancellable.Err()
		}
		t.noticeReset(ctx)
		t.expire(ctx)
		if t.cancelled {
			t.shutDown(ctx)
		}
		t.handOver()
		t.answerStopWaits(ctx)
		t.dispatch(ctx)
		t.dispatchMemberJobs(ctx)
		t.dispatchHooks(ctx)
		t.publishMembers(ctx)
		t.publish(ctx)
		t.flush(ctx)
		// No signal may be left unread, and nothing blocks between this check and the return.
		switch idle := t.running == nil && len(t.memberJobs) == 0 && !t.hasEvent(ctx); {
		case t.removed:
			return nil
		case idle && t.cancelled:
			return cancellable.Err()
		case idle && t.mustContinueAsNew(ctx) && t.isGroup():
			return workflow.NewContinueAsNewError(ctx, GroupWorkflow, t.State)
		case idle && t.mustContinueAsNew(ctx):
			return workflow.NewContinueAsNewError(ctx, TableWorkflow, t.State)
		}
		t.setAlarm(ctx)
		t.takeEvent(ctx)
	}
}

type table struct {
	State
	// events has the signals, the running job, the alarm and the cancellation.
	events       workflow.Selector
	cancellation workflow.Future
	running      *running
	// watchers wait for the running job to stop.
	watchers []string
	outbox   outbox
	alarm    alarm
	// published is the status that the memo holds.
	published  string
	alertsSent int
	removed    bool
	cancelled  bool
	run        run
	release1   release1Run
	// handingOver wait for the table's position.
	handingOver []string
	groupRun
}

func newTable(ctx workflow.Context, state State, cancellation workflow.Future) (*table, error) {
	if state.Format > NewestFormat {
		// An error would end the workflow. A panic fails only this task, which a newer worker then takes.
		panic("a newer Tidemark wrote this table's state: upgrade this worker")
	}
	t := &table{State: state, cancellation: cancellation, run: run{id: originalRunID(ctx)}, release1: release1RunOf(ctx)}
	if t.Position.Lineage == "" {
		t.Position.Lineage = t.run.id
		t.FreshAt, t.SlotSeenAt = workflow.Now(ctx), workflow.Now(ctx)
	}
	t.listen(ctx)
	t.indexMembers(ctx)
	return t, workflow.SetQueryHandler(ctx, StatusQuery, func() (job.Status, error) { return t.status(), nil })
}

func (t *table) id() string { return t.Settings.Table.ID() }

func (t *table) mustContinueAsNew(ctx workflow.Context) bool {
	info := workflow.GetInfo(ctx)
	return t.release1.upgraded || info.GetCurrentHistoryLength() > maxTableEvents || info.GetContinueAsNewSuggested()
}

// hasEvent counts each new workflow task as an event, because any task may be the first after a reset.
func (t *table) hasEvent(ctx workflow.Context) bool {
	return t.events.HasPending() || !t.release1.repeating() && (t.run.inNewTask(ctx) || len(unreadSignals(ctx)) > 0)
}

// takeEvent waits for one event, and handles it.
func (t *table) takeEvent(ctx workflow.Context) {
	if t.release1.repeating() {
		t.events.Select(ctx)
		return
	}
	_ = workflow.Await(ctx, func() bool { return t.hasEvent(ctx) }) // The context is never cancelled.
	t.noticeReset(ctx)
	if t.events.HasPending() {
		t.events.Select(ctx)
	} else {
		t.refuseUnknownSignals(ctx)
	}
}
