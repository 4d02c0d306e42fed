package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/tidemark-dev/tidemark/internal/testenv/pgtest"
)

const (
	logTransactions = 5_000
	logTables       = 20
	recvlogical     = "pg_recvlogical to /dev/null"
	logSync         = "Sync by the log, worker running"
)

// measureLog times a sync of updates to a tenth of the bookings, in one table and split over a group of several.
func measureLog(ctx context.Context, o options) error {
	cluster, err := pgtest.Start(pgtest.Options{Settings: serverSettings("logical")})
	if err != nil {
		return err
	}
	defer cluster.Stop()
	b, err := newBench(ctx, cluster, "", o.rows)
	if err != nil {
		return err
	}
	defer b.close()
	lines := fmt.Sprintf("\n| %d updates in %d transactions | %s | %s | Ratio |\n| --- | --: | --: | --- |\n", o.rows/10, logTransactions, recvlogical, logSync)
	for _, tables := range []int{1, logTables} {
		l := logged{b, cluster.Bin("pg_recvlogical"), []string{"bookings"}}
		if clear(b.times); tables > 1 {
			if err := l.split(tables); err != nil {
				return err
			}
		}
		if err := l.measure(o.runs); err != nil {
			return err
		}
		was, is := b.median(recvlogical), b.median(logSync)
		lines += fmt.Sprintf("| Tables: %d | %.2f s | %.2f s | %.2f %s |\n", tables, was, is, is/was, verdict(is/was, 1.5, 1))
	}
	fmt.Print(lines)
	return nil
}

// logged is the bookings in some tables, each of which has one range of keys.
type logged struct {
	*bench
	recvlogical string
	tables      []string
}

// split leaves a view in the table's place, for verify.
func (l *logged) split(tables int) error {
	l.tables = nil
	for i := range tables {
		name := fmt.Sprintf("bookings_%02d", i)
		l.tables = append(l.tables, name)
		err := l.exec(fmt.Sprintf(`CREATE TABLE %[1]s AS SELECT * FROM bookings WHERE booking_id BETWEEN %d AND %d ORDER BY booking_id;
			ALTER TABLE %[1]s ADD PRIMARY KEY (booking_id); CREATE INDEX ON %[1]s (last_modified_ts)`, name, i*l.rows/tables+1, (i+1)*l.rows/tables))
		if err != nil {
			return err
		}
	}
	return l.exec("DROP TABLE bookings", "CREATE VIEW bookings AS "+l.union("public"), "VACUUM ANALYZE")
}

func (l *logged) union(schema string) string {
	return "SELECT * FROM " + schema + "." + strings.Join(l.tables, " UNION ALL SELECT * FROM "+schema+".")
}

func (l *logged) measure(runs int) error {
	defaults := "defaults: {changes: log, schedule: never}\n"
	if len(l.tables) > 1 {
		defaults = "defaults: {changes: log, schedule: never, group: all}\n"
	}
	if err := l.projectOf(strings.Join(l.tables, ", "), defaults+intoDuckDB); err != nil {
		return err
	}
	_, stop, err := l.worker()
	if err != nil {
		return err
	}
	defer stop()
	if _, err := l.tidemark(written{Inserted: int64(l.rows)}, "sync"); err != nil {
		return err
	}
	if err := l.exec("CREATE PUBLICATION baseline FOR TABLE "+strings.Join(l.tables, ", "), "SELECT pg_create_logical_replication_slot('baseline', 'pgoutput')"); err != nil {
		return err
	}
	for run := range runs {
		want := written{Updated: int64(l.rows / 10)}
		err := inTurn(
			func() error { return l.update(run) },
			l.timed(recvlogical, l.receive),
			l.timed(logSync, func() (time.Duration, error) { return l.tidemark(want, "sync") }),
			func() error { return l.verify(l.replica().Query, "("+l.union("landing")+")") })
		if err != nil {
			return err
		}
	}
	if err := l.command(append([]string{"remove", "--yes"}, l.unit()...)...).Run(); err != nil {
		return err
	}
	return l.exec("SELECT pg_drop_replication_slot('baseline')", "DROP PUBLICATION baseline")
}

func (l *logged) unit() []string {
	if len(l.tables) > 1 {
		return []string{"--group", "all"}
	}
	return l.tables
}

// update changes every tenth row. Each transaction has rows from all over one table.
func (l *logged) update(run int) error {
	each, transactions := l.rows/len(l.tables), logTransactions/len(l.tables)
	var statements []string
	for i, table := range l.tables {
		statements = append(statements, fmt.Sprintf("UPDATE %s SET seats = seats + 1 WHERE booking_id = ANY (ARRAY(SELECT generate_series(%d + 10 * n, %d, %d))); COMMIT;",
			table, i*each+1+run%10, (i+1)*each, 10*transactions))
	}
	defer syscall.Sync() // The server runs without fsync.
	return l.exec(fmt.Sprintf("DO $$ BEGIN FOR n IN 0..%d LOOP %s END LOOP; END $$", transactions-1, strings.Join(statements, " ")),
		"VACUUM (ANALYZE, INDEX_CLEANUP OFF)", "CHECKPOINT")
}

func (l *logged) receive() (time.Duration, error) {
	var end string
	if err := l.conn.QueryRow(l.ctx, "SELECT pg_current_wal_flush_lsn()::text").Scan(&end); err != nil {
		return 0, err
	}
	cmd := exec.CommandContext(l.ctx, l.recvlogical, "-d", l.url, "--slot", "baseline", "--start", "--no-loop", "--endpos", end,
		"-o", "proto_version=1", "-o", "publication_names=baseline", "-f", os.DevNull)
	cmd.Stderr = os.Stderr
	started := time.Now()
	err := cmd.Run()
	return time.Since(started), err
}
