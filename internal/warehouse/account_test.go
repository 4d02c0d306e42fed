package warehouse_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
)

func (w *worker) shows(query string) string {
	w.t.Helper()
	rows, err := w.server.Query(query)
	require.NoError(w.t, err)
	var cells []string
	for _, row := range rows {
		for _, cell := range row {
			cells = append(cells, cell.String)
		}
	}
	return fmt.Sprint(cells)
}

// withFare is the worker's replica with a further column.
func (w *worker) withFare(scale int) *warehouse.Replica {
	return w.Store.Replica("things", schema.Layout{Key: []int{0}, Columns: []schema.Column{
		{Name: "id", Type: schema.Type{Kind: schema.Int64}},
		{Name: "fare", Type: schema.Type{Kind: schema.Decimal, Precision: 10 + scale, Scale: scale}},
	}})
}

func withOneFare(t *testing.T) *worker {
	w := onSnowflake(t, snowtest.New(t)).begin()
	require.NoError(t, w.shape(w.withFare(1)))
	w.exec("INSERT INTO landing.things (id, fare) VALUES (1, 2.5)")
	return w
}

func TestAChangeOfScaleKeepsPolicies(t *testing.T) {
	w := withOneFare(t)
	for _, onFare := range []snowtest.Properties{{Masked: []string{"FARE"}}, {RowPolicyOn: "FARE"}, {RowPolicyOn: "FARE", RowPolicyHidden: true}} {
		w.server.SetProperties("LANDING", "THINGS", onFare)
		err := w.shape(w.withFare(2))
		require.ErrorContains(t, err, "policy")
		require.Equal(t, fault.Setup, fault.ClassOf(err))
		require.Equal(t, "[2.5]", w.shows("SELECT fare FROM landing.things"))
	}
	onOthers := snowtest.Properties{Masked: []string{"ID"}, RowPolicyOn: "ID", Transient: true}
	w.server.SetProperties("LANDING", "THINGS", onOthers)
	require.NoError(t, w.shape(w.withFare(2)))
	require.Equal(t, "[2.50]", w.shows("SELECT fare FROM landing.things"))
	require.Equal(t, onOthers, w.server.Properties("LANDING", "THINGS"))
}

func TestAChangeOfScaleSurvivesAStopAtEachStep(t *testing.T) {
	w := withOneFare(t)
	const step = `^(ALTER TABLE|UPDATE) "LANDING"."THINGS"`
	want := "2.5"
	requireScaled := func() {
		want += "0"
		require.Equal(t, "["+want+"]", w.shows("SELECT fare FROM landing.things"))
		fields, err := w.Fields(t.Context())
		require.NoError(t, err)
		require.Empty(t, w.withFare(1).Extra(fields))
	}
	for skip := range 5 {
		wider := w.withFare(len(want) - 1)
		w.server.Inject(snowtest.Fault{Match: step, Skip: skip})
		require.Error(t, w.shape(wider), skip)
		require.NoError(t, w.shape(wider), skip)
		requireScaled()

		// An attempt that was given up for dead goes on, after its retry has finished.
		wider, retry := w.withFare(len(want)-1), onSnowflake(t, w.server)
		var retryErr error
		w.server.Inject(snowtest.Fault{Match: step, Skip: skip, Kind: snowtest.Pass, Then: func() { retryErr = retry.begin().shape(retry.withFare(len(want) - 1)) }})
		require.Error(t, w.shape(wider), skip)
		require.NoError(t, w.begin().shape(wider), skip)
		require.NoError(t, retryErr)
		requireScaled()
	}
}

