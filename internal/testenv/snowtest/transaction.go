package snowtest

import (
	"context"
	"slices"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest/snowsql"
)

type transactionState int

const (
	healthy transactionState = iota
	aborted
)

// transaction adapts DuckDB's snapshots to Snowflake's READ COMMITTED. DuckDB's transaction begins
// only when the first write holds its lock, so that write sees what it waited for. Later statements
// keep that snapshot: they do not see what others commit after it.
type transaction struct {
	state transactionState
	// begun says that DuckDB's transaction is open.
	begun bool
	// writes are replayed after a failed statement, which in DuckDB spoils the whole transaction.
	writes []string
	// kept is how many of them belong to statements that succeeded.
	kept int
}

func (s *session) begin() {
	if !s.explicit.Swap(true) { // a second BEGIN is ignored
		s.transactionID.Store(s.server.lastTransaction.Add(1))
		s.server.count(func(u *Usage) { u.Transactions++ })
	}
}

// commit ends an aborted transaction without saying so: the worst case for a client.
func (s *session) commit() error {
	defer s.rollback()
	if !s.tx.begun {
		return nil
	}
	s.tx.begun = false
	return s.control("COMMIT")
}

func (s *session) rollback() {
	s.discardWrites()
	s.explicit.Store(false)
}

func (s *session) discardWrites() {
	if s.tx.begun {
		_ = s.control("ROLLBACK") // fails only if the connection is closed, which rolls back too
	}
	s.tx = transaction{}
	s.server.locks.release(s)
}

// control runs a statement that no cancellation may interrupt.
func (s *session) control(sql string) error {
	_, err := s.conn.ExecContext(context.Background(), sql)
	return err
}

// undoStatement leaves the transaction as Snowflake does after an error.
func (s *session) undoStatement() {
	switch {
	case !s.explicit.Load():
		s.rollback()
	case s.tx.state != healthy:
	case s.settings.abortOnError || s.replay() != nil:
		s.discardWrites()
		s.tx.state = aborted
	}
}

func (s *session) replay() error {
	if !s.tx.begun {
		return nil
	}
	s.tx.writes = s.tx.writes[:s.tx.kept]
	for _, sql := range append([]string{"ROLLBACK", "BEGIN"}, s.tx.writes...) {
		if err := s.control(sql); err != nil {
			return err
		}
	}
	return nil
}

// forgetWritesTo shows an open transaction that another session has replaced a table.
func (s *session) forgetWritesTo(table snowsql.Name) {
	s.busy.Lock()
	defer s.busy.Unlock()
	s.tx.writes = slices.DeleteFunc(s.tx.writes, func(sql string) bool {
		return strings.HasPrefix(sql, "DELETE FROM "+table.String()) || strings.HasPrefix(sql, "INSERT INTO "+table.String())
	})
	s.tx.kept = len(s.tx.writes)
	if s.replay() != nil {
		s.discardWrites()
		s.tx.state = aborted
	}
}

// change runs one statement's writes, under the table's lock if it names one, and commits them unless
// a BEGIN came first.
func (s *session) change(ctx context.Context, locked snowsql.Name, apply func() (replyData, error)) (replyData, error) {
	if locked != (snowsql.Name{}) {
		if err := s.server.locks.acquire(ctx, s, locked); err != nil {
			return replyData{}, err
		}
	}
	if !s.tx.begun {
		if err := s.control("BEGIN"); err != nil {
			return replyData{}, err
		}
		s.tx.begun = true
	}
	data, err := apply()
	if err != nil {
		return replyData{}, err
	}
	s.tx.kept = len(s.tx.writes)
	if s.explicit.Load() {
		return data, nil
	}
	return data, s.commit()
}

// write runs DuckDB's SQL within change, and returns how many rows it changed.
func (s *session) write(ctx context.Context, sql string) (int64, error) {
	result, err := s.conn.ExecContext(ctx, sql)
	if err != nil {
		return 0, err
	}
	s.tx.writes = append(s.tx.writes, sql)
	return result.RowsAffected()
}
