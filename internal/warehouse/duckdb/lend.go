package duckdb

import (
	"context"
	"errors"
	"time"

	"github.com/tidemark-dev/tidemark/internal/observe"
)

// errLent is a reason to wait, for as long as the hook's own timeout allows.
var errLent = errors.New("a command under `after` has the DuckDB file")

// Lend closes the file once no session is open, and keeps it closed until takeBack is called. It does not hold back
// new sessions while it waits, because one that is open may need another to end.
func (t *Target) Lend(ctx context.Context) (takeBack func(), _ error) {
	defer observe.Waiting(ctx, "")
	for !t.reserve() {
		observe.Waiting(ctx, "a load or another hook has the DuckDB file")
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
	takeBack = func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.lent = false
	}
	if err := t.Release(); err != nil {
		takeBack()
		return nil, err
	}
	return takeBack, nil
}

func (t *Target) reserve() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.lent || t.sessions > 0 {
		return false
	}
	t.lent = true
	return true
}
