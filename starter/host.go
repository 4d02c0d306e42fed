package starter

import (
	"context"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/workflows"
)

// Settle waits, briefly, until no workflow task of a table is under way. An embedded server that stopped
// in the middle of one would make the next command wait for it to time out.
func (s *Starter) Settle(ctx context.Context, table config.Table) {
	for ctx.Err() == nil {
		described, err := s.Client.DescribeWorkflowExecution(ctx, s.tableID(table), "")
		if err != nil || described.GetPendingWorkflowTask() == nil {
			return
		}
		time.Sleep(2 * time.Millisecond)
	}
}

// Reclaim fails the steps that a table's job and its hooks had under way, so that they are retried at once instead of
// after their heartbeat timeout. It is for a new embedded host, which knows that their worker is gone.
func (s *Starter) Reclaim(ctx context.Context, table config.Table) {
	if s.Config.HasHooks(table) {
		s.reclaim(ctx, workflows.HooksID(s.Config.Name, table.ID()))
	}
	status, err := s.Status(ctx, table)
	if err != nil || status == nil {
		return
	}
	if status.Running != nil {
		s.reclaim(ctx, status.Running.Workflow)
	}
	for _, running := range status.MemberJobs {
		s.reclaim(ctx, running.Workflow)
	}
}

func (s *Starter) reclaim(ctx context.Context, id string) {
	described, err := s.Client.DescribeWorkflowExecution(ctx, id, "")
	if err != nil {
		return
	}
	gone := temporal.NewApplicationErrorWithOptions("the worker stopped", "interrupted", temporal.ApplicationErrorOptions{NextRetryDelay: time.Millisecond})
	for _, step := range described.GetPendingActivities() {
		if step.GetState() != enums.PENDING_ACTIVITY_STATE_SCHEDULED {
			_ = s.Client.CompleteActivityByID(ctx, s.Namespace, id, "", step.GetActivityId(), nil, gone) // The timeout remains.
		}
	}
}
