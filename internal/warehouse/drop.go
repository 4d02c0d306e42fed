package warehouse

import (
	"context"
	"fmt"
	"strings"
)

// Drop removes the replica, its working tables, the copies kept of its closes, and its rows in the
// shared tables. Only scratch replicas are ever dropped.
func (r *Replica) Drop(ctx context.Context) error {
	return r.Use(ctx, func(session Session) error {
		if err := dropTables(ctx, session, r.table, r.history, r.bronzeTable, r.fence); err != nil {
			return err
		}
		// A claim that failed may have left no shared tables; the receipts are made last.
		if fields, err := session.Fields(ctx, r.name(receiptsTable.name)); err != nil || len(fields) == 0 {
			return err
		}
		used, err := r.usedTables(ctx, session)
		if err != nil {
			return err
		}
		for _, table := range used {
			if table == r.name(closesTable.name) {
				if err := r.dropKept(ctx, session); err != nil {
					return err
				}
			}
			if _, err := session.Exec(ctx, fmt.Sprintf("DELETE FROM %s WHERE %s = ?", table, r.col("replica")), r.id); err != nil {
				return err
			}
		}
		return nil
	})
}

// usedTables returns the shared tables that hold rows of the replica. Asking spares the others a
// DELETE, whose lock on Snowflake others would have to wait for.
func (r *Replica) usedTables(ctx context.Context, session Session) (used []Name, err error) {
	var counts, args []string
	for _, table := range ownTables {
		counts = append(counts, fmt.Sprintf("(SELECT COUNT(*) FROM %s WHERE %s = ?)", r.name(table.name), r.col("replica")))
		args = append(args, r.id)
	}
	err = session.Query(ctx, "SELECT "+strings.Join(counts, ", "), args, func(row [][]byte) error {
		for i, table := range ownTables {
			if string(row[i]) != "0" {
				used = append(used, r.name(table.name))
			}
		}
		return nil
	})
	return used, err
}

func (r *Replica) dropKept(ctx context.Context, session Session) error {
	var kept []Name
	statement := fmt.Sprintf("SELECT %s, %s FROM %s WHERE %s = ?", r.col("period"), r.col("revision"), r.name(closesTable.name), r.col("replica"))
	err := session.Query(ctx, statement, []string{r.id}, func(row [][]byte) error {
		revision, err := parseInt(row[1])
		kept = append(kept, r.keptName(string(row[0]), int(revision)))
		return err
	})
	if err != nil {
		return err
	}
	return dropTables(ctx, session, kept...)
}

func dropTables(ctx context.Context, session Session, tables ...Name) error {
	for _, table := range tables {
		if err := execAll(ctx, session, "DROP TABLE IF EXISTS "+table.String()); err != nil {
			return err
		}
	}
	return nil
}
