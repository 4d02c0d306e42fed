//go:build linux

package main

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// writeKind says which methods can see a write.
type writeKind string

const (
	// appended is a new key from the sequence, and stamped any other write that moves the cursor.
	appended writeKind = "appended"
	stamped  writeKind = "stamped"
	bypassed writeKind = "bypassed"
	purged   writeKind = "purged"
)

// transaction is a writer's. It is in the journals before its COMMIT is sent, since the reply may get lost.
type transaction struct {
	// acknowledged is when that reply came, so the commit was surely earlier.
	acknowledged atomic.Pointer[time.Time]
}

func (t *transaction) committedBefore(instant time.Time) bool {
	at := t.acknowledged.Load()
	return at != nil && at.Before(instant)
}

// write is what a transaction did to one row. A delete takes a version too.
type write struct {
	kind    writeKind
	version int64
	in      *transaction
}

// journal has the writes to a table since it was last seen to equal its replica.
type journal struct {
	mu     sync.Mutex
	writes map[int64][]write
	// purged has every key that a writer has ever tried to delete.
	purged sync.Map
}

func (j *journal) add(id int64, w write) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.writes == nil {
		j.writes = map[int64][]write{}
	}
	if j.writes[id] = append(j.writes[id], w); w.kind == purged {
		j.purged.Store(id, true)
	}
}

func (j *journal) clear() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.writes = nil
}

func (j *journal) wasPurged(id int64) bool {
	_, ok := j.purged.Load(id)
	return ok
}

// claim says that the replica has the writes of some kinds that committed before an instant.
type claim struct {
	name    string
	through time.Time
	covers  func(writeKind) bool
}

// check returns how many keys the claim is true of. A later write may have undone a covered one before it was read.
func (j *journal) check(c claim, replica map[int64]int64) (keys int, _ error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for id, writes := range j.writes {
		for i, w := range slices.Backward(writes) {
			if !c.covers(w.kind) || !w.in.committedBefore(c.through) {
				continue
			}
			version, present := replica[id]
			holds := version >= w.version || w.kind == purged && !present
			undoes := func(later write) bool { return (later.kind == purged) != (w.kind == purged) }
			if !holds && !slices.ContainsFunc(writes[i+1:], undoes) {
				return 0, fmt.Errorf("false claim: %s is %s, but %d was %s as version %d by %s, and the replica has version %d (0 is a missing row)",
					c.name, c.through.Format(time.StampMicro), id, w.kind, w.version, w.in.acknowledged.Load().Format(time.StampMicro), version)
			}
			keys++
			break
		}
	}
	return keys, nil
}

// noteAppends records which transactions' appended rows the replica has, and fails if another member's differs.
func (j *journal) noteAppends(loaded map[*transaction]bool, replica map[int64]int64) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	for id, writes := range j.writes {
		for _, w := range writes {
			if w.kind != appended || w.in.acknowledged.Load() == nil {
				continue
			}
			_, here := replica[id]
			if there, seen := loaded[w.in]; seen && here != there {
				return fmt.Errorf("members disagree: they have one cut_at, and only some have the transaction that inserted %d", id)
			}
			loaded[w.in] = here
		}
	}
	return nil
}
