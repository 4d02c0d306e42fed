package workflows

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/job"
)

// typedSignal is one that people type into the Temporal UI or CLI. It is taken raw and decoded strictly:
// the SDK would drop a malformed one silently, and read a misspelt field as zero.
type typedSignal struct {
	name, description string
	decode            func(payload []byte, now time.Time) (Ask, error)
}

func typedSignals() []typedSignal {
	return []typedSignal{
		{"reseed", `Set the watermark. Send {"from_target": true} or {"watermark": "2026-03-01T00:00:00Z"}, or {"watermark_id": 1000} for a sequence; "reason", "take_over" and "accept_source" are optional.`, decodeReseed},
		{"sync", `Load the changes since the watermark. Send {} or nothing.`, plain(Ask{Request: job.Request{Kind: job.Sync}})},
		{"reconcile", `Find and repair drift. Send {"level": "quick"}, "hashes" or "values".`, decodeReconcile},
		{"pause", `Stop reading after the current batch. Send {"for": "2h"}, or {} to pause until resume.`, decodePause},
		{"resume", `End a pause. Send {} or nothing.`, plain(Ask{Order: Resume})},
		{"approve", `Let the job that a guard holds proceed. Send {"by": "NAME", "reason": "TEXT"}; both are optional.`, plain(Ask{Order: Approve})},
		{"cancel", `Stop the running job, and drop held and waiting ones. Send {} or {"reason": "TEXT"}.`, plain(Ask{Order: Cancel})},
		{"signoff", `Sign a close. Send {"period": "2026-03", "by": "NAME"}; "note" and "evidence" (the hash that you read) are optional. With signers in the config, add "statement" and "signature".`, decodeSignoff},
	}
}

// SignalGuide lists, in Markdown, the signals that people may send.
func SignalGuide() string {
	var guide strings.Builder
	for _, s := range typedSignals() {
		guide.WriteString("`" + s.name + "` " + markdown(s.description) + "\n\n")
	}
	return guide.String()
}

// listen makes the selector that the table's events come from.
func (t *table) listen(ctx workflow.Context) {
	t.events = workflow.NewSelector(ctx)
	// A command sends its settings first, so they must be read first when both are waiting.
	receive(ctx, t, ConfigureSignal, "Sent by tidemark: the table's settings.", t.configure)
	receive(ctx, t, askSignal, "Sent by tidemark: a request that waits for its outcome.", t.take)
	receive(ctx, t, progressSignal, "Sent by the running job.", func(ctx workflow.Context, p progress) {
		if !t.noteMemberProgress(p) {
			t.stopJobFromBeforeReset(ctx, p.Workflow)
			t.noteProgress(ctx, p)
		}
	})
	receive(ctx, t, hooksSignal, "Sent by the workflow that runs the hooks.", t.takeHookReport)
	for _, s := range typedSignals() {
		receive(ctx, t, s.name, s.description, func(ctx workflow.Context, raw converter.RawValue) {
			ask, err := s.ask(ctx, raw)
			if err != nil {
				t.showRefusal(ctx, fmt.Sprintf("%s: %v. Nothing was changed.\n  %s", s.name, err, s.description))
				return
			}
			t.take(ctx, ask)
		})
	}
	t.events.AddFuture(t.cancellation, func(workflow.Future) { t.cancelled = true })
}

func (s typedSignal) ask(ctx workflow.Context, raw converter.RawValue) (Ask, error) {
	ask, err := s.decode(raw.Payload().GetData(), workflow.Now(ctx))
	ask.Request.Actor.Client = "a Temporal signal"
	return ask, err
}

func receive[T any](ctx workflow.Context, t *table, name, description string, handle func(workflow.Context, T)) {
	channel := workflow.GetSignalChannelWithOptions(ctx, name, workflow.SignalChannelOptions{Description: description})
	t.events.AddReceive(channel, func(c workflow.ReceiveChannel, _ bool) {
		var payload T
		if c.ReceiveAsync(&payload) {
			handle(ctx, payload)
		} else if !t.release1.repeating() {
			t.showRefusal(ctx, name+": only tidemark sends this signal, and the payload is not one of its own. Nothing was changed.")
		}
	})
}

// drain returns all that waits in a signal's channel.
func drain[T any](ctx workflow.Context, name string) (payloads []T) {
	for channel := workflow.GetSignalChannel(ctx, name); ; {
		var payload T
		if !channel.ReceiveAsync(&payload) {
			return payloads
		}
		payloads = append(payloads, payload)
	}
}

// unreadSignals sorts the names, because the SDK takes them from a map.
func unreadSignals(ctx workflow.Context) []string {
	//workflowcheck:ignore
	return slices.Sorted(slices.Values(workflow.GetUnhandledSignalNames(ctx)))
}

// refuseUnknownSignals is called when the known signals have all been read.
func (t *table) refuseUnknownSignals(ctx workflow.Context) {
	var known []string
	for _, s := range typedSignals() {
		known = append(known, s.name)
	}
	for _, name := range unreadSignals(ctx) {
		// The UI lists every channel that was opened, so this one says what it is.
		workflow.GetSignalChannelWithOptions(ctx, name, workflow.SignalChannelOptions{Description: "Unknown to tidemark, which refuses it."})
		drain[converter.RawValue](ctx, name)
		t.showRefusal(ctx, fmt.Sprintf("there is no signal named %.80q. Nothing was changed.\n  Send one of: %s.", name, strings.Join(known, ", ")))
	}
}

// showRefusal tells a person who has no command waiting, through the status.
func (t *table) showRefusal(ctx workflow.Context, cause string) {
	t.Refused, t.RefusedAt = cause, workflow.Now(ctx).UTC()
}
