// Command demo replicates a throwaway PostgreSQL, breaks things, recovers, and proves the result.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/tidemark-dev/tidemark/internal/testenv/oracle"
	"github.com/tidemark-dev/tidemark/internal/testenv/pgtest"
)

const (
	rows = 200_000
	// pages is where the demo leaves its HTML pages, under the working directory.
	pages = "dist/demo"

	closeSettings = `    close: {period_column: flight_date, sum: [fare_amount, tax_amount], by: [currency]}
`
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) (err error) {
	d := &demo{ctx: ctx, binary: os.Getenv("TIDEMARK_BIN")}
	if d.binary == "" {
		return errors.New("TIDEMARK_BIN is not set; run `make demo`")
	}
	if d.pages, err = filepath.Abs(pages); err != nil {
		return err
	}
	// An earlier run's evidence would be kept beside this one's.
	if err := os.RemoveAll(d.pages); err != nil {
		return err
	}
	if d.dir, err = os.MkdirTemp("", "tidemark-demo-"); err != nil {
		return err
	}
	defer os.RemoveAll(d.dir)
	d.say(fmt.Sprintf("Start a throwaway PostgreSQL with %d bookings, and a role that has only SELECT", rows))
	cluster, err := pgtest.Start(pgtest.Options{})
	if err != nil {
		return err
	}
	defer cluster.Stop()
	if d.db, err = cluster.CreateDatabase(""); err != nil {
		return err
	}
	d.err = d.db.LoadBookings(rows)
	d.play()
	d.playGroup()
	return d.err
}

// demo stops at its first error: every step after that does nothing.
type demo struct {
	ctx                context.Context
	binary, dir, pages string
	db                 *pgtest.DB
	err                error
}

func (d *demo) play() {
	d.say("Write a config, and backfill")
	d.tidemark(0, "init", "--source", "$SOURCE_URL")
	d.do(d.addCloseSettings)
	d.tidemark(0, "sync")

	d.say("Change some rows; the next sync reads only those")
	d.sql("UPDATE bookings SET status = 'refunded' WHERE booking_id % 100 = 7")
	d.tidemark(0, "sync")

	d.say("Lose Temporal's state. Nothing is read again: the table is held until someone decides")
	d.do(func() error {
		fmt.Println("$ rm -r .tidemark")
		return os.RemoveAll(filepath.Join(d.dir, ".tidemark"))
	})
	d.tidemark(3, "sync")
	d.tidemark(0, "reseed", "bookings", "--from-target", "--reason", "demo")

	d.say("A purge, and a correction that bypasses the trigger. No cursor can see either")
	d.sql("DELETE FROM bookings WHERE booking_id % 500 = 1")
	d.sql("SET session_replication_role = replica; UPDATE bookings SET fare_amount = fare_amount + 0.01 WHERE booking_id % 250 = 2")
	d.tidemark(0, "sync")
	d.tidemark(4, "reconcile", "--level", "quick", "--dry-run")
	d.tidemark(0, "reconcile", "--level", "quick")

	d.say("Close a month, and sign it")
	const period = "2025-06"
	d.tidemark(0, "close", period, "--out", d.pages)
	d.tidemark(0, "signoff", period, "--by", "Controller", "--out", d.pages)

	d.say("Change the signed month. The next sync alerts, and the rows are listed until someone decides")
	d.sql("UPDATE bookings SET fare_amount = 9999 WHERE booking_id = (SELECT min(booking_id) FROM bookings WHERE flight_date = '2025-06-15')")
	d.sql("UPDATE bookings SET flight_date = '2025-06-30' WHERE booking_id = (SELECT min(booking_id) FROM bookings WHERE flight_date = '2025-07-02')")
	d.tidemark(0, "sync")
	d.tidemark(3, "status", "--check")
	d.tidemark(4, "close", period, "--diff")
	d.tidemark(0, "close", period, "--accept", "--reason", "Rebooked and repriced; agreed with the controller")

	d.say("Close the next month. Its page shows those changes, and an auditor can check the files without a database")
	d.tidemark(0, "close", "2025-07", "--out", d.pages)
	d.tidemark(0, "verify", filepath.Join(d.pages, period), filepath.Join(d.pages, "2025-07"))
	d.tidemark(0, "status")
	d.tidemark(0, "report", "--out", filepath.Join(d.pages, "report.html"))

	d.say("Compare source and replica value for value, with code that shares nothing with Tidemark")
	d.do(d.compare)
}

func (d *demo) do(step func() error) {
	if d.err == nil {
		d.err = step()
	}
}

func (d *demo) say(text string) {
	if d.err == nil {
		fmt.Printf("\n== %s\n", text)
	}
}

func (d *demo) sql(statement string) {
	d.do(func() error {
		fmt.Println("psql>", statement)
		return d.db.Psql("-c", statement)
	})
}

func (d *demo) tidemark(wantCode int, args ...string) {
	d.do(func() error {
		fmt.Println("$ tidemark", strings.Join(args, " "))
		cmd := exec.CommandContext(d.ctx, d.binary)
		for _, arg := range args {
			cmd.Args = append(cmd.Args, strings.ReplaceAll(arg, "$SOURCE_URL", d.db.ReaderURL))
		}
		// The demo must not reach a cluster or a collector that the user's environment names.
		cmd.Env = []string{"HOME=" + d.dir, "TERM=" + os.Getenv("TERM"), "TMPDIR=" + d.dir, "SOURCE_URL=" + d.db.ReaderURL}
		cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = d.dir, os.Stdout, os.Stderr, time.Second
		err := cmd.Run()
		if cmd.ProcessState == nil {
			return err
		}
		if code := cmd.ProcessState.ExitCode(); code != wantCode {
			return fmt.Errorf("tidemark %s exited with %d, not %d", args[0], code, wantCode)
		}
		return nil
	})
}

func (d *demo) addCloseSettings() error {
	file, err := os.OpenFile(filepath.Join(d.dir, "tidemark.yaml"), os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(closeSettings)
	return errors.Join(err, file.Close())
}

func (d *demo) replica() oracle.DuckDBFile {
	return oracle.DuckDBFile(filepath.Join(d.dir, "warehouse.duckdb"))
}

func (d *demo) compare() error {
	replica := d.replica()
	differences, err := oracle.Compare(d.ctx, d.db.URL, "TABLE bookings", replica.Query, "landing.bookings")
	if err != nil {
		return err
	}
	if len(differences) > 0 {
		return errors.New("the replica differs from the source:\n" + strings.Join(differences, "\n"))
	}
	count, err := replica.Query("SELECT count(*) FROM landing.bookings")
	if err == nil {
		fmt.Printf("all %s rows are equal\nthe close's page and the report are in %s\n", count[0][0].String, pages)
	}
	return err
}
