//go:build linux

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

// task gives a unit's next command. None stands for a tick of its schedule.
type task func(*unit) []string

func syncCommand(*unit) []string { return []string{"sync"} }
func onlyTicks(*unit) []string   { return nil }
func repairs(u *unit) []string   { return u.repair }

func mostlyTicks(u *unit) []string {
	if rand.IntN(8) == 0 {
		return syncCommand(u)
	}
	return nil
}

// driver runs a task over and over on one unit, so that a unit that waits out a timeout leaves the others to aim at.
type driver struct {
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// stop kills the command. Its job carries on in the workers.
func (d *driver) stop() {
	if d.cancel != nil {
		d.cancel()
	}
	d.running.Wait()
}

func (l *lane) drive(u *unit) {
	ctx, cancel := context.WithCancel(l.ctx)
	u.driver.cancel = cancel
	u.driver.running.Go(func() {
		for ctx.Err() == nil {
			l.attemptInTurn(ctx, u, l.task(u))
			// Jobs without a break would leave no processor for a recovery.
			pause(ctx, rand.N(600*time.Millisecond))
		}
	})
}

func (l *lane) startDrivers(t task) {
	l.task = t
	for _, u := range l.units {
		l.drive(u)
	}
}

func (l *lane) stopDrivers() {
	for _, u := range l.units {
		u.driver.stop()
	}
}

// awaitRecovery lets a job succeed on every unit, so that faults do not only meet jobs that are failing already.
func (l *lane) awaitRecovery() error {
	l.stopDrivers()
	defer l.startDrivers(l.task)
	return l.complete(l.task)
}

// complete runs a task until it has succeeded on every unit.
func (l *lane) complete(t task) error { return l.completeOn(l.units, t) }

func (l *lane) completeOn(units []*unit, t task) error {
	ctx, cancel := context.WithTimeout(l.ctx, patience)
	defer cancel()
	var running sync.WaitGroup
	for _, u := range units {
		running.Go(func() {
			for !l.attemptInTurn(ctx, u, t(u)) {
				if !pause(ctx, 100*time.Millisecond) {
					l.fail(l.stuck(fmt.Sprintf("%s of %s did not succeed in %s without faults", nameOf(t(u)), u.id(), patience)))
					return
				}
			}
		})
	}
	running.Wait()
	return context.Cause(l.ctx)
}

func nameOf(command []string) string {
	if command == nil {
		return "a tick"
	}
	return command[0]
}

// jobsAtOnce keeps a busy machine from missing the short heartbeats at every attempt.
const jobsAtOnce = 3

func (l *lane) attemptInTurn(ctx context.Context, u *unit, command []string) bool {
	if l.turns.Acquire(ctx, 1) != nil {
		return false
	}
	defer l.turns.Release(1)
	return l.attempt(ctx, u, command)
}

// attempt runs a job once, answers a hold that was due as an operator would, and reports success.
func (l *lane) attempt(ctx context.Context, u *unit, command []string) bool {
	var code int
	var outcomes []outcome
	if command != nil {
		code, outcomes = l.tidemark(ctx, slices.Concat(command, []string{u.argument()})...)
	} else if code, outcomes = l.tick(ctx, u); code == noWorkflow {
		l.attempt(ctx, u, syncCommand(u)) // Only a command starts one.
		return false
	}
	o := merge(outcomes)
	if code == exitFailed && u.memory != wiped && o.Hold.Reason == lostSlot {
		code = exitHeld // A close fails the members that are not held, and the lower code wins.
	}
	memory, err := u.memory.judge(code, o, l.failedOver.Load() && u.hasSlot())
	if err != nil {
		l.fail(fmt.Errorf("%s of %s: %w", nameOf(command), u.id(), err))
		return false
	}
	if code == exitHeld && o.Hold.Reason != failingMember {
		if u.memory == wiped {
			l.holdsDue.Add(-1)
			l.count(heldOnWipe, 1)
		}
		l.tidemark(ctx, "reseed", u.argument(), "--from-target")
	}
	if code == 0 {
		l.noteSuccess(u, command, outcomes)
	}
	u.memory, u.loaded = memory, u.loaded || code == 0
	return code == 0
}

func (l *lane) noteSuccess(u *unit, command []string, outcomes []outcome) {
	if u.loaded && (command == nil || command[0] == "sync") && merge(outcomes).RowsRead > chunkRows {
		l.count(largeSyncs, 1)
	}
	if nameOf(command) == "close" {
		l.count(closes, 1)
	}
	for _, o := range outcomes {
		for _, t := range u.tables {
			if o.Table == "public."+t.name && o.LoadedThrough != nil {
				t.told.Store(o.LoadedThrough)
			}
		}
	}
}
