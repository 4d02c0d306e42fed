//go:build linux

// Chaos injects faults into a running tidemark, and checks its promises from outside. See docs/chaos.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

type options struct {
	seed uint64
	// faults is the total over all targets. Zero asks for every kind once on each.
	faults  int
	targets []rig.Target
	limit   time.Duration
	// release is the binary to upgrade from. Without one, that fault is left out.
	release string
	// trace receives a line for each fault and round.
	trace io.Writer
}

var targetsByName = map[string][]rig.Target{
	"duckdb": {rig.DuckDB}, "snowflake": {rig.Snowflake}, "both": {rig.DuckDB, rig.Snowflake},
}

func main() {
	o := options{trace: os.Stderr}
	flag.Uint64Var(&o.seed, "seed", uint64(rand.Uint32()), "chooses the faults and the writes; random unless given")
	flag.IntVar(&o.faults, "faults", 100, "faults to inject in all; 0 injects every kind once on each target")
	flag.DurationVar(&o.limit, "limit", 2*time.Hour, "inject nothing after this long, check, and fail if faults are missing")
	flag.StringVar(&o.release, "release", "", "the last release's binary, to upgrade from in the middle of a job")
	target := flag.String("target", "both", "duckdb, snowflake or both")
	flag.Parse()
	if o.targets = targetsByName[*target]; o.targets == nil || o.faults < 0 || flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	score, err := run(ctx, o)
	stop()
	score.print(os.Stdout)
	if err != nil {
		fmt.Fprintln(os.Stderr, "FAILED:", err)
		os.Exit(1)
	}
	fmt.Println("No violation.")
}

// run works on all targets at once, and ends at the first violation.
func run(ctx context.Context, o options) (*tally, error) {
	score := newTally(o)
	// Workers inherit this, so that a write past their size limit fails as it would on a full disk.
	signal.Ignore(syscall.SIGXFSZ)
	binary, err := rig.Binary()
	if err != nil {
		return score, err
	}
	dir, err := os.MkdirTemp("", "tidemark-chaos-")
	if err != nil {
		return score, err
	}
	score.started = time.Now()
	score.tracef("seed %d", o.seed)
	lanes, ctx := errgroup.WithContext(ctx)
	for _, target := range o.targets {
		lanes.Go(func() error {
			for n := 1; n == 1 || score.wantsMore(); n++ {
				l := newLane(ctx, target, n, binary, filepath.Join(dir, fmt.Sprint(target, n)), score)
				if err := l.run(); err != nil {
					return fmt.Errorf("%s: %w", target, err)
				}
				if err := os.RemoveAll(l.dir); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err = lanes.Wait(); err == nil && score.cutShort {
		err = errors.New("the time limit came before the last fault")
	}
	if err != nil {
		return score, fmt.Errorf("seed %d: %w\nlogs and state are in %s", o.seed, err, dir)
	}
	return score, os.RemoveAll(dir)
}
