package main

import (
	"bytes"
	"fmt"
	"os"
	"syscall"
	"time"
)

const (
	changes = 150_000
	// The drift: a purge, and a correction that bypasses the trigger by UPDATE and by COPY.
	purged, corrected, reloaded, added = 600, 6_000, 1_000, 1_000
)

func (b *bench) count() (n int64, err error) {
	err = b.conn.QueryRow(b.ctx, "SELECT count(*) FROM bookings").Scan(&n)
	return n, err
}

func (b *bench) backfill() error {
	rows, err := b.count()
	if err != nil {
		return err
	}
	return b.eachBuild(firstSync, func(build *bench) error {
		if err := build.project(byCursor, intoDuckDB); err != nil {
			return err
		}
		return build.measureCommand(firstSync, written{Inserted: rows}, "sync")
	})
}

func (b *bench) measureCommand(name string, want written, args ...string) error {
	took, err := b.tidemark(want, args...)
	if err != nil {
		return err
	}
	b.record(name, took)
	return b.verify(b.replica().Query, "landing.bookings")
}

// scattered selects about n rows from all over the table, and others in each round.
func (b *bench) scattered(n int) string {
	b.round++
	step := max(b.rows/n, 1)
	return fmt.Sprintf("booking_id IN (SELECT generate_series(%d, %d, %d))", 1+(b.round+os.Getpid())%step, b.rows, step)
}

func (b *bench) affect(statement string) (int64, error) {
	tag, err := b.conn.Exec(b.ctx, statement)
	return tag.RowsAffected(), err
}

// settle sets hint bits and writes out the changes, so that the next command is not charged for them.
func (b *bench) settle() error {
	defer syscall.Sync() // The server runs without fsync.
	return b.exec("VACUUM (ANALYZE, INDEX_CLEANUP OFF) bookings", "CHECKPOINT")
}

func (b *bench) change() (want written, err error) {
	if want.Updated, err = b.affect("UPDATE bookings SET seats = seats + 1 WHERE " + b.scattered(changes)); err != nil {
		return want, err
	}
	return want, b.settle()
}

func (b *bench) purge() (want written, err error) {
	want.Deleted, err = b.affect("DELETE FROM bookings WHERE " + b.scattered(purged))
	return want, err
}

// drift changes rows in ways that no cursor can see.
func (b *bench) drift() (want written, err error) {
	if want, err = b.purge(); err != nil {
		return want, err
	}
	err = b.exec("SET session_replication_role = replica",
		"CREATE TEMP TABLE corrected AS WITH u AS (UPDATE bookings SET fare_amount = fare_amount + 0.01 WHERE "+b.scattered(corrected)+" RETURNING booking_id) TABLE u",
		"CREATE TEMP TABLE correction AS WITH d AS (DELETE FROM bookings WHERE "+b.scattered(reloaded)+" RETURNING *) TABLE d",
		"UPDATE correction SET seats = seats + 1",
		fmt.Sprintf(`INSERT INTO correction SELECT (SELECT max(booking_id) FROM bookings) + %d + row_number() OVER (), pnr, passenger_id, passenger_name, route,
			flight_date, seats, status, currency, fare_amount, tax_amount, refundable, created_ts, last_modified_ts FROM correction LIMIT %d`, b.rows, added))
	if err != nil {
		return want, err
	}
	err = b.conn.QueryRow(b.ctx, `SELECT count(*) FILTER (WHERE booking_id > $1), count(*) FILTER (WHERE booking_id <= $1)
		FROM (SELECT booking_id FROM corrected UNION SELECT booking_id FROM correction) AS touched`, b.rows).Scan(&want.Inserted, &want.Updated)
	if err != nil {
		return want, err
	}
	var rows bytes.Buffer
	if _, err := b.conn.PgConn().CopyTo(b.ctx, &rows, "COPY correction TO STDOUT"); err != nil {
		return want, err
	}
	if _, err := b.conn.PgConn().CopyFrom(b.ctx, &rows, "COPY bookings FROM STDIN"); err != nil {
		return want, err
	}
	if err := b.exec("DROP TABLE corrected, correction", "RESET session_replication_role"); err != nil {
		return want, err
	}
	return want, b.settle()
}

func (b *bench) reconcile(level, name string) error {
	want, err := b.drift()
	if err != nil {
		return err
	}
	return b.reconcileWithWorker(level, name, want)
}

func (b *bench) reconcileWithWorker(level, name string, want written) error {
	return b.eachBuild(name, func(build *bench) error {
		_, stop, err := build.worker()
		if err != nil {
			return err
		}
		err = inTurn(
			build.command("apply").Run, // It returns once the worker has finished starting up.
			build.timed(name, func() (time.Duration, error) { return build.tidemark(want, "reconcile", "--level", level) }))
		if build.memory = max(build.memory, stop()); err != nil {
			return err
		}
		return build.verify(build.replica().Query, "landing.bookings")
	})
}

// window syncs a round of changes with a worker running.
func (b *bench) window() error {
	want, err := b.change()
	if err != nil {
		return err
	}
	return b.eachBuild(window, func(build *bench) error { return build.measureWindow(want) })
}

func (b *bench) measureWindow(want written) error {
	before, err := b.scannedRows("seq_tup_read")
	if err != nil {
		return err
	}
	_, stop, err := b.worker()
	if err != nil {
		return err
	}
	var took time.Duration
	// apply returns once the worker has finished starting up.
	if err = b.command("apply").Run(); err == nil {
		err = b.exec("SELECT pg_stat_statements_reset()")
	}
	if err == nil {
		took, err = b.tidemark(want, "sync")
	}
	b.memory = max(b.memory, stop())
	if err != nil {
		return err
	}
	var inSource float64
	err = b.conn.QueryRow(b.ctx, "SELECT sum(total_exec_time) FROM pg_stat_statements WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database())").Scan(&inSource)
	if err != nil {
		return err
	}
	b.record(window, took)
	b.record(windowSource, time.Duration(inSource*float64(time.Millisecond)))
	after, err := b.scannedRows("seq_tup_read")
	if err != nil {
		return err
	}
	b.scanned += after - before
	return b.verify(b.replica().Query, "landing.bookings")
}

// scannedRows counts the rows that have been read, by some of the table's counters. A session reports its share
// when it ends, or when it has been idle for a second.
func (b *bench) scannedRows(counters string) (n int64, err error) {
	if err := b.exec("SELECT pg_sleep(1.1)", "SELECT"); err != nil {
		return 0, err
	}
	err = b.conn.QueryRow(b.ctx, "SELECT "+counters+" FROM pg_stat_user_tables WHERE relname = 'bookings'").Scan(&n)
	return n, err
}
