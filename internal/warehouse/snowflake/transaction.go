package snowflake

import (
	"context"
	"errors"

	"github.com/tidemark-dev/tidemark/internal/fault"
)

var (
	errCommitAfterFailure = errors.New("a statement of this transaction failed, so it cannot commit")
	errAborted            = fault.New(fault.Transient, "Snowflake had aborted the transaction, as it does when an idle one blocks another",
		"nothing of it was kept; the next attempt runs it again")
)

// begin turns AUTOCOMMIT off for the transaction. If Snowflake aborts it, later statements then fail
// or begin another transaction, which commit refuses. Otherwise each could commit alone, without the fence.
func (s *session) begin(ctx context.Context) (err error) {
	if s.inTransaction {
		return nil // Setting AUTOCOMMIT would commit it.
	}
	s.inTransaction = true // even if a reply is lost
	if err := s.run(ctx, "ALTER SESSION SET AUTOCOMMIT = FALSE", "BEGIN"); err != nil {
		return err
	}
	s.transaction, err = s.text(ctx, "SELECT CURRENT_TRANSACTION()")
	return err
}

func (s *session) commit(ctx context.Context) error {
	if s.doomed {
		// Snowflake would report success, having kept nothing or only a part.
		return errCommitAfterFailure
	}
	current, err := s.text(ctx, "SELECT CURRENT_TRANSACTION()")
	if err != nil {
		return err
	}
	if current == "" || current != s.transaction {
		return s.fail(ctx, errAborted)
	}
	// Setting AUTOCOMMIT commits too, so it comes second.
	if err := s.run(ctx, "COMMIT", "ALTER SESSION SET AUTOCOMMIT = TRUE"); err != nil {
		return err
	}
	s.inTransaction = false
	return nil
}

// rollback leaves AUTOCOMMIT off, and retires the connection. A statement that was given up may still be on its way,
// and would otherwise commit alone. Signing out undoes it.
func (s *session) rollback(ctx context.Context) error {
	if err := s.run(ctx, "ROLLBACK"); err != nil {
		return err
	}
	s.inTransaction, s.doomed, s.retired = false, false, true
	return nil
}

// text runs a query of one cell. NULL is empty.
func (s *session) text(ctx context.Context, statement string) (text string, err error) {
	err = s.Query(ctx, statement, nil, func(row [][]byte) error {
		text = string(row[0])
		return nil
	})
	return text, err
}
