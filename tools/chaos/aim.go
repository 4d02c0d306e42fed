//go:build linux

package main

import (
	"context"
	"fmt"
	"time"

	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest"
)

// read is a worker's COPY, held back on its way to the source. Its step has taken its snapshot.
type read struct {
	worker *worker
	// held is closed to let it through.
	held chan struct{}
	// ended closes with its connection.
	ended <-chan struct{}
}

func (l *lane) sawCopy(w *worker, ended <-chan struct{}) {
	if len(*l.guarded.Load()) > 0 {
		l.count(noFullRead, 1)
	}
	r := read{worker: w, held: make(chan struct{}), ended: ended}
	select {
	case l.reads <- r:
		<-r.held
	default:
	}
}

// atRead makes a fault that strikes while the next read is held back.
func atRead(strike func(*lane, read) (bool, error)) func(*lane) (bool, error) {
	return func(l *lane) (bool, error) {
		select {
		case r := <-l.reads:
			return strike(l, r)
		case <-time.After(patience):
			return false, l.stuck(fmt.Sprintf("nothing was read from the source for %s", patience))
		case <-l.ctx.Done():
			return false, context.Cause(l.ctx)
		}
	}
}

// inStep makes a fault that strikes some way into a step: in its read, its staging or its load.
func inStep(strike func(*lane, *worker) (bool, error)) func(*lane) (bool, error) {
	return atRead(func(l *lane, r read) (bool, error) {
		delay, statement := between(l.random, 0, 40*time.Millisecond), l.loadStatement()
		if inLoad := l.random.IntN(2) == 0; l.snow == nil || !inLoad {
			close(r.held)
			pause(l.ctx, delay)
			return strike(l, r.worker)
		}
		stalled := l.snow.Inject(snowtest.Fault{Match: statement, Kind: snowtest.Stall})
		defer l.snow.ClearFaults()
		close(r.held)
		l.happens(300*time.Millisecond, stalled.Fired())
		return strike(l, r.worker)
	})
}

// loadStatement picks a statement of Snowflake's load.
func (l *lane) loadStatement() string {
	statements := []string{"^PUT", "^BEGIN", "^COPY INTO", "^UPDATE", "^COMMIT"}
	return statements[l.random.IntN(len(statements))]
}
