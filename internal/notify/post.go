package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
)

const timeout = 10 * time.Second

// A redirect would send the alert to an address that the config does not name, or turn it into a GET.
var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// receiver is an HTTP endpoint with the key that sets it in the config, by which errors name it.
type receiver struct {
	key string
	url config.Secret
}

func (r receiver) check(ctx context.Context) error {
	_, err := r.request(ctx, nil)
	return err
}

// answer is what a receiver said, with the wait that it asked for.
type answer struct {
	status int
	body   string
	wait   time.Duration
}

// post returns an error only if there was no answer.
func post[Message any](ctx context.Context, r receiver, id string, message Message) (answer, error) {
	return postWithin(ctx, timeout, r, id, message)
}

func postWithin[Message any](ctx context.Context, limit time.Duration, r receiver, id string, message Message) (answer, error) {
	body, err := json.Marshal(message)
	if err != nil {
		return answer{}, fmt.Errorf("encode the message: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	request, err := r.request(ctx, body)
	if err != nil {
		return answer{}, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "tidemark")
	request.Header.Set("Idempotency-Key", headerSafe(id))

	response, err := client.Do(request)
	if err != nil {
		return answer{}, unreachable(r.key, err, "if this lasts, check the URL and that the worker can reach it")
	}
	defer response.Body.Close()
	reply, _ := io.ReadAll(io.LimitReader(response.Body, 1024))
	return answer{response.StatusCode, strings.TrimSpace(string(reply)), waitOf(response.Header, time.Now())}, nil
}

func (r receiver) request(ctx context.Context, body []byte) (*http.Request, error) {
	address, err := r.url.Reveal()
	if err != nil {
		return nil, fault.Wrap(fault.Setup, err, "")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSpace(address), bytes.NewReader(body))
	if err != nil || request.URL.Hostname() == "" || (request.URL.Scheme != "https" && request.URL.Scheme != "http") {
		return nil, fault.New(fault.Setup, r.key+" is not an HTTP URL", "give it the whole address, starting with https://")
	}
	return request, nil
}

// headerSafe percent-encodes what a header cannot carry, since an id may include a table's name.
func headerSafe(id string) string {
	var safe strings.Builder
	for _, r := range id {
		if r <= ' ' || r > '~' || r == '%' {
			safe.WriteString(url.PathEscape(string(r)))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}
