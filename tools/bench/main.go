// Command bench measures Tidemark beside its baselines in one run, and checks every result.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/tidemark-dev/tidemark/internal/testenv/pgtest"
)

// A part is a group of measurements that can be left out.
type part struct {
	name    string
	measure func() error
}

const (
	// bookingsParts share one table.
	bookingsParts = "read,backfill,reconcile,window,xmin,proof,books,snowflake"
	parts         = bookingsParts + ",drift,log,groups,growth,ticks,uuid,day"
)

type options struct {
	rows, runs, largeRows int
	source, largeSource   string
	parts                 []string
	release               bool
	members, growthRows   int
}

func main() {
	var o options
	flag.IntVar(&o.rows, "rows", 5_000_000, "bookings in the table")
	flag.IntVar(&o.runs, "runs", 3, "runs of each measurement, of which the median is shown; a run that repeats some work counts its mean")
	flag.IntVar(&o.largeRows, "large", 0, "also backfill and sync a table of this many rows, once, such as 50000000")
	flag.StringVar(&o.source, "source", "", "superuser `URL` of a scratch database that has the bookings already; they will be changed")
	flag.StringVar(&o.largeSource, "large-source", "", "the same, for -large")
	flag.BoolVar(&o.release, "release", false, "also time the last release's commands on the table of -rows, and print the ratios")
	flag.IntVar(&o.members, "members", 0, "measure only one group of this many tables, and the size of its histories")
	flag.IntVar(&o.growthRows, "growth", 2_000_000, "rows in the larger table of the part growth")
	only := flag.String("only", parts, "the parts to measure")
	flag.Parse()
	o.parts = strings.Split(*only, ",")
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options) error {
	if os.Getenv("TIDEMARK_BIN") == "" {
		return errors.New("TIDEMARK_BIN is not set; run `make bench`")
	}
	for _, name := range o.parts {
		if !slices.Contains(strings.Split(parts, ","), name) {
			return fmt.Errorf("-only names %q, but the parts are %s", name, parts)
		}
	}
	cluster, err := pgtest.Start(pgtest.Options{Settings: serverSettings("replica")})
	if err != nil {
		return err
	}
	defer cluster.Stop()
	if o.members > 0 {
		return measureOneGroup(ctx, cluster, o.members)
	}
	ownTables := []part{
		{"drift", func() error { return measureDrift(ctx, cluster, o) }},
		{"log", func() error { return measureLog(ctx, o) }},
		{"groups", func() error { return measureGroups(ctx, cluster, o.runs) }},
		{"growth", func() error { return measureGrowth(ctx, cluster, o.growthRows, o.runs) }},
		{"ticks", func() error { return measureTicks(ctx, cluster) }},
		{"uuid", func() error { return measureRandomKeys(ctx, o.rows) }},
		{"day", func() error { return measureDay(ctx, cluster, o.release) }},
	}
	if slices.ContainsFunc(o.parts, func(name string) bool { return slices.Contains(strings.Split(bookingsParts, ","), name) }) {
		if err := measureBookings(ctx, cluster, o); err != nil {
			return err
		}
	}
	for _, p := range ownTables {
		if slices.Contains(o.parts, p.name) {
			if err := p.measure(); err != nil {
				return err
			}
		}
	}
	return nil
}

func serverSettings(walLevel string) map[string]string {
	return map[string]string{"shared_buffers": "128MB", "max_wal_size": "4GB", "autovacuum": "off", "wal_level": walLevel}
}

func measureBookings(ctx context.Context, cluster *pgtest.Cluster, o options) error {
	usual, err := newBench(ctx, cluster, o.source, o.rows)
	if err != nil {
		return err
	}
	defer usual.close()
	if usual.runs = o.runs; o.release {
		if err := usual.addRelease(); err != nil {
			return err
		}
	}
	if err := usual.measure(o.runs, o.parts); err != nil {
		return err
	}
	usual.print(o.runs)
	if o.release {
		usual.printAgainstRelease()
	}
	if slices.Contains(o.parts, "snowflake") {
		if err := usual.snowflake(usual.billedJobs()); err != nil {
			return err
		}
	}
	if o.largeRows == 0 {
		return nil
	}
	large, err := newBench(ctx, cluster, o.largeSource, o.largeRows)
	if err != nil {
		return err
	}
	defer large.close()
	// The bare read warms the cache, and shows what the size costs the source alone.
	steps := []func() error{large.timed(bare, large.bareRead), large.backfill}
	for range o.runs {
		steps = append(steps, large.window)
	}
	if err := inTurn(steps...); err != nil {
		return err
	}
	large.printAgainst(usual)
	if slices.Contains(o.parts, "snowflake") {
		return large.snowflake(large.largeJobs())
	}
	return nil
}

// measure gives each part its own bare reads, before and after each round. A machine's speed drifts, and the table's
// changes alter how PostgreSQL reads it.
func (b *bench) measure(runs int, parts []string) error {
	if _, err := b.bareRead(); err != nil { // It warms the cache.
		return err
	}
	var steps []func() error
	for run := range runs {
		steps = append(steps, b.timed(bare, b.bareRead))
		if slices.Contains(parts, "read") {
			steps = append(steps, b.timed(toParquet, b.readToParquet))
		}
		if slices.Contains(parts, "backfill") {
			steps = append(steps, b.timed(rawPipe, b.pipe))
		}
		if slices.Contains(parts, "backfill") || run == 0 && (slices.Contains(parts, "reconcile") || slices.Contains(parts, "window")) {
			steps = append(steps, b.backfill)
		}
	}
	rounds := func(part string, round ...func() error) {
		if slices.Contains(parts, part) {
			baseline := []func() error{b.timed(bareIn(part), b.bareRead)}
			steps = append(steps, slices.Repeat(slices.Concat(baseline, round, baseline), runs)...)
		}
	}
	for range repeats {
		rounds("reconcile", func() error { return b.reconcile("quick", quick) }, func() error { return b.reconcile("hashes", hashes) })
	}
	rounds("window", b.window)
	if slices.Contains(parts, "xmin") {
		steps = append(steps, b.backfillForXmin)
	}
	rounds("xmin", b.xminRound)
	if slices.Contains(parts, "proof") {
		steps = append(steps, b.backfillForProof)
	}
	rounds("proof", b.proofRound)
	// It comes last, because its many updates would slow the bare read.
	if slices.Contains(parts, "books") {
		steps = append(steps, func() error { return b.measureBooks(runs) })
	}
	return inTurn(steps...)
}

func inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
