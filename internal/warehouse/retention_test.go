package warehouse_test

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
)

const week = 7 * 24 * time.Hour

// run commits a job's batches, one of each kind, and returns the last.
func (w *worker) run(job string, kinds ...string) (b warehouse.Batch) {
	w.t.Helper()
	w.begin()
	for i, kind := range kinds {
		b = warehouse.Batch{ID: fmt.Sprint(job, "-", w.lease.Epoch, "-", i), Lease: w.lease, Origin: ledger.Origin{Job: job, Kind: kind}}
		if kind == "facts" {
			b.Transitions = []ledger.Transition{ledger.RecordCut{}}
		}
		w.load(b)
	}
	return b
}

// age moves every receipt some days back. Its document goes far enough back for the next commit to start a day.
func (w *worker) age(days int) {
	statement := fmt.Sprintf(`UPDATE landing._tm_receipts SET committed_at = committed_at - INTERVAL %d HOUR,
		document = regexp_replace(document, '"committed_at":"\d+', '"committed_at":"2001')`, 24*days)
	if w.Dialect().Traits().Remote {
		require.NoError(w.t, w.server.Exec(statement))
	} else {
		w.exec(statement)
	}
}

func (w *worker) requireJobs(want ...string) {
	w.t.Helper()
	receipts, err := w.Receipts(w.t.Context(), 100)
	require.NoError(w.t, err)
	var jobs []string
	for _, receipt := range receipts {
		jobs = append(jobs, receipt.Job)
	}
	require.Equal(w.t, want, jobs)
}

func (w *worker) requireExpired(counts ...int) {
	w.t.Helper()
	entries, err := w.Details(w.t.Context(), "expire", 10)
	require.NoError(w.t, err)
	require.Len(w.t, entries, len(counts))
	for i, n := range counts {
		require.Regexp(w.t, fmt.Sprintf(`^%d receipts of jobs that ended before \d{4}-`, n), entries[i])
	}
}

func TestOldReceiptsExpireOnceADay(t *testing.T) {
	onBothTargets(t, func(t *testing.T, w *worker) {
		other := w.named("others")
		other.run("theirs", "window")
		other.run("their-last", "window")
		stale := w.run("first", "window")
		w.age(8)
		w.ReceiptRetention = week
		w.run("no-facts", "plan", "backfill")
		w.requireJobs("first", "no-facts", "no-facts")

		w.ReceiptRetention = 0
		w.run("old", "facts", "window", "finish")
		w.run("closed", "repair", "close")
		w.run("long", "plan")
		w.age(2)
		w.run("long", "window")
		w.age(6)
		w.run("unset", "window")
		w.requireExpired()

		w.ReceiptRetention = week
		w.run("same-day", "window")
		w.requireExpired()

		w.age(0)
		last := w.run("next-day", "window")
		w.requireJobs("no-facts", "no-facts", "closed", "closed", "long", "long", "unset", "same-day", "next-day")
		w.requireExpired(4)
		other.requireJobs("theirs", "their-last")
		w.requireStanding(13, 0)
		require.EqualValues(t, 13, w.load(last).Seq, "a retry finds its receipt")
		_, err := w.Load(t.Context(), stale)
		require.Equal(t, fault.Fenced, fault.ClassOf(err), "a retry whose receipt is gone")
	})
}

func TestACutExpiresItsMembersReceipts(t *testing.T) {
	onBothTargets(t, func(t *testing.T, w *worker) {
		w.ReceiptRetention = week
		waiting, foreign, group := w.named("waiting"), w.named("foreign"), w.Group(config.UnitOfGroup("g"))
		for _, member := range []*worker{w, waiting, foreign} {
			member.run("old", "window")
			member.run("last", "window")
		}
		inCut := ledger.Member{Cut: ledger.MemberCut{At: time.Now()}}
		inCut.Cut.Standing.Seq = 2
		rows := []warehouse.MemberRow{{Replica: w.Replica, Member: inCut}, {Replica: waiting.Replica}, {Replica: foreign.Replica, Member: inCut, Foreign: true}}
		cut := func(job string) {
			require.NoError(t, group.Refresh(t.Context(), 0))
			require.NoError(t, group.Prepare(t.Context()))
			_, err := group.Commit(t.Context(), warehouse.Cut{
				Own:     warehouse.Batch{Origin: ledger.Origin{Job: job}, Transitions: []ledger.Transition{ledger.RecordCut{}}},
				Members: func([]ledger.Receipt) []warehouse.MemberRow { return rows },
			})
			require.NoError(t, err)
		}
		cut("old")
		w.age(8)
		cut("new")
		(&worker{Replica: group.Replica, t: t}).requireJobs("new")
		w.requireJobs("last")
		w.requireExpired(1)
		waiting.requireJobs("old", "last")
		foreign.requireJobs("old", "last")

		require.NoError(t, group.Refresh(t.Context(), 3))
		require.EqualValues(t, 2, group.Head.Seq(), "a group that is behind shows where it stands")
		require.True(t, group.Head.Ready)
	})
}

func TestExpiryNeitherBlocksNorFailsALoad(t *testing.T) {
	const deletion = `DELETE FROM "LANDING"."_TM_RECEIPTS"`
	server := snowtest.New(t)
	server.SetIdleAbort(0)
	w, other := onSnowflake(t, server), onSnowflake(t, server).named("others")
	w.ReceiptRetention = week
	w.run("old", "facts")
	w.age(8)
	server.Inject(snowtest.Fault{Match: deletion})
	w.run("refused", "window")
	w.requireJobs("old", "refused")
	w.requireExpired()

	w.age(0)
	stall := server.Inject(snowtest.Fault{Match: "^COMMIT", Skip: 1, Kind: snowtest.Pass, Then: func() { other.run("beside", "window") }})
	w.run("next", "window")
	require.Equal(t, 1, stall.Count())
	w.requireJobs("refused", "next")
	other.requireJobs("beside")
}

func TestALoadReadsNoReceiptBelowItsLease(t *testing.T) {
	w := onSnowflake(t, snowtest.New(t))
	w.run("earlier", "window", "window")
	w.begin()
	w.server.ResetUsage()
	survey, err := w.SurveyExpecting(t.Context(), 2)
	require.NoError(t, err)
	require.True(t, survey.Ready)
	b := warehouse.Batch{ID: "b", Lease: w.lease}
	w.load(b)
	committed, err := w.Committed(t.Context(), b.ID, b.Lease.Seq)
	require.NoError(t, err)
	require.NotNil(t, committed)
	reads := regexp.MustCompile(`FROM "LANDING"."_TM_RECEIPTS" WHERE "REPLICA" = \?.{0,15}`).FindAllString(fmt.Sprint(w.server.Statements()), -1)
	require.NotEmpty(t, reads)
	for _, read := range reads {
		require.Regexp(t, `"SEQ" >= [23]`, read)
	}

	// The target is restored to an earlier receipt, first without its fence.
	w.begin().exec("DELETE FROM landing._tm_receipts WHERE seq > 1")
	_, err = w.Load(t.Context(), warehouse.Batch{ID: "late", Lease: w.lease})
	require.Equal(t, fault.Fenced, fault.ClassOf(err))
	for _, fence := range []int{3, 1, 0} {
		w.exec(fmt.Sprint("UPDATE bronze._tm_fence_things SET seq = ", fence))
		survey, err = w.SurveyExpecting(t.Context(), 3)
		require.NoError(t, err)
		require.EqualValues(t, 1, survey.Seq())
		require.Equal(t, fence == 1, survey.Ready)
	}
}
