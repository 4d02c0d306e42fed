//go:build linux

package main

import (
	"context"
	"errors"
)

const upgraded = "upgrade from the release in a job"

// upgrade lets the release load its tables, and replaces it with this build while a job is in a step. The workers
// get the whole config at once. Nothing can go back to the release, so this happens once in a lane.
func (l *lane) upgrade() error {
	build, all := l.binary, l.units
	backfilled := freshUnit(0)
	l.binary, l.units = l.score.release, all[:releasedUnits:releasedUnits]
	if err := errors.Join(l.configure(), l.startWorkers()); err != nil {
		return err
	}
	if err := l.complete(syncCommand); err != nil {
		return err
	}
	l.guard(tablesOf(l.units))
	l.units = append(l.units, backfilled)
	if err := errors.Join(l.create(backfilled), l.configure()); err != nil {
		return err
	}
	defer l.startWriters(true)()
	l.startDrivers(syncCommand)
	defer l.stopDrivers()
	_, err := inStep(func(l *lane, _ *worker) (bool, error) {
		// Frozen first, so that the job is still in its step when they die.
		for _, w := range l.workers {
			w.freeze()
		}
		l.stopDrivers()
		for _, w := range l.workers {
			w.kill()
		}
		return true, nil
	})(l)
	if err := errors.Join(err, context.Cause(l.ctx)); err != nil {
		return err
	}
	l.count(upgraded, 1)
	l.score.tracef("%-9s  %s", l.target, upgraded)
	l.binary, l.units = build, append(all, backfilled)
	return errors.Join(l.configure(), l.startWorkers())
}
