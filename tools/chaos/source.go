//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
)

// failOver promotes a standby that has all of the primary's WAL. The source is then on a new timeline, and has no slots.
func failOver(l *lane) (bool, error) {
	old := l.db.Load()
	standby, err := old.Cluster.Standby()
	if err != nil {
		return false, err
	}
	l.onClose(standby.Stop)
	// A primary that shuts down sends the rest of its WAL to the standbys that are streaming.
	if !l.within(patience, func() bool {
		return l.isTrue("SELECT EXISTS (SELECT FROM pg_stat_replication WHERE state = 'streaming')")
	}) {
		return false, errors.New("the standby does not stream")
	}
	return atRead(func(l *lane, r read) (bool, error) {
		l.allowComparisons()
		l.failedOver.Store(true)
		err := errors.Join(old.Cluster.Halt(), standby.Promote())
		l.db.Store(old.On(standby))
		old.Cluster.Stop()
		close(r.held)
		return l.happens(effectWait, r.ended), err
	})(l)
}

func (l *lane) isTrue(query string) (answer bool) {
	return l.withSource(func(conn *pgx.Conn) error { return conn.QueryRow(l.ctx, query).Scan(&answer) }) == nil && answer
}

// migration makes up DDL that leaves every row's version as it is. The nth adds a column in place of the one before.
func (t *table) migration(roll int, n int64) string {
	statements := []string{
		"VACUUM FULL @",
		fmt.Sprintf("ALTER TABLE @ ADD extra_%d int DEFAULT 7, DROP IF EXISTS extra_%d", n, n-1),
	}
	if !t.isBilling() {
		statements = append(statements,
			"ALTER TABLE @ ALTER note TYPE text USING note || ''",
			"LOCK @; CREATE TEMPORARY TABLE kept AS TABLE @; TRUNCATE @; INSERT INTO @ TABLE kept")
	}
	return strings.ReplaceAll(statements[roll%len(statements)], "@", t.name)
}

// migrate alters a member while its cut reads. It took effect if the cut's lock made it wait.
func migrate(l *lane, r read) (bool, error) {
	t := r.unit.tables[l.random.IntN(len(r.unit.tables))]
	t.migrations++
	statement := t.migration(l.random.IntN(4), t.migrations)
	l.allowFullReads(t)
	r.unit.migrated.Store(true)
	var ended atomic.Bool
	failure := make(chan error, 1)
	go func() {
		failure <- l.exec(statement)
		ended.Store(true)
	}()
	waits := fmt.Sprintf(`SELECT EXISTS (SELECT FROM pg_locks l, pg_stat_activity a
		WHERE l.relation = '%s'::regclass AND l.mode = 'AccessExclusiveLock' AND NOT l.granted AND a.pid = ANY (pg_blocking_pids(l.pid)) AND a.usename = '%s')`,
		t.name, l.db.Load().Reader)
	var hit bool
	l.within(readTimeout, func() bool {
		hit = l.isTrue(waits)
		return hit || ended.Load()
	})
	close(r.held)
	select {
	case err := <-failure:
		return hit, err
	case <-time.After(patience):
		return false, l.stuck("a migration waits: " + statement)
	case <-l.ctx.Done():
		return false, context.Cause(l.ctx)
	}
}
