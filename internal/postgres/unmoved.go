package postgres

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/job"
)

// IntegerCursor is a table with such a cursor, as the last cut left it.
type IntegerCursor struct {
	Table   config.Table
	Cursors []job.Cursor
	// Mark is set for a sequence.
	Mark *job.SequenceMark
}

// Unmoved finds, by their place, the tables for which RefuseWrongUnit and SequenceMark would have nothing new to say.
// It asks about many with one statement, and leaves out those that it cannot read at once: reading each says why.
func (s *Source) Unmoved(ctx context.Context, seen Identity, tables []IntegerCursor) map[int]bool {
	unmoved := map[int]bool{}
	for first := 0; first < len(tables); first += tablesPerStatement {
		some := tables[first:min(first+tablesPerStatement, len(tables))]
		// Like a cut, it must not wait for one lock while it holds others.
		_ = s.transact(WaitAtMost(ctx, 5*time.Millisecond), readOnly, func(tx *transaction) error {
			if !seen.SameServer(Identity{Started: tx.started, Standby: tx.standby}) {
				return ErrOtherServer
			}
			sequences, err := sequencesOf(ctx, tx.Conn, some)
			if err != nil {
				return err
			}
			queries := make([]string, len(some))
			for i, table := range some {
				queries[i] = fmt.Sprintf("SELECT %d WHERE %s", first+i, table.unmoved(sequences, seen))
			}
			rows, _ := tx.Query(ctx, strings.Join(queries, " UNION ALL "), pgx.QueryExecModeExec)
			places, err := pgx.CollectRows(rows, pgx.RowTo[int])
			for _, place := range places {
				unmoved[place] = true
			}
			return err
		})
	}
	return unmoved
}

// sequencesOf finds the marks' sequences by their File, and so none that has been restarted or altered.
func sequencesOf(ctx context.Context, conn *pgx.Conn, tables []IntegerCursor) (map[string]Sequence, error) {
	var files []string
	for _, table := range tables {
		if table.Mark != nil && table.Mark.File != "" {
			files = append(files, table.Mark.File)
		}
	}
	found := map[string]Sequence{"": {}} // A column may take its ids from elsewhere.
	var s Sequence
	rows, _ := conn.Query(ctx, `SELECT oid::regclass::text, file, has_sequence_privilege(oid, 'SELECT') FROM unnest($1::text[]) AS file
		JOIN pg_class ON oid = split_part(file, ':', 1)::oid WHERE file = oid || ':' || relfilenode`, files)
	_, err := pgx.ForEachRow(rows, []any{&s.Name, &s.File, &s.Readable}, func() error { // The driver's signature.
		found[s.File] = s
		return nil
	})
	return found, err
}

// unmoved is the condition in SQL.
func (t IntegerCursor) unmoved(sequences map[string]Sequence, seen Identity) string {
	name, conditions := (&Relation{Table: t.Table}).name(), []string{"true"}
	for _, c := range t.Cursors {
		switch length := unitLengths[c.Unit]; {
		case c.Unit == "":
		case length != 0:
			perSecond := int64(time.Second / length)
			conditions = append(conditions, fmt.Sprintf("(SELECT id <= 0 OR id BETWEEN %d AND %d FROM %s AS id)",
				plausibleFrom*perSecond, plausibleTo*perSecond, highestPlausible(c.Name, name, perSecond)))
		case t.Mark == nil || t.Mark.ID != t.Mark.Next || t.Table.AcceptRowSecurity:
			return "false"
		default:
			sequence, ok := sequences[t.Mark.File]
			if !ok {
				return "false"
			}
			conditions = append(conditions, fmt.Sprintf("(SELECT least(coalesce(max(%s), %d), %s) FROM %s) = %d",
				ident(c.Name), int64(job.NoID), sequence.drawn(seen), name, t.Mark.Next))
		}
	}
	return strings.Join(conditions, " AND ")
}
