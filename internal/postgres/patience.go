package postgres

import (
	"context"
	"errors"
	"time"
)

type patienceKey struct{}

// WaitAtMost shortens a context's waits for locks and for open transactions.
func WaitAtMost(ctx context.Context, limit time.Duration) context.Context {
	return context.WithValue(ctx, patienceKey{}, limit)
}

// patience is how long a wait may be, whose setting is given.
func patience(ctx context.Context, setting time.Duration) time.Duration {
	if limit, ok := ctx.Value(patienceKey{}).(time.Duration); ok {
		return min(limit, setting)
	}
	return setting
}

var errNoFirstMark = errors.New("no first watermark could be taken")

// WaitedInVain reports whether an error ended such a wait.
func WaitedInVain(err error) bool {
	return hasCode(err, lockNotAvailable) || errors.Is(err, errNoFirstMark)
}
