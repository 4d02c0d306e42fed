package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark-dev/tidemark/internal/testenv/oracle"
	"github.com/tidemark-dev/tidemark/internal/testenv/pgtest"
)

// The measurements.
const (
	bare         = "Bare read: two psql binary COPY streams"
	rawPipe      = "Pipe: psql CSV COPY into DuckDB's read_csv"
	toParquet    = "Read to Parquet, hashes included"
	firstSync    = "First sync into DuckDB"
	window       = "Sync of scattered changes, worker running"
	windowSource = "The source's share of that sync"
	xminIdle     = "changes: xmin, no change, worker running"
	xminChanges  = "changes: xmin, scattered changes and deletes, worker running"
	withoutSums  = "Sync of scattered changes to amounts, worker running"
	withSums     = "The same with close.sum"
	quick        = "reconcile --level quick, worker running"
	hashes       = "reconcile --level hashes, worker running"
	quickHeavy   = "reconcile --level quick, 400,000 bypassing writes, worker running"
)

// bareIn names the bare reads around one part's rounds.
func bareIn(part string) string { return bare + ", in the part " + part }

// bench is one table of bookings, and what has been measured on it.
type bench struct {
	ctx  context.Context
	url  string
	psql string
	conn *pgx.Conn
	rows int
	dir  string
	// binary is the build that is measured, and label what its lines of progress end with.
	binary, label string
	// release, if set, measures the last release on the same changes.
	release *bench
	// temporal is the address of the last worker's embedded server.
	temporal string
	// round makes each change touch other rows than the last.
	round int

	// runs is zero if each of the times is a run.
	runs  int
	times map[string][]time.Duration
	// memory and disk are the peaks of any command, in bytes.
	memory, disk int64
	// scanned is how many rows the source scanned sequentially during the syncs of changes.
	scanned int64
}

func newBench(ctx context.Context, cluster *pgtest.Cluster, url string, rows int) (b *bench, err error) {
	b = &bench{ctx: ctx, url: url, psql: cluster.Bin("psql"), rows: rows, binary: os.Getenv("TIDEMARK_BIN"), times: map[string][]time.Duration{}}
	if url == "" {
		fmt.Fprintf(os.Stderr, "loading %d bookings\n", rows)
		db, err := cluster.CreateDatabase("")
		if err != nil {
			return nil, err
		}
		if b.url, err = db.URL, db.LoadBookings(rows); err != nil {
			return nil, err
		}
	}
	if b.conn, err = pgx.Connect(ctx, b.url); err != nil {
		return nil, err
	}
	if b.dir, err = os.MkdirTemp("", "tidemark-bench-"); err != nil {
		return nil, err
	}
	return b, b.exec("CREATE EXTENSION IF NOT EXISTS pg_stat_statements")
}

func (b *bench) close() {
	_ = b.conn.Close(b.ctx)
	_ = os.RemoveAll(b.dir)
}

func (b *bench) exec(statements ...string) error {
	for _, statement := range statements {
		if _, err := b.conn.Exec(b.ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) record(name string, took time.Duration) {
	fmt.Fprintf(os.Stderr, "%6.2f s  %s%s\n", took.Seconds(), name, b.label)
	b.times[name] = append(b.times[name], took)
}

func (b *bench) timed(name string, work func() (time.Duration, error)) func() error {
	return func() error {
		took, err := work()
		if err == nil {
			b.record(name, took)
		}
		return err
	}
}

// repeats is how often a run does work of a few seconds. A shared machine's speed changes from one second to the next.
const repeats = 3

// median divides a measurement's times among the runs, in order, and returns the median of the runs' means.
func (b *bench) median(name string) float64 {
	times := b.times[name]
	runs := min(cmp.Or(b.runs, len(times)), len(times))
	if runs == 0 {
		return 0
	}
	means := make([]float64, runs)
	for i := range means {
		run := times[i*len(times)/runs : (i+1)*len(times)/runs]
		for _, took := range run {
			means[i] += took.Seconds() / float64(len(run))
		}
	}
	return middle(means)
}

// middle sorts some figures, and returns their median.
func middle[T int64 | float64](figures []T) T {
	slices.Sort(figures)
	return (figures[len(figures)/2] + figures[(len(figures)-1)/2]) / 2
}

func (b *bench) replica() oracle.DuckDBFile {
	return oracle.DuckDBFile(filepath.Join(b.dir, "project", "warehouse.duckdb"))
}

// fingerprint is SQL that both databases run. Each sum weighs a column by the key, so that a value in the
// wrong row shows; a comparison of every value would take longer than the benchmarks.
const fingerprint = `SELECT concat_ws(' ', count(*), sum(booking_id), sum(booking_id % 997 * seats), sum(booking_id % 991 * fare_amount),
	sum(booking_id % 983 * tax_amount), sum(booking_id % 977 * length(passenger_name || route || status)),
	sum(booking_id % 971 * (flight_date - DATE '2000-01-01')), count(*) FILTER (WHERE refundable), max(last_modified_ts AT TIME ZONE 'UTC')) FROM `

// verify fails unless a copy adds up to what the source does.
func (b *bench) verify(query oracle.Querier, copied string) error {
	var want string
	if err := b.conn.QueryRow(b.ctx, fingerprint+"bookings").Scan(&want); err != nil {
		return err
	}
	got, err := query(fingerprint + copied)
	if err == nil && got[0][0].String != want {
		return fmt.Errorf("%s differs from the source:\n  source %s\n  copy   %s", copied, want, got[0][0].String)
	}
	return err
}
