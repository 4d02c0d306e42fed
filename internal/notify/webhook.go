package notify

import (
	"context"

	"github.com/tidemark-dev/tidemark/job"
)

type webhookMessage struct {
	job.Alert
	// Text is for receivers that show one field and ignore the rest.
	Text string `json:"text"`
}

type webhook struct{ receiver }

func (w webhook) send(ctx context.Context, alert job.Alert) error {
	alert.Incident, alert.Resolves = "", nil
	a, err := post(ctx, w.receiver, alert.ID, webhookMessage{Alert: alert, Text: line(alert)})
	if err != nil {
		return err
	}
	return w.failure(a, checkURL)
}
