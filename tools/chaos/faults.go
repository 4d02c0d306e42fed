//go:build linux

package main

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest"
)

// fault is a kind of fault.
type fault struct {
	name string
	// only is the one target that it applies to, if not both.
	only rig.Target
	// onS3 says that it needs an external stage.
	onS3 bool
	// weight is its share of a long run. Those that take seconds to recover from have less.
	weight int
	// rewinds says that Temporal loses state. A reconciliation would then hide what that did to syncs.
	rewinds bool
	// inject reports whether the fault took effect.
	inject func(*lane) (bool, error)
}

var faults = []fault{
	{name: "kill -9 of a worker", only: rig.Snowflake, weight: 3, inject: inStep(killWorker)},
	{name: "kill -9 of Temporal", only: rig.Snowflake, weight: 1, inject: inStep(killTemporal)},
	{name: "kill -9 of a worker and its Temporal", only: rig.DuckDB, weight: 4, inject: inStep(killTemporal)},
	{name: "worker frozen past its heartbeat", weight: 3, inject: inStep(freezeWorker)},
	{name: "PostgreSQL restarted", weight: 3, inject: atRead(restartSource(false))},
	{name: "PostgreSQL crashed", weight: 3, inject: atRead(restartSource(true))},
	{name: "connections cut", weight: 6, inject: atRead(cutConnections)},
	{name: "connections stalled", weight: 3, inject: atRead(stallConnections)},
	{name: "reply to COMMIT lost", only: rig.Snowflake, weight: 5, inject: loseCommitReply},
	{name: "sessions expired", only: rig.Snowflake, weight: 5, inject: expireSessions},
	{name: "reply to an S3 upload lost", only: rig.Snowflake, onS3: true, weight: 3, inject: loseUploadReply},
	{name: "source failed over", weight: 1, inject: failOver},
	{name: "DDL during a cut", weight: 3, inject: inCut(migrate)},
	{name: "Reset of a job", weight: 3, inject: onJob(reset)},
	{name: "Cancel of a job", weight: 3, inject: onJob(cancelRun)},
	{name: "Terminate of a job", weight: 3, inject: onJob(terminate)},
	{name: "Reset of a table or group", weight: 3, inject: onUnit(reset, doubtful)},
	{name: "Cancel of a table or group", weight: 2, inject: onUnit(cancelRun, wiped)},
	{name: "Terminate of a table or group", weight: 2, inject: onUnit(terminate, wiped)},
	{name: "disk full", weight: 2, inject: atRead(fillDisk)},
	{name: "Temporal's state wiped", weight: 1, rewinds: true, inject: afterHolds(inStep(wipeTemporal))},
	{name: "Temporal's state restored", weight: 1, rewinds: true, inject: afterHolds(inStep(restoreTemporal))},
}

func kindsFor(target rig.Target) []fault {
	return slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return f.only != "" && f.only != target })
}

func (l *lane) kinds() []fault {
	return slices.DeleteFunc(kindsFor(l.target), func(f fault) bool { return f.onS3 && l.stage == nil })
}

// draw takes the next fault from a shuffled deck. The first deck has every kind once.
func (l *lane) draw() fault {
	for {
		if i := slices.IndexFunc(l.deck, func(f fault) bool { return !f.rewinds || l.syncing }); i >= 0 {
			f := l.deck[i]
			l.deck = slices.Delete(l.deck, i, i+1)
			return f
		}
		first := l.deck == nil
		for _, f := range l.kinds() {
			if first {
				f.weight = 1
			}
			l.deck = append(l.deck, slices.Repeat([]fault{f}, f.weight)...)
		}
		l.random.Shuffle(len(l.deck), func(i, j int) { l.deck[i], l.deck[j] = l.deck[j], l.deck[i] })
	}
}

// effectWait is how long a fault has to show its effect before it counts as a miss.
const effectWait = 5 * time.Second

func killWorker(_ *lane, w *worker) (bool, error) {
	starts := w.log.starts.Load()
	hit := w.kill()
	if err := w.start(); err != nil {
		return false, err
	}
	// The next fault may be Temporal's, and a worker that cannot reach it at its start gives up.
	return hit, w.awaitStart(starts)
}

// freezeWorker leaves time for another worker to finish the job and load newer rows, before the stale
// attempt goes on.
func freezeWorker(l *lane, w *worker) (bool, error) {
	thaw := w.freeze()
	length := heartbeatTimeout + between(l.random, 300*time.Millisecond, time.Duration(len(l.workers))*time.Second)
	l.frozen.Go(func() {
		pause(l.ctx, length)
		thaw()
	})
	return true, nil
}

func restartSource(crash bool) func(*lane, read) (bool, error) {
	return func(l *lane, r read) (bool, error) {
		l.allowComparisons()
		err := l.db.Load().Cluster.Restart(crash)
		close(r.held)
		return l.happens(effectWait, r.ended), err
	}
}

func cutConnections(l *lane, r read) (bool, error) {
	r.worker.proxy.Cut()
	close(r.held)
	return l.happens(effectWait, r.ended), nil
}

// stallConnections took effect if the worker gave up on the connection.
func stallConnections(l *lane, r read) (bool, error) {
	r.worker.proxy.Stall()
	close(r.held)
	pause(l.ctx, readTimeout+200*time.Millisecond)
	r.worker.proxy.Resume()
	return l.happens(time.Second, r.ended), nil
}

func loseCommitReply(l *lane) (bool, error) {
	defer l.snow.ClearFaults()
	return l.happens(effectWait, l.snow.Inject(snowtest.Fault{Match: "^COMMIT", Kind: snowtest.LoseReply}).Fired()), nil
}

func expireSessions(l *lane) (bool, error) {
	defer l.snow.ClearFaults()
	hit := l.happens(effectWait, l.snow.Inject(snowtest.Fault{Match: l.loadStatement(), Kind: snowtest.Stall}).Fired())
	if hit {
		l.snow.ExpireSessions()
	}
	return hit, nil
}

// fillDisk took effect if the worker logged a refused write. A DuckDB worker's replica and Temporal
// share the full disk with its temporary files.
func fillDisk(l *lane, r read) (bool, error) {
	w := r.worker
	before := w.log.diskFulls.Load()
	err := w.limitFiles(64)
	close(r.held)
	hit := err == nil && l.within(time.Second, func() bool { return w.log.diskFulls.Load() > before })
	return hit, errors.Join(err, w.limitFiles(math.MaxUint64))
}
