package snowflake_test

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest"
)

const (
	insertThing = `INSERT INTO "BRONZE"."THINGS" ("ID") SELECT 1`
	countThings = `SELECT COUNT(*) FROM "BRONZE"."THINGS"`
)

func TestErrorClasses(t *testing.T) {
	t.Parallel()
	f := start(t)
	session := f.session()
	for class, codes := range map[fault.Class][]int{
		fault.Transient: {604, 625, 630, 100112, 390111, 390114, 603, 91003},
		fault.Setup:     {606, 904, 1003, 2003, 3001, 2140, 90073, 90106},
		fault.Data:      {100090, 100038, 100069},
	} {
		for _, code := range codes {
			f.server.Inject(snowtest.Fault{Match: "INSERT", Code: code})
			run(t, session, "SELECT 1")
			_, err := session.Exec(t.Context(), insertThing)
			requireFault(t, err, class, strconv.Itoa(code))
		}
	}
}

func TestLostCommitIsTransient(t *testing.T) {
	t.Parallel()
	f := start(t)
	session := f.session()
	run(t, session, "BEGIN", insertThing)
	f.server.Inject(snowtest.Fault{Match: "COMMIT", Kind: snowtest.LoseReply})
	_, err := session.Exec(t.Context(), "COMMIT")
	requireFault(t, err, fault.Transient, "Snowflake")
	session.Close(true)
	require.Equal(t, []string{"1"}, cells(t, f.session(), countThings))
}

// A large table's statements outlast one HTTP request, and the driver must ask for their outcome again.
func TestLongStatementsArePolled(t *testing.T) {
	t.Parallel()
	f := start(t)
	session := f.session()
	f.server.SetPollEvery(5 * time.Millisecond)
	f.server.Inject(snowtest.Fault{Match: "TRUNCATE", Code: 630, Then: func() { time.Sleep(50 * time.Millisecond) }})
	f.server.Inject(snowtest.Fault{Match: "INSERT|COUNT", Times: -1, Kind: snowtest.Pass, Then: func() { time.Sleep(50 * time.Millisecond) }})

	inserted, err := session.Exec(t.Context(), insertThing)
	require.NoError(t, err)
	require.EqualValues(t, 1, inserted)
	require.Equal(t, []string{"1"}, cells(t, session, countThings))
	_, err = session.Exec(t.Context(), "TRUNCATE TABLE "+things.String())
	requireFault(t, err, fault.Transient, "larger warehouse")
}

func TestCancelledContextLeavesNoTransaction(t *testing.T) {
	t.Parallel()
	f := start(t)
	session := f.session()
	run(t, session, "BEGIN", insertThing)

	ctx, cancel := context.WithCancel(t.Context())
	f.server.Inject(snowtest.Fault{Match: "TRUNCATE", Kind: snowtest.Stall, Then: cancel})
	_, err := session.Exec(ctx, "TRUNCATE TABLE "+things.String())
	require.ErrorIs(t, err, context.Canceled)
	session.Close(true)

	require.Contains(t, f.server.Statements(), "ROLLBACK")
	require.Zero(t, f.server.OpenTransactions())
	next := f.session()
	run(t, next, "BEGIN", "COMMIT")
	require.Equal(t, []string{"0"}, cells(t, next, countThings))
}

func TestAStatementThatArrivesAfterTheRollbackCommitsNothing(t *testing.T) {
	t.Parallel()
	f := start(t)
	session := f.session()
	run(t, session, "BEGIN")
	ctx, cancel := context.WithCancel(t.Context())
	late := f.server.Inject(snowtest.Fault{Match: "INSERT", Kind: snowtest.Delay, Then: cancel})
	_, err := session.Exec(ctx, insertThing)
	require.ErrorIs(t, err, context.Canceled)
	run(t, session, "ROLLBACK")
	late.Deliver()
	require.Equal(t, []string{"0"}, cells(t, f.session(), countThings))

	run(t, session, insertThing)
	require.Equal(t, []string{"1"}, cells(t, f.session(), countThings), "the session's next statement commits, and alone")
	require.Zero(t, f.server.OpenTransactions())
}

func TestOnlyCleanSessionsAreReused(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.server.ResetUsage()
	session := f.session()
	run(t, session, "BEGIN", "COMMIT")
	session.Close(false)

	session = f.session()
	run(t, session, "BEGIN", insertThing)
	session.Close(false)
	require.Zero(t, f.server.Usage().Logins)

	require.Equal(t, []string{"0"}, cells(t, f.session(), countThings))
	require.Equal(t, 1, f.server.Usage().Logins)
}

func TestFailedTransactionCannotCommit(t *testing.T) {
	t.Parallel()
	session := start(t).session()
	run(t, session, "BEGIN", insertThing)
	_, err := session.Exec(t.Context(), "SELECT CAST('x' AS NUMBER)")
	requireFault(t, err, fault.Data, "100038")
	_, err = session.Exec(t.Context(), "COMMIT")
	require.ErrorContains(t, err, "cannot commit")
}

func TestExpiredSessionIsReplacedOnlyBeforeItsFirstStatement(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.server.ExpireSessions()
	session := f.session()
	run(t, session, "BEGIN", insertThing)

	f.server.ExpireSessions()
	_, err := session.Exec(t.Context(), "COMMIT")
	requireFault(t, err, fault.Transient, "390114")
	require.Equal(t, []string{"0"}, cells(t, f.session(), countThings))
}

func TestARefusedValueStaysOutOfTheError(t *testing.T) {
	t.Parallel()
	_, err := start(t).session().Exec(t.Context(), "SELECT CAST(? AS NUMBER)", planted)
	require.NotContains(t, err.Error(), planted)
	requireFault(t, err, fault.Data, "100038 (22018)")
	require.Regexp(t, "query-[0-9a-f-]{36}", err.Error())
}

func TestAnErrorThatHoldsNoValueKeepsItsText(t *testing.T) {
	t.Parallel()
	_, err := start(t).session().Exec(t.Context(), "DELETE FROM things")
	requireFault(t, err, fault.Setup, "does not have a current schema")
}
