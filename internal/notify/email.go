package notify

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/wneessen/go-mail"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/job"
)

const subjectLimit = 250

type email struct{ config.Email }

func (e email) check(ctx context.Context) error {
	if _, err := e.message(job.Alert{}, e.To...); err != nil {
		return err
	}
	_, err := e.client(ctx)
	return err
}

func (e email) send(ctx context.Context, alert job.Alert) error {
	client, err := e.client(ctx)
	if err != nil {
		return err
	}
	if err := client.DialWithContext(ctx); err != nil {
		return smtpFailure(ctx, err, "check host, and that the server takes mail from this machine")
	}
	defer client.Close()
	err = e.sendTo(ctx, client, alert, e.To...)
	if len(e.To) == 1 || err == nil || fault.ClassOf(err) == fault.Transient {
		return err
	}
	// One address that no longer exists must not keep the alert from the others.
	var failures []error
	for _, to := range e.To {
		if err = e.sendTo(ctx, client, alert, to); err != nil && fault.ClassOf(err) == fault.Transient {
			return err
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

func (e email) sendTo(ctx context.Context, client *mail.Client, alert job.Alert, to ...string) error {
	message, err := e.message(alert, to...)
	if err != nil {
		return err
	}
	if err := client.Send(message); err != nil && !message.IsDelivered() {
		return smtpFailure(ctx, err, fmt.Sprintf("check that %s may write to %s", e.From, strings.Join(to, ", ")))
	}
	return nil
}

// message has no HTML part, so nothing in its text is markup.
func (e email) message(alert job.Alert, to ...string) (*mail.Msg, error) {
	m := mail.NewMsg(mail.WithNoDefaultUserAgent())
	if err := errors.Join(m.From(e.From), m.To(to...)); err != nil {
		return nil, fault.Wrap(fault.Setup, fmt.Errorf("notify.email: %w", err), "write each address like data@example.com")
	}
	from := m.GetFrom()[0].Address
	m.SetMessageIDWithValue(token(alert, alert.ID) + from[strings.LastIndex(from, "@"):])
	m.SetGenHeader("Auto-Submitted", "auto-generated")
	m.Subject(subject(alert))
	parts := []string{title(alert), alert.Message}
	if alert.Action != "" {
		parts = append(parts, "What to do:\n"+alert.Action)
	}
	m.SetBodyString(mail.TypeTextPlain, strings.Join(append(parts, origin(alert)), "\n\n")+"\n")
	return m, nil
}

func subject(alert job.Alert) string {
	words := strings.FieldsFunc("["+alert.Pipeline+"] "+title(alert), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	// A mail reader would decode what follows =? as an encoded word.
	return shorten(strings.ReplaceAll(strings.Join(words, " "), "=?", "= ?"), subjectLimit)
}
