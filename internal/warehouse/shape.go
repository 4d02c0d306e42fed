package warehouse

import (
	"context"
	"fmt"
	"slices"

	"github.com/tidemark-dev/tidemark/internal/schema"
)

// Rename gives a column of the replica another name, before it is shaped.
type Rename struct {
	From, To string
}

// Shape makes the replica, bronze and, if asked, the history hold the layout: it creates them, or
// adds and widens columns. It may be run again, and never runs in a transaction, which DDL would commit.
// The caller has taken the epoch, so an earlier attempt either stops at the fence or has left columns to see.
// A table that it creates has the named columns uncompressed.
func (r *Replica) Shape(ctx context.Context, epoch int64, renames []Rename, history bool, uncompressed ...string) error {
	release, err := r.takeTurn(ctx, r.id)
	if err != nil {
		return err
	}
	defer release()
	r.Renew()
	if err := r.shape(ctx, epoch, r.table, r.fields(), renames, uncompressed); err != nil {
		return err
	}
	if history {
		if err := r.shape(ctx, epoch, r.history, r.historyFields(), renames, uncompressed); err != nil {
			return err
		}
	}
	return r.Use(ctx, func(session Session) error {
		if err := r.checkEpoch(ctx, session, epoch); err != nil {
			return err
		}
		return execAll(ctx, session, fmt.Sprintf("CREATE OR REPLACE TABLE %s (%s)", r.bronzeTable, r.declare(r.fields())))
	})
}

// CheckEpoch is for work outside the target, which no fence stops.
func (r *Replica) CheckEpoch(ctx context.Context, epoch int64) error {
	release, err := r.takeTurn(ctx, r.id)
	if err != nil {
		return err
	}
	defer release()
	return r.Use(ctx, func(session Session) error { return r.checkEpoch(ctx, session, epoch) })
}

// checkEpoch fails if a newer attempt has taken an epoch. It is an UPDATE, because a SELECT may miss that commit.
func (r *Replica) checkEpoch(ctx context.Context, session Session, epoch int64) error {
	n, err := session.Exec(ctx, fmt.Sprintf("UPDATE %s SET %s = %d WHERE %[2]s = %[3]d", r.fence, r.col("epoch"), epoch))
	if err == nil && n == 0 {
		return fenced(r.table)
	}
	return err
}

func (r *Replica) shape(ctx context.Context, epoch int64, table Name, wanted []field, renames []Rename, uncompressed []string) error {
	return r.Use(ctx, func(session Session) error {
		fields, err := session.Fields(ctx, table)
		if err != nil {
			return err
		}
		if len(fields) == 0 {
			return execAll(ctx, session, fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (%s)", table, r.declare(wanted, uncompressed...)))
		}
		if err := r.alter(ctx, session, epoch, table, fields, wanted, renames); err != nil {
			return fmt.Errorf("change the columns of %s: %w", table, err)
		}
		return nil
	})
}

func (r *Replica) alter(ctx context.Context, session Session, epoch int64, table Name, fields []schema.Field, wanted []field, renames []Rename) error {
	fields, err := session.UndoWiden(ctx, table, fields)
	if err != nil {
		return err
	}
	alter := "ALTER TABLE " + table.String()
	for _, rename := range renames {
		from, found := r.Field(fields, rename.From)
		if _, taken := r.Field(fields, rename.To); found && !taken {
			if err := execAll(ctx, session, fmt.Sprintf("%s RENAME COLUMN %s TO %s", alter, Quote(from.Name), r.col(rename.To))); err != nil {
				return err
			}
			fields[slices.Index(fields, from)].Name = r.dialect.Fold(rename.To)
		}
	}
	for _, want := range wanted {
		have, found := r.Field(fields, want.name)
		switch {
		case !found:
			err = execAll(ctx, session, alter+" ADD COLUMN "+r.declare([]field{want}))
		case !have.Holds(want.typ) && have.Widens(want.typ), have.TooShort(want.typ):
			err = session.Widen(ctx, table, have, want.typ, func() error { return r.checkEpoch(ctx, session, epoch) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}
