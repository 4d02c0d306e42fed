package notify

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/job"
)

const routingKey = "s3cr3t78901234567890123456789012"

func pagerDutyAt(url config.Secret) config.Endpoint {
	return config.Endpoint{PagerDuty: &config.PagerDuty{URL: url, RoutingKey: config.NewSecret(routingKey)}}
}

func teamsAt(url config.Secret) config.Endpoint { return config.Endpoint{Teams: url} }

// bodies returns what an endpoint receives of the alerts.
func bodies(t *testing.T, at func(config.Secret) config.Endpoint, kinds []string, alerts ...job.Alert) (all []string) {
	t.Helper()
	endpoint := at(serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		all = append(all, string(body))
		w.WriteHeader(http.StatusAccepted)
	}))
	endpoint.Kinds = kinds
	for _, alert := range alerts {
		require.NoError(t, Send(t.Context(), endpoint, alert))
	}
	return all
}

func decoded[T any](t *testing.T, bodies []string) []T {
	t.Helper()
	values := make([]T, len(bodies))
	for i, body := range bodies {
		require.NoError(t, json.Unmarshal([]byte(body), &values[i]))
	}
	return values
}

func TestKindsChooseWhatAnEndpointGets(t *testing.T) {
	alerts := []job.Alert{
		{ID: "hold", Kind: job.AlertHold, Incident: "hold/"},
		{ID: "drift", Kind: job.AlertDrift},
		{ID: "hold over", Kind: job.AlertRecovery, Ends: job.AlertHold, Resolves: []string{"hold/"}},
		{ID: "failure over", Kind: job.AlertRecovery, Ends: job.AlertFailure},
		{ID: "quiet", Kind: job.AlertRecovery, Quiet: true, Resolves: []string{"hold/"}},
	}
	for kinds, want := range map[string][]string{
		"": {"hold", "drift", "hold over", "failure over"}, "hold": {"hold"}, "hold recovery": {"hold", "hold over"},
	} {
		sent := bodies(t, func(url config.Secret) config.Endpoint { return config.Endpoint{Webhook: url} }, strings.Fields(kinds), alerts...)
		var got []string
		for _, alert := range decoded[job.Alert](t, sent) {
			got = append(got, alert.ID)
		}
		assert.Equal(t, want, got, kinds)
		assert.NotContains(t, strings.Join(sent, ""), "hold/")
		assert.Len(t, bodies(t, teamsAt, strings.Fields(kinds), alerts...), len(want))
		assert.Len(t, bodies(t, func(url config.Secret) config.Endpoint { return config.Endpoint{Slack: url} }, strings.Fields(kinds), alerts...), len(want))
	}
}

func TestTeamsTextStaysText(t *testing.T) {
	alert := hold
	alert.Table, alert.Message, alert.Action = "[a](https://example.com)", "**b** <at>all</at>\n\n- {{DATE(2017-02-14T06:00:00Z)}}", ""
	assert.JSONEq(t, `{"type": "message", "attachments": [{"contentType": "application/vnd.microsoft.card.adaptive", "content": {
		"type": "AdaptiveCard", "version": "1.2", "body": [
		{"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": "[a](https://example.com): hold", "weight": "Bolder"}]},
		{"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": "**b** <at>all</at>"}]},
		{"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": "- {{ DATE(2017-02-14T06:00:00Z)}}"}]},
		{"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": "Tidemark · finance · 2026-03-29 01:00:00 UTC", "isSubtle": true}]}]}}]}`,
		bodies(t, teamsAt, nil, alert)[0])
}

func TestTheLongestAlertsFitTeamsAndPagerDuty(t *testing.T) {
	for _, unit := range []string{"<", "<\n", "😀", strings.Repeat("<", 15) + "\n"} {
		alert, long := hold, strings.Repeat(unit, 200_000)
		alert.Table, alert.Message, alert.Action = long[:len(unit)*127], long, long
		card := bodies(t, teamsAt, nil, alert)[0]
		assert.Less(t, len(card), 28_000)
		assert.Contains(t, card, "What to do")
		assert.NotContains(t, card, `\ufffd`)

		sent := bodies(t, pagerDutyAt, nil, alert)
		e := decoded[event](t, sent)[0]
		assert.Less(t, len(sent[0]), 512_000)
		assert.LessOrEqual(t, len(e.Payload.Summary), 1024)
		assert.LessOrEqual(t, len(e.DedupKey), 255)
	}
}

func TestTeamsReportsErrorsInASuccess(t *testing.T) {
	for status, class := range map[string]fault.Class{"429": fault.Transient, "413": fault.Setup} {
		url := serve(t, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, "Webhook message delivery failed with error: Microsoft Teams endpoint returned HTTP error "+status+" with ContextId "+r.URL.Path)
		})
		assertFails(t, Send(t.Context(), teamsAt(url), hold), class, "notify.teams: it answered "+status)
	}
}

func TestTeamsAndPagerDutyAreLeftAloneForAsLongAsTheyAsk(t *testing.T) {
	for header, want := range map[string][2]time.Duration{"": {0, 30 * time.Second}, "90": {90 * time.Second, 90 * time.Second}} {
		url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", header)
			http.Error(w, routingKey, http.StatusTooManyRequests)
		})
		for i, endpoint := range []config.Endpoint{teamsAt(url), pagerDutyAt(url)} {
			err := Send(t.Context(), endpoint, hold)
			assertFails(t, err, fault.Transient, "429")
			assert.Equal(t, want[i], RetryAfter(err))
		}
	}
}

func TestPagerDutyResolvesWhatAnAlertOpenedWhateverKindsLists(t *testing.T) {
	opening := hold
	opening.Incident = "hold/row_count"
	otherTable, otherPipeline, oneEvent, nextEvent := opening, opening, hold, hold
	otherTable.Table, otherPipeline.Pipeline, nextEvent.ID = "public.other", "other", "run-2"
	recovery := job.Alert{ID: "run-3", Kind: job.AlertRecovery, Pipeline: hold.Pipeline, Table: hold.Table, Resolves: []string{"hold/other", opening.Incident}}

	sent := bodies(t, pagerDutyAt, []string{"hold"}, opening, otherTable, otherPipeline, oneEvent, nextEvent, job.Alert{Kind: job.AlertDrift}, recovery)
	require.Len(t, sent, 7)
	events, keys := decoded[event](t, sent), map[string]bool{}
	for _, e := range events {
		keys[e.DedupKey] = true
	}
	assert.Len(t, keys, 6)
	// The key must stay the same in later releases, or they could not resolve this one's incidents.
	assert.JSONEq(t, `{"routing_key": "`+routingKey+`", "event_action": "trigger", "dedup_key": "tidemark-de5337d0e875836f08bb07ffdb84492d", "payload": {
		"summary": "[finance] public.bookings: hold. No watermark. No rows were read. What to do: tidemark reseed public.bookings --from-target",
		"source": "finance", "severity": "error", "timestamp": "2026-03-29T01:00:00Z", "component": "public.bookings", "class": "hold",
		"custom_details": {"message": "No watermark.\n  No rows were read.", "action": "tidemark reseed public.bookings --from-target"}}}`, sent[0])
	assert.JSONEq(t, `{"routing_key": "`+routingKey+`", "event_action": "resolve", "dedup_key": "tidemark-de5337d0e875836f08bb07ffdb84492d"}`, sent[6])
}

func TestPagerDutyRefusalHasItsRemedy(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "Invalid routing key "+routingKey, http.StatusBadRequest)
	})
	assertFails(t, Send(t.Context(), pagerDutyAt(url), hold), fault.Setup, "check routing_key")
}
