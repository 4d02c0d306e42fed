//go:build linux

package main

import (
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tidemark-dev/tidemark/internal/testenv/billing"
)

// sample is the target as one statement saw it.
type sample struct {
	replicas map[string]replica
	// These are billing's.
	orphans, unbalanced int64
}

// edit is the note that a row gets in the warehouse.
const edit = "edited"

// sampleQuery is one statement, so that the claims and the rows are of one moment.
func sampleQuery(tables []*table) string {
	var replicas []string
	for _, t := range tables {
		columns := fmt.Sprintf("string_agg(id || ' ' || version, ' ') FILTER (id >= 0), count(*) FILTER (id < 0), count(*) FILTER (note = '%s'), count(*), sum(version)", edit)
		if t.isBilling() {
			columns = fmt.Sprintf("NULL, 0, 0, count(*), sum(%s)", t.amount)
		}
		replicas = append(replicas, fmt.Sprintf("SELECT '%[1]s', %s FROM landing.%[1]s", t.name, columns))
	}
	return fmt.Sprintf(`
		SELECT r.name, r.pairs, r.cold, r.edited, r.n, CAST(100 * CAST(r.total AS DECIMAL(18,2)) AS BIGINT) AS total, m.n AS moved, m.total AS moved_total, s.row_count, b.orphans, b.unbalanced,
			epoch_us(s.loaded_through) AS t1, epoch_us(s.cut_at) AS t2,
			epoch_us(s.deletes_verified_through) AS t3, epoch_us(s.writes_verified_through) AS t4, epoch_us(s.values_verified_through) AS t5
		FROM (%s) r(name, pairs, cold, edited, n, total)
		CROSS JOIN (%s) b(orphans, unbalanced, invoices)
		LEFT JOIN landing._tm_status s ON s.replica = r.name
		LEFT JOIN (SELECT replica, sum(row_count) AS n, CAST(100 * sum(CAST(regexp_extract(sums, '-?[0-9.]+') AS DECIMAL(18,2))) AS BIGINT) AS total
			FROM landing._tm_movements WHERE cause <> 'undone' GROUP BY replica) m ON m.replica = r.name`,
		strings.Join(replicas, " UNION ALL "), billing.Violations("landing"))
}

func parseSample(cells [][]sql.NullString) (s sample, err error) {
	number := func(text string) int64 {
		if text == "" { // NULL.
			return 0
		}
		n, failure := strconv.ParseInt(text, 10, 64)
		err = errors.Join(err, failure)
		return n
	}
	s.replicas = map[string]replica{}
	for _, c := range cells {
		var r replica
		for pairs := strings.Fields(c[1].String); len(pairs) > 1; pairs = pairs[2:] {
			r.rows = append(r.rows, row{id: number(pairs[0]), version: number(pairs[1])})
		}
		numbers := []*int64{&r.cold, &r.edited, &r.held.rows, &r.held.sum, &r.moved.rows, &r.moved.sum, &r.rowCount, &s.orphans, &s.unbalanced}
		for i, into := range numbers {
			*into = number(c[2+i].String)
		}
		for i, into := range []*time.Time{&r.loadedThrough, &r.cutAt, &r.deletesThrough, &r.writesThrough, &r.valuesThrough} {
			if cell := c[2+len(numbers)+i]; cell.Valid {
				*into = time.UnixMicro(number(cell.String))
			}
		}
		s.replicas[c[0].String] = r
	}
	return s, err
}
