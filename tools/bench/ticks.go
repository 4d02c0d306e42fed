package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/tidemark-dev/tidemark/internal/testenv/pgtest"
)

const (
	// tickPace lets a day's ticks end before the retention of a minute applies, and five days' well after.
	tickPace = 250 * time.Millisecond
	// firstTicks bring SQLite's write-ahead log to its size.
	firstTicks = 16
)

// measureTicks follows the size of .tidemark/ while a table's schedule fires and nothing changes.
func measureTicks(ctx context.Context, cluster *pgtest.Cluster) error {
	b, err := newBench(ctx, cluster, "", 100)
	if err != nil {
		return err
	}
	defer b.close()
	if err := b.project(byCursor+", schedule: '@yearly'", intoDuckDB+"\ntemporal: {retention: 1 minute}"); err != nil {
		return err
	}
	_, stop, err := b.worker()
	if err != nil {
		return err
	}
	err = inTurn(b.command("apply").Run, b.printGrowth)
	if stop(); err != nil {
		return err
	}
	return b.verify(b.replica().Query, "landing.bookings")
}

func (b *bench) printGrowth() error {
	c, err := client.DialContext(b.ctx, client.Options{HostPort: b.temporal, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))})
	if err != nil {
		return err
	}
	defer c.Close()
	fmt.Println("\n| Idle ticks, with a retention of a minute | Time | .tidemark/ | Growth a tick, since the row above |\n| --: | --: | --: | --- |")
	var ticks int
	var size int64
	var rates []float64
	started, pace := time.Now(), time.Tick(tickPace)
	for i, until := range []int{firstTicks, ticksADay, 5 * ticksADay, 10 * ticksADay} {
		ticksBefore, sizeBefore, growth := ticks, size, ""
		for ; ticks < until; ticks++ {
			<-pace
			if err := b.tick(c, ticks); err != nil {
				return err
			}
		}
		if size, err = b.stateSize(); err != nil {
			return err
		}
		if i > 0 {
			rates = append(rates, float64(size-sizeBefore)/1000/float64(ticks-ticksBefore))
			growth = fmt.Sprintf("%.1f kB", rates[i-1])
		}
		fmt.Printf("| %d | %.0f s | %.1f MB | %s |\n", ticks, time.Since(started).Seconds(), float64(size)/megabyte, growth)
	}
	ratio := rates[len(rates)-1] / slices.Max(rates)
	fmt.Printf("\nGrowth once the retention applies: %.2f x that before %s\n", ratio, verdict(ratio, 0.2, 0.05))
	return nil
}

// tick fires the schedule, and fails unless its sync succeeds.
func (b *bench) tick(c client.Client, earlier int) error {
	schedule := c.ScheduleClient().GetHandle(b.ctx, "tidemark/bench/public.bookings/sync")
	err := schedule.Trigger(b.ctx, client.ScheduleTriggerOptions{Overlap: enums.SCHEDULE_OVERLAP_POLICY_ALLOW_ALL})
	for ; err == nil; time.Sleep(20 * time.Millisecond) {
		var described *client.ScheduleDescription
		if described, err = schedule.Describe(b.ctx); err == nil && described.Info.NumActions > earlier {
			run := described.Info.RecentActions[len(described.Info.RecentActions)-1].StartWorkflowResult
			return c.GetWorkflow(b.ctx, run.WorkflowID, run.FirstExecutionRunID).Get(b.ctx, nil)
		}
	}
	return err
}

func (b *bench) stateSize() (size int64, err error) {
	files, err := os.ReadDir(filepath.Join(b.dir, "project", ".tidemark"))
	for _, file := range files {
		info, err := file.Info()
		if err != nil {
			return 0, err
		}
		size += info.Size()
	}
	return size, err
}