func TestNothingLandsAfterAnAbortedTransaction(t *testing.T) {
	for _, forgets := range []bool{false, true} {
		server, slow, other := twoWorkers(t)
		server.Behave(snowtest.Behaviour{ForgetsAborts: forgets})
		server.SetIdleAbort(200 * time.Millisecond)
		finish := slow.loadUntil("^TRUNCATE", slow.batch("slow", 1, 3, 1))
		other.load(other.batch("other", 1, 1, 2))

		_, err := finish()
		require.Equal(t, "[1 2]", other.shows("SELECT id, _tm_hash FROM landing.things"))
		require.Error(t, err)
		require.Equal(t, fault.Transient, fault.ClassOf(err))
		other.requireStanding(1, 1)
		require.Zero(t, server.OpenTransactions())
	}
}

func TestErrorLoggingHidesNoRow(t *testing.T) {
	w := onSnowflake(t, snowtest.New(t)).begin()
	require.NoError(t, w.server.Exec("ALTER TABLE landing.things ALTER COLUMN _tm_originals SET NOT NULL"))
	w.server.SetProperties("LANDING", "THINGS", snowtest.Properties{ErrorLogging: true})
	_, err := w.Load(t.Context(), w.batch("b", 1, 3, 1))
	require.Error(t, err)
	w.requireStanding(0, 0)
}

func TestACopyIsAsDurableAsItsReplica(t *testing.T) {
	w := withOneFare(t)
	for revision, transient := range []bool{false, true} {
		w.server.SetProperties("LANDING", "THINGS", snowtest.Properties{Transient: transient})
		kept, err := w.Keep(t.Context(), "2026-03", revision)
		require.NoError(t, err)
		require.Equal(t, "[2.5]", w.shows("SELECT fare FROM "+kept.String()))
		require.Equal(t, transient, w.server.Properties(kept.Schema, kept.Table).Transient)
	}
}

func TestARefusedTableIsNotHiddenByARefusedSchema(t *testing.T) {
	w := onSnowflake(t, snowtest.New(t))
	w.server.Inject(snowtest.Fault{Match: "^CREATE TABLE", Code: 2040})
	w.server.Inject(snowtest.Fault{Match: "^CREATE SCHEMA", Code: 3001})
	_, err := w.TakeEpoch(t.Context(), w.survey())
	require.ErrorContains(t, err, "002040")
	require.ErrorContains(t, err, "003001")
}

func TestCurrentRoleNamesAColumnAndATable(t *testing.T) {
	w := onSnowflake(t, snowtest.New(t)).begin()
	replica := w.Store.Replica("current_role", schema.Layout{Columns: []schema.Column{{Name: "current_role", Type: schema.Type{Kind: schema.Text}}}})
	epoch, err := replica.TakeEpoch(t.Context(), warehouse.Survey{})
	require.NoError(t, err)
	w.lease.Epoch = epoch
	require.NoError(t, w.shape(replica))
	require.Equal(t, "[0]", w.shows(`SELECT count(current_role_) FROM landing."CURRENT_ROLE"`))
}

func TestAShortVarcharGrows(t *testing.T) {
	w := onSnowflake(t, snowtest.New(t)).begin()
	w.exec("ALTER TABLE landing.things ADD COLUMN note VARCHAR(3)")
	replica := w.Store.Replica("things", schema.Layout{Columns: []schema.Column{{Name: "note", Type: schema.Type{Kind: schema.Text}}}})
	require.NoError(t, w.shape(replica))
	w.exec("MERGE INTO landing.things AS r USING (SELECT 'longer' AS v) AS b ON FALSE WHEN NOT MATCHED THEN INSERT (note) VALUES (b.v)")
	require.Equal(t, "[longer]", w.shows("SELECT note FROM landing.things"))
}

func TestAMissingCommitIsLookedForOnANewSession(t *testing.T) {
	server, old, other := twoWorkers(t)
	require.NoError(t, server.FreezeSessions())
	other.load(other.batch("b", 1, 3, 1))
	require.Zero(t, old.survey().Seq(), "the old session misses the commit")

	server.ResetUsage()
	for range 2 {
		survey, err := old.SurveyExpecting(t.Context(), 1)
		require.NoError(t, err)
		require.EqualValues(t, 1, survey.Seq())
		require.Equal(t, 1, server.Usage().Logins)
	}
}
