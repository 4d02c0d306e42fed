//go:build linux

package main

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
)

// button is one of the Temporal UI's. It reports whether the run took the press.
type button func(ctx context.Context, l *lane, run *common.WorkflowExecution) (bool, error)

func (u *unit) workflowID() string { return "tidemark/" + pipeline + "/" + u.id() }

// eventsOf lists the ids of a run's events of one type.
func (l *lane) eventsOf(ctx context.Context, run *common.WorkflowExecution, kind enums.EventType) (ids []int64, _ error) {
	events := l.client.GetWorkflowHistory(ctx, run.GetWorkflowId(), run.GetRunId(), false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for events.HasNext() {
		event, err := events.Next()
		if err != nil {
			return nil, err
		}
		if event.GetEventType() == kind {
			ids = append(ids, event.GetEventId())
		}
	}
	return ids, nil
}

// reset goes back by up to 30 workflow tasks, which is several jobs.
func reset(ctx context.Context, l *lane, run *common.WorkflowExecution) (bool, error) {
	points, err := l.eventsOf(ctx, run, enums.EVENT_TYPE_WORKFLOW_TASK_COMPLETED)
	if len(points) == 0 {
		return false, err
	}
	_, err = l.client.ResetWorkflowExecution(ctx, &workflowservice.ResetWorkflowExecutionRequest{
		Namespace: client.DefaultNamespace, WorkflowExecution: run, Reason: "chaos", RequestId: rand.Text(),
		WorkflowTaskFinishEventId: points[len(points)-1-l.random.IntN(min(len(points), 30))],
	})
	return err == nil, err
}

func terminate(ctx context.Context, l *lane, run *common.WorkflowExecution) (bool, error) {
	err := l.client.TerminateWorkflow(ctx, run.GetWorkflowId(), run.GetRunId(), "chaos")
	return err == nil, err
}

// cancelRun looks at the history, since Temporal also accepts the request for a run that has ended.
func cancelRun(ctx context.Context, l *lane, run *common.WorkflowExecution) (bool, error) {
	if err := l.client.CancelWorkflow(ctx, run.GetWorkflowId(), run.GetRunId()); err != nil {
		return false, err
	}
	requests, err := l.eventsOf(ctx, run, enums.EVENT_TYPE_WORKFLOW_EXECUTION_CANCEL_REQUESTED)
	return len(requests) > 0, err
}

// press presses a button on the run that choose picks, given a unit's workflow. A run that has ended is a miss.
func (l *lane) press(b button, u *unit, choose func(*workflowservice.DescribeWorkflowExecutionResponse) *common.WorkflowExecution) (hit bool, err error) {
	ctx, cancel := context.WithTimeout(l.ctx, patience)
	defer cancel()
	described, err := l.client.DescribeWorkflowExecution(ctx, u.workflowID(), "")
	if run := choose(described); err == nil && run != nil {
		hit, err = b(ctx, l, run)
	}
	if _, gone := errors.AsType[*serviceerror.NotFound](err); gone {
		return false, nil
	}
	return hit, err
}

// onJob presses a button on a running job: in its read, or a little later.
func onJob(b button) func(*lane) (bool, error) {
	return atRead(func(l *lane, r read) (bool, error) {
		if l.random.IntN(2) == 0 {
			defer close(r.held)
		} else {
			close(r.held)
			pause(l.ctx, between(l.random, 0, 200*time.Millisecond))
		}
		return l.press(b, r.unit, func(described *workflowservice.DescribeWorkflowExecutionResponse) *common.WorkflowExecution {
			for _, child := range described.GetPendingChildren() {
				if !slices.Contains([]string{"hooks", "alerts", "alert"}, strings.TrimPrefix(child.GetWorkflowTypeName(), "tidemark.")) && child.GetRunId() != "" {
					return &common.WorkflowExecution{WorkflowId: child.GetWorkflowId(), RunId: child.GetRunId()}
				}
			}
			return nil
		})
	})
}

// onUnit presses a button on the workflow of a table or a group whose job is reading. That leaves Temporal with
// some memory of it: a reset may go back to before the first load or a reseed.
func onUnit(b button, leaves memory) func(*lane) (bool, error) {
	return atRead(func(l *lane, r read) (bool, error) {
		u := r.unit
		// A command would wait a minute for a workflow that is terminated.
		u.driver.stop()
		defer l.drive(u)
		close(r.held)
		if u.memory == wiped {
			return false, nil
		}
		hit, err := l.press(b, u, func(described *workflowservice.DescribeWorkflowExecutionResponse) *common.WorkflowExecution {
			if info := described.GetWorkflowExecutionInfo(); info.GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_RUNNING {
				return info.GetExecution()
			}
			return nil
		})
		if !hit || err != nil {
			return false, err
		}
		// A reseed that is on its way may end the hold before any job meets it.
		sure := u.loaded && u.memory == intact
		if u.memory = doubtful; leaves == wiped && !l.within(patience, func() bool { return l.hasEnded(u) }) {
			return false, l.stuck("the workflow of " + u.id() + " does not end")
		}
		if leaves == wiped && sure {
			u.memory = wiped
			l.holdsDue.Add(1)
		}
		return true, nil
	})
}

func (l *lane) hasEnded(u *unit) bool {
	described, err := l.client.DescribeWorkflowExecution(l.ctx, u.workflowID(), "")
	return err == nil && described.GetWorkflowExecutionInfo().GetStatus() != enums.WORKFLOW_EXECUTION_STATUS_RUNNING
}
