package starter

import (
	"context"
	"time"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/workflows"
)

// HooksSince returns the id to Await of the workflow that runs the hooks of a table or a group, if that is running
// or has ended after an instant. Otherwise it is empty.
func (s *Starter) HooksSince(ctx context.Context, unit config.Table, since time.Time) (string, error) {
	if !s.Config.HasHooks(unit) {
		return "", nil
	}
	id := workflows.HooksID(s.Config.Name, unit.ID())
	described, err := s.Client.DescribeWorkflowExecution(ctx, id, "")
	if isNotFound(err) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	if ended := described.GetWorkflowExecutionInfo().GetCloseTime(); ended != nil && ended.AsTime().Before(since) {
		return "", nil
	}
	return id, nil
}
