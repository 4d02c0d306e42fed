package notify

import (
	"context"
	"time"

	"github.com/tidemark-dev/tidemark/config"
)

// Post makes one attempt to send a message that is no alert. Its errors are like Send's, and name the URL by its key.
func Post[Message any](ctx context.Context, key string, url config.Secret, limit time.Duration, id string, message Message) error {
	r := receiver{key, url}
	a, err := postWithin(ctx, limit, r, id, message)
	if err != nil {
		return err
	}
	return r.failure(a, checkURL)
}

// CheckURL finds a URL with which Post must fail. It contacts nobody.
func CheckURL(ctx context.Context, key string, url config.Secret) error {
	return receiver{key, url}.check(ctx)
}
