package plan

import (
	"time"

	"github.com/tidemark-dev/tidemark/job"
)

// HeartbeatDue reports whether a sync must commit even if nothing has changed. Heartbeats are counted from 1970, as
// Temporal counts intervals, so all tables have theirs at the same tick. A length of zero means never.
func HeartbeatDue(lastCommit, now time.Time, every time.Duration) bool {
	return every > 0 && now.UnixNano()/int64(every) != lastCommit.UnixNano()/int64(every)
}

// IsPlainSync reports whether a job is a sync of the changes that has not read anything yet.
func IsPlainSync(j job.Job) bool {
	r := j.Request
	return r.Kind == job.Sync && !r.IsRerun() && !r.Force && !j.Begun && j.Held == "" && j.Pass == nil && j.Comparison == nil
}

// mostIdleWAL is PostgreSQL's default max_wal_size.
const mostIdleWAL = 1 << 30

// SlotMayWait reports whether a slot that has no changes may stay where it is. It moves only after a receipt, so that
// the target alone is enough to resume from. Room is how much more WAL the source will keep for it.
func SlotMayWait(behind, room, maxRetainedWAL int64) bool {
	return behind < min(mostIdleWAL, room/4, maxRetainedWAL/2)
}

// CheapToDecode reports whether the next tick may decode a slot's WAL again, as each idle one must. Size alone does not
// tell, since archive_timeout leaves whole segments empty.
func CheapToDecode(behind int64, took time.Duration) bool {
	return behind < 64<<20 || took < time.Second
}
