package operate

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest"
	"github.com/tidemark-dev/tidemark/internal/testenv/temporaltest"
)

// hookLoad is what a hook is told. It is written out here, so that a renamed field fails a test.
type hookLoad struct {
	ID, Pipeline, Table string
	Tables              []struct {
		Table, Replica             string
		Inserted, Updated, Deleted int
		Complete                   bool
	}
}

// String reads like "group/g: public.a 1/0/0".
func (l hookLoad) String() string {
	text := l.Table + ":"
	for _, c := range l.Tables {
		text += fmt.Sprintf(" %s %d/%d/%d", c.Table, c.Inserted, c.Updated, c.Deleted)
	}
	return text
}

// hookScript writes after.sh, which adds its input to the file loads and then does the rest.
func hookScript(r *rig.Rig, rest string) {
	r.Env = append(r.Env, "PATH="+os.Getenv("PATH"))
	require.NoError(r.T, os.WriteFile(r.Path("after.sh"), []byte("#!/bin/sh\ncat >>loads\n"+rest+"\n"), 0o700))
}

func hookLoads(r *rig.Rig) (loads []hookLoad) {
	text, _ := os.ReadFile(r.Path("loads")) // There is none before the first hook.
	for line := range strings.Lines(string(text)) {
		if strings.HasSuffix(line, "\n") {
			loads = append(loads, decode[hookLoad](r.T, rig.Result{Stdout: line}))
		}
	}
	return loads
}

func assertNotInHistories(c console, needles ...string) {
	c.rig.T.Helper()
	var all string
	for _, run := range c.List("") {
		encoded, err := c.History(run).Marshal()
		require.NoError(c.rig.T, err)
		assertAbsent(c.rig.T, "the history of "+run.GetExecution().GetWorkflowId(), string(encoded), needles...)
		all += string(encoded)
	}
	require.Contains(c.rig.T, all, "tidemark.RunHook")
}

func TestHooksOfEachKindFollowLoadsAndKeepANameAsText(t *testing.T) {
	rig.Both(t, func(t *testing.T, r *rig.Rig) {
		const name = "a'); $(touch x) `touch x`; \\ {load} ? <b> --"
		r.Exec(`CREATE TABLE "` + name + `" (id int PRIMARY KEY, ts timestamptz NOT NULL DEFAULT now()); INSERT INTO "` + name + `" VALUES (1), (2)`)
		r.Tamper("CREATE SCHEMA MARTS; CREATE TABLE MARTS.PLANTED_LOADS (ID text, NAME text, LOAD text)")
		receiver := listen(r, http.StatusOK)
		hookScript(r, `printf %s "$TIDEMARK_LOAD_ID $TIDEMARK_PIPELINE $TIDEMARK_TABLE" >variables; echo planted-output`)
		quoted, err := json.Marshal(`"` + name + `"`)
		require.NoError(t, err)
		r.Configure(fmt.Sprintf(`name: %s, as: plain, cursor: ts, after: [{sql: "INSERT INTO MARTS.PLANTED_LOADS VALUES ({load_id}, {table}, {load})"},
      {webhook: '%s/planted-url'}, {command: [./after.sh, planted-argument]}]`, quoted, receiver.URL))

		r.Sync()
		require.Len(t, hookLoads(r), 1, "a command that runs the server waits for its hooks")
		first, table := hookLoads(r)[0], "public."+name
		require.Equal(t, table+": "+table+" 2/0/0", first.String())
		require.Equal(t, "plain", first.Tables[0].Replica)
		require.True(t, first.Tables[0].Complete)
		require.Equal(t, first, decode[hookLoad](t, rig.Result{Stdout: receiver.received()[0].body}))
		row := r.Query("FROM marts.planted_loads")[0]
		require.Equal(t, []string{first.ID, table}, row[:2])
		require.Equal(t, first, decode[hookLoad](t, rig.Result{Stdout: row[2]}))
		variables, err := os.ReadFile(r.Path("variables"))
		require.NoError(t, err)
		require.Equal(t, first.ID+" test "+table, string(variables))
		require.NoFileExists(t, r.Path("x"))

		r.Sync() // It finds only the unchanged rows in its overlap.
		r.Exec(`DELETE FROM "` + name + `" WHERE id = 1`)
		r.Reconcile("quick")
		require.Len(t, hookLoads(r), 2)
		require.Equal(t, table+": "+table+" 0/0/1", hookLoads(r)[1].String())
		require.NotEqual(t, first.ID, hookLoads(r)[1].ID)

		_, c := serve(r)
		assertNotInHistories(c, "planted", "PLANTED", "after.sh", receiver.URL)
	})
}

