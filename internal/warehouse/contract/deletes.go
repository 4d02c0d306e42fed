package contract

import (
	"fmt"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

func deleting(t *trial) {
	s := t.scratchWithToolColumns(notes())
	s.fill(row{"1", "old"}, row{"2", "hard"}, row{"3", "soft"})
	s.reshape(s.layout, true)
	t.expectRefusal("starting the history under an old epoch", s.StartHistory(t.ctx, s.lease.Epoch-1, hour(0)), fault.Fenced, "a newer job")
	t.must("start the history", s.StartHistory(t.ctx, s.lease.Epoch, hour(1)))

	s.load("an update and a hard delete",
		s.batch(warehouse.Batch{Delete: ids("2", "9"), History: hour(2)}, row{"1", "new"}, row{"3", "soft"}), job.Counts{Updated: 1, Deleted: 1})
	s.load("a soft delete", s.takingOver(warehouse.Batch{Delete: ids("3"), Soft: true, History: hour(3)}), job.Counts{Deleted: 1})
	s.holds("two deletes", row{"1", "new"})
	s.standsAt(3, 2)

	const none = `{"changes":[]}`
	toolRows := []row{{"1", "0", "0", "1", "1", none}, {"3", "1", "1", "1", "1", none}}
	t.expectRows("another tool's columns, once they are taken over", s.toolValues(), toolRows...)

	s.load("the return of a soft-deleted row", s.batch(warehouse.Batch{History: hour(4)}, row{"3", "soft"}), job.Counts{Updated: 1})
	s.holds("a row's return", row{"1", "new"}, row{"3", "soft"})
	t.expectRows("another tool's columns after a row's return", s.toolValues(), toolRows[0], row{"3", "0", "0", "1", "1", none})

	audited := t.query(fmt.Sprintf("SELECT %s, %s FROM %s WHERE %s = ?", t.col("action"), t.col("row_key"), s.sibling("_tm_audit"), t.col("replica")), s.name)
	t.expectRows("the audit of the deletes", audited, row{"delete", `["2"]`}, row{"delete", `["3"]`})
	t.expectRows("the history", s.versions(),
		row{"old", "1", "2", "0"}, row{"new", "2", null, "0"},
		row{"hard", "1", "2", "0"}, row{"hard", "2", null, "1"},
		row{"soft", "1", "3", "0"}, row{"soft", "3", "4", "1"}, row{"soft", "4", null, "0"})

	s.load("another soft delete", s.batch(warehouse.Batch{Delete: ids("3"), Soft: true}), job.Counts{Deleted: 1})
	t.expectRows("another tool's columns after a soft delete", s.toolValues(), toolRows...)
	s.load("the removal of soft-deleted rows", s.batch(warehouse.Batch{RemoveFlagged: true}), job.Counts{})
	s.holds("the removal of soft-deleted rows", row{"1", "new"})
	s.standsAt(6, 1)
}

// versions returns the history's notes, the hours from and to which each held, and 1 for a delete.
func (s *scratch) versions() []row {
	t := s.t
	instant := func(name string) string { return s.Dialect().Text(t.col(name), kind(schema.TimestampTZ)) }
	versions := t.query(fmt.Sprintf("SELECT %s, %s, %s, CASE WHEN %s THEN 1 ELSE 0 END FROM %s",
		t.col("note"), instant("_tm_valid_from"), instant("_tm_valid_to"), t.col("_tm_deleted"), s.sibling(s.name+"_history")))
	for _, version := range versions {
		for i := 1; i <= 2; i++ {
			var n int
			if _, err := fmt.Sscanf(version[i], "2026-03-29 %d:00:00", &n); err == nil {
				version[i] = fmt.Sprint(n)
			}
		}
	}
	return versions
}

func replacing(t *trial) {
	// The guard lets one row go, and no more.
	refresh := warehouse.Batch{Mode: warehouse.Replace, Guard: func(gone, live int64) error {
		if gone == 1 {
			return nil
		}
		return fault.New(fault.Data, fmt.Sprintf("%d of %d rows are gone", gone, live), "keep them")
	}}
	for _, table := range []struct {
		what     string
		keyWidth int
		want     job.Counts
	}{
		{"a refresh by key", 1, job.Counts{Updated: 1, Deleted: 1}},
		{"a refresh with no key", 0, job.Counts{Updated: 2, Deleted: 1}},
	} {
		s := t.scratch(layoutOf(table.keyWidth, notes().Columns...))
		s.load(table.what, s.batch(refresh, row{"1", "a"}, row{"2", "b"}, row{"3", "c"}), job.Counts{Inserted: 3})
		_, err := s.Load(t.ctx, s.batch(refresh))
		t.expectRefusal(table.what+" that would empty the replica", err, fault.Data, "3 of 3 rows are gone")
		s.load(table.what, s.batch(refresh, row{"1", "a"}, row{"2", "changed"}), table.want)
		s.holds(table.what, row{"1", "a"}, row{"2", "changed"})
		s.standsAt(2, 2)
	}
}
