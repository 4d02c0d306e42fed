package notify

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/job"
)

const (
	summaryLimit = 1024
	// detailLimit keeps an event below PagerDuty's 512 KB, even if JSON spells each byte with six.
	detailLimit = 16 << 10
	// throttledWait is what PagerDuty's documentation asks for after a 429.
	throttledWait = 30 * time.Second
)

type pagerDuty struct {
	receiver
	settings config.PagerDuty
}

type event struct {
	RoutingKey string       `json:"routing_key"`
	Action     string       `json:"event_action"`
	DedupKey   string       `json:"dedup_key"`
	Payload    eventPayload `json:"payload,omitzero"`
}

type eventPayload struct {
	Summary   string        `json:"summary"`
	Source    string        `json:"source"`
	Severity  string        `json:"severity"`
	Timestamp time.Time     `json:"timestamp"`
	Component string        `json:"component"`
	Class     job.AlertKind `json:"class"`
	Details   eventDetails  `json:"custom_details"`
}

type eventDetails struct {
	Message string   `json:"message"`
	Action  string   `json:"action"`
	Tables  []string `json:"tables,omitempty"`
}

func (p pagerDuty) check(ctx context.Context) error {
	if _, err := p.settings.Key(); err != nil {
		return err
	}
	return p.receiver.check(ctx)
}

func (p pagerDuty) send(ctx context.Context, alert job.Alert) error {
	key, err := p.settings.Key()
	if err != nil {
		return fault.Wrap(fault.Setup, err, "")
	}
	for _, e := range eventsOf(alert) {
		e.RoutingKey = key
		a, err := post(ctx, p.receiver, alert.ID+"/"+e.DedupKey, e)
		if err != nil {
			return err
		}
		if a.status == http.StatusTooManyRequests {
			a.wait = max(a.wait, throttledWait)
		}
		if err := p.failure(a, "check routing_key, and that url is that of the account's region"); err != nil {
			return err
		}
	}
	return nil
}

func eventsOf(alert job.Alert) (events []event) {
	if alert.Kind == job.AlertRecovery {
		for _, incident := range alert.Resolves {
			events = append(events, event{Action: "resolve", DedupKey: token(alert, incident)})
		}
		return events
	}
	return []event{{Action: "trigger", DedupKey: token(alert, cmp.Or(alert.Incident, alert.ID)), Payload: eventPayload{
		Summary: shorten(line(alert), summaryLimit), Source: alert.Pipeline, Severity: severityOf(alert.Kind),
		Timestamp: alert.At.Truncate(time.Millisecond), Component: alert.Table, Class: alert.Kind,
		Details: eventDetails{shorten(alert.Message, detailLimit), shorten(alert.Action, detailLimit), alert.Tables},
	}}}
}

func severityOf(kind job.AlertKind) string {
	switch kind {
	case job.AlertUnsigned, job.AlertNewTables:
		return "info"
	case job.AlertVolume, job.AlertAtRisk, job.AlertPinned, job.AlertDrift, job.AlertBadValues, job.AlertReset:
		return "warning"
	default:
		return "error"
	}
}
