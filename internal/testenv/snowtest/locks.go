package snowtest

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest/snowsql"
)

// mostWaiters is how many statements may wait for one table.
const mostWaiters = 20

// locks are table locks, held until the end of a transaction.
type locks struct {
	idleAbort atomic.Int64

	mu      sync.Mutex
	holders map[snowsql.Name]*session
	waiters map[snowsql.Name]int
	// freed is closed, and replaced, whenever a lock is released.
	freed chan struct{}
}

func newLocks() *locks {
	l := &locks{holders: map[snowsql.Name]*session{}, waiters: map[snowsql.Name]int{}, freed: make(chan struct{})}
	l.idleAbort.Store(int64(5 * time.Second))
	return l
}

func (l *locks) acquire(ctx context.Context, s *session, table snowsql.Name) error {
	const poll = 50 * time.Millisecond
	if holder, _ := l.try(s, table); holder == s {
		return nil
	}
	defer l.countWaiter(table, -1)
	if l.countWaiter(table, 1) > mostWaiters {
		return errLockWaiters
	}
	deadline := time.Now().Add(s.settings.lockTimeout)
	for {
		holder, freed := l.try(s, table)
		if holder == s {
			return nil
		}
		if time.Now().After(deadline) {
			return errLockTimeout
		}
		holder.abortIfIdle(time.Duration(l.idleAbort.Load()))
		select {
		case <-freed:
		case <-time.After(poll):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (l *locks) countWaiter(table snowsql.Name, change int) (waiters int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiters[table] += change
	return l.waiters[table]
}

// try takes a free lock, and returns whoever holds it now.
func (l *locks) try(s *session, table snowsql.Name) (holder *session, freed <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.holders[table] == nil {
		l.holders[table] = s
	}
	return l.holders[table], l.freed
}

func (l *locks) release(s *session) {
	l.mu.Lock()
	defer l.mu.Unlock()
	held := len(l.holders)
	maps.DeleteFunc(l.holders, func(_ snowsql.Name, holder *session) bool { return holder == s })
	if len(l.holders) < held {
		close(l.freed)
		l.freed = make(chan struct{})
	}
}
