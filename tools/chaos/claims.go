//go:build linux

package main

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// totals are a number of rows, and the sum of their amounts in hundredths.
type totals struct{ rows, sum int64 }

// replica is one table in a sample, with what the same statement found in _tm_status and _tm_movements.
type replica struct {
	// rows leaves out the cold ones. edited counts those that still have an edit made in the warehouse.
	rows         []row
	cold, edited int64
	held, moved  totals

	rowCount                                     int64
	loadedThrough, cutAt                         time.Time
	deletesThrough, writesThrough, valuesThrough time.Time
	// told is the table's, from before the sample.
	told time.Time
}

// checkClaims holds a replica to its row of _tm_status, and returns how many keys were checked.
func (t *table) checkClaims(r replica) (keys int, _ error) {
	complete := !r.loadedThrough.IsZero()
	switch {
	case r.rowCount != r.held.rows:
		return 0, fmt.Errorf("false claim: row_count is %d, and the replica has %d rows", r.rowCount, r.held.rows)
	case complete && !t.isBilling() && r.cold != coldRows:
		return 0, fmt.Errorf("false claim: loaded_through is set, and the replica has %d of the %d rows that never change", r.cold, coldRows)
	case r.edited > 0 && r.valuesThrough.After(t.editedAt):
		return 0, errors.New("false claim: values_verified_through is later than an edit that is still in the replica")
	}
	held := versions(r.rows)
	for _, c := range []claim{
		{"loaded_through", r.loadedThrough, t.method.sees},
		{"a job's loaded_through", r.told, t.method.sees},
		{"cut_at", r.cutAt, t.method.sees},
		{"deletes_verified_through", r.deletesThrough, func(k writeKind) bool { return k == purged }},
		{"writes_verified_through", r.writesThrough, func(k writeKind) bool { return k != purged }},
		{"values_verified_through", r.valuesThrough, func(writeKind) bool { return true }},
	} {
		n, err := t.journal.check(c, held)
		if err != nil {
			return 0, err
		}
		keys += n
	}
	return keys, nil
}

// checkRollForward requires that movements explain all that has changed since the first sample of a complete replica.
func (t *table) checkRollForward(r replica) error {
	opening := totals{r.held.rows - r.moved.rows, r.held.sum - r.moved.sum}
	if t.opening == nil && !r.loadedThrough.IsZero() {
		t.opening = &opening
	}
	if was := t.opening; was != nil && *was != opening {
		return fmt.Errorf("remainder: no movement explains %d rows and a sum of %d hundredths", opening.rows-was.rows, opening.sum-was.sum)
	}
	return nil
}

// checkAgreement requires that members with the same cut_at have the same transactions. Under `hold` all must,
// unless one sits out to fill a new column.
func (u *unit) checkAgreement(s sample) error {
	cuts, outside := map[time.Time]map[*transaction]bool{}, false
	for _, t := range u.tables {
		r := s.replicas[t.name]
		if r.cutAt.IsZero() {
			outside = true
			continue
		}
		if cuts[r.cutAt] == nil {
			cuts[r.cutAt] = map[*transaction]bool{}
		}
		if err := t.journal.noteAppends(cuts[r.cutAt], versions(r.rows)); err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
	}
	together := u.onProblem == "hold" && !u.migrated.Load()
	if together && len(cuts) > 1 {
		return errors.New("members disagree: they differ in cut_at, under on_problem: hold")
	}
	if (together || len(cuts) == 1 && !outside) && slices.ContainsFunc(u.tables, (*table).isBilling) && s.orphans+s.unbalanced > 0 {
		return fmt.Errorf("members disagree: %d lines or payments have no invoice, and %d invoices do not balance", s.orphans, s.unbalanced)
	}
	return nil
}
