package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/tidemark-dev/tidemark/internal/evidence"
)

const (
	byValue     = "reconcile --level values, nothing differs, worker running"
	closePeriod = "close, nothing differs, worker running"
	// closedMonth has bookings, and has ended.
	closedMonth = "2024-03"
)

// backfillForProof replaces the project with one that has totals to close.
func (b *bench) backfillForProof() error {
	rows, err := b.count()
	if err == nil {
		err = b.project(byCursor+closeSettings, intoDuckDB)
	}
	if err == nil {
		_, err = b.tidemark(written{Inserted: rows}, "sync")
	}
	return err
}

// proofRound times a comparison by value and a close. Each must write no row, and the close must match.
func (b *bench) proofRound() error {
	_, stop, err := b.worker()
	if err != nil {
		return err
	}
	err = inTurn(
		b.command("apply").Run, // It returns once the worker has finished starting up.
		b.timed(byValue, func() (time.Duration, error) { return b.tidemark(written{}, "reconcile", "--level", "values") }),
		b.timed(closePeriod, func() (time.Duration, error) { return b.tidemark(written{}, "close", closedMonth) }))
	if b.memory = max(b.memory, stop()); err != nil {
		return err
	}
	return inTurn(b.verifyClose, func() error { return b.verify(b.replica().Query, "landing.bookings") })
}

// verifyClose fails unless the latest evidence has the source's count, and its fares of the month.
func (b *bench) verifyClose() error {
	text, err := os.ReadFile(filepath.Join(b.dir, "project", "closes", closedMonth, fmt.Sprintf("bookings-r%d.json", len(b.times[closePeriod]))))
	if err != nil {
		return err
	}
	var file struct{ Evidence evidence.Close }
	if err := json.Unmarshal(text, &file); err != nil {
		return err
	}
	var rows int64
	var fares string
	err = b.conn.QueryRow(b.ctx, `SELECT count(*), sum(fare_amount) FILTER (WHERE currency = 'EUR' AND to_char(flight_date, 'YYYY-MM') = $1)::text
		FROM bookings`, closedMonth).Scan(&rows, &fares)
	if err != nil {
		return err
	}
	e := file.Evidence
	if !e.Matched || e.Rows.Target != strconv.FormatInt(rows, 10) || len(e.InPeriod) == 0 || e.InPeriod[0].Sums[0].Target != fares {
		return fmt.Errorf("the close has %s rows and %+v, but the source has %d rows and fares of %s in EUR", e.Rows.Target, e.InPeriod, rows, fares)
	}
	return b.command("verify", "closes").Run()
}
