//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/tidemark-dev/tidemark/internal/testenv/billing"
)

const (
	// The faults in a round: first among syncs, then among repairs.
	syncFaults   = 36
	repairFaults = 6
	// faultsInBurst is how many come between two waits for the product to recover.
	faultsInBurst = 9
	// roundsInLane bounds what piles up in the target and in Temporal, and so the cost of a fault.
	roundsInLane = 5
)

func (l *lane) play() error {
	if err := l.begin(); err != nil {
		return err
	}
	for n := 1; n == 1 || n <= roundsInLane && l.score.wantsMore(); n++ {
		if err := l.round(n); err != nil {
			return fmt.Errorf("round %d: %w", n, err)
		}
		l.score.tracef("%-9s  round %d passed its checks", l.target, n)
	}
	return l.finish()
}

func (l *lane) begin() error {
	l.lasting = lastingUnits()
	l.units = slices.Clip(l.lasting)
	db := l.db.Load()
	err := l.exec(fmt.Sprintf("CREATE SEQUENCE versions; %s; ALTER ROLE %[2]s REPLICATION; GRANT CREATE ON DATABASE %s TO %[2]s; GRANT pg_read_all_stats TO %[2]s",
		billing.Schema, db.Reader, db.Name))
	if err := errors.Join(err, l.create(l.units...)); err != nil {
		return err
	}
	if l.score.release != "" && l.score.claim() {
		err = l.upgrade()
	} else {
		err = errors.Join(l.configure(), l.startWorkers())
	}
	if err != nil {
		return err
	}
	if err := l.complete(syncCommand); err != nil {
		return err
	}
	l.hooks.forget()
	return l.checkSynced()
}

func (l *lane) create(units ...*unit) error {
	var statements string
	for _, t := range tablesOf(units) {
		if !t.isBilling() {
			statements += t.creation()
		}
		if t.method == byLog {
			statements += fmt.Sprintf("ALTER TABLE %s OWNER TO %s;", t.name, l.db.Load().Reader)
		}
	}
	return l.exec(statements)
}

func (l *lane) round(n int) error {
	fresh := freshUnit(n)
	l.units = append(slices.Clip(l.lasting), fresh)
	// Without this role, the writers' transactions hide when they began.
	grant := "GRANT pg_read_all_stats TO "
	if n%3 == 2 {
		grant = "REVOKE pg_read_all_stats FROM "
	}
	if err := errors.Join(l.create(fresh), l.exec(grant+l.db.Load().Reader), l.configure()); err != nil {
		return err
	}
	jobs := [][]string{{"reconcile", "--level=quick"}, {"close", "2024-03"}, {"reconcile", "--level=values"}, {"reconcile", "--level=quick"}, {"reconcile", "--level=hashes"}}
	for i, u := range l.units {
		u.repair = jobs[(n+i)%len(jobs)]
		u.migrated.Store(false)
	}
	l.guard(tablesOf(l.lasting))
	l.failedOver.Store(false)
	defer l.startSampling()()
	if err := l.syncUnderFaults(); err != nil {
		return err
	}
	return l.repairUnderFaults()
}

// syncUnderFaults checks the replicas after ticks alone, before any comparison has had the chance to repair them.
func (l *lane) syncUnderFaults() error {
	n := syncFaults
	if l.score.faults == 0 {
		n = len(l.kinds())
	}
	l.syncing = true
	if err := l.storm(n, mostlyTicks); err != nil {
		return err
	}
	if err := l.tickAndCheck(); err != nil {
		return err
	}
	l.count(backfills, 1)
	if l.snow != nil {
		// This tick finds nothing, and the next must find a single write.
		if err := l.tickAndCheck(); err != nil {
			return err
		}
		if err := l.writeOnce(func(u *unit) string { return u.write(l.random, true) }); err != nil {
			return err
		}
		if err := l.tickAndCheck(); err != nil {
			return err
		}
	}
	return l.checkHooks()
}

func (l *lane) tickAndCheck() error {
	if err := l.complete(onlyTicks); err != nil {
		return err
	}
	return l.checkSynced()
}

