package warehouse

import (
	"context"
	"log/slog"
	"slices"
	"time"
)

// tidyTimeout bounds how long a job that has committed waits to delete from one shared table.
const tidyTimeout = time.Minute

// tidy deletes the rows of shared tables that a commit has made useless. It comes after the commit, so that no
// load holds their locks or fails for them. What it leaves, a later one deletes. For a cut, the first load is the group's.
func (s *Store) tidy(ctx context.Context, group string, loads ...*load) {
	if slices.ContainsFunc(loads, func(l *load) bool { return l.cleared }) {
		s.purge(ctx)
	}
	loads[0].expireIfDue(ctx, group)
}

// purge deletes the rows of cleared lists, unless a purge that began after the call has done so.
func (s *Store) purge(ctx context.Context) {
	before := s.purges.Load()
	s.deleteFrom(ctx, keysTable, func(ctx context.Context) error {
		if !s.purges.CompareAndSwap(before, before+1) {
			return nil
		}
		return s.Use(ctx, func(session Session) error { return execAll(ctx, session, s.purgeStatement()) })
	})
}

// deleteFrom runs one deletion from a table at a time, because Snowflake lets only 20 statements wait for its lock.
func (s *Store) deleteFrom(ctx context.Context, table ownTable, work func(context.Context) error) {
	ctx, cancel := context.WithTimeout(ctx, tidyTimeout)
	defer cancel()
	release, err := s.takeTurn(ctx, table.name) // No replica may have that name.
	if err == nil {
		defer release()
		err = work(ctx)
	}
	if err != nil {
		slog.Warn("old rows were not deleted, and are left for a later job", "table", table.name, "error", err)
	}
}
