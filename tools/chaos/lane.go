//go:build linux

package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/client"
	"golang.org/x/sync/semaphore"

	"github.com/tidemark-dev/tidemark/internal/testenv/pgtest"
	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest"
	"github.com/tidemark-dev/tidemark/internal/testenv/temporaltest"
)

// The product's timeouts are short, so that it recovers from a fault in a second or two.
const (
	heartbeatTimeout = 1500 * time.Millisecond
	readTimeout      = time.Second
	overlap          = 100 * time.Millisecond
	// patience is how long the product may make no progress before that counts as a violation.
	patience = 4 * time.Minute
)

// lane is one target with its own source, Temporal and workers. A long run has several of each target, in turn.
type lane struct {
	// ctx ends at the first violation, which is its cause.
	ctx         context.Context
	fail        context.CancelCauseFunc
	target      rig.Target
	binary, dir string
	score       *tally
	random      *rand.Rand
	closers     []func()

	// number counts the lanes of its target, from 1.
	number int

	// db changes at a failover. failedOver says that there has been one in this round.
	db         atomic.Pointer[pgtest.DB]
	failedOver atomic.Bool
	// snow and temporal are nil for DuckDB, whose only worker embeds Temporal.
	snow     *snowtest.Server
	temporal *temporaltest.Server
	client   client.Client
	// stage is nil unless it is on S3.
	stage    *stage
	hooks    *webhook
	workers  []*worker
	commands *os.File

	// units are the lasting ones, and the round's own.
	units, lasting []*unit
	// guarded names the tables of which nobody has asked for a full read.
	guarded atomic.Pointer[[]string]
	// reads hands a read to a fault that is waiting for one.
	reads chan read
	// task is what the drivers do. syncing says that it repairs nothing.
	task    task
	syncing bool
	turns   *semaphore.Weighted
	deck    []fault
	backup  *backup
	// holdsDue counts the wiped tables whose hold has not been seen yet.
	holdsDue atomic.Int64
	// frozen waits for the thaws, since other faults are injected meanwhile.
	frozen sync.WaitGroup
	// sampling keeps samples in order, and apart from the replacing of a worker.
	sampling sync.Mutex
}

func newLane(ctx context.Context, target rig.Target, number int, binary, dir string, score *tally) *lane {
	l := &lane{target: target, number: number, syncing: true, binary: binary, dir: dir, score: score, reads: make(chan read), turns: semaphore.NewWeighted(jobsAtOnce)}
	l.ctx, l.fail = context.WithCancelCause(ctx)
	l.random = rand.New(rand.NewPCG(score.seed, uint64(target[0])+uint64(number)<<8))
	l.guard(nil)
	return l
}

func (l *lane) run() error {
	err := l.open()
	if err == nil {
		err = l.play()
	}
	l.fail(err)
	if cause := context.Cause(l.ctx); err != nil || !errors.Is(cause, context.Canceled) {
		err = cause
	}
	l.frozen.Wait()
	for _, closer := range slices.Backward(l.closers) {
		closer()
	}
	return err
}

func (l *lane) open() error {
	if err := os.MkdirAll(l.path("tmp"), 0o700); err != nil {
		return err
	}
	cluster, err := pgtest.Start(pgtest.Options{Settings: map[string]string{"max_connections": "60", "shared_buffers": "16MB"}})
	if err != nil {
		return err
	}
	l.onClose(cluster.Stop)
	db, err := cluster.CreateDatabase("")
	if err != nil {
		return err
	}
	l.db.Store(db)
	l.hooks = startWebhook()
	l.onClose(l.hooks.server.Close)
	l.onClose(l.disconnect)
	if l.commands, err = os.Create(l.path("commands.log")); err != nil {
		return err
	}
	l.onClose(func() { _ = l.commands.Close() })
	if l.target == rig.DuckDB {
		return l.addWorker()
	}
	if err := os.Mkdir(l.path("snowflake"), 0o700); err != nil {
		return err
	}
	if l.snow, err = snowtest.Start(l.path("snowflake")); err != nil {
		return err
	}
	l.onClose(l.snow.Close)
	l.snow.SetIdleAbort(heartbeatTimeout)
	if l.temporal, err = temporaltest.Start(l.stateDir()); err != nil {
		return err
	}
	l.onClose(l.temporal.Stop)
	if l.number%2 == 1 {
		if err := l.openStage(); err != nil {
			return err
		}
	}
	return errors.Join(l.addWorker(), l.addWorker(), l.addWorker())
}

func (l *lane) path(name string) string { return filepath.Join(l.dir, name) }

// stateDir holds Temporal's state.
func (l *lane) stateDir() string {
	if l.target == rig.DuckDB {
		return l.path(".tidemark")
	}
	return l.path("temporal")
}

func (l *lane) onClose(closer func()) { l.closers = append(l.closers, closer) }

func (l *lane) count(what string, n int) { l.score.add(l.target, what, n) }

// within reports whether a condition came to hold in time.
func (l *lane) within(limit time.Duration, holds func() bool) bool {
	for deadline := time.Now().Add(limit); !holds(); {
		if time.Now().After(deadline) || !pause(l.ctx, 5*time.Millisecond) {
			return false
		}
	}
	return true
}

// happens reports whether a channel closed in time.
func (l *lane) happens(limit time.Duration, event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	case <-time.After(limit):
	case <-l.ctx.Done():
	}
	return false
}

// pause reports whether it lasted the whole time.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(random.Int64N(int64(most-least)))
}
