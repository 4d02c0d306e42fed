package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidemark-dev/tidemark/internal/testenv/oracle"
	"github.com/tidemark-dev/tidemark/internal/testenv/pgtest"
)

const rowsPerTable = 100

// manyTables is a database of small tables with a cursor, and one build's project on it.
type manyTables struct {
	*bench
	names []string
}

func newManyTables(ctx context.Context, cluster *pgtest.Cluster, tables int) (*manyTables, error) {
	db, err := cluster.CreateDatabase("")
	if err != nil {
		return nil, err
	}
	own, err := newBench(ctx, cluster, db.URL, tables*rowsPerTable)
	if err != nil {
		return nil, err
	}
	m := &manyTables{bench: own}
	m.label = fmt.Sprintf(" (%d tables)", tables)
	for i := range tables {
		m.names = append(m.names, fmt.Sprintf("t%04d", i))
		err := m.exec(fmt.Sprintf(`CREATE TABLE %[1]s (id bigint PRIMARY KEY, amount numeric(12,2), note text, ts timestamptz NOT NULL);
			INSERT INTO %[1]s SELECT i, i * 1.25 + %[2]d, 'note ' || i, now() - interval '1 day' FROM generate_series(1, %[3]d) i;
			CREATE INDEX ON %[1]s (ts); ANALYZE %[1]s`, m.names[i], i, rowsPerTable))
		if err != nil {
			m.close()
			return nil, err
		}
	}
	return m, nil
}

// configure starts an empty project. It has no schedules, so that no tick runs beside a measurement.
func (m *manyTables) configure(grouped bool, settings string) error {
	defaults := "schedule: never, reconcile: never"
	if grouped {
		defaults += ", group: all"
	}
	return m.projectOf("{name: "+strings.Join(m.names, ", cursor: ts}, {name: ")+", cursor: ts}", "defaults: {"+defaults+"}\n"+settings)
}

// sync times a whole command. It fails unless each of the first tables wrote just those rows, and the others read none.
func (m *manyTables) sync(first int, want written) (time.Duration, error) {
	cmd := m.command("sync", "--json")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	started := time.Now()
	stdout, err := cmd.Output()
	took := time.Since(started)
	if err != nil {
		return 0, fmt.Errorf("tidemark sync: %w\n%s", err, &stderr)
	}
	var result struct {
		Tables []struct {
			written
			Table, Outcome string
			Read           int64 `json:"rows_read"`
		}
	}
	if err := json.Unmarshal(stdout, &result); err != nil {
		return 0, err
	}
	if len(result.Tables) != len(m.names) {
		return 0, fmt.Errorf("tidemark sync answered for %d tables, not %d", len(result.Tables), len(m.names))
	}
	for _, table := range result.Tables {
		changed := slices.Contains(m.names[:first], strings.TrimPrefix(table.Table, "public."))
		if table.Outcome != "succeeded" || changed && table.written != want || !changed && (table.written != written{} || table.Read > 0) {
			return 0, fmt.Errorf("tidemark sync did other work than it should: %+v", table)
		}
	}
	return took, nil
}

// changeFirst updates one row in each of the first tables.
func (m *manyTables) changeFirst(tables int) error {
	for _, name := range m.names[:tables] {
		if err := m.exec("UPDATE " + name + " SET amount = amount + 1, ts = now() WHERE id = 7"); err != nil {
			return err
		}
	}
	return nil
}

// verifyAll fails unless every copy adds up to what its table does.
func (m *manyTables) verifyAll(query oracle.Querier) error {
	for some := range slices.Chunk(m.names, 100) {
		sums := func(schema string) string {
			selects := make([]string, len(some))
			for i, name := range some {
				selects[i] = fmt.Sprintf("SELECT concat_ws(' ', '%[2]s', count(*), sum(id * amount), sum(id * length(note)), max(ts AT TIME ZONE 'UTC')) AS sums FROM %[1]s.%[2]s", schema, name)
			}
			return "SELECT string_agg(sums, ', ' ORDER BY sums) FROM (" + strings.Join(selects, " UNION ALL ") + ") AS tables"
		}
		var want string
		if err := m.conn.QueryRow(m.ctx, sums("public")).Scan(&want); err != nil {
			return err
		}
		got, err := query(sums("landing"))
		if err != nil {
			return err
		}
		if got[0][0].String != want {
			return fmt.Errorf("the replicas differ from the source:\n  source %s\n  copy   %s", want, got[0][0].String)
		}
	}
	return nil
}

// measure times a first sync into DuckDB and some idle ones, with a worker running. inspect may look at its Temporal.
func (m *manyTables) measure(grouped bool, idleRuns int, inspect func() error) error {
	if err := m.configure(grouped, intoDuckDB); err != nil {
		return err
	}
	_, stop, err := m.worker()
	if err != nil {
		return err
	}
	steps := []func() error{
		m.command("apply").Run, // It returns once the worker has finished starting up.
		m.timed(firstOfMany, func() (time.Duration, error) { return m.sync(len(m.names), written{Inserted: rowsPerTable}) }),
	}
	for range idleRuns {
		steps = append(steps, m.timed(idleOfMany, func() (time.Duration, error) { return m.sync(0, written{}) }))
	}
	if inspect != nil {
		steps = append(steps, inspect)
	}
	err = inTurn(steps...)
	if m.memory = max(m.memory, stop()); err != nil {
		return err
	}
	return m.verifyAll(m.replica().Query)
}

// onRelease returns the release's project on the same tables.
func (m *manyTables) onRelease() (*manyTables, error) {
	if err := m.addRelease(); err != nil {
		return nil, err
	}
	return &manyTables{bench: m.release, names: m.names}, nil
}
