package warehouse

import (
	"context"
	"fmt"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/ledger"
)

func checkFormat(format int64) error {
	if format <= ledger.Format {
		return nil
	}
	return fault.New(fault.Setup,
		fmt.Sprintf("the target was written by a newer Tidemark (format %d; this one reads up to %d)", format, ledger.Format),
		"upgrade Tidemark; nothing was changed")
}

// selectKnown reads a shared table whose rows have no version but their format_version, and refuses a newer row.
// Clauses is all that follows WHERE.
func (r *Replica) selectKnown(ctx context.Context, table ownTable, columns, clauses string, args []string, each func([][]byte) error) error {
	statement := fmt.Sprintf("SELECT %s, %s FROM %s WHERE %s", r.col("format_version"), columns, r.name(table.name), clauses)
	return r.queryOwn(ctx, table, statement, args, func(row [][]byte) error {
		format, err := parseInt(row[0])
		if err == nil {
			err = checkFormat(format)
		}
		if err != nil {
			return fmt.Errorf("read %s: %w", table.name, err)
		}
		return each(row[1:])
	})
}
