package starter

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/job"
	"github.com/tidemark-dev/tidemark/workflows"
)

// Schedule is one that the config asks for.
type Schedule struct {
	ID      string
	Table   config.Table
	When    config.Schedule
	Request job.Request
}

// SchedulesOf lists the schedules of a table or a group. Those of a member are its group's.
func SchedulesOf(c *config.Config, table config.Table) []Schedule {
	if group := c.Group(table.Group); group != nil {
		return groupSchedules(c.Name, c.UnitOf(table), group.Entries)
	}
	return Schedules(c.Name, table)
}

// Schedules lists the schedules that the config gives a table itself. A member has none.
func Schedules(pipeline string, table config.Table) (schedules []Schedule) {
	if table.IsMember() {
		return nil
	}
	for _, s := range []Schedule{
		{ID: "sync", When: table.Schedule, Request: job.Request{Kind: job.Sync}},
		{ID: "quick", When: table.Reconcile.Quick, Request: job.Request{Kind: job.Reconcile, Level: job.Quick}},
		{ID: "hashes", When: table.Reconcile.Hashes, Request: job.Request{Kind: job.Reconcile, Level: job.Hashes}},
		{ID: "values", When: table.Reconcile.Values, Request: job.Request{Kind: job.Reconcile, Level: job.Values}},
		{ID: "close", When: table.Close.Schedule, Request: job.Request{Kind: job.Close}},
	} {
		if s.When != (config.Schedule{}) {
			s.ID, s.Table = schedulePrefix(pipeline, table)+s.ID, table
			schedules = append(schedules, s)
		}
	}
	return schedules
}

// schedulePrefix starts the ids of a table's schedules. Temporal's own scheduler puts the id in a gRPC header, so it
// never fires one that is not ASCII.
func schedulePrefix(pipeline string, table config.Table) string {
	return workflows.TableID(pipeline, notASCII.ReplaceAllStringFunc(table.ID(), url.PathEscape)) + "/"
}

var notASCII = regexp.MustCompile(`[^ -~]+`)

// CheckSchedules refuses a zoned time that daylight saving would skip or repeat, and a close that would
// come before its month has ended.
func CheckSchedules(c *config.Config) error {
	var errs []error
	for _, table := range c.Units() {
		for _, s := range SchedulesOf(c, table) {
			err := s.When.CheckDaylightSaving(time.Now())
			if err == nil && s.Request.Kind == job.Close {
				err = checkMonthHasEnded(s.When, c.Timezone)
			}
			if err != nil {
				errs = append(errs, fmt.Errorf("the %s schedule of %s: %w", s.Request.Name(), table.ID(), err))
			}
		}
	}
	return errors.Join(errs...)
}

// checkMonthHasEnded catches a monthly schedule whose first of the month is the periods' last. It would
// close the month before the one that was meant, every time.
func checkMonthHasEnded(when config.Schedule, timezone string) error {
	own, ownErr := time.LoadLocation(when.Zone)
	periods, periodsErr := time.LoadLocation(timezone)
	if err := errors.Join(ownErr, periodsErr); err != nil {
		return err
	}
	at := when.Next(time.Now())
	for range 12 {
		next := when.Next(at)
		if at.In(own).Day() == 1 && at.In(periods).Day() > 2 && next.Sub(at) > 7*24*time.Hour {
			return fault.New(fault.Usage, fmt.Sprintf("%q fires at %s in %s, before the month has ended there", when, at.In(periods).Format("15:04 on 2 January"), timezone),
				fmt.Sprintf("use %q", config.Schedule{Cron: when.Cron, Zone: timezone}))
		}
		at = next
	}
	return nil
}

// note says what a schedule was made from. Temporal rewrites a cron expression, so the note is what
// tells whether the config has changed.
func (s Schedule) note(taskQueue string) string {
	return fmt.Sprintf("%s on %s, by tidemark apply", s.When, taskQueue)
}

// Change is one difference between the config and Temporal's schedules.
type Change struct {
	// Action is create, update or remove.
	Action string `json:"action"`
	ID     string `json:"schedule"`
	When   string `json:"when,omitempty"`

	schedule Schedule
}

// existing returns the notes of the pipeline's schedules, by id. A paused one has none, so that it counts as changed.
func (s *Starter) existing(ctx context.Context) (map[string]string, error) {
	notes := map[string]string{}
	list, err := s.Client.ScheduleClient().List(ctx, client.ScheduleListOptions{})
	for err == nil && list.HasNext() {
		var entry *client.ScheduleListEntry
		if entry, err = list.Next(); err == nil && strings.HasPrefix(entry.ID, workflows.TableID(s.Config.Name, "")) {
			if notes[entry.ID] = entry.Note; entry.Paused {
				notes[entry.ID] = ""
			}
		}
	}
	if err != nil {
		return nil, fmt.Errorf("list the schedules: %w", err)
	}
	return notes, nil
}

// ScheduleChanges compares the pipeline's schedules with the config's.
func (s *Starter) ScheduleChanges(ctx context.Context) ([]Change, error) {
	notes, err := s.existing(ctx)
	if err != nil {
		return nil, err
	}
	return ChangesFrom(s.Config, notes), nil
}

