package starter

import (
	"context"
	"fmt"

	"go.temporal.io/api/enums/v1"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/job"
)

// stuckAttempts allows for a workflow task that a dying worker took with it, and for one that a signal overtook.
const stuckAttempts = 3

// Health returns what a table's workflow cannot say of itself: that it was cancelled or terminated, or that it
// or its job is stuck. It is empty if none is so. running is the table's running job, if it has one.
func (s *Starter) Health(ctx context.Context, table config.Table, running *job.Progress) (job.Attention, error) {
	described, err := s.Client.DescribeWorkflowExecution(ctx, s.tableID(s.Config.UnitOf(table)), "")
	switch described.GetWorkflowExecutionInfo().GetStatus() {
	case enums.WORKFLOW_EXECUTION_STATUS_CANCELED:
		return job.AttentionCancelled, nil
	case enums.WORKFLOW_EXECUTION_STATUS_TERMINATED:
		return job.AttentionTerminated, nil
	}
	if err == nil && running != nil && described.GetPendingWorkflowTask().GetAttempt() < stuckAttempts {
		described, err = s.Client.DescribeWorkflowExecution(ctx, running.Workflow, "")
	}
	switch {
	case err != nil && !isNotFound(err):
		return "", fmt.Errorf("read the workflow of %s: %w", table.ID(), err)
	case described.GetPendingWorkflowTask().GetAttempt() >= stuckAttempts:
		return job.AttentionStuck, nil
	}
	return "", nil
}
