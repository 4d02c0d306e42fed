package postgres

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/mapping"
	"github.com/tidemark-dev/tidemark/internal/observe"
	"github.com/tidemark-dev/tidemark/job"
)

// Sequence is where the ids of a `sequence` cursor come from.
type Sequence struct {
	// Name is empty if the column takes its ids from elsewhere.
	Name string
	// File changes when the sequence is restarted.
	File string
	// Cache is how many ids a session draws at once.
	Cache int64
	// Readable says that the role may see its last value.
	Readable bool
}

// columnSequence finds the sequence of an identity column, or the one in the column's default.
const columnSequence = `
	SELECT c.oid::regclass::text, c.oid || ':' || c.relfilenode, seqcache, has_sequence_privilege(c.oid, 'SELECT'), seqincrement > 0 AND NOT seqcycle
	FROM pg_sequence JOIN pg_class c ON c.oid = seqrelid WHERE c.oid IN (
	  SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND refclassid = 'pg_class'::regclass AND refobjid = $1 AND refobjsubid = $2 AND deptype = 'i'
	  UNION SELECT refobjid FROM pg_attrdef d JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = d.oid AND refclassid = 'pg_class'::regclass
	  WHERE adrelid = $1 AND adnum = $2) ORDER BY c.oid LIMIT 1`

func (r *Relation) describeSequence(ctx context.Context, conn *pgx.Conn, column mapping.Attribute) error {
	s, rises, what := &Sequence{}, true, fmt.Sprintf("the cursor %s of %s", column.Name, r.Table.ID())
	err := conn.QueryRow(ctx, columnSequence, r.OID, column.Number).Scan(&s.Name, &s.File, &s.Cache, &s.Readable, &rises)
	switch none := errors.Is(err, pgx.ErrNoRows); {
	case err != nil && !none:
		return err
	case none && r.Table.CursorUnit == "":
		return fault.New(fault.Usage, what+" is an integer that no sequence fills, so its unit is not known",
			"set cursor_unit to seconds, milliseconds or microseconds since 1970, or to sequence if each new row gets a higher number")
	case len(r.Table.MoreCursors) > 0:
		return fault.New(fault.Usage, what+" is a sequence, which cannot be in a list of cursors", "list only columns that hold a time, or use `changes: xmin`")
	case !rises:
		return fault.New(fault.Usage, what+" comes from "+s.Name+", which counts down or starts again", "use `changes: xmin`")
	}
	r.Sequence = s
	return nil
}

// SequenceMark returns the id up to which every row is visible to later snapshots. A lower id can commit after a
// higher one, so the highest id counts only once all transactions that were open when it was read have ended.
// If there is no earlier mark, or the sequence has gone back since, the new one is a first, and waits for them.
func (s *Source) SequenceMark(ctx context.Context, r *Relation, seen Identity, previous *job.SequenceMark) (_ *job.SequenceMark, first bool, err error) {
	highest, drawn, err := s.HighestID(ctx, r, seen)
	if err != nil {
		return nil, false, err
	}
	mark := job.SequenceMark{File: r.Sequence.File}
	if first = previous == nil || previous.File != mark.File || drawn < previous.Next; !first {
		mark = *previous
	}
	if mark.Open != nil {
		if mark.Open, err = s.openTransactions(ctx, seen, mark.Open); err != nil || mark.Open != nil {
			return &mark, false, err
		}
		mark.ID = mark.Next
	}
	mark.Next = highest
	if mark.Open, err = s.openTransactions(ctx, seen, nil); err == nil && first {
		mark.Open, err = nil, s.awaitTransactions(ctx, seen, mark.Open)
	}
	if mark.Open == nil || mark.Next < mark.ID {
		mark.ID = mark.Next
	}
	return &mark, first, err
}

// HighestID also returns the last id that the sequence has given out, or the largest integer if that is not known.
// An id that was written ahead of that does not count as the highest, since it would hide the rows that follow.
func (s *Source) HighestID(ctx context.Context, r *Relation, seen Identity) (highest, drawn int64, err error) {
	query := fmt.Sprintf("SELECT coalesce(max(%s)::bigint, %d), %s::bigint FROM %s", ident(r.cursors[0].name), int64(job.NoID), r.Sequence.drawn(seen), r.name())
	err = s.Read(ctx, r.Table, func(snapshot *Snapshot) error {
		if !snapshot.Source.SameServer(seen) {
			return ErrOtherServer
		}
		return snapshot.conn.QueryRow(ctx, query, pgx.QueryExecModeExec).Scan(&highest, &drawn)
	})
	return min(highest, drawn), drawn, err
}

// drawn is SQL for the last id that the sequence has given out.
func (s Sequence) drawn(seen Identity) string {
	if !s.Readable || seen.Standby {
		return fmt.Sprint(int64(math.MaxInt64))
	}
	return fmt.Sprintf("(SELECT greatest(last_value::numeric - (NOT is_called)::int, %d) FROM %s)", int64(job.NoID), s.Name)
}

// openTransactions lists those that are open: all, or those among an earlier list. One that has drawn an id may
// have no xid yet, so they go by their virtual ids.
func (s *Source) openTransactions(ctx context.Context, seen Identity, among []string) (open []string, err error) {
	if seen.Standby {
		return nil, nil // It cannot see the primary's.
	}
	const prepared = "prepared "
	sessions, err := s.sessions(ctx, seen, openSessions)
	for _, t := range sessions {
		if id := t.ID + "/" + t.Transaction; t.Transaction != "" && (among == nil || slices.Contains(among, id)) {
			open = append(open, id)
		}
	}
	if err != nil {
		return nil, err
	}
	// Prepared ones come second: a session's that has ended may have become one.
	ended := slices.ContainsFunc(among, func(id string) bool { return !strings.HasPrefix(id, prepared) && !slices.Contains(open, id) })
	sessions, err = s.sessions(ctx, seen, preparedTransactions)
	for _, t := range sessions {
		if id := prepared + t.ID; among == nil || ended || slices.Contains(among, id) {
			open = append(open, id)
		}
	}
	return open, err
}

func (s *Source) awaitTransactions(ctx context.Context, seen Identity, open []string) (err error) {
	defer observe.Waiting(ctx, "")
	limit := patience(ctx, s.settings.TransactionWait)
	for started, pause := time.Now(), 5*time.Millisecond; open != nil && err == nil; pause = min(2*pause, 200*time.Millisecond) {
		pid, _, _ := strings.Cut(open[0], "/")
		if waited := time.Since(started); waited > limit {
			return fault.Wrap(fault.Setup, fmt.Errorf("%w in %s: a transaction (%s) is open, and may hold an id that is not visible yet. No rows were read",
				errNoFirstMark, limit, pid), "let it end; source.transaction_wait sets the wait")
		} else if waited > grace {
			observe.Waiting(ctx, "a transaction ("+pid+") must end before the first watermark can be taken")
		}
		if err = sleep(ctx, pause); err == nil {
			open, err = s.openTransactions(ctx, seen, open)
		}
	}
	return err
}
