package warehouse_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
)

func keys(ids ...int) (keys []schema.Key) {
	for _, id := range ids {
		keys = append(keys, schema.Key(fmt.Sprintf(`["%d"]`, id)))
	}
	return keys
}

// named is the worker with another replica, which has no columns of its own.
func (w *worker) named(name string) *worker {
	return &worker{Replica: w.Store.Replica(name, schema.Layout{}), t: w.t, server: w.server}
}

func (w *worker) change(id string, changes ...warehouse.ListChange) warehouse.Batch {
	return warehouse.Batch{ID: id, Lease: w.lease, Lists: changes}
}

func (w *worker) requireList(list string, want ...int) {
	w.t.Helper()
	found, err := w.List(w.t.Context(), list, 100)
	require.NoError(w.t, err)
	require.Equal(w.t, keys(want...), found)
	listed, _, err := w.Exposure(w.t.Context(), list)
	require.NoError(w.t, err)
	require.EqualValues(w.t, len(want), listed)
}

// value runs a query of one cell on the target.
func (w *worker) value(query string) (cell string) {
	w.t.Helper()
	require.NoError(w.t, w.Use(w.t.Context(), func(session warehouse.Session) error {
		return session.Query(w.t.Context(), query, nil, func(row [][]byte) error {
			cell = string(row[0])
			return nil
		})
	}))
	return cell
}

// The server aborts a stalled transaction as soon as another waits for it.
func TestAnOpenLoadKeepsNoOtherTableWaiting(t *testing.T) {
	server := snowtest.New(t)
	server.SetIdleAbort(0)
	slow, other := onSnowflake(t, server).begin(), onSnowflake(t, server).named("others").begin()
	changes := []warehouse.ListChange{
		{List: "gone", Clear: true, Add: keys(3, 4)}, {List: "gone", Drop: keys(3)}, {List: "listed-", ClearAll: true},
	}
	for _, w := range []*worker{slow, other} {
		w.load(w.change("first", warehouse.ListChange{List: "gone", Add: keys(1, 2)}, warehouse.ListChange{List: "listed-a", Add: keys(1)}))
	}
	finish := slow.loadUntil("^COMMIT", slow.change("second", changes...))
	other.load(other.change("second", changes...))
	other.requireList("gone", 4)
	slow.requireList("gone", 1, 2)

	_, err := finish()
	require.NoError(t, err)
	slow.requireList("gone", 4)
	slow.requireList("listed-a")
}

func TestACutLocksNothingSharedBeforeItsReceipt(t *testing.T) {
	server := snowtest.New(t)
	server.SetIdleAbort(0)
	cutOf := func(name string) func() {
		w := onSnowflake(t, server)
		group, member := w.Group(config.UnitOfGroup(name)), w.named("in_"+name).Replica
		require.NoError(t, group.Prepare(t.Context()))
		return func() {
			_, err := group.Commit(t.Context(), warehouse.Cut{
				Lists: []warehouse.MemberList{{Replica: member, ListChange: warehouse.ListChange{List: "pending", Clear: true, Add: keys(1)}}},
				Members: func([]ledger.Receipt) []warehouse.MemberRow {
					return []warehouse.MemberRow{{Replica: member, New: true}}
				},
			})
			assert.NoError(t, err, name)
		}
	}
	slow, other := cutOf("slow"), cutOf("other")
	slow()
	other()
	stall := server.Inject(snowtest.Fault{Match: `INSERT INTO "LANDING"."_TM_RECEIPTS"`, Kind: snowtest.Stall})
	var cutting sync.WaitGroup
	cutting.Go(slow)
	<-stall.Fired()
	other()
	stall.Release()
	cutting.Wait()
	require.Equal(t, "[2 2]", onSnowflake(t, server).shows("SELECT (SELECT count(*) FROM landing._tm_members), (SELECT count(*) FROM landing._tm_keys)"))
}

func TestListsOfTheFirstReleaseAreReadAndChanged(t *testing.T) {
	onBothTargets(t, func(t *testing.T, w *worker) {
		// It numbered the keys of each change from zero.
		w.exec(`INSERT INTO landing._tm_keys VALUES (1, 'things', 'gone', 0, '["1"]'), (1, 'things', 'gone', 1, '["2"]'), (1, 'things', 'gone', 2, '["3"]'),
			(1, 'things', 'gone', 0, '["1"]'), (1, 'things', 'bounds', 0, '["10"]'), (1, 'things', 'bounds', 1, '["20"]'), (1, 'others', 'gone', 0, '["9"]')`)
		requireBounds := func(ids ...int) {
			for i := range len(ids) + 1 {
				within, n, err := w.RangeAt(t.Context(), "bounds", i)
				require.NoError(t, err)
				require.Equal(t, schema.RangeAt(keys(ids...), i), within)
				require.Len(t, ids, n)
			}
		}
		requireBounds(10, 20)
		w.requireList("gone", 1, 2, 3)
		w.load(w.change("drop", warehouse.ListChange{List: "gone", Drop: keys(1, 2)}))
		w.requireList("gone", 3)
		w.load(w.change("back", warehouse.ListChange{List: "gone", Add: keys(4, 1)}))
		w.requireList("gone", 1, 3, 4)

		// On Snowflake the cleared rows stay for now.
		refusal := w.server.Inject(snowtest.Fault{Match: `DELETE FROM "LANDING"."_TM_KEYS"`, Times: -1})
		w.load(w.change("split", warehouse.ListChange{List: "bounds", Clear: true, Add: keys(5, 15, 25)}, warehouse.ListChange{List: "gone", Clear: true}))
		requireBounds(5, 15, 25)
		w.requireList("gone")
		w.load(w.change("again", warehouse.ListChange{List: "gone", Add: keys(2)}))
		w.requireList("gone", 2)
		refusal.Release()

		w.load(w.change("end", warehouse.ListChange{List: "bounds", Clear: true}))
		requireBounds()
		w.requireList("gone", 2)
		require.Equal(t, "2", w.value("SELECT COUNT(*) FROM landing._tm_keys"), "that key and the other table's")
	})
}

func TestARenameLosesNoKeyToAListThatWasCleared(t *testing.T) {
	w := onSnowflake(t, snowtest.New(t)).begin()
	to := w.named("renamed")
	w.load(w.change("first", warehouse.ListChange{List: "pending", Add: keys(1)}))
	require.NoError(t, to.ChangeList(t.Context(), warehouse.ListChange{List: "pending", Add: keys(7, 8)}))
	w.server.Inject(snowtest.Fault{Match: `DELETE FROM "LANDING"."_TM_KEYS"`})
	require.NoError(t, to.ChangeList(t.Context(), warehouse.ListChange{List: "pending", Clear: true}))
	require.NoError(t, w.MoveTo(t.Context(), to.Replica))
	to.requireList("pending", 1)
}
