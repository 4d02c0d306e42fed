package operate

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

func TestATableThatCollidesFailsAlone(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	grant := "GRANT USAGE ON SCHEMA a TO " + r.DB.Reader + "; GRANT SELECT ON ALL TABLES IN SCHEMA a, public TO " + r.DB.Reader
	r.Exec("CREATE SCHEMA a; CREATE TABLE a.api_keys (id int); CREATE TABLE x AS SELECT 1 AS id;" + grant)
	r.Top = `exclude_tables: ["*.api_keys"]`
	r.Configure("name: a.*", "name: public.*")
	require.Len(t, r.Tables(0, "sync"), 1)

	// The new table comes first in the config, so only the target shows whose the name is.
	r.Exec("CREATE TABLE a.x AS SELECT 7 AS id; INSERT INTO x VALUES (2);" + grant)
	tables := r.ByName(2, "sync")
	require.Contains(t, tables["a.x"].Error, `public.x has the name "x"`)
	require.Equal(t, "3", r.Value("SELECT sum(id)::int FROM landing.x"))
	require.Contains(t, r.Run(0, "status").Stdout, "a.x is not replicated")
	r.Run(0, "remove", "*.x")
}

func TestManyTablesAreSummarised(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Exec(`DO $$ BEGIN FOR n IN 1..11 LOOP EXECUTE format('CREATE TABLE t%s (id int PRIMARY KEY)', n); END LOOP; END $$;
		CREATE TABLE users (id int PRIMARY KEY, "passwordHash" text, token_count int); CREATE VIEW v AS SELECT 1;
		GRANT SELECT ON ALL TABLES IN SCHEMA public TO ` + r.DB.Reader + "; CREATE TABLE hidden (); REVOKE ALL ON hidden FROM " + r.DB.Reader)
	said := r.Run(0, "init", "--source", r.SourceURL).Stdout
	for _, part := range []string{"may not read: public.hidden;", "views and foreign tables: public.v;", "by names, in public.users;"} {
		require.Contains(t, said, part)
	}
	written, err := os.ReadFile(r.Path("tidemark.yaml"))
	require.NoError(t, err)
	require.Contains(t, string(written), "# exclude: [passwordHash]")

	r.Configure("name: public.*, cursor: missing", "name: users")
	for _, command := range []string{"check", "sync"} {
		out := r.Run(2, command).Output()
		t.Log(out)
		require.Regexp(t, "^12 tables: 11 failed, 1 (ok|succeeded);", out)
		require.Contains(t, out, "likewise 10 other tables")
		require.NotContains(t, out, "public.t9")
	}
	out := r.Run(0, "status").Stdout
	t.Log(out)
	require.Contains(t, out, "needing attention: 11")
	require.Less(t, strings.Count(out, "\n"), 12)
	require.Contains(t, r.Run(0, "status", "--all").Stdout, "public.users is live")
}

func TestRemovingByAPatternAsksOnATerminal(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	r.Items("a", 1)
	r.Items("b", 1)
	r.Configure("name: public.*", "name: b, as: other")
	r.Worker()
	r.Tables(0, "sync")
	answer := func(name, question, typed string) (code int, screen string) {
		p, keyboard := r.StartOnTerminal("remove", name)
		p.AwaitStderr(question + " [y/N]")
		_, err := io.WriteString(keyboard, typed)
		require.NoError(t, err)
		return p.Wait().Code, p.Stderr()
	}
	const endOfInput = "\x04"
	for _, typed := range []string{"n\n", "\n", endOfInput} {
		code, screen := answer("public.*", "Remove 2 tables?", typed)
		require.Equal(t, 2, code)
		require.Regexp(t, `public.a, replicated as a\s+public.b, replicated as other`, screen)
	}
	code, _ := answer("other", "Remove 1 table?", "no\n")
	require.Equal(t, 2, code)
	for _, table := range r.Tables(0, "status") {
		require.Equal(t, "live", table.State)
	}

	code, _ = answer("public.*", "Remove 2 tables?", " Yes\n")
	require.Zero(t, code)
	for _, table := range r.Tables(0, "status") {
		require.Equal(t, "no_state", table.Hold.Reason, "its workflow has ended")
	}
	for _, args := range [][]string{{"remove", "a"}, {"remove", "public.*", "--yes"}} {
		p, _ := r.StartOnTerminal(args...)
		require.Zero(t, p.Wait().Code, "%s does not ask", args)
	}
}
