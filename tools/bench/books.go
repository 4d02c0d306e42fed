package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"
)

const closeSettings = ", close: {period_column: flight_date, sum: [fare_amount, tax_amount], by: [currency]}"

// measureBooks times one sync into two replicas, of which one records movements. Every change moves an amount.
func (b *bench) measureBooks(runs int) error {
	rows, err := b.count()
	if err != nil {
		return err
	}
	var twins []*bench
	for _, settings := range []string{"", closeSettings} {
		twin := &bench{
			ctx: b.ctx, url: b.url, conn: b.conn, rows: b.rows, binary: b.binary, dir: filepath.Join(b.dir, fmt.Sprint("books", len(twins))),
			times: map[string][]time.Duration{},
		}
		if err := twin.project(byCursor+settings, intoDuckDB); err != nil {
			return err
		}
		if _, err := twin.tidemark(written{Inserted: rows}, "sync"); err != nil {
			return err
		}
		twins = append(twins, twin)
	}
	plain, summed := twins[0], twins[1]
	for range runs * repeats {
		var want written
		if want.Updated, err = b.affect("UPDATE bookings SET fare_amount = fare_amount + 0.01 WHERE " + b.scattered(changes)); err != nil {
			return err
		}
		// They take turns to go first, because the first warms the cache for the second.
		slices.Reverse(twins)
		if err := inTurn(b.settle, func() error { return twins[0].measureWindow(want) }, func() error { return twins[1].measureWindow(want) }); err != nil {
			return err
		}
	}
	b.times[withoutSums], b.times[withSums] = plain.times[window], summed.times[window]
	b.memory, b.disk = max(b.memory, summed.memory), max(b.disk, summed.disk)
	return summed.verifyMovements()
}

// verifyMovements fails unless all that was recorded since the replica was empty adds up to the source.
func (b *bench) verifyMovements() error {
	var want string
	if err := b.conn.QueryRow(b.ctx, "SELECT concat_ws(' ', count(*), sum(fare_amount)) FROM bookings").Scan(&want); err != nil {
		return err
	}
	got, err := b.replica().Query("SELECT concat_ws(' ', sum(row_count), sum(CAST(sums::JSON->>0 AS DECIMAL(38,2)))) FROM landing._tm_movements")
	if err == nil && got[0][0].String != want {
		return fmt.Errorf("the movements add up to %s, and the source to %s", got[0][0].String, want)
	}
	return err
}