func TestAGroupsHooksSurviveAWorkersDeath(t *testing.T) {
	r := rig.New(t, rig.Snowflake)
	r.Items("items", 3)
	r.Items("other", 4)
	hookScript(r, `if [ -p held ]; then sleep 1000 >held & wait; fi`)
	r.Top = "groups: {g: {after: {command: ./after.sh, attempts: 1}}}"
	r.Configure(items+", group: g", "name: other, cursor: ts, group: g, after: {command: ./after.sh}")
	r.Run(0, "sync")
	require.Equal(t, "[public.other: public.other 4/0/0 group/g: public.items 3/0/0 public.other 4/0/0]", fmt.Sprint(hookLoads(r)))

	// The cut commits, and its worker dies before it hears of that. The cut's retry finds nothing to load.
	r.Exec("UPDATE items SET note = 'new' WHERE id = 1")
	first, c := serve(r)
	commit := r.Snow.Inject(snowtest.Fault{Match: "^COMMIT", Kind: snowtest.LoseReply, Then: first.Kill})
	c.Signal("group/g", "sync", "{}")
	<-commit.Fired()
	require.Equal(t, "new", r.Value("SELECT note FROM landing.items WHERE id = 1"))
	require.Len(t, hookLoads(r), 2)

	require.NoError(t, syscall.Mkfifo(r.Path("held"), 0o600))
	second := r.Worker()
	r.Eventually("the hook has begun", func() bool { return len(hookLoads(r)) == 3 })
	held, err := os.Open(r.Path("held"))
	require.NoError(t, err)
	defer held.Close()
	second.Kill()
	_, err = io.ReadAll(held) // It ends when the command's child has died with the worker.
	require.NoError(t, err)

	require.NoError(t, os.Remove(r.Path("held")))
	r.Run(0, "sync")
	loads := hookLoads(r)
	require.Len(t, loads, 4)
	require.Equal(t, "group/g: public.items 0/1/0", loads[2].String())
	require.Equal(t, loads[2], loads[3])
}

func TestAFailingHookAlertsAndLoadsGoOn(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Items("items", 3)
	alerts, last := webhook(r), listen(r, http.StatusOK)
	hookScript(r, `echo planted-output; [ -e mended ]`)
	r.Configure(items + ", after: [{command: ./after.sh, attempts: 1}, {webhook: '${LAST}'}]")
	require.Contains(t, r.Run(2, "worker").Stderr, "tables.after.webhook: the environment variable LAST is not set")
	r.Env = append(r.Env, "LAST="+last.URL)

	const failure = "hook 1 (command) of public.items failed: it ended with exit status 1"
	require.Contains(t, r.Run(0, "sync").Stderr, "warning: "+failure)
	require.Equal(t, []string{"hook_failure"}, alerts.kinds())
	require.Contains(t, alerts.received()[0].Message, failure)
	require.Contains(t, r.Run(0, "status").Stdout, "public.items has a hook that is failing")
	require.Contains(t, r.Run(0, "status").Stdout, failure)

	w, c := serve(r)
	r.Exec("UPDATE items SET note = 'new' WHERE id = 1")
	require.EqualValues(t, 1, r.Sync().Updated)
	r.Eventually("the hook has failed again", func() bool {
		return len(hookLoads(r)) == 2 && c.describe("tidemark-hooks/test/public.items").GetCloseTime() != nil
	})
	require.Empty(t, last.received(), "a hook waits for those before it")
	c.ContinueAsNew("items")

	require.NoError(t, os.WriteFile(r.Path("mended"), nil, 0o600))
	r.Sync()
	alerts.await("recovery")
	require.Equal(t, []string{"hook_failure", "recovery"}, alerts.kinds())
	require.Equal(t, hookLoads(r)[1], hookLoads(r)[2])
	require.Equal(t, "public.items: public.items 3/1/0", decode[hookLoad](t, rig.Result{Stdout: last.received()[0].body}).String())
	require.NotContains(t, r.Run(0, "status").Stdout, "hook")
	assertNotInHistories(c, "planted", "after.sh", last.URL)
	assertAbsent(t, "the log and the alerts", w.Stop().Output()+alerts.received()[0].body, "planted", last.URL)
}

func TestACommandHasTheDuckDBFileToItself(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Items("items", 3)
	// This is the lock that DuckDB takes to write.
	hookScript(r, `until [ -e go ]; do sleep 0.05; done
python3 -c 'import fcntl; fcntl.lockf(open("warehouse.duckdb", "r+"), fcntl.LOCK_EX | fcntl.LOCK_NB)' && echo >>locked`)
	r.Configure(items + ", after: {command: ./after.sh, attempts: 1}")
	host := r.Start("sync")
	host.AwaitStderr("waiting for the hooks of public.items")
	r.Eventually("the hook has begun", func() bool { return len(hookLoads(r)) == 1 })

	r.Exec("UPDATE items SET note = 'new' WHERE id = 1")
	joined := r.Start("sync", "--json")
	joined.AwaitStderr("a command under `after` has the DuckDB file")
	require.NoError(t, os.WriteFile(r.Path("go"), nil, 0o600))
	require.EqualValues(t, 1, joined.Tables(0)[0].Updated)
	require.Zero(t, host.Wait().Code)
	locked, err := os.ReadFile(r.Path("locked"))
	require.NoError(t, err)
	require.GreaterOrEqual(t, len(locked), 2, "the command that joined has seen its hook through")
	require.NotContains(t, host.Stderr()+joined.Stderr(), "warning")
}

func TestAWorkerThatLacksAHookFailsIt(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Items("items", 3)
	alerts := webhook(r)
	r.Top += "\ntemporal: {address: '" + temporaltest.New(t).Address + "'}"
	r.Configure(items)
	r.Worker()
	r.Configure(items + ", after: {sql: SELECT 1}")
	r.Sync()
	require.Contains(t, alerts.await("hook_failure").Message, "the worker's config has the hooks [], and the config that last set up the table has [sql]")
}
