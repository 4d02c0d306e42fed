package config

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const notifyHead = head + "tables: a\nnotify: "

func TestAlertKindsAreThoseOfJob(t *testing.T) {
	source, err := os.ReadFile("../job/alert.go")
	require.NoError(t, err)
	var kinds []string
	for _, match := range regexp.MustCompile(`AlertKind = "(\w+)"`).FindAllSubmatch(source, -1) {
		kinds = append(kinds, string(match[1]))
	}
	assert.ElementsMatch(t, kinds, alertKinds)
}

func TestEmailPortAndTLSFollowEachOther(t *testing.T) {
	for keys, want := range map[string][]any{
		"host: mail.example":                    {"mail.example", 587, false},
		"host: 'mail.example:465'":              {"mail.example", 465, true},
		"tls: implicit, host: mail.example":     {"mail.example", 465, true},
		"host: '[::1]:465', tls: starttls":      {"::1", 465, false},
		"host: 'mail.example:1', tls: implicit": {"mail.example", 1, true},
	} {
		e := mustParse(t, notifyHead+"{email: {from: a@example.com, to: b@example.com, "+keys+"}}").Notify[0].Email
		assert.Equal(t, want, []any{e.Host, e.Port, e.ImplicitTLS}, keys)
	}
}

func TestEachRoutesSecretsAreScrubbed(t *testing.T) {
	const key = "12345678901234567890123456789012"
	c := mustParse(t, notifyHead+`
  - teams: https://teams.example/x
    kinds: hold, Deadline-Missed
  - pagerduty: {routing_key: '`+key+`'}
  - email: {host: mail.example, from: A <a@example.com>, to: ['"B, C" <b@example.com>', d@example.com], user: a, password: hunter2}`)
	assert.Subset(t, c.SecretValues(), []string{"https://teams.example/x", key, "hunter2"})
	assert.Equal(t, []string{"hold", "deadline_missed"}, c.Notify[0].Kinds)
	assert.Equal(t, pagerDutyURL, revealed(c.Notify[1].PagerDuty.URL))
	assert.Len(t, c.Notify[2].Email.To, 2)
}

func TestMistakesInNotify(t *testing.T) {
	const mail = "{email: {host: mail.example, from: a@example.com, to: b@example.com, "
	for item, says := range map[string]string{
		"{teams: hunter2}": "notify.teams: this is not an HTTP URL",
		"{kinds: hold}":    "needs exactly one of",
		"{teams: 'https://a.example', pagerduty: {routing_key: '${K}'}}": "needs exactly one of",
		"{teams: 'https://a.example', kinds: [holds]}":                   "did you mean hold?",
		"{teams: 'https://a.example', kinds: []}":                        "notify.kinds is an empty list",
		"{teams: 'https://a.example', kinds: recovery}":                  "has only recovery",
		"{pagerduty: hunter2}":                                           "notify.pagerduty must hold keys",
		"{pagerduty: {}}":                                                "routing_key is missing",
		"{pagerduty: {routing_key: hunter2}}":                            "not a key of 32 characters",
		"{email: {host: 'smtp://a:hunter2@mail.example'}}":               "not HOST or HOST:PORT",
		"{email: {host: 'mail.example:0'}}":                              "not HOST or HOST:PORT",
		"{email: {from: a@example.com}}":                                 "notify.email.host is missing",
		"{email: {host: mail.example}}":                                  "notify.email.to is missing",
		"{email: {to: a@example.com}}":                                   "notify.email.from is missing",
		"{email: {to: nobody}}":                                          "not one email address",
		`{email: {from: "a@example.com\r\nBcc: b@example.com"}}`:         "not one email address",
		mail + "password: hunter2}}":                                     "only one of user and password",
		mail + "tls: none}}":                                             "starttls, implicit",
		mail + "port: 25}}":                                              "write it in host",
	} {
		assert.NotContains(t, refused(t, notifyHead+item, says), "hunter2")
	}
	assert.NotContains(t, refused(t, head+"  password: x\ntables: a"), "notify")
}
