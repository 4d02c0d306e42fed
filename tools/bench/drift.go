package main

import (
	"context"
	"fmt"

	"github.com/tidemark-dev/tidemark/internal/testenv/pgtest"
)

const bypassing = 400_000

// measureDrift has a table of its own, since so many writes would slow every later read of the usual one.
func measureDrift(ctx context.Context, cluster *pgtest.Cluster, o options) error {
	b, err := newBench(ctx, cluster, o.source, o.rows)
	if err != nil {
		return err
	}
	defer b.close()
	if o.release {
		if err := b.addRelease(); err != nil {
			return err
		}
	}
	if err := b.backfill(); err != nil {
		return err
	}
	delete(b.times, firstSync)
	for range o.runs {
		var want written
		if want.Updated, err = b.bypass(bypassing); err != nil {
			return err
		}
		if err := inTurn(b.timed(bare, b.bareRead), func() error { return b.reconcileWithWorker("quick", quickHeavy, want) }); err != nil {
			return err
		}
	}
	b.print(o.runs)
	if o.release {
		b.printAgainstRelease()
	}
	return nil
}

// bypass updates about n scattered rows without their cursor.
func (b *bench) bypass(n int) (updated int64, err error) {
	if err := b.exec("SET session_replication_role = replica"); err != nil {
		return 0, err
	}
	if updated, err = b.affect("UPDATE bookings SET fare_amount = fare_amount + 0.01 WHERE " + b.scattered(n)); err != nil {
		return 0, err
	}
	if err := b.exec("RESET session_replication_role"); err != nil {
		return 0, err
	}
	return updated, b.settle()
}

// measureGrowth measures what must not grow faster than the table, at a size and at a tenth of it.
func measureGrowth(ctx context.Context, cluster *pgtest.Cluster, rows, runs int) error {
	var scans [2][]float64
	var memory [2][]int64
	for i, size := range []int{rows / 10, rows} {
		b, err := newBench(ctx, cluster, "", size)
		if err != nil {
			return err
		}
		if scans[i], err = b.measureScans(); err == nil {
			memory[i], err = b.measureOneTenant(runs)
		}
		if b.close(); err != nil {
			return err
		}
	}
	printGrowth(rows, scans, memory)
	return nil
}

var scanRows = []string{"repair 20%, quick", "repair 20%, hashes", "purge half"}

// measureScans returns, for each of scanRows, the rows that the source read as a multiple of the table.
func (b *bench) measureScans() (times []float64, err error) {
	if err := b.project(fmt.Sprintf("%s, deletes: {max: %d}", byCursor, b.rows), intoDuckDB); err != nil {
		return nil, err
	}
	if _, err := b.tidemark(written{Inserted: int64(b.rows)}, "sync"); err != nil {
		return nil, err
	}
	for i, level := range []string{"quick", "hashes", "hashes"} {
		var want written
		if i < 2 {
			want.Updated, err = b.bypass(b.rows / 5)
		} else if want.Deleted, err = b.affect("DELETE FROM bookings WHERE booking_id % 2 = 0"); err == nil {
			err = b.settle()
		}
		var before, after int64
		if err == nil {
			before, err = b.scannedRows("seq_tup_read + idx_tup_fetch")
		}
		if err == nil {
			_, err = b.tidemark(want, "reconcile", "--level", level)
		}
		if err == nil {
			after, err = b.scannedRows("seq_tup_read + idx_tup_fetch")
		}
		if err == nil {
			err = b.verify(b.replica().Query, "landing.bookings")
		}
		if err != nil {
			return nil, err
		}
		times = append(times, float64(after-before)/float64(b.rows))
	}
	return times, nil
}

// tenantLimits are settings of duckdb_memory. DuckDB fills any limit with its cache of the replica, so only one that
// both sizes reach shows whether anything else grows. The last is the default.
var tenantLimits = []string{"64MB", ""}

// measureOneTenant returns, for each of tenantLimits, the median peak memory of a reconciliation in which every row
// differs.
func (b *bench) measureOneTenant(runs int) (peaks []int64, _ error) {
	err := b.exec(`CREATE TABLE notes (tenant int, name text COLLATE "und-x-icu", n bigint, ts timestamptz)`,
		fmt.Sprintf("INSERT INTO notes SELECT 1, md5(i::text), i, now() - interval '1 day' FROM generate_series(1, %d) i", b.rows),
		"ALTER TABLE notes ADD PRIMARY KEY (tenant, name)", "VACUUM ANALYZE notes")
	if err != nil {
		return nil, err
	}
	var raised int64
	for _, limit := range tenantLimits {
		each := make([]int64, runs)
		if limit == "" {
			each = each[:1] // It has no limit to meet, and each run takes over a minute.
		}
		for run := range each {
			raised++
			if err := b.repairOneTenant(limit, raised); err != nil {
				return nil, err
			}
			each[run] = b.memory
		}
		peaks = append(peaks, middle(each))
	}
	return peaks, nil
}

// repairOneTenant loads the notes afresh, and repairs them after their n has been raised for a further time.
func (b *bench) repairOneTenant(limit string, raised int64) error {
	target := intoDuckDB
	if limit != "" {
		target = "target: {duckdb: warehouse.duckdb, duckdb_memory: " + limit + "}"
	}
	if err := b.projectOf("{name: notes, cursor: ts, overlap: 0s}", target); err != nil {
		return err
	}
	if _, err := b.tidemark(written{Inserted: int64(b.rows)}, "sync"); err != nil {
		return err
	}
	if err := b.exec("UPDATE notes SET n = n + 1", "VACUUM ANALYZE notes"); err != nil {
		return err
	}
	b.memory = 0
	if _, err := b.tidemark(written{Updated: int64(b.rows)}, "reconcile"); err != nil {
		return err
	}
	got, err := b.replica().Query(fmt.Sprintf("SELECT count(*) || ' ' || count(DISTINCT name) FILTER (WHERE name = md5(CAST(n - %d AS VARCHAR))) FROM landing.notes", raised))
	if err == nil && got[0][0].String != fmt.Sprint(b.rows, b.rows) {
		err = fmt.Errorf("the rows of landing.notes, and the right ones, are %s; the source has %d", got[0][0].String, b.rows)
	}
	return err
}