func (l *lane) repairUnderFaults() error {
	l.syncing = false
	l.guard(nil)
	// The first `quick` compares every row if the source has restarted, so that the next may not.
	quick := slices.DeleteFunc(slices.Clone(l.units), func(u *unit) bool { return u.repair[1] != "--level=quick" })
	if err := errors.Join(l.completeOn(quick, repairs), l.editReplicas()); err != nil {
		return err
	}
	l.guard(tablesOf(quick))
	n := repairFaults
	if l.score.faults == 0 {
		n = 1
	}
	if err := l.storm(n, repairs); err != nil {
		return err
	}
	if err := l.complete(repairs); err != nil {
		return err
	}
	if err := l.checkRepaired(); err != nil {
		return err
	}
	return l.checkHooks()
}

// storm injects n faults while writers write and a task runs over and over on each unit.
func (l *lane) storm(n int, t task) error {
	defer l.startWriters(l.syncing)()
	l.startDrivers(t)
	defer l.stopDrivers()
	defer l.frozen.Wait()
	during := map[bool]string{true: "syncs", false: "repairs"}[l.syncing]
	for n > 0 && l.score.claim() {
		f := l.draw()
		hit, err := f.inject(l)
		if err := errors.Join(err, context.Cause(l.ctx)); err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
		if !hit {
			l.score.tracef("%-9s  (missed: %s)", l.target, f.name)
			l.score.refund()
			l.deck = append(l.deck, f)
			continue
		}
		n--
		l.count(f.name, 1)
		l.score.tracef("%-9s  %s, during %s", l.target, f.name, during)
		if n > 0 && n%faultsInBurst == 0 && l.score.faults > 0 {
			if err := l.awaitRecovery(); err != nil {
				return err
			}
		}
	}
	return nil
}

// finish stops the workers as an operator would, and looks for what they left.
func (l *lane) finish() error {
	if err := l.stopWorkers(); err != nil {
		return err
	}
	if l.checkLeftovers() != nil {
		// A killed worker's files go at a later load, which may not have happened yet.
		err := l.writeOnce(func(u *unit) (statements string) {
			for _, t := range u.tables {
				if t.isBilling() {
					return "DO 'BEGIN PERFORM churn(dice) FROM unnest(ARRAY[0.1, 0.5]) dice; END'"
				}
				statements += t.appendRow()
			}
			return statements
		})
		if err := errors.Join(err, l.startWorkers()); err != nil {
			return err
		}
		if err := errors.Join(l.complete(syncCommand), l.stopWorkers()); err != nil {
			return err
		}
	}
	if err := l.checkLeftovers(); err != nil {
		return err
	}
	l.count(noLeftovers, 1)
	return nil
}

func (l *lane) checkLeftovers() error {
	if err := checkEmpty(l.path("tmp")); err != nil || l.stage == nil {
		return err
	}
	return checkNoFiles(l.stage.bucket.List(l.ctx, ""))
}

// stuck makes the workers write their goroutines to their logs, which is the only record of a hang.
func (l *lane) stuck(what string) error {
	if l.ctx.Err() == nil {
		for _, w := range l.workers {
			w.doomed.Store(true)
			_ = w.Signal(syscall.SIGQUIT)
			l.happens(effectWait, w.exited)
		}
	}
	return errors.New("no progress: " + what)
}

func (l *lane) startWorkers() error {
	var starts []int64
	for _, w := range l.workers {
		starts = append(starts, w.log.starts.Load())
		if err := w.start(); err != nil {
			return err
		}
	}
	for i, w := range l.workers {
		if err := w.awaitStart(starts[i]); err != nil {
			return err
		}
	}
	return l.connect()
}

func (l *lane) stopWorkers() error {
	for _, w := range l.workers {
		w.doomed.Store(true)
		_ = w.Signal(syscall.SIGTERM)
	}
	for _, w := range l.workers {
		if !l.happens(patience, w.exited) {
			return errors.New("a worker did not stop on SIGTERM")
		}
	}
	return nil
}
