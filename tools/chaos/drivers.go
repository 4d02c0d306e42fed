//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// drivers run one job over and over, on each table by itself, so that a table that waits out a timeout
// leaves the others to aim at.
type drivers struct {
	lane    *lane
	job     []string
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func (d *drivers) start() {
	ctx, cancel := context.WithCancel(d.lane.ctx)
	d.cancel = cancel
	for _, t := range d.lane.tables {
		d.running.Go(func() {
			for ctx.Err() == nil {
				d.lane.attempt(ctx, t, d.job)
			}
		})
	}
}

// stop kills the commands. Their jobs carry on in the workers.
func (d *drivers) stop() {
	d.cancel()
	d.running.Wait()
}

// complete runs a job until it has succeeded on every table.
func (l *lane) complete(job ...string) error {
	ctx, cancel := context.WithTimeout(l.ctx, patience)
	defer cancel()
	var running sync.WaitGroup
	for _, t := range l.tables {
		running.Go(func() {
			for !l.attempt(ctx, t, job) {
				if !pause(ctx, 100*time.Millisecond) {
					l.fail(l.stuck(fmt.Sprintf("%s of %s did not succeed in %s without faults", job[0], t.name, patience)))
					return
				}
			}
		})
	}
	running.Wait()
	return context.Cause(l.ctx)
}

// attempt runs a job once, answers a hold that was due as an operator would, and reports success.
func (l *lane) attempt(ctx context.Context, t *table, job []string) bool {
	code, o := l.tidemark(ctx, slices.Concat(job, []string{t.name})...)
	memory, err := t.memory.judge(code, o)
	if err != nil {
		l.fail(fmt.Errorf("%s of %s: %w", job[0], t.name, err))
		return false
	}
	if code == exitHeld {
		if t.memory == wiped {
			l.holdsDue.Add(-1)
			l.count(heldOnWipe, 1)
		}
		l.tidemark(ctx, "reseed", t.name, "--from-target")
	}
	if code == 0 && t.loaded && job[0] == "sync" && o.RowsRead > chunkRows {
		l.count(largeSyncs, 1)
	}
	t.memory, t.loaded = memory, t.loaded || code == 0
	return code == 0
}

// tidemark runs a command on one table. One that was killed counts as failed.
func (l *lane) tidemark(ctx context.Context, args ...string) (code int, o outcome) {
	var stdout, stderr bytes.Buffer
	cmd := l.workers[0].command(ctx, append(args, "--json")...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	started, err := time.Now(), cmd.Run()
	var compact bytes.Buffer
	_ = json.Compact(&compact, stdout.Bytes()) // A command that fails early prints none.
	fmt.Fprintf(l.commands, "%s to %s  %s: %v\n%s%s\n", started.Format(time.StampMilli), time.Now().Format(time.StampMilli),
		strings.Join(args, " "), cmd.ProcessState, &stderr, &compact)
	if ctx.Err() != nil {
		return exitFailed, o
	}
	if cmd.ProcessState == nil {
		l.fail(err)
		return exitFailed, o
	}
	var report struct{ Tables []outcome }
	if json.Unmarshal(stdout.Bytes(), &report) == nil && len(report.Tables) == 1 {
		o = report.Tables[0]
	}
	return cmd.ProcessState.ExitCode(), o
}
