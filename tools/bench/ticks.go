package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	_ "modernc.org/sqlite" // It registers the driver.

	"github.com/tidemark-dev/tidemark/internal/testenv/pgtest"
	"github.com/tidemark-dev/tidemark/workflows"
)

const (
	// ticksARound end within the retention of a minute, so the file holds them all at once.
	ticksARound = 120
	// deletionWait is far longer than the retention and the deleter's pause together.
	deletionWait = 3 * time.Minute
	tickSchedule = "tidemark/bench/public.bookings/sync"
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

// temporalDisk is what Temporal's database takes, in bytes.
type temporalDisk struct {
	file, used, timers int64
	// running is the history of the table and of its schedule. Each starts anew at a fixed length.
	running, runningEvents int64
}

// ended leaves out the histories that are bounded by their length, whose size depends on when it is read. Their keys
// and the free space in their pages stay in, and are over half of what a deleted tick seems to leave.
func (d temporalDisk) ended() float64 { return float64(d.used - d.running) }

// printGrowth runs two equal rounds of ticks. If the folder is bounded, the second takes the place of the first.
func (b *bench) printGrowth() error {
	c, err := client.DialContext(b.ctx, client.Options{HostPort: b.temporal, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))})
	if err != nil {
		return err
	}
	defer c.Close()
	fmt.Println("\n| Idle ticks, with a retention of a minute | Time | File | In use | Of that, timers | Of that, running histories |\n| --- | --: | --: | --: | --: | --: |")
	var rows []temporalDisk
	started := time.Now()
	record := func(label string) func() error {
		return func() error {
			d, err := b.temporalDisk(c)
			if rows = append(rows, d); err == nil {
				fmt.Printf("| %s | %.0f s | %d kB | %d kB | %d kB | %d kB in %d events |\n",
					label, time.Since(started).Seconds(), d.file/1000, d.used/1000, d.timers/1000, d.running/1000, d.runningEvents)
			}
			return err
		}
	}
	ticks, deletion := func() error { return b.ticks(c) }, func() error { return b.awaitDeletion(c, started) }
	err = inTurn(record("None"), ticks, record(fmt.Sprint(ticksARound)), deletion, record("Those deleted"),
		ticks, record(fmt.Sprint(ticksARound, " more")), deletion, record("Those deleted"))
	if err != nil {
		return err
	}
	none, first, firstGone, second, secondGone := rows[0], rows[1], rows[2], rows[3], rows[4]
	round := first.ended() - none.ended()
	left := secondGone.ended() - firstGone.ended()
	grown := float64(second.file-second.running-first.file+first.running) / round
	fmt.Printf("\nApart from running histories, a tick takes %.1f kB, and leaves %.1f kB once it is deleted: %.2f x %s\n",
		round/ticksARound/1000, left/ticksARound/1000, left/round, verdict(left/round, 0.2, 0.05))
	fmt.Printf("The second round makes the file grow by %.2f x what the first took %s\n", grown, verdict(grown, 0.2, 0.05))
	return nil
}

// ticks fires the schedule under its own overlap policy, and fails unless each sync succeeds.
func (b *bench) ticks(c client.Client) error {
	schedule := c.ScheduleClient().GetHandle(b.ctx, tickSchedule)
	started := time.Now()
	described, err := schedule.Describe(b.ctx)
	for i := 0; i < ticksARound && err == nil; i++ {
		earlier := described.Info.NumActions
		for err = schedule.Trigger(b.ctx, client.ScheduleTriggerOptions{}); err == nil && described.Info.NumActions == earlier; {
			if described.Info.NumActionsSkippedOverlap > 0 {
				return errors.New("the schedule skipped a tick")
			}
			time.Sleep(20 * time.Millisecond)
			described, err = schedule.Describe(b.ctx)
		}
		if err == nil {
			run := described.Info.RecentActions[len(described.Info.RecentActions)-1].StartWorkflowResult
			err = c.GetWorkflow(b.ctx, run.WorkflowID, run.FirstExecutionRunID).Get(b.ctx, nil)
		}
	}
	if time.Since(started) > time.Minute {
		fmt.Fprintln(os.Stderr, "the round outlasted the retention, so the next row leaves out its first ticks; run this on a quiet machine")
	}
	return err
}

// awaitDeletion returns once no run is left that closed after a time.
func (b *bench) awaitDeletion(c client.Client, after time.Time) error {
	request := &workflowservice.CountWorkflowExecutionsRequest{Query: fmt.Sprintf("CloseTime > '%s'", after.UTC().Format(time.RFC3339Nano))}
	for deadline := time.Now().Add(deletionWait); ; {
		time.Sleep(2 * time.Second)
		switch left, err := c.CountWorkflow(b.ctx, request); {
		case err != nil, left.GetCount() == 0:
			return err
		case time.Now().After(deadline):
			return fmt.Errorf("%d runs were not deleted within %s", left.GetCount(), deletionWait)
		}
	}
}

func (b *bench) temporalDisk(c client.Client) (d temporalDisk, err error) {
	for _, id := range []string{workflows.TableID("bench", "public.bookings"), "temporal-sys-scheduler:" + tickSchedule} {
		described, err := c.DescribeWorkflowExecution(b.ctx, id, "")
		if err != nil {
			return d, err
		}
		d.running += described.GetWorkflowExecutionInfo().GetHistorySizeBytes()
		d.runningEvents += described.GetWorkflowExecutionInfo().GetHistoryLength()
	}
	db, err := sql.Open("sqlite", "file:"+filepath.Join(b.dir, "project", ".tidemark", "temporal.db")+"?mode=ro")
	if err != nil {
		return d, err
	}
	err = db.QueryRowContext(b.ctx, `SELECT page_count * page_size, (page_count - freelist_count) * page_size,
		(SELECT sum(pgsize) FROM dbstat JOIN sqlite_schema USING (name) WHERE tbl_name = 'timer_tasks')
		FROM pragma_page_count, pragma_freelist_count, pragma_page_size`).Scan(&d.file, &d.used, &d.timers)
	return d, errors.Join(err, db.Close())
}
