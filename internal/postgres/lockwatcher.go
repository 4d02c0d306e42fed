package postgres

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark-dev/tidemark/internal/fault"
)

const (
	// watchEvery is well below deadlock_timeout, so that we give way before the server ends a migration.
	watchEvery = 250 * time.Millisecond
	// watchTimeout is how long reads go on while the watcher gets no answer.
	watchTimeout = 10 * time.Second
)

// waiters pairs each of the sessions in $1 with one that waits for it. We hold only ACCESS SHARE locks,
// and the lock on our virtual transaction id, for which CREATE INDEX CONCURRENTLY and the like wait.
const waiters = `
	WITH locks AS MATERIALIZED (SELECT * FROM pg_locks WHERE pid = ANY ($1) OR NOT granted)
	SELECT ours.pid, theirs.pid, coalesce(theirs.relation, 0) FROM locks ours JOIN locks theirs
	  ON theirs.virtualxid = ours.virtualxid
	  OR theirs.mode = 'AccessExclusiveLock' AND theirs.locktype = 'relation' AND (theirs.database, theirs.relation) = (ours.database, ours.relation)
	WHERE ours.granted AND NOT theirs.granted AND theirs.pid <> ALL ($1)`

// Wanted is the error of a transaction that gave way to another session.
type Wanted struct {
	pid int32
	// Relation is the one that it waited for, or zero if it waited for the transaction itself.
	Relation uint32
}

func (e Wanted) Error() string {
	return fmt.Sprintf("%v, to give way to session %d, which waited for its lock", errStartAgain, e.pid)
}
func (e Wanted) Unwrap() error { return errStartAgain }

// lockWatcher ends our transactions when another session waits for their locks. A migration that waits
// behind a read blocks every later query of the application, and the reader itself cannot see that.
type lockWatcher struct {
	source  *Source
	closing context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
	// starting is held while the watcher connects.
	starting chan struct{}

	mu sync.Mutex
	// watches is nil while the watcher has no connection.
	watches map[*watch]bool
	server  time.Time
}

// watch is the watcher's hold on one transaction.
type watch struct {
	watcher *lockWatcher
	// server is the start time of the server whose locks the watcher sees.
	server time.Time
	ended  context.Context
	end    context.CancelCauseFunc
	// release stops the guard, and waits if it is closing the connection.
	release func()
	pid     int32
}

func newLockWatcher(s *Source) *lockWatcher {
	w := &lockWatcher{source: s, starting: make(chan struct{}, 1)}
	w.closing, w.stop = context.WithCancel(context.Background())
	return w
}

func (w *lockWatcher) close() {
	w.stop()
	w.running.Wait()
}

// join makes sure that the watcher has its connection, so that no lock is ever taken unwatched.
func (w *lockWatcher) join(ctx context.Context) (*watch, error) {
	select {
	case w.starting <- struct{}{}:
		defer func() { <-w.starting }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	joined := &watch{watcher: w, release: func() {}}
	joined.ended, joined.end = context.WithCancelCause(context.Background())
	w.mu.Lock()
	running := w.watches != nil
	if running {
		w.watches[joined], joined.server = true, w.server
	}
	w.mu.Unlock()
	if running {
		return joined, nil
	}
	w.running.Wait()
	tx, err := w.source.begin(ctx, readOnly, time.Time{})
	if err != nil {
		return nil, err
	}
	if _, err := tx.Exec(ctx, "SELECT FROM pg_locks LIMIT 0"); err != nil {
		tx.pooled.Release()
		return nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.watches, w.server, joined.server = map[*watch]bool{joined: true}, tx.started, tx.started
	w.running.Go(func() { w.run(tx) })
	return joined, nil
}

// run watches until no transaction is left.
func (w *lockWatcher) run(tx *transaction) {
	defer tx.pooled.Release()
	for {
		closed := sleep(w.closing, watchEvery)
		pids, watching := w.watched()
		ctx, cancel := context.WithTimeout(context.Background(), watchTimeout)
		if !watching {
			_, _ = tx.Exec(ctx, "COMMIT") // The pool drops the connection if this fails.
			cancel()
			return
		}
		err := closed
		if err == nil {
			err = w.look(ctx, tx, pids)
		}
		cancel()
		if err != nil {
			w.fail(err)
			return
		}
	}
}

// watched lists the sessions to watch. If there is no watch left, the watcher has stopped.
func (w *lockWatcher) watched() (pids []int32, watching bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for watch := range w.watches {
		pids = append(pids, watch.pid)
	}
	if pids == nil {
		w.watches = nil
	}
	return pids, pids != nil
}

func (w *lockWatcher) look(ctx context.Context, tx *transaction, pids []int32) error {
	var ours int32
	var theirs Wanted
	rows, _ := tx.Query(ctx, waiters, pids)
	_, err := pgx.ForEachRow(rows, []any{&ours, &theirs.pid, &theirs.Relation}, func() error { // The driver's signature.
		w.mu.Lock()
		defer w.mu.Unlock()
		for watch := range w.watches {
			if watch.pid == ours {
				watch.end(theirs)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	// Staying in a transaction keeps a pooler's session. Starting a new one keeps it young, and free of locks.
	_, err = tx.Exec(ctx, "COMMIT; "+readOnly+w.source.localSettings(ctx, tx.Conn))
	return err
}

// fail ends every transaction, since none could give way any more.
func (w *lockWatcher) fail(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for watch := range w.watches {
		watch.end(fault.Wrap(fault.Transient, fmt.Errorf("the read stopped, because the connection that watches for waiting locks failed: %w", err),
			"check that the source is running and can be reached"))
	}
	w.watches = nil
}

// guard lets the watch end a transaction. A cancel stops a query that is working or waiting, and closing
// the socket stops one that is sending rows, or a transaction that is idle.
func (w *watch) guard(tx *transaction) {
	w.watcher.mu.Lock()
	w.pid = tx.pid
	w.watcher.mu.Unlock()
	tx.interrupted = w.ended
	closed := make(chan struct{})
	stop := context.AfterFunc(w.ended, func() {
		defer close(closed)
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = tx.PgConn().CancelRequest(ctx)
		_ = tx.PgConn().Conn().Close()
	})
	w.release = sync.OnceFunc(func() {
		if !stop() {
			<-closed
		}
	})
}

// leave ends the watch, and returns why the watcher ended the transaction, if it did. It may be repeated.
func (w *watch) leave() error {
	w.watcher.mu.Lock()
	delete(w.watcher.watches, w)
	w.watcher.mu.Unlock()
	w.release()
	return context.Cause(w.ended)
}
