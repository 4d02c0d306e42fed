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
	// table is the one that it reads. unit is set when a fault takes it.
	table string
	unit  *unit
	// held is closed to let it through.
	held chan struct{}
	// ended closes with its connection.
	ended <-chan struct{}
}

func (l *lane) sawCopy(w *worker, table string, ended <-chan struct{}) {
	if len(*l.guarded.Load()) > 0 {
		l.count(noFullRead, 1)
	}
	r := read{worker: w, table: table, held: make(chan struct{}), ended: ended}
	select {
	case l.reads <- r:
		<-r.held
	default:
	}
}

// atRead makes a fault that strikes while the next read is held back.
func atRead(strike func(*lane, read) (bool, error)) func(*lane) (bool, error) {
	return atReadOf(func(*unit) bool { return true }, strike)
}

// inCut is atRead, for a group's read.
func inCut(strike func(*lane, read) (bool, error)) func(*lane) (bool, error) {
	return atReadOf(func(u *unit) bool { return u.group != "" }, strike)
}

func atReadOf(wanted func(*unit) bool, strike func(*lane, read) (bool, error)) func(*lane) (bool, error) {
	return func(l *lane) (bool, error) {
		for timeout := time.After(patience); ; {
			select {
			case r := <-l.reads:
				if r.unit = l.unitOf(r.table); r.unit != nil && wanted(r.unit) {
					return strike(l, r)
				}
				close(r.held)
			case <-timeout:
				return false, l.stuck(fmt.Sprintf("nothing was read from the source for %s", patience))
			case <-l.ctx.Done():
				return false, context.Cause(l.ctx)
			}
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
	if l.stage != nil {
		statements = statements[1:]
	}
	return statements[l.random.IntN(len(statements))]
}
