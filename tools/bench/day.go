package main

import (
	"context"
	"fmt"
	"os/exec"

	"github.com/tidemark-dev/tidemark/internal/testenv/pgtest"
	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest"
)

const (
	ticksADay = 96
	// ticksInOverlap is how many ticks of 15 minutes the default overlap reaches back over.
	ticksInOverlap = 4
	// dayRows is small, since what a tick sends does not depend on the size of the table.
	dayRows = 200_000
	// dayRanges is how many key ranges a table of 260 million rows has on Snowflake.
	dayRanges = 65
)

// measureDay counts what the syncs of a day send Snowflake, if each finds its share of the day's changes. It measures
// the first tick that has as many before it in its overlap as any later one.
func measureDay(ctx context.Context, cluster *pgtest.Cluster, withRelease bool) error {
	fmt.Println("\n| A day of one table | Its syncs' statements | That need a warehouse | MB staged | Rows staged for each one changed | Statements of its quick reconciliation |\n| --- | --: | --: | --: | --: | --: |")
	labels := []string{"This build"}
	if withRelease {
		labels = append(labels, "The release")
	}
	for i, label := range labels {
		b, err := newBench(ctx, cluster, "", dayRows)
		if err != nil {
			return err
		}
		defer b.close()
		if i > 0 {
			if err := b.addRelease(); err != nil {
				return err
			}
			b.binary = b.release.binary
		}
		var settings string
		_, err = b.onSnowflake(
			func(given string) error { settings = given; return b.project("cursor: last_modified_ts", settings) },
			func(server *snowtest.Server, _ *exec.Cmd) error { return b.runDay(server, label, settings) })
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) runDay(server *snowtest.Server, label, settings string) (err error) {
	if _, err := b.tidemark(written{Inserted: dayRows}, "sync"); err != nil {
		return err
	}
	var want written
	for range ticksInOverlap + 1 {
		if want.Updated, err = b.affect("UPDATE bookings SET seats = seats + 1 WHERE " + b.scattered(changes/ticksADay)); err != nil {
			return err
		}
		server.ResetUsage()
		if _, err := b.tidemark(want, "sync"); err != nil {
			return err
		}
	}
	staged, err := server.Query("SELECT count(*) / " + fmt.Sprint(want.Updated) + " FROM landing_bronze.bookings")
	if err != nil {
		return err
	}
	u := server.Usage()
	if err := b.writeConfig(fmt.Sprintf("{name: bookings, cursor: last_modified_ts, backfill: {chunk_rows: %d}}", dayRows/dayRanges+1), settings); err != nil {
		return err
	}
	server.ResetUsage()
	if _, err := b.tidemark(written{}, "reconcile", "--level", "quick"); err != nil {
		return err
	}
	fmt.Printf("| %s | %d | %d | %.1f | %s | %d |\n", label, ticksADay*u.Statements, ticksADay*u.WarehouseStatements,
		ticksADay*float64(u.StagedBytes)/megabyte, staged[0][0].String, server.Usage().Statements)
	return b.verify(server.Query, "landing.bookings")
}
