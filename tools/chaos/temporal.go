//go:build linux

package main

import (
	"os"
)

// backup describes the copy of Temporal's state.
type backup struct {
	// knows has the units that it surely has a watermark for.
	knows map[*unit]bool
}

// whileTemporalIsDown kills Temporal, calls work, and starts it again. The commands die too, since one
// would take over an embedded Temporal. A separate Temporal's workers carry on with their stale attempts.
func (l *lane) whileTemporalIsDown(work func() error) error {
	l.sampling.Lock()
	defer l.sampling.Unlock()
	restart := l.workers[0].start
	if l.temporal != nil {
		l.temporal.Kill()
		l.stopDrivers()
		restart = l.temporal.Restart
	} else {
		// Frozen first, so that no command sees it go.
		l.workers[0].freeze()
		l.stopDrivers()
		l.workers[0].kill()
	}
	if err := work(); err != nil {
		return err
	}
	if err := restart(); err != nil {
		return err
	}
	if err := l.connect(); err != nil {
		return err
	}
	l.startDrivers(l.task)
	return nil
}

// backUp sometimes keeps the copy that there is, so that copies grow old. It takes none with a
// reconciliation in it, which would run again among syncs and repair what they lost.
func (l *lane) backUp() error {
	if keep := l.random.IntN(3) > 0; !l.syncing || l.backup != nil && keep {
		return nil
	}
	l.backup = &backup{knows: map[*unit]bool{}}
	for _, u := range l.units {
		l.backup.knows[u] = u.loaded && u.memory == intact
	}
	return replaceDir(l.path("backup"), l.stateDir())
}

func killTemporal(l *lane, _ *worker) (bool, error) {
	return true, l.whileTemporalIsDown(l.backUp)
}

// afterHolds keeps a fault from undoing a wipe before its holds have been checked.
func afterHolds(inject func(*lane) (bool, error)) func(*lane) (bool, error) {
	return func(l *lane) (bool, error) {
		if !l.within(patience, func() bool { return l.holdsDue.Load() == 0 }) {
			return false, l.stuck("a table was not held after the last wipe")
		}
		return inject(l)
	}
}

func wipeTemporal(l *lane, _ *worker) (bool, error) {
	return true, l.whileTemporalIsDown(func() error {
		if err := l.backUp(); err != nil {
			return err
		}
		for _, u := range l.units {
			// A backfill without a receipt yet simply starts again.
			if u.memory = doubtful; u.loaded || len(u.tables[0].history.present) > 0 {
				u.memory = wiped
				l.holdsDue.Add(1)
			}
		}
		return os.RemoveAll(l.stateDir())
	})
}

func restoreTemporal(l *lane, _ *worker) (bool, error) {
	if l.backup == nil {
		return false, nil
	}
	return true, l.whileTemporalIsDown(func() error {
		for _, u := range l.units {
			if u.memory = doubtful; l.backup.knows[u] {
				u.memory = intact
			}
		}
		return replaceDir(l.stateDir(), l.path("backup"))
	})
}
