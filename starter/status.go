package starter

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/job"
	"github.com/tidemark-dev/tidemark/workflows"
)

// Status reads a table's status from its workflow's memo, which needs no worker. It is nil if the
// table has no running workflow.
func (s *Starter) Status(ctx context.Context, table config.Table) (*job.Status, error) {
	statuses, _, err := s.Statuses(ctx, []config.Table{table})
	if err != nil {
		return nil, err
	}
	return statuses[0], nil
}

func (s *Starter) ownStatus(ctx context.Context, table config.Table) (*job.Status, error) {
	status := job.Status{Table: table.ID(), State: job.New, LoadedThrough: &time.Time{}}
	if running, err := memo(ctx, s, table, workflows.StatusMemo, &status); !running || err != nil {
		return nil, err
	}
	// An older memo lacks the field, and claimed its watermark.
	if status.LoadedThrough != nil && status.LoadedThrough.IsZero() {
		status.LoadedThrough = status.Watermark
	}
	return &status, nil
}

// Position reads how far a table's workflow has come. Without a workflow it holds only the owner.
func (s *Starter) Position(ctx context.Context, table config.Table) (job.Position, error) {
	position := job.Position{Owner: s.Owner}
	_, err := memo(ctx, s, table, workflows.PositionMemo, &position)
	return position, err
}

func memo[T any](ctx context.Context, s *Starter, table config.Table, field string, into *T) (running bool, err error) {
	info, err := s.running(ctx, table)
	return info != nil, cmp.Or(err, decodeMemo(s, info, table, field, into))
}

func decodeMemo[T any](s *Starter, info *workflow.WorkflowExecutionInfo, table config.Table, field string, into *T) (err error) {
	if payload := info.GetMemo().GetFields()[field]; payload != nil {
		if err = s.workflowConverter(s.tableID(table)).FromPayload(payload, into); err != nil {
			err = fault.Wrap(fault.Setup, fmt.Errorf("decode the %s of %s: %w", field, table.ID(), err),
				"if its workers have a payload codec, use a Starter with that Converter; the tidemark command has none")
		}
	}
	return err
}

// running describes a table's workflow, or returns nil if it has none that runs.
func (s *Starter) running(ctx context.Context, table config.Table) (*workflow.WorkflowExecutionInfo, error) {
	described, err := s.Client.DescribeWorkflowExecution(ctx, s.tableID(table), "")
	if err != nil && !isNotFound(err) {
		return nil, fmt.Errorf("read the workflow of %s: %w", table.ID(), err)
	}
	if info := described.GetWorkflowExecutionInfo(); info.GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_RUNNING {
		return info, nil
	}
	return nil, nil
}

// Unconfigured names the pipeline's tables and groups that have a running workflow, but are no longer in the config.
func (s *Starter) Unconfigured(ctx context.Context) (tables []string, err error) {
	configured := map[string]bool{}
	for _, table := range append(s.Config.Units(), s.Config.Tables...) {
		configured[table.ID()] = true
	}
	tables, err = s.listRunning(ctx)
	if tables = slices.DeleteFunc(tables, func(id string) bool { return configured[id] }); len(tables) == 0 {
		return nil, err
	}
	return tables, err
}

func (s *Starter) listRunning(ctx context.Context) (tables []string, err error) {
	request := &workflowservice.ListWorkflowExecutionsRequest{
		Query: "WorkflowType IN ('" + workflows.TableWorkflow + "', '" + workflows.GroupWorkflow + "') AND ExecutionStatus = 'Running'",
	}
	for more := true; more; more = len(request.NextPageToken) > 0 {
		page, err := s.Client.ListWorkflow(ctx, request)
		if err != nil {
			return nil, fmt.Errorf("list the tables' workflows: %w", err)
		}
		for _, listed := range page.GetExecutions() {
			id, ours := strings.CutPrefix(listed.GetExecution().GetWorkflowId(), workflows.TableID(s.Config.Name, ""))
			if ours {
				tables = append(tables, id)
			}
		}
		request.NextPageToken = page.GetNextPageToken()
	}
	slices.Sort(tables)
	return tables, nil
}

// Pulse adds up the heartbeats of a job's running steps. A step that is being retried waits, too.
func (s *Starter) Pulse(ctx context.Context, workflowID string) (pulse job.Heartbeat) {
	described, err := s.Client.DescribeWorkflowExecution(ctx, workflowID, "")
	if err != nil {
		return pulse
	}
	for _, step := range described.GetPendingActivities() {
		var beat job.Heartbeat
		if step.GetState() != enums.PENDING_ACTIVITY_STATE_SCHEDULED {
			origin := converter.ActivitySerializationContext{
				Namespace: s.Namespace, WorkflowID: workflowID, WorkflowType: described.GetWorkflowExecutionInfo().GetType().GetName(),
				ActivityType: step.GetActivityType().GetName(), TaskQueue: step.GetActivityOptions().GetTaskQueue().GetName(),
			}
			_ = s.converterFor(origin).FromPayloads(step.GetHeartbeatDetails(), &beat) // None yet is no progress.
		} else if failure := step.GetLastFailure(); failure.GetApplicationFailureInfo().GetType() == string(fault.Transient) {
			cause, _, _ := strings.Cut(failure.GetMessage(), "\n")
			beat.Waiting = "to try again after: " + cause
		}
		pulse.Rows += beat.Rows
		pulse.Waiting = cmp.Or(pulse.Waiting, beat.Waiting)
	}
	return pulse
}
