package localtemporal

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.temporal.io/server/api/persistence/v1"
	"google.golang.org/protobuf/proto"
)

// leastWaste is how many bytes of free pages are worth writing the database again.
const leastWaste = 8 << 20

// unsearched are columns that every run has, and by which Tidemark never lists. A search by one still works.
var unsearched = []string{
	"execution_time", "execution_duration", "history_length", "history_size_bytes", "state_transition_count", "task_queue",
	"parent_workflow_id", "parent_run_id", "root_workflow_id", "root_run_id",
}

var indexedColumn = regexp.MustCompile(`\(namespace_id,\s*(\w+),`)

// compact makes the database smaller. It runs before the server starts, and each of its steps is all or nothing.
func (f folder) compact(ctx context.Context) (err error) {
	// Temporal's plugin has registered the driver.
	db, err := sql.Open("sqlite", "file:"+f.store().DatabaseName+"?mode=rw")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	db.SetMaxOpenConns(1)
	if err := trimIndexes(ctx, db); err != nil {
		return err
	}
	if err := dropExpiredQueues(ctx, db, time.Now()); err != nil {
		return err
	}
	return vacuum(ctx, db)
}

// dropExpiredQueues deletes the task queues that belonged to one process, such as a worker's sticky queue. Temporal
// gives those an expiry, which it leaves to a scanner that a short command never runs.
func dropExpiredQueues(ctx context.Context, db *sql.DB, now time.Time) error {
	var script strings.Builder
	for _, version := range []string{"", "_v2"} {
		rows, err := db.QueryContext(ctx, "SELECT range_hash, task_queue_id, data FROM task_queues"+version)
		if err != nil {
			return err
		}
		for rows.Next() {
			var hash int64
			var id, data []byte
			var queue persistence.TaskQueueInfo
			if err := rows.Scan(&hash, &id, &data); err != nil {
				return errors.Join(err, rows.Close())
			}
			if proto.Unmarshal(data, &queue) == nil && queue.GetExpiryTime() != nil && queue.GetExpiryTime().AsTime().Before(now) {
				which := fmt.Sprintf("%s WHERE range_hash = %d AND task_queue_id = x'%x';", version, hash, id)
				script.WriteString("DELETE FROM tasks" + which + "DELETE FROM task_queues" + which)
			}
		}
		if err := rows.Err(); err != nil {
			return err
		}
	}
	if script.Len() == 0 {
		return nil
	}
	_, err := db.ExecContext(ctx, "BEGIN;"+script.String()+"COMMIT")
	return err
}

// trimIndexes saves a third of what a run takes. Temporal's schema enters each run in 59 indexes, most of them on
// search attributes that the run does not have.
func trimIndexes(ctx context.Context, db *sql.DB) error {
	rows, err := db.QueryContext(ctx, `SELECT name, sql FROM sqlite_schema
		WHERE type = 'index' AND tbl_name = 'executions_visibility' AND name GLOB 'by_*' AND sql NOT LIKE '% IS NOT NULL'`)
	if err != nil {
		return err
	}
	var script string
	for rows.Next() {
		var name, definition string
		if err := rows.Scan(&name, &definition); err != nil {
			return errors.Join(err, rows.Close())
		}
		switch column := indexedColumn.FindStringSubmatch(definition); {
		case column == nil:
		case slices.Contains(unsearched, column[1]):
			script += fmt.Sprintf("DROP INDEX %s;", name)
		default:
			script += fmt.Sprintf("DROP INDEX %s; %s WHERE %s IS NOT NULL;", name, definition, column[1])
		}
	}
	if err := rows.Err(); err != nil || script == "" {
		return err
	}
	_, err = db.ExecContext(ctx, "BEGIN;"+script+"COMMIT")
	return err
}

// vacuum gives free pages back to the disk if they are most of the file, as after a retention was shortened.
func vacuum(ctx context.Context, db *sql.DB) error {
	var free, all int64
	err := db.QueryRowContext(ctx, "SELECT freelist_count * page_size, page_count * page_size FROM pragma_freelist_count, pragma_page_count, pragma_page_size").Scan(&free, &all)
	if err != nil || free < leastWaste || free < all/2 {
		return err
	}
	// VACUUM is allowed to change row ids, to which the full-text indexes refer.
	_, err = db.ExecContext(ctx, `VACUUM;
		INSERT INTO executions_visibility_fts_text (executions_visibility_fts_text) VALUES ('rebuild');
		INSERT INTO executions_visibility_fts_keyword_list (executions_visibility_fts_keyword_list) VALUES ('rebuild');
		PRAGMA wal_checkpoint(TRUNCATE)`)
	return err
}
