package main

import (
	"context"
	"fmt"
	"time"

	"github.com/tidemark-dev/tidemark/internal/testenv/pgtest"
)

// measureRandomKeys counts the blocks that a backfill by a random UUID reads from outside PostgreSQL's cache, at a
// size and at a tenth of it. The count does not depend on the disk, nor on what else the machine is doing.
func measureRandomKeys(ctx context.Context, rows int) error {
	settings := serverSettings("replica")
	settings["shared_buffers"] = "4MB"
	cluster, err := pgtest.Start(pgtest.Options{Settings: settings})
	if err != nil {
		return err
	}
	defer cluster.Stop()
	fmt.Println("\n| Backfill by a random UUID | Key ranges | Time | Blocks read | Against a sequential read |\n| --- | --: | --: | --: | --- |")
	for _, size := range []int{rows / 10, rows} {
		b, err := newBench(ctx, cluster, "", size)
		if err != nil {
			return err
		}
		defer b.close()
		if err := b.backfillByRandomKey(rows / 40); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) backfillByRandomKey(chunkRows int) error {
	err := b.exec("ALTER TABLE bookings DROP CONSTRAINT bookings_pkey, ADD PRIMARY KEY (passenger_id)")
	if err == nil {
		err = b.project(fmt.Sprintf("%s, backfill: {chunk_rows: %d}", byCursor, chunkRows), intoDuckDB)
	}
	if err != nil {
		return err
	}
	sequential, err := b.blocksRead(func() error { return b.runPsql("-c", "COPY bookings TO STDOUT (FORMAT binary)") })
	if err != nil {
		return err
	}
	var took time.Duration
	backfill, err := b.blocksRead(func() (err error) {
		took, err = b.tidemark(written{Inserted: int64(b.rows)}, "sync")
		return err
	})
	if err != nil {
		return err
	}
	ratio := float64(backfill) / float64(sequential)
	fmt.Printf("| %d rows | %d | %.2f s | %d | %.2f x %s |\n", b.rows, b.rows/chunkRows, took.Seconds(), backfill, ratio, verdict(ratio, 4, 2))
	return b.verify(b.replica().Query, "landing.bookings")
}

// blocksRead counts the blocks of the bookings and their indexes that other sessions read during some work.
func (b *bench) blocksRead(work func() error) (int64, error) {
	soFar := func() (blocks int64, err error) {
		// A session reports its counts when it ends.
		for others := true; others && err == nil; time.Sleep(time.Second) {
			err = b.conn.QueryRow(b.ctx, `SELECT EXISTS (SELECT FROM pg_stat_activity
				WHERE datname = current_database() AND pid <> pg_backend_pid())`).Scan(&others)
		}
		// This session reports its own at the end of a statement, a second or more after the last report.
		if err == nil {
			err = b.exec("SELECT FROM pg_class LIMIT 1")
		}
		if err == nil {
			err = b.conn.QueryRow(b.ctx, "SELECT heap_blks_read + idx_blks_read FROM pg_statio_user_tables WHERE relname = 'bookings'").Scan(&blocks)
		}
		return blocks, err
	}
	before, err := soFar()
	if err == nil {
		err = work()
	}
	if err != nil {
		return 0, err
	}
	after, err := soFar()
	return after - before, err
}
