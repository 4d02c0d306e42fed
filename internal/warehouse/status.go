package warehouse

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/fault"
)

const statusViewName = "_tm_status"

// statusQuery shows each replica's latest receipt, and what its group's cuts have found since. A commit outside a cut
// makes another receipt the latest, and so ends the member's cut_at in the same transaction.
func (s *Store) statusQuery() string {
	replica, seq := s.col("replica"), s.col("seq")
	inCut := fmt.Sprintf("m.%s = r.%s", seq, seq)
	var columns []string
	for _, name := range []string{
		"replica", "source_table", "complete", "loaded_through", "deletes_verified_through",
		"writes_verified_through", "values_verified_through", "last_drift_rows", "unverified",
		"since", "row_count", "committed_at",
	} {
		column := "r." + s.col(name)
		if slices.Contains(membersTable.fields, field{name, instantType}) {
			column = fmt.Sprintf("CASE WHEN %s THEN m.%s ELSE %s END AS %[2]s", inCut, s.col(name), column)
		}
		columns = append(columns, column)
	}
	columns = append(columns, "m."+s.col("group_name"), fmt.Sprintf("CASE WHEN %s THEN m.%s END AS %[2]s", inCut, s.col("cut_at")))
	return fmt.Sprintf("SELECT %[1]s FROM %[2]s AS r JOIN (SELECT %[3]s, MAX(%[4]s) AS %[4]s FROM %[2]s GROUP BY %[3]s) AS l ON r.%[3]s = l.%[3]s AND r.%[4]s = l.%[4]s "+
		"LEFT JOIN %[5]s AS m ON m.%[3]s = r.%[3]s AND m.%[4]s <> %[6]d WHERE r.%[7]s <> '%[8]s'",
		strings.Join(columns, ", "), s.name(receiptsTable.name), replica, seq, s.name(membersTable.name), foreignSeq, s.col("kind"), groupKind)
}

// prepareForGroups is prepare, and also replaces a view from before there were groups.
func (s *Store) prepareForGroups(ctx context.Context) error {
	if err := s.prepare(ctx); err != nil {
		return err
	}
	release, err := s.takeTurn(ctx, ddlTurn)
	if err != nil {
		return err
	}
	defer release()
	view := s.name(statusViewName)
	err = s.query(ctx, fmt.Sprintf("SELECT s.%s FROM %s AS s WHERE 1 = 0", s.col("cut_at"), view), nil, func([][]byte) error { return nil })
	if err == nil || fault.ClassOf(err) == fault.Transient {
		return err
	}
	if err := s.create(ctx, s.name(membersTable.name), membersTable.fields); err != nil {
		return err
	}
	return s.Use(ctx, func(session Session) error {
		return execAll(ctx, session, s.dialect.ReplaceView(view, s.statusQuery()))
	})
}
