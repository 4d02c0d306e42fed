package plan_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/job"
)

func TestAnAdoptionWithoutAKeyLoadsItsRowsAfterAnInterruption(t *testing.T) {
	a := &activity{world: newWorld(byRefresh, 0)}
	a.Job = &job.Job{Request: job.Request{Kind: job.Sync}}
	_, err := a.step()
	require.NoError(t, err)
	step, err := plan.Next(a.world.facts(job.Job{Request: job.Request{Kind: job.Adopt}, Begun: true}))
	require.NoError(t, err)
	require.Equal(t, plan.LoadChanges, step.Do)
}

func TestTheOlderOfTwoSequenceWatermarksIsTheLowerID(t *testing.T) {
	mark := func(id int64) job.Mark { return job.Mark{At: instant(1), Sequence: &job.SequenceMark{ID: id}} }
	f := plan.TableFacts{Seq: 2, Ledger: ledger.Ledger{Mark: mark(5)}, Job: job.Job{Position: job.Position{Seq: 1, Mark: mark(9)}}}
	older, _ := plan.Watermark(f)
	require.Equal(t, mark(5), older, "a reseed has committed, and the workflow has not heard of it")
}

func TestCancellingAComparisonsDeletesLeavesThoseOfASync(t *testing.T) {
	f := plan.TableFacts{Job: job.Job{Request: job.Request{Kind: job.Discard, KeepSyncDeletes: true}}}
	f.Ledger.PendingDeletes = map[string]int64{ledger.SyncDeletes: 1, "compared": 5000}
	cancel, _ := plan.Cancel(f)
	var receipt ledger.Receipt
	receipt.Apply(f.Ledger, cancel)
	require.Equal(t, map[string]int64{ledger.SyncDeletes: 1}, receipt.Ledger.PendingDeletes)
}

func TestASyncComparesRowsBeforeItMovesTheWatermark(t *testing.T) {
	for pending, want := range map[job.Level]plan.Step{
		job.Keys:   {Do: plan.LoadChanges},
		job.Hashes: {Do: plan.StartComparison, Level: job.Hashes},
		job.Values: {Do: plan.StartComparison, Level: job.Values},
	} {
		f := newWorld(byCursor, 0).facts(job.Job{Request: job.Request{Kind: job.Sync}})
		f.Ledger.PendingReconcile = pending
		require.Equal(t, want, plan.NextRead(f), pending)
	}
}
