package warehouse

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidemark-dev/tidemark/internal/schema"
)

// ddlTurn is no replica's. It keeps this process from creating one object twice at once, which DuckDB refuses.
const ddlTurn = ""

// Store is Tidemark's two schemas in a target.
type Store struct {
	// ReceiptRetention is zero to keep every receipt. Set it before the store is used.
	ReceiptRetention time.Duration

	target         Target
	dialect        Dialect
	schema, bronze string

	// turns holds a channel for each replica, so that this process's commits queue instead of colliding.
	turnsMu *sync.Mutex
	turns   map[string]chan struct{}
	// prepared says that the job has seen the shared tables.
	prepared bool
	// hasBooks says that the tables for movements have been seen to exist.
	hasBooks *atomic.Bool
	// purges counts this process's purges of _tm_keys.
	purges *atomic.Int64
}

// NewStore returns the store that keeps replicas in one schema and working tables in another.
func NewStore(target Target, schemaName, bronzeSchema string) *Store {
	dialect := target.Dialect()
	return &Store{
		target: target, dialect: dialect,
		schema: dialect.FoldTable(schemaName), bronze: dialect.FoldTable(bronzeSchema),
		turnsMu: &sync.Mutex{}, turns: map[string]chan struct{}{}, hasBooks: &atomic.Bool{}, purges: &atomic.Int64{},
	}
}

// Dialect returns the target's dialect.
func (s *Store) Dialect() Dialect { return s.dialect }

// Renew makes every later session see all that has been committed by now.
func (s *Store) Renew() { s.target.Renew() }

// Release lets go of the target if nothing is using it.
func (s *Store) Release() error { return s.target.Release() }

// Close closes the target.
func (s *Store) Close() error { return s.target.Close() }

// Use runs work on one session, and discards the session if work fails.
func (s *Store) Use(ctx context.Context, work func(Session) error) error {
	session, err := s.target.Session(ctx)
	if err != nil {
		return err
	}
	failed := true
	defer func() { session.Close(failed) }()
	err = work(session)
	failed = err != nil
	return err
}

// User returns the account that the target knows this connection as, or "" if it has no accounts.
func (s *Store) User(ctx context.Context) (string, error) {
	if !s.dialect.Traits().Remote {
		return "", nil
	}
	var user string
	err := s.query(ctx, "SELECT CURRENT_USER()", nil, func(row [][]byte) error {
		user = string(row[0])
		return nil
	})
	return user, err
}

// CheckSchemas refuses schemas whose settings Tidemark cannot work with. It changes nothing.
func (s *Store) CheckSchemas(ctx context.Context) error {
	return s.Use(ctx, func(session Session) error {
		if err := session.CheckSchema(ctx, s.schema); err != nil {
			return err
		}
		return session.CheckSchema(ctx, s.bronze)
	})
}

// exact selects a value so that a query returns all of it.
func (s *Store) exact(expr string, t schema.Type) string {
	if (t.Kind == schema.Float32 || t.Kind == schema.Float64) && s.dialect.Traits().FetchesFloats {
		return expr
	}
	return s.dialect.Text(expr, t)
}

func (s *Store) query(ctx context.Context, statement string, args []string, each func([][]byte) error) error {
	return s.Use(ctx, func(session Session) error { return session.Query(ctx, statement, args, each) })
}

func (s *Store) takeTurn(ctx context.Context, replica string) (release func(), err error) {
	s.turnsMu.Lock()
	turn, ok := s.turns[replica]
	if !ok {
		turn = make(chan struct{}, 1)
		s.turns[replica] = turn
	}
	s.turnsMu.Unlock()
	select {
	case turn <- struct{}{}:
		return func() { <-turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *Store) name(table string) Name { return Name{s.schema, s.dialect.FoldTable(table)} }

// col quotes a column's folded name.
func (s *Store) col(name string) string { return Quote(s.dialect.Fold(name)) }

// bind returns the SQL for one typed parameter, and its arguments.
func (s *Store) bind(text string, t schema.Type) (string, []string) {
	sql := s.dialect.Parse("?", t)
	args := make([]string, strings.Count(sql, "?"))
	for i := range args {
		args[i] = text
	}
	return sql, args
}

func execAll(ctx context.Context, session Session, statements ...string) error {
	for _, statement := range statements {
		if _, err := session.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// queryInt runs a query that yields one integer. NULL, or no row, is zero.
func queryInt(ctx context.Context, session Session, statement string, args ...string) (int64, error) {
	var n int64
	err := session.Query(ctx, statement, args, func(row [][]byte) (err error) {
		n, err = parseInt(row[0])
		return err
	})
	return n, err
}

func parseInt(cell []byte) (int64, error) {
	if cell == nil {
		return 0, nil
	}
	n, err := strconv.ParseInt(string(cell), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("read a number from the target: %w", err)
	}
	return n, nil
}
