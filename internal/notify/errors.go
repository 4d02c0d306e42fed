package notify

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"syscall"

	"github.com/tidemark-dev/tidemark/internal/fault"
)

// unreachable describes a transport error in its own words, because the original quotes the URL.
func unreachable(key string, err error, remedy string) error {
	cause := errors.New("the connection failed")
	_, unresolved := errors.AsType[*net.DNSError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, context.Canceled):
		cause = context.Canceled
	case unresolved:
		cause = errors.New("its host name did not resolve")
	case untrusted:
		cause = errors.New("its TLS certificate is not trusted")
	case errors.Is(err, context.DeadlineExceeded):
		cause = errors.New("it did not answer in time")
	case errors.Is(err, syscall.ECONNREFUSED):
		cause = errors.New("the connection was refused")
	}
	return fault.Wrap(fault.Transient, fmt.Errorf("%s: %w", sendingTo(key), cause), remedy)
}

func sendingTo(key string) string {
	if strings.HasPrefix(key, "notify.") {
		return "send an alert to " + key
	}
	return "post to " + key
}

const checkURL = "check that the URL is complete, has not been revoked, and accepts a POST of JSON"

// failure is nil for a delivery. remedy is for an answer that a retry would get again. The body is not quoted: it might echo the URL.
func (r receiver) failure(a answer, remedy string) error {
	cause := r.answered(a.status)
	switch {
	case a.status/100 == 2:
		return nil
	case a.status == http.StatusRequestTimeout, a.status == http.StatusTooManyRequests, a.status >= 500:
		return &refusal{fault.New(fault.Transient, cause, "if this lasts, check the receiving service"), a.wait}
	case a.status < 400:
		return fault.New(fault.Setup, cause, "redirects are not followed: put the final address in the config")
	default:
		return fault.New(fault.Setup, cause, remedy)
	}
}

func (r receiver) answered(status int) string {
	return strings.TrimSpace(fmt.Sprintf("%s: it answered %d %s", sendingTo(r.key), status, http.StatusText(status)))
}
