// Package snowflake is the Snowflake target: sign-in, sessions, the stage and the dialect.
package snowflake

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
)

// maxIdle bounds the sessions kept for reuse. An idle session does not keep a warehouse running.
const maxIdle = 8

var errClosed = errors.New("the Snowflake target is closed")

// target keeps its own pool, because database/sql would hand out a session that is still in a transaction.
type target struct {
	dialect dialect
	signIn  *signIn

	mu     sync.Mutex
	idle   []*connection
	closed bool
	// generation counts the calls of Renew. A session from an earlier one is not kept.
	generation atomic.Int64
}

// Open returns the target. It reads no secret and makes no connection until the first Session.
func Open(cfg config.Target, pipeline string) (warehouse.Target, error) {
	if cfg.Snowflake == nil {
		return nil, fault.New(fault.Usage, "the target is not Snowflake", "set target.snowflake in the config")
	}
	return withStage(&target{
		dialect: newDialect(cfg.BronzeSchema),
		signIn:  &signIn{settings: *cfg.Snowflake, pipeline: pipeline},
	}, cfg, pipeline), nil
}

func (t *target) Dialect() warehouse.Dialect { return t.dialect }

func (t *target) Session(ctx context.Context) (warehouse.Session, error) {
	generation := t.generation.Load()
	conn, err := t.takeIdle()
	if err != nil {
		return nil, err
	}
	if conn != nil {
		return &session{target: t, conn: conn, generation: generation, mayHaveExpired: true}, nil
	}
	if conn, err = t.signIn.connect(ctx); err != nil {
		return nil, err
	}
	return &session{target: t, conn: conn, generation: generation}, nil
}

// takeIdle prefers the session used last, which is sure to see the latest commit.
func (t *target) takeIdle() (*connection, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return nil, errClosed
	}
	var conn *connection
	if last := len(t.idle) - 1; last >= 0 {
		conn, t.idle = t.idle[last], t.idle[:last]
	}
	return conn, nil
}

// keep offers a clean session to the pool, and reports whether the pool took it.
func (t *target) keep(conn *connection, generation int64) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed || generation != t.generation.Load() || len(t.idle) >= maxIdle {
		return false
	}
	t.idle = append(t.idle, conn)
	return true
}

// Release does nothing: an idle session blocks nobody.
func (t *target) Release() error { return nil }

// Renew retires every session so far, because Snowflake promises only a new one all earlier commits.
func (t *target) Renew() {
	t.mu.Lock()
	idle := t.idle
	t.idle = nil
	t.generation.Add(1)
	t.mu.Unlock()

	var signOuts sync.WaitGroup
	for _, conn := range idle {
		signOuts.Go(conn.close)
	}
	signOuts.Wait()
}

func (t *target) Close() error {
	t.mu.Lock()
	t.closed = true
	t.mu.Unlock()
	t.Renew()
	return t.signIn.scratch.Close()
}
