//go:build linux

package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// row is what the checks know of a row. Every write gives it a higher version.
type row struct {
	id, version int64
	// stamped says that its last write moved the cursor.
	stamped bool
}

func versions(rows []row) map[int64]int64 {
	byID := make(map[int64]int64, len(rows))
	for _, r := range rows {
		byID[r.id] = r.version
	}
	return byID
}

// history is what the samples of one replica have shown.
type history struct {
	// highest outlives a row, so that a deleted one cannot come back unnoticed.
	highest, present map[int64]int64
}

// observe checks a sample against the earlier ones. purged has every key that the source ever deleted.
func (h *history) observe(sample []row, purged func(id int64) bool) error {
	now := make(map[int64]int64, len(sample))
	for _, r := range sample {
		_, twice := now[r.id]
		_, wasPresent := h.present[r.id]
		switch highest, known := h.highest[r.id]; {
		case twice:
			return fmt.Errorf("duplicate key: %d is in the replica twice", r.id)
		case r.version < highest:
			return fmt.Errorf("stale overwrite: %d went from version %d back to %d", r.id, highest, r.version)
		case known && !wasPresent && r.version == highest:
			return fmt.Errorf("stale overwrite: %d was deleted at version %d, and is back", r.id, highest)
		}
		now[r.id] = r.version
	}
	for id := range h.present {
		if _, kept := now[id]; !kept && !purged(id) {
			return fmt.Errorf("wrong delete: %d has left the replica, and the source never deleted it", id)
		}
	}
	if h.highest == nil {
		h.highest = map[int64]int64{}
	}
	maps.Copy(h.highest, now)
	h.present = now
	return nil
}

// checkNoLoss requires that syncs alone have delivered every stamped row, and returns how many there are.
func checkNoLoss(source, replica []row) (stamped int, err error) {
	held := versions(replica)
	var lost []string
	for _, r := range source {
		if !r.stamped {
			continue
		}
		if stamped++; held[r.id] != r.version {
			lost = append(lost, fmt.Sprintf("%d has version %d, not %d", r.id, held[r.id], r.version))
		}
	}
	if len(lost) > 0 {
		return 0, fmt.Errorf("lost change in %d rows (version 0 is a missing row): %q", len(lost), lost[:min(len(lost), 5)])
	}
	return stamped, nil
}

// checkEqual turns the differences between a table and its replica into a violation.
func checkEqual(differences []string) error {
	if len(differences) > 0 {
		return fmt.Errorf("the replica differs from the source: %q", differences)
	}
	return nil
}

// outcome is a command's JSON for one table.
type outcome struct {
	Table         string
	RowsRead      int64      `json:"rows_read"`
	LoadedThrough *time.Time `json:"loaded_through"`
	Hold          struct{ Reason, Cause string }
	Warnings      []string
}

// Reasons of holds. With failingMember, a group waits for one of its tables.
const (
	failingMember = "member"
	lostSlot      = "slot"
)

// merge makes one outcome of a group's. It has the hold that caused the others.
func merge(outcomes []outcome) (all outcome) {
	for _, o := range outcomes {
		all.RowsRead, all.Warnings = all.RowsRead+o.RowsRead, append(all.Warnings, o.Warnings...)
		if o.Hold.Reason != "" && (all.Hold.Reason == "" || all.Hold.Reason == failingMember) {
			all.Hold = o.Hold
		}
	}
	return all
}

// memory is what Temporal knows of a table, as far as the faults let one tell.
type memory int

const (
	intact memory = iota
	// doubtful may lack the table: it was restored from before the backfill, or is being reseeded.
	doubtful
	wiped
)

const (
	exitFailed = 1
	exitHeld   = 3
)

// judge checks how a job's command ended, and returns what that shows of Temporal's memory.
// A failure is allowed, since faults cause them.
func (m memory) judge(code int, o outcome, slotLost bool) (memory, error) {
	switch {
	case slices.ContainsFunc(o.Warnings, func(w string) bool { return strings.Contains(w, "remainder") }):
		return m, fmt.Errorf("a close found a remainder: %q", o.Warnings)
	case code == exitFailed, code == exitHeld && o.Hold.Reason == failingMember:
		return m, nil
	case code == 0 && m == wiped:
		return m, fmt.Errorf("no hold: Temporal's state was wiped, yet a job succeeded and read %d rows", o.RowsRead)
	case code == 0:
		return intact, nil
	case code != exitHeld:
		return m, fmt.Errorf("exit code %d", code)
	case slotLost && m != wiped && o.Hold.Reason == lostSlot:
		return m, nil
	case m == intact || o.Hold.Reason != "no_state":
		return m, fmt.Errorf("needless hold (%s): %s", o.Hold.Reason, o.Hold.Cause)
	case m == wiped && o.RowsRead > 0:
		return m, fmt.Errorf("a held job read %d rows", o.RowsRead)
	}
	return doubtful, nil
}

// checkNoFullRead fails if a cold row of a guarded table is among those that left the source.
func checkNoFullRead(guarded, coldRowsOf []string) error {
	for _, table := range coldRowsOf {
		if slices.Contains(guarded, table) {
			return fmt.Errorf("unrequested full read: the source sent rows of %s that have not changed since its backfill", table)
		}
	}
	return nil
}
