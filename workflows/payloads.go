package workflows

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/job"
)

// maxPayload keeps what a person typed from bloating the table's state.
const maxPayload = 4096

// maxSignedPayload has room for the signature of a long RSA key.
const maxSignedPayload = 4 * maxPayload

func strictly[T any](payload []byte) (decoded T, err error) {
	if len(payload) > maxPayload {
		return decoded, fmt.Errorf("the payload is longer than %d bytes", maxPayload)
	}
	return knownFields[T](payload)
}

func knownFields[T any](payload []byte) (decoded T, err error) {
	if len(bytes.TrimSpace(payload)) == 0 {
		return decoded, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(payload))
	decoder.DisallowUnknownFields()
	//workflowcheck:ignore
	err = decoder.Decode(&decoded)
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return decoded, fmt.Errorf("%s cannot be a JSON %s", strings.TrimSpace("the payload "+e.Field), e.Value)
	}
	if err != nil || decoder.More() {
		return decoded, fmt.Errorf("the payload is not one JSON object with known fields (%s)", strings.TrimPrefix(fmt.Sprint(err), "json: "))
	}
	return decoded, nil
}

// signed is who sent a signal, and why.
type signed struct {
	By     string `json:"by"`
	Reason string `json:"reason"`
}

func (s signed) actor() job.Actor { return job.Actor{Name: s.By, Reason: s.Reason} }

func plain(ask Ask) func([]byte, time.Time) (Ask, error) {
	return func(payload []byte, _ time.Time) (Ask, error) {
		s, err := strictly[signed](payload)
		ask.Request.Actor = s.actor()
		return ask, err
	}
}

func decodeReseed(payload []byte, now time.Time) (Ask, error) {
	p, err := strictly[struct {
		signed
		Watermark    *string `json:"watermark"`
		WatermarkID  *int64  `json:"watermark_id"`
		FromTarget   bool    `json:"from_target"`
		TakeOver     bool    `json:"take_over"`
		AcceptSource bool    `json:"accept_source"`
	}](payload)
	request := job.Request{Kind: job.Reseed, WatermarkID: p.WatermarkID, TakeOver: p.TakeOver, AcceptSource: p.AcceptSource, Actor: p.actor()}
	switch {
	case err != nil:
		return Ask{}, err
	case (p.Watermark != nil || p.WatermarkID != nil) == p.FromTarget, p.Watermark != nil && p.WatermarkID != nil:
		return Ask{}, errors.New(`give exactly one of "watermark", "watermark_id" and "from_target": true`)
	case p.Watermark == nil:
		return Ask{Request: request}, nil
	}
	//workflowcheck:ignore
	request.Watermark, err = time.Parse(time.RFC3339Nano, *p.Watermark)
	switch {
	case err != nil:
		return Ask{}, fmt.Errorf("the watermark %q is not a time with an offset", *p.Watermark)
	case request.Watermark.Unix() <= 0:
		return Ask{}, fmt.Errorf("the watermark %q would read the whole table, which is what `tidemark reload` is for", *p.Watermark)
	// The source's clock has the last word; this refuses at once what is wrong by any clock.
	case request.Watermark.After(now.Add(time.Hour)):
		return Ask{}, fmt.Errorf("the watermark %q is in the future", *p.Watermark)
	}
	return Ask{Request: request}, nil
}

func decodeReconcile(payload []byte, _ time.Time) (Ask, error) {
	p, err := strictly[struct {
		signed
		Level job.Level `json:"level"`
	}](payload)
	if p.Level == "" {
		p.Level = job.Hashes
	}
	if err == nil && !p.Level.Offered() {
		err = fmt.Errorf("%q is not a level", p.Level)
	}
	return Ask{Request: job.Request{Kind: job.Reconcile, Level: p.Level, Actor: p.actor()}}, err
}

func decodePause(payload []byte, _ time.Time) (Ask, error) {
	p, err := strictly[struct {
		signed
		For string `json:"for"`
	}](payload)
	ask := Ask{Order: Pause, Request: job.Request{Actor: p.actor()}}
	if err == nil && p.For != "" {
		//workflowcheck:ignore
		if ask.For, err = config.ParseDuration(p.For); err != nil || ask.For <= 0 {
			err = fmt.Errorf("%q is not a length of time", p.For)
		}
	}
	return ask, err
}

func decodeSignoff(payload []byte, _ time.Time) (Ask, error) {
	p, err := knownFields[struct {
		Period    string `json:"period"`
		By        string `json:"by"`
		Note      string `json:"note"`
		Evidence  string `json:"evidence"`
		Statement string `json:"statement"`
		Signature string `json:"signature"`
	}](payload)
	limit := maxPayload
	if p.Signature != "" {
		limit = maxSignedPayload
	}
	switch {
	case len(payload) > limit:
		err = fmt.Errorf("the payload is longer than %d bytes", limit)
	case err != nil:
	case p.Period == "" || strings.TrimSpace(p.By) == "":
		err = errors.New(`give "period" and "by"`)
	case (p.Statement == "") != (p.Signature == ""):
		err = errors.New(`give both "statement" and "signature", or neither`)
	}
	return Ask{Request: job.Request{
		Kind: job.Signoff, Period: p.Period, Evidence: p.Evidence, Statement: p.Statement, Signature: p.Signature, Actor: job.Actor{Name: p.By, Reason: p.Note},
	}}, err
}
