//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const rewrite = "version = nextval('versions'), note = md5(random()::text)"

// statement ends a write so that it returns its entries for the journal.
func (t *table) statement(kind writeKind, sql string) string {
	version := "version"
	if kind == purged {
		version = "nextval('versions')"
	}
	return fmt.Sprintf("%s RETURNING '%s', '%s', id, %s;", strings.ReplaceAll(sql, "@", t.name), t.name, kind, version)
}

func (t *table) appendRow() string { return t.statement(appended, "INSERT INTO @ DEFAULT VALUES") }

func (t *table) stamp(where string) string {
	return t.statement(stamped, "UPDATE @ SET "+rewrite+", stamped = true, ts = DEFAULT"+where)
}

// write makes up a transaction. Unless unruly, the table's method sees all of it, and it deletes nothing.
func (t *table) write(random *rand.Rand, unruly bool) string {
	from := 1 + random.IntN(hotRows)
	some := func(n int) string { return fmt.Sprintf(" WHERE id BETWEEN %d AND %d", from, min(from+n, hotRows)) }
	switch roll := random.IntN(100); {
	case t.method == bySequence && !unruly:
		return t.appendRow()
	case roll < 12 && unruly:
		return t.statement(purged, "DELETE FROM @"+some(5))
	case roll < 20 && unruly:
		return t.statement(bypassed, "UPDATE @ SET "+rewrite+", stamped = false"+some(10)) +
			t.statement(bypassed, "INSERT INTO @ (stamped, ts) VALUES (false, "+t.clock(yesterday)+")")
	case roll < 30:
		return t.statement(stamped, fmt.Sprintf("INSERT INTO @ (id) SELECT id FROM generate_series(1, %d) id%s ON CONFLICT DO NOTHING", hotRows, some(20)))
	case roll < 31, roll < 34 && t.method != byLog:
		return t.stamp(fmt.Sprintf(" WHERE id BETWEEN 1 AND %d", chunkRows+50))
	case roll < 60:
		return t.appendRow()
	default:
		return t.stamp(some(3))
	}
}

// longWrite touches only keys that write leaves alone, so that neither waits for the other.
func (t *table) longWrite(unruly bool) string {
	if t.method == bySequence && !unruly {
		return t.appendRow()
	}
	return t.appendRow() + t.stamp(" WHERE id = 0")
}

// write makes up a transaction for one table or, in a group, sometimes for all. It may begin a quiet spell.
func (u *unit) write(random *rand.Rand, unruly bool) (statements string) {
	if u.tables[0].isBilling() {
		return "DO 'BEGIN PERFORM churn(random()); END'"
	}
	if u.restful && random.IntN(writesInSpell) == 0 {
		u.quietUntil.Store(time.Now().Add(between(random, 2*time.Second, 8*time.Second)).UnixNano())
	}
	if u.group == "" || random.IntN(3) > 0 {
		return u.tables[random.IntN(len(u.tables))].write(random, unruly)
	}
	for _, t := range u.tables {
		statements += t.appendRow()
	}
	return statements
}

// writesInSpell is how many writes come between two quiet spells, on average.
const writesInSpell = 12

// transact runs statements in a transaction, journals what they return, and calls beforeCommit.
func (l *lane) transact(conn *pgx.Conn, tables []*table, statements string, beforeCommit func()) error {
	results, err := conn.PgConn().Exec(l.ctx, "BEGIN;"+statements).ReadAll()
	if err != nil {
		return err
	}
	tx := &transaction{}
	for _, result := range results {
		for _, cells := range result.Rows {
			id, idErr := strconv.ParseInt(string(cells[2]), 10, 64)
			version, err := strconv.ParseInt(string(cells[3]), 10, 64)
			if err := errors.Join(idErr, err); err != nil {
				return err
			}
			t := tables[slices.IndexFunc(tables, func(t *table) bool { return t.name == string(cells[0]) })]
			t.journal.add(id, write{writeKind(cells[1]), version, tx})
		}
	}
	beforeCommit()
	if _, err = conn.Exec(l.ctx, "COMMIT"); err == nil {
		tx.acknowledged.Store(new(time.Now()))
	}
	return err
}

// writeOnce gives each unit one transaction.
func (l *lane) writeOnce(write func(*unit) string) error {
	return l.withSource(func(conn *pgx.Conn) error {
		for _, u := range l.units {
			if err := l.transact(conn, u.tables, write(u), func() {}); err != nil {
				return err
			}
		}
		return nil
	})
}

// startWriters writes to every table until stop, which returns when all transactions have ended.
func (l *lane) startWriters(unruly bool) (stop func()) {
	ctx, cancel := context.WithCancel(l.ctx)
	units := l.units
	var writing sync.WaitGroup
	keep := func(write func(*pgx.Conn, *rand.Rand) error) {
		random := rand.New(rand.NewPCG(l.random.Uint64(), 0))
		writing.Go(func() {
			for ctx.Err() == nil {
				err := l.withSource(func(conn *pgx.Conn) (err error) {
					for err == nil && ctx.Err() == nil {
						err = write(conn, random)
					}
					return err
				})
				// Restarts end sessions, but no statement may be wrong.
				if e, ok := errors.AsType[*pgconn.PgError](err); ok && e.Severity == "ERROR" && !strings.HasPrefix(e.Code, "57") {
					l.fail(fmt.Errorf("a writer: %w", err))
				}
				pause(ctx, 50*time.Millisecond)
			}
		})
	}
	keep(func(conn *pgx.Conn, random *rand.Rand) error {
		pause(ctx, 20*time.Millisecond)
		u := units[random.IntN(len(units))]
		if u.isQuiet() {
			return nil
		}
		return l.transact(conn, u.tables, u.write(random, unruly), func() {})
	})
	// This one often commits in a quiet spell, and is then the only change that a tick can find.
	keep(func(conn *pgx.Conn, random *rand.Rand) error {
		var statements string
		for _, u := range units {
			for _, t := range u.tables {
				if !t.isBilling() && !u.isQuiet() {
					statements += t.longWrite(unruly)
				}
			}
		}
		var outlasted bool
		err := l.transact(conn, tablesOf(units), statements, func() { outlasted = pause(ctx, overlap+between(random, time.Second, 3*time.Second)) })
		if err == nil && outlasted && statements != "" {
			l.count(longCommits, 1)
		}
		pause(ctx, between(random, 0, time.Second))
		return err
	})
	return func() {
		cancel()
		writing.Wait()
	}
}

// withSource runs work in a superuser's session, which passes no proxy.
func (l *lane) withSource(work func(*pgx.Conn) error) error {
	conn, err := pgx.Connect(l.ctx, l.db.Load().URL)
	if err != nil {
		return err
	}
	defer conn.Close(l.ctx)
	return work(conn)
}

func (l *lane) exec(statements string) error {
	return l.withSource(func(conn *pgx.Conn) error {
		_, err := conn.Exec(l.ctx, statements)
		return err
	})
}
