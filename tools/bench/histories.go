package main

import (
	"context"
	"errors"
	"log/slog"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
)

// historySizes are the greatest among a server's workflows. An event is larger than any of its payloads.
type historySizes struct {
	events, history, event int
}

func (largest *historySizes) read(ctx context.Context, address string) error {
	c, err := client.DialContext(ctx, client.Options{HostPort: address, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))})
	if err != nil {
		return err
	}
	defer c.Close()
	for request := (&workflowservice.ListWorkflowExecutionsRequest{}); ; {
		page, err := c.ListWorkflow(ctx, request)
		if err != nil {
			return err
		}
		for _, run := range page.GetExecutions() {
			id := run.GetExecution()
			if err := largest.add(c.GetWorkflowHistory(ctx, id.GetWorkflowId(), id.GetRunId(), false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)); err != nil {
				return err
			}
		}
		if request.NextPageToken = page.GetNextPageToken(); len(request.NextPageToken) == 0 {
			break
		}
	}
	if largest.events == 0 {
		return errors.New("the worker's Temporal lists no workflow")
	}
	return nil
}

func (largest *historySizes) add(history client.HistoryEventIterator) error {
	var events, size int
	for ; history.HasNext(); events++ {
		event, err := history.Next()
		if err != nil {
			return err
		}
		size, largest.event = size+event.Size(), max(largest.event, event.Size())
	}
	largest.events, largest.history = max(largest.events, events), max(largest.history, size)
	return nil
}
