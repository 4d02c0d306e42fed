//go:build linux

package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark-dev/tidemark/internal/testenv/oracle"
)

// guard forbids full reads of these tables, and allows them of all others.
func (l *lane) guard(tables []*table) {
	var names []string
	for _, t := range tables {
		names = append(names, t.name)
	}
	l.guarded.Store(&names)
}

func (l *lane) allowFullReads(t *table) {
	l.guarded.Store(new(slices.DeleteFunc(slices.Clone(*l.guarded.Load()), func(name string) bool { return name == t.name })))
}

// allowComparisons precedes a restart of the source, which may have been a restore: `quick` then compares
// every row, and so may a sync by xmin or from the log. A sync by cursor must not.
func (l *lane) allowComparisons() {
	for _, t := range tablesOf(l.units) {
		if !l.syncing || t.method == byXmin || t.method == byLog {
			l.allowFullReads(t)
		}
	}
}

func (l *lane) sawCold(tables []string) {
	if err := checkNoFullRead(*l.guarded.Load(), tables); err != nil {
		l.fail(err)
	}
}

// view returns a way to query the target. A busy worker never lets go of a DuckDB file, so it is frozen
// for a moment, and the copy of its files is read as they would be after a crash.
func (l *lane) view() (oracle.Querier, error) {
	if l.snow != nil {
		return l.snow.Query, nil
	}
	defer l.workers[0].freeze()()
	dir := l.path("sample")
	return oracle.DuckDBFile(filepath.Join(dir, "warehouse.duckdb")).Query, copyMatches(dir, l.path("warehouse.duckdb*"))
}

func (l *lane) query(statement string) ([][]sql.NullString, error) {
	l.sampling.Lock()
	defer l.sampling.Unlock()
	query, err := l.view()
	if err != nil {
		return nil, err
	}
	return query(statement)
}

// sample reads every replica with its claims, and checks them.
func (l *lane) sample() (sample, error) {
	l.sampling.Lock()
	defer l.sampling.Unlock()
	tables := tablesOf(l.units)
	told := map[*table]*time.Time{}
	for _, t := range tables {
		told[t] = t.told.Load()
	}
	query, err := l.view()
	if err != nil {
		return sample{}, err
	}
	cells, err := query(sampleQuery(tables))
	// The round's own table has no replica until its backfill begins.
	if fresh := tables[len(tables)-1]; err != nil && len(fresh.history.present) == 0 && strings.Contains(strings.ToLower(err.Error()), fresh.name) {
		cells, err = query(sampleQuery(tablesOf(l.lasting)))
	}
	if err != nil {
		return sample{}, fmt.Errorf("sample the replicas: %w", err)
	}
	s, err := parseSample(cells)
	if err != nil {
		return s, err
	}
	for _, t := range tables {
		r := s.replicas[t.name]
		if told[t] != nil {
			r.told = *told[t]
		}
		if err := l.checkReplica(t, r); err != nil {
			return s, fmt.Errorf("%s: %w", t.name, err)
		}
	}
	for _, u := range l.units {
		if u.group == "" {
			continue
		}
		if err := u.checkAgreement(s); err != nil {
			return s, fmt.Errorf("%s: %w", u.id(), err)
		}
		l.count(membersAgree, 1)
	}
	l.count(sampled, 1)
	return s, nil
}

func (l *lane) checkReplica(t *table, r replica) error {
	keys, err := t.checkClaims(r)
	if err := errors.Join(err, t.history.observe(r.rows, t.journal.wasPurged), t.checkRollForward(r)); err != nil {
		return err
	}
	l.count(claimsTrue, keys)
	if t.opening != nil {
		l.count(noRemainder, 1)
	}
	// Only a job that has skipped the target can claim more than the target ever has.
	if r.loadedThrough.After(t.mostClaimed) {
		t.mostClaimed = r.loadedThrough
	}
	if l.snow != nil && !r.loadedThrough.IsZero() && r.told.After(t.mostClaimed) {
		t.mostClaimed = r.told
		l.count(idleClaims, 1)
	}
	return nil
}

// startSampling samples until stop. A stale value shows only until the next sync, so it samples as
// often as the target's cost allows.
func (l *lane) startSampling() (stop func()) {
	every := 300 * time.Millisecond
	if l.snow == nil {
		every = 700 * time.Millisecond
	}
	ctx, cancel := context.WithCancel(l.ctx)
	var sampler sync.WaitGroup
	sampler.Go(func() {
		for pause(ctx, every) {
			if _, err := l.sample(); err != nil {
				l.fail(err)
			}
		}
	})
	return func() {
		cancel()
		sampler.Wait()
	}
}

// checkSynced holds the replicas to what syncs alone promise. The writers must have stopped.
func (l *lane) checkSynced() error {
	s, err := l.sample()
	if err != nil {
		return err
	}
	var billed []*table
	for _, t := range tablesOf(l.units) {
		if t.isBilling() {
			billed = append(billed, t)
		} else if err := l.checkDelivered(t, s.replicas[t.name].rows); err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
	}
	return l.compare(billed, equalBefore)
}

func (l *lane) checkDelivered(t *table, replica []row) error {
	seen := "stamped"
	if t.method.sees(bypassed) {
		seen = "true"
	} else if t.method == bySequence {
		seen = fmt.Sprint("id > ", hotRows)
	}
	return l.withSource(func(conn *pgx.Conn) error {
		rows, _ := conn.Query(l.ctx, fmt.Sprintf("SELECT id, version, %s FROM %s WHERE id >= 0", seen, t.name))
		source, err := pgx.CollectRows(rows, func(from pgx.CollectableRow) (r row, err error) {
			err = from.Scan(&r.id, &r.version, &r.stamped)
			return r, err
		})
		if err != nil {
			return err
		}
		n, err := checkNoLoss(source, replica)
		if err == nil && t.method.sees(purged) && len(replica) != len(source) {
			err = fmt.Errorf("lost delete: the replica has %d rows, and the source %d", len(replica), len(source))
		}
		l.count(noLoss, n)
		return err
	})
}

// editReplicas changes a row behind Tidemark's back, in each table whose values are about to be compared.
func (l *lane) editReplicas() error {
	l.sampling.Lock()
	defer l.sampling.Unlock()
	exec := oracle.DuckDBFile(l.path("warehouse.duckdb")).Exec
	if l.snow != nil {
		exec = l.snow.Exec
	}
	for _, u := range l.units {
		if t := u.tables[0]; u.repair[1] == "--level=values" && !t.isBilling() {
			if err := exec(fmt.Sprintf("UPDATE landing.%s SET note = '%s' WHERE id = -1", t.name, edit)); err != nil {
				return fmt.Errorf("edit the replica of %s: %w", t.name, err)
			}
			t.editedAt = time.Now()
		}
	}
	return nil
}

func (l *lane) checkRepaired() error {
	if _, err := l.sample(); err != nil {
		return err
	}
	tables := tablesOf(l.units)
	for _, t := range tables {
		t.journal.clear()
	}
	return l.compare(tables, equalAfter)
}

// compare compares every value.
func (l *lane) compare(tables []*table, check string) error {
	l.sampling.Lock()
	defer l.sampling.Unlock()
	query, err := l.view()
	if err != nil {
		return err
	}
	for _, t := range tables {
		differences, err := oracle.Compare(l.ctx, l.db.Load().URL, "TABLE "+t.name, query, "landing."+t.name)
		if err := errors.Join(err, checkEqual(differences)); err != nil {
			return fmt.Errorf("%s is not %s: %w", t.name, check, err)
		}
		l.count(check, 1)
	}
	return nil
}
