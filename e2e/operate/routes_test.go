package operate

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/mailtest"
	"github.com/tidemark-dev/tidemark/internal/testenv/netfault"
	"github.com/tidemark-dev/tidemark/internal/testenv/rig"
)

func TestEachRouteSurvivesAWorkersDeath(t *testing.T) {
	r := rig.New(t, rig.DuckDB)
	const name = "<b>[a](b)**"
	r.Exec(`CREATE TABLE "` + name + `" (id int PRIMARY KEY)`)
	mail, teams, pager := mailtest.New(t, mailtest.StartTLS), listen(r, http.StatusServiceUnavailable), listen(r, http.StatusServiceUnavailable)
	hook, slack := listen(r, http.StatusServiceUnavailable), listen(r, http.StatusServiceUnavailable)
	overHTTP := []*endpoint{teams, pager, hook, slack}
	smtp := netfault.New(t, fmt.Sprintf("%s:%d", mail.Host, mail.Port))
	smtp.Stall()
	key := (plantedSecret + strings.Repeat("0", 32))[:32]
	r.Top = fmt.Sprintf(`notify:
  - webhook: %s
  - slack: %s
  - teams: ${TEAMS}
  - pagerduty: {routing_key: '${KEY}', url: '%s'}
    kinds: [failure]
  - email: {host: '%s', ca_file: '%s', user: %s, password: '${PASSWORD}', from: a@example.com, to: b@example.com}`,
		hook.URL, slack.URL, pager.URL, smtp.Address, mail.CAFile, mail.User)
	r.Configure(`name: '"` + name + `"'`)
	env := []string{"TEAMS=" + teams.URL + "/" + plantedSecret, "KEY=" + key, "PASSWORD=" + mailtest.Password}
	for i, bad := range []struct{ variable, says string }{
		{"TEAMS=hook", "notify.teams is not an HTTP URL"}, {"KEY=short", "not a key of 32 characters"}, {"PASSWORD=", "notify.email.password"},
	} {
		r.Env = append([]string{bad.variable}, env[(i+1)%3], env[(i+2)%3])
		require.Contains(t, r.Run(2, "worker").Stderr, bad.says)
		require.Contains(t, r.Run(2, "check").Stdout, bad.says)
	}
	r.Env = env

	first, _ := serve(r)
	r.Sync()
	r.Exec(`ALTER TABLE "` + name + `" RENAME TO away`)
	r.One(2, "sync")
	r.Eventually("each route over HTTP has refused the alert", func() bool {
		return !slices.ContainsFunc(overHTTP, func(e *endpoint) bool { return len(e.received()) == 0 })
	})
	first.Kill()
	refused := map[*endpoint]int{}
	for _, e := range overHTTP {
		refused[e] = len(e.received())
		e.accept()
	}
	smtp.Cut()
	smtp.Resume()

	second, c := serve(r)
	r.Exec(`ALTER TABLE away RENAME TO "` + name + `"`)
	r.Sync()
	latest := func(e *endpoint) string { return e.received()[len(e.received())-1].body }
	r.Eventually("each route has had the recovery", func() bool {
		return strings.Contains(latest(teams), "has recovered") && strings.Contains(latest(pager), `"resolve"`) && len(mail.Messages()) == 2 &&
			strings.Contains(latest(hook), "has recovered") && strings.Contains(latest(slack), "has recovered")
	})
	for _, e := range overHTTP {
		require.Equal(t, e.received()[0], e.received()[refused[e]], "the next worker sends the same message")
	}
	require.Contains(t, teams.received()[0].body, ": failure")
	require.Equal(t, []string{"failure", "public." + name}, []string{hook.received()[0].Kind, hook.received()[0].Table})
	require.Contains(t, slack.received()[0].Text, "public.&lt;b&gt;[a](b)**: failure")
	require.Contains(t, pager.received()[0].body, `"component":"public.\u003cb\u003e[a](b)**"`)
	require.Contains(t, mail.Messages()[0].Subject, name+": failure")
	require.Contains(t, mail.Messages()[1].Subject, name+": recovery")
	var trigger, resolve struct {
		Action string `json:"event_action"`
		Key    string `json:"dedup_key"`
	}
	require.NoError(t, json.Unmarshal([]byte(pager.received()[len(pager.received())-2].body), &trigger))
	require.NoError(t, json.Unmarshal([]byte(latest(pager)), &resolve))
	require.Equal(t, "trigger", trigger.Action)
	require.Equal(t, trigger.Key, resolve.Key)

	secrets := []string{plantedSecret, key, mailtest.Password}
	for _, run := range c.List("") {
		encoded, err := c.History(run).Marshal()
		require.NoError(t, err)
		assertAbsent(t, "the history of "+run.GetExecution().GetWorkflowId(), string(encoded), secrets...)
	}
	assertAbsent(t, "the workers' logs", first.Stderr()+second.Stop().Output(), secrets...)
}
