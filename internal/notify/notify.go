// Package notify delivers alerts to webhooks, Slack, Microsoft Teams, PagerDuty and email.
package notify

import (
	"context"
	"slices"
	"time"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/job"
)

// attemptTimeout ends an attempt before Temporal would begin the next.
const attemptTimeout = 25 * time.Second

// route is one way to deliver alerts.
type route interface {
	// check finds a setting with which send must fail. It contacts nobody.
	check(ctx context.Context) error
	send(ctx context.Context, alert job.Alert) error
}

func routeOf(e config.Endpoint) route {
	switch {
	case e.Slack.IsSet():
		return slack{receiver{"notify.slack", e.Slack}}
	case e.Teams.IsSet():
		return teams{receiver{"notify.teams", e.Teams}}
	case e.PagerDuty != nil:
		return pagerDuty{receiver{"notify.pagerduty.url", e.PagerDuty.URL}, *e.PagerDuty}
	case e.Email != nil:
		return email{*e.Email}
	default:
		return webhook{receiver{"notify.webhook", e.Webhook}}
	}
}

// Check finds an endpoint that no alert could reach, such as one whose variable is unset. It sends nothing.
func Check(ctx context.Context, endpoints []config.Endpoint) error {
	for _, endpoint := range endpoints {
		if err := routeOf(endpoint).check(ctx); err != nil {
			return fault.Wrap(fault.Usage, err, "")
		}
	}
	return nil
}

// Send makes one attempt to deliver an alert, if the endpoint takes its kind. Its errors hold no secret, and no part of a URL.
func Send(ctx context.Context, endpoint config.Endpoint, alert job.Alert) error {
	if !takes(endpoint, alert) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	return routeOf(endpoint).send(ctx, alert)
}

func takes(e config.Endpoint, alert job.Alert) bool {
	listed := func(kind job.AlertKind) bool { return len(e.Kinds) == 0 || slices.Contains(e.Kinds, string(kind)) }
	if e.PagerDuty != nil && alert.Kind == job.AlertRecovery {
		// The incident may be from before kinds changed, and PagerDuty ignores a resolve of one that it does not have.
		return true
	}
	return !alert.Quiet && listed(alert.Kind) && (alert.Ends == "" || listed(alert.Ends))
}
