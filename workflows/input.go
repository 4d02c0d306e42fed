package workflows

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/workflow"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fragment"
	"github.com/tidemark-dev/tidemark/job"
)

// checked is what is registered for Request. Its method has the same name, because the SDK finds a workflow
// that is called by function through that name.
type checked struct{}

// Request takes its input raw, since callers in other languages write it by hand. The SDK would read a
// misspelt field as zero, and a reseed without its watermark is another reseed.
func (checked) Request(ctx workflow.Context, input converter.RawValue) (Outcome, error) {
	payload := input.Payload().GetData()
	//workflowcheck:ignore
	ask, err := decodeAsk(payload)
	if err == nil {
		return Request(ctx, ask)
	}
	if ask, taken := takenByRelease1(ctx, payload); taken {
		return Request(ctx, ask)
	}
	return refuseRequest(err.Error())
}

func decodeAsk(payload []byte) (Ask, error) {
	const remedy = "\n  correct the input of " + RequestWorkflow + "; " + upgradeWorkers
	ask, err := knownFields[Ask](payload)
	if err == nil {
		err = checkAsk(ask, payload)
	}
	if err != nil {
		return Ask{}, fmt.Errorf("%w%s", err, remedy)
	}
	if err := fragment.Check(ask.Request.Where); err != nil {
		return Ask{}, fmt.Errorf(`"where": %w`, err)
	}
	return ask, nil
}

func checkAsk(ask Ask, payload []byte) error {
	r := ask.Request
	_, isGroup := config.GroupOfID(ask.Table)
	switch {
	case ask.Pipeline == "" || !isGroup && !strings.Contains(ask.Table, "."):
		return errors.New(`give "pipeline", which is the config's name, and "table" as schema.table or group/NAME`)
	case !isGroup && (len(ask.Chosen) > 0 || r.Schedule != config.Schedule{}):
		return errors.New(`"chosen" and "schedule" are only for a group`)
	case (ask.Order == "") == (r.Kind == ""):
		return errors.New(`give exactly one of "order" and a "kind" in "request"`)
	case ask.Order != Pause && (ask.For != 0 || ask.Wait), ask.For < 0:
		return errors.New(`"for" and "wait" are only for a pause, and "for" cannot be negative`)
	case r.RenamedFrom != "" && (!r.Watermark.IsZero() || r.WatermarkID != nil || r.AcceptSource):
		return errors.New(`"renamed_from" resumes where the receipts end, so it takes no watermark and no "accept_source"`)
	case r.Kind == job.Reconcile && !r.Known():
		return fmt.Errorf("the level %q is not quick, hashes or values", r.Level)
	case ask.Order == "" && !r.Known():
		return fmt.Errorf("%q is not a kind of request", r.Kind)
	case r.Kind == job.Signoff && (r.Period == "" || strings.TrimSpace(r.Actor.Name) == ""):
		return errors.New(`a signoff needs "period", and a "name" in "actor"`)
	case r.Kind == job.Accept && (r.Period == "" || strings.TrimSpace(r.Actor.Reason) == ""):
		return errors.New(`an accept needs "period", and a "reason" in "actor"`)
	case !r.To.IsZero() && (r.From.IsZero() || !r.From.Before(r.To)):
		return errors.New(`"to" needs a "from" that is before it`)
	case r.ToID != nil && (r.FromID == nil || *r.FromID >= *r.ToID):
		return errors.New(`"to_id" needs a "from_id" that is lower`)
	}
	return checkRequestFields(r, payload)
}

// checkRequestFields refuses a field that the job would ignore, and a time that would be read as none or as all.
func checkRequestFields(r job.Request, payload []byte) error {
	// A time that is null or in the year 1 decodes like one that was left out.
	var given struct {
		Request struct {
			From, To, Watermark json.RawMessage
			WatermarkID         json.RawMessage `json:"watermark_id"`
		}
	}
	if err := json.Unmarshal(payload, &given); err != nil {
		return err
	}
	if given.Request.WatermarkID != nil && r.WatermarkID == nil {
		return errors.New(`"watermark_id" is not an id`)
	}
	for _, field := range []struct {
		name            string
		given, tooEarly bool
		kinds           []job.Kind
	}{
		{"from", given.Request.From != nil, r.From.IsZero(), []job.Kind{job.Sync}},
		{"to", given.Request.To != nil, r.To.IsZero(), []job.Kind{job.Sync}},
		{"from_id", r.FromID != nil, false, []job.Kind{job.Sync}},
		{"to_id", r.ToID != nil, false, []job.Kind{job.Sync}},
		{"watermark_id", given.Request.WatermarkID != nil, false, []job.Kind{job.Reseed}},
		{"force", r.Force, false, []job.Kind{job.Sync}},
		{"level", r.Level != "", false, []job.Kind{job.Reconcile}},
		{"where", r.Where != "", false, []job.Kind{job.Reconcile}},
		{"watermark", given.Request.Watermark != nil, r.Watermark.Unix() <= 0, []job.Kind{job.Reseed}},
		{"take_over", r.TakeOver, false, []job.Kind{job.Reseed}},
		{"accept_source", r.AcceptSource, false, []job.Kind{job.Reseed}},
		{"renamed_from", r.RenamedFrom != "", false, []job.Kind{job.Reseed}},
		{"period", r.Period != "", false, []job.Kind{job.Close, job.Signoff, job.Accept}},
		{"evidence", r.Evidence != "", false, []job.Kind{job.Signoff}},
		{"statement", r.Statement != "", false, []job.Kind{job.Signoff}},
		{"signature", r.Signature != "", false, []job.Kind{job.Signoff}},
	} {
		switch {
		case field.given && !slices.Contains(field.kinds, r.Kind):
			return fmt.Errorf("%q is for a %s", field.name, field.kinds[0])
		case field.given && field.tooEarly:
			return fmt.Errorf("%q is not a time after 1970", field.name)
		}
	}
	return nil
}
