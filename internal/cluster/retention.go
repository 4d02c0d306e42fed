package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"go.temporal.io/api/namespace/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"golang.org/x/time/rate"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/tidemark-dev/tidemark/internal/localtemporal"
	"github.com/tidemark-dev/tidemark/workflows"
)

// The embedded server's host deletes old runs itself, and leaves the namespace's retention long. Temporal sets a run's
// timer when the run closes, so a shorter retention would miss all earlier runs. And after a long stop, that timer can
// delete a job before its table has been told of its end. DeleteWorkflowExecution waits for that.

const (
	// deletesPerSecond leaves SQLite's one connection to the jobs while a backlog is deleted.
	deletesPerSecond = 100
	// commandGrace keeps an outcome for a command that was suspended, or that lost its host.
	commandGrace = 24 * time.Hour
)

// keepRetention deletes old runs, at once and then from time to time, until it is stopped.
func (l *Link) keepRetention(ctx context.Context, retention time.Duration) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for ctx.Err() == nil {
			err := errors.Join(l.setNamespaceRetention(ctx, max(retention, localtemporal.NamespaceRetention)), l.deleteExpired(ctx, time.Now(), retention))
			if err != nil && ctx.Err() == nil {
				slog.Warn("old runs were not deleted from Temporal; that is tried again later", "error", err)
			}
			select {
			case <-ctx.Done():
			case <-time.After(min(max(retention/10, time.Second), time.Hour)):
			}
		}
	}()
	return func() {
		cancel()
		<-stopped
	}
}

func (l *Link) setNamespaceRetention(ctx context.Context, retention time.Duration) error {
	service := l.Client.WorkflowService()
	described, err := service.DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: l.Namespace})
	if err != nil || described.GetConfig().GetWorkflowExecutionRetentionTtl().AsDuration() == retention {
		return err
	}
	_, err = service.UpdateNamespace(ctx, &workflowservice.UpdateNamespaceRequest{
		Namespace: l.Namespace, Config: &namespace.NamespaceConfig{WorkflowExecutionRetentionTtl: durationpb.New(retention)},
	})
	return err
}

// deleteExpired deletes the runs that closed more than the retention before now, and that nothing reads any more.
func (l *Link) deleteExpired(ctx context.Context, now time.Time, retention time.Duration) error {
	pace := rate.NewLimiter(deletesPerSecond, deletesPerSecond)
	// A query that names no division leaves out the schedules' own workflows.
	request := &workflowservice.ListWorkflowExecutionsRequest{PageSize: deletesPerSecond, Query: fmt.Sprintf(
		"CloseTime < '%s' AND ExecutionStatus != 'Running' AND (TemporalNamespaceDivision IS NULL OR TemporalNamespaceDivision = 'TemporalScheduler')",
		now.Add(-retention).UTC().Format(time.RFC3339Nano))}
	for more := true; more; more = len(request.NextPageToken) > 0 {
		page, err := l.Client.ListWorkflow(ctx, request)
		if err != nil {
			return err
		}
		for _, run := range page.GetExecutions() {
			if err := pace.Wait(ctx); err != nil {
				return err
			}
			needed, err := l.isNeeded(ctx, run, now)
			if err == nil && !needed {
				_, err = l.Client.WorkflowService().DeleteWorkflowExecution(ctx,
					&workflowservice.DeleteWorkflowExecutionRequest{Namespace: l.Namespace, WorkflowExecution: run.GetExecution()})
			}
			if _, gone := errors.AsType[*serviceerror.NotFound](err); err != nil && !gone {
				return err
			}
		}
		request.NextPageToken = page.GetNextPageToken()
	}
	return nil
}

// isNeeded reports whether a command may still read a run that has closed.
func (l *Link) isNeeded(ctx context.Context, run *workflow.WorkflowExecutionInfo, now time.Time) (bool, error) {
	switch run.GetType().GetName() {
	case workflows.RequestWorkflow:
		_, isTick := run.GetSearchAttributes().GetIndexedFields()["TemporalScheduledById"]
		return !isTick && now.Sub(run.GetCloseTime().AsTime()) < commandGrace, nil
	// The latest run tells `status` that a table was cancelled or terminated, and a long `sync` how its hooks ended.
	case workflows.TableWorkflow, workflows.GroupWorkflow, workflows.HooksWorkflow:
		latest, err := l.Client.DescribeWorkflowExecution(ctx, run.GetExecution().GetWorkflowId(), "")
		if _, gone := errors.AsType[*serviceerror.NotFound](err); gone {
			return false, nil
		}
		return latest.GetWorkflowExecutionInfo().GetExecution().GetRunId() == run.GetExecution().GetRunId(), err
	}
	return false, nil
}