// ChangesFrom compares a config's schedules with existing ones, given as their notes by id.
func ChangesFrom(c *config.Config, notes map[string]string) (changes []Change) {
	for _, table := range c.Units() {
		for _, schedule := range SchedulesOf(c, table) {
			change := Change{Action: "update", ID: schedule.ID, When: schedule.When.String(), schedule: schedule}
			note, exists := notes[schedule.ID]
			if !exists {
				change.Action = "create"
			}
			if note != schedule.note(c.Temporal.TaskQueue) {
				changes = append(changes, change)
			}
			delete(notes, schedule.ID)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(notes)) {
		changes = append(changes, Change{Action: "remove", ID: id})
	}
	return changes
}

// ApplyConfig makes Temporal's table workflows and schedules match the config, and returns how the schedules
// changed. It reads no rows, needs no worker, and is safe to repeat.
func (s *Starter) ApplyConfig(ctx context.Context) ([]Change, error) {
	if err := CheckSchedules(s.Config); err != nil {
		return nil, err
	}
	// The workflows come first, since a tick never starts one.
	for _, table := range s.Config.Units() {
		if err := s.Configure(ctx, table); err != nil {
			return nil, err
		}
	}
	if err := s.retireUnloaded(ctx); err != nil {
		return nil, err
	}
	changes, err := s.ScheduleChanges(ctx)
	for i := 0; err == nil && i < len(changes); i++ {
		err = s.Apply(ctx, changes[i])
	}
	return changes, err
}

// Apply makes a change. Listings lag, so it does not trust that a schedule is missing or present.
func (s *Starter) Apply(ctx context.Context, change Change) (err error) {
	schedules := s.Client.ScheduleClient()
	handle := schedules.GetHandle(ctx, change.ID)
	if change.Action == "remove" {
		if err = handle.Delete(ctx); isNotFound(err) {
			return nil
		}
		return err
	}
	options := s.options(change.schedule)
	if _, err = schedules.Create(ctx, options); errors.Is(err, temporal.ErrScheduleAlreadyRunning) {
		err = handle.Update(ctx, client.ScheduleUpdateOptions{DoUpdate: func(client.ScheduleUpdateInput) (*client.ScheduleUpdate, error) {
			return &client.ScheduleUpdate{Schedule: &client.Schedule{
				Action: options.Action, Spec: &options.Spec, State: &client.ScheduleState{Note: options.Note},
				Policy: &client.SchedulePolicies{Overlap: options.Overlap, CatchupWindow: options.CatchupWindow},
			}}, nil
		}})
	}
	if err != nil {
		return fault.Wrap(fault.Setup, fmt.Errorf("%s the schedule %s: %w", change.Action, change.ID, err), "run `tidemark apply` again once that is cured")
	}
	return nil
}

func (s *Starter) options(schedule Schedule) client.ScheduleOptions {
	// A tick that Temporal missed while it was down still fires, unless it is long out of date.
	spec, catchUp := client.ScheduleSpec{TimeZoneName: schedule.When.Zone}, 12*time.Hour
	if every := schedule.When.Every; every > 0 {
		spec.Intervals, catchUp = []client.ScheduleIntervalSpec{{Every: every}}, min(max(every, 10*time.Second), catchUp)
	} else {
		spec.CronExpressions = []string{schedule.When.Cron}
	}
	if schedule.Request.Kind == job.Close {
		catchUp = 7 * 24 * time.Hour
	}
	ask := workflows.Ask{Format: workflows.StateFormat, Pipeline: s.Config.Name, Table: schedule.Table.ID(), Request: schedule.Request, Scheduled: true}
	return client.ScheduleOptions{
		ID: schedule.ID, Spec: spec, Note: schedule.note(s.Config.Temporal.TaskQueue),
		Overlap: enums.SCHEDULE_OVERLAP_POLICY_SKIP, CatchupWindow: catchUp,
		Action: &client.ScheduleWorkflowAction{
			ID: schedule.ID, Workflow: workflows.RequestWorkflow, TaskQueue: s.Config.Temporal.TaskQueue, WorkflowTaskTimeout: s.TaskTimeout,
			Args: []any{ask}, // The SDK's signature.
		},
	}
}

// RemoveSchedules deletes every schedule that a table or a group can have.
func (s *Starter) RemoveSchedules(ctx context.Context, table config.Table) error {
	every := config.Schedule{Every: time.Hour}
	table.Schedule, table.Reconcile, table.Close.Schedule = every, config.Reconcile{Quick: every, Hashes: every, Values: every}, every
	ids := map[string]string{}
	if table.IsGroup() {
		existing, err := s.existing(ctx)
		if err != nil {
			return err
		}
		maps.DeleteFunc(existing, func(id, _ string) bool { return !strings.HasPrefix(id, s.tableID(table)+"/") })
		ids = existing
	}
	for _, schedule := range Schedules(s.Config.Name, table) {
		ids[schedule.ID] = ""
	}
	for id := range ids {
		if err := s.Apply(ctx, Change{Action: "remove", ID: id}); err != nil {
			return fmt.Errorf("remove the schedule %s: %w", id, err)
		}
	}
	return nil
}
