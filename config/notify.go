package config

import (
	"fmt"
	"net"
	"net/mail"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Endpoint receives alerts. Exactly one field besides Kinds is set.
type Endpoint struct {
	Webhook   Secret
	Slack     Secret
	Teams     Secret
	PagerDuty *PagerDuty
	Email     *Email
	// Kinds are the kinds of alert that it gets. Empty means all.
	Kinds []string
}

// PagerDuty is an integration of the Events API v2.
type PagerDuty struct {
	RoutingKey Secret
	URL        Secret
}

// Email is an SMTP server, and whom to write to through it.
type Email struct {
	Host string
	Port int
	// ImplicitTLS says that TLS begins with the connection, and not after STARTTLS.
	ImplicitTLS bool
	// CAFile is an absolute path. Without it, the system's authorities are trusted.
	CAFile   string
	User     string
	Password Secret
	From     string
	To       []string
}

const (
	pagerDutyURL    = "https://events.pagerduty.com/v2/enqueue"
	startTLSPort    = 587
	implicitTLSPort = 465
	// maxRecipients is the most that every SMTP server must take for one message.
	maxRecipients = 100
)

// alertKinds are those of the package job, which imports this one.
var alertKinds = []string{
	"failure", "rollback", "hold", "volume", "deadline_at_risk", "deadline_missed", "staleness", "pinned_watermark", "gate_timeout",
	"drift", "bad_values", "close_awaiting_signature", "close_mismatch", "closed_period_changed", "retained_wal",
	"workflow_reset", "workflow_cancelled", "workflow_missing", "new_tables", "hook_failure", "recovery",
}

var routingKey = regexp.MustCompile(`^\S{32}$`)

// Key reveals the routing key, and refuses one that PagerDuty would.
func (p PagerDuty) Key() (string, error) {
	key, err := p.RoutingKey.Reveal()
	if err != nil {
		return "", err
	}
	if err := checkRoutingKey(key); err != nil {
		return "", p.RoutingKey.explain(err)
	}
	return strings.TrimSpace(key), nil
}

func checkRoutingKey(key string) error {
	if !routingKey.MatchString(strings.TrimSpace(key)) {
		return usage("this is not a key of 32 characters", "copy the integration key of an Events API v2 integration, not a REST API key or a URL")
	}
	return nil
}

func (e Endpoint) secrets() []Secret {
	secrets := []Secret{e.Webhook, e.Slack, e.Teams}
	if e.PagerDuty != nil {
		secrets = append(secrets, e.PagerDuty.RoutingKey, e.PagerDuty.URL)
	}
	if e.Email != nil {
		secrets = append(secrets, e.Email.Password)
	}
	return secrets
}

func endpoints(into *[]Endpoint) setting {
	return setting{form: sectionListForm, keys: new(Endpoint).keys(), read: func(d *decoder, path string, n *node) {
		for _, item := range n.asList() {
			var endpoint Endpoint
			d.readSection(path, item, endpoint.keys())
			*into = append(*into, endpoint)
		}
	}}
}

func (e *Endpoint) keys() []key {
	pagerDuty := &PagerDuty{URL: NewSecret(pagerDutyURL)}
	return []key{
		{"webhook", secret(&e.Webhook, checkEndpointURL)},
		{"slack", secret(&e.Slack, checkEndpointURL)},
		{"teams", secret(&e.Teams, checkEndpointURL)},
		{"pagerduty", optionalSection(&e.PagerDuty, pagerDuty,
			key{"routing_key", secret(&pagerDuty.RoutingKey, checkRoutingKey)},
			key{"url", secret(&pagerDuty.URL, checkEndpointURL)},
		)},
		{"email", email(&e.Email)},
		{"kinds", listOf(choice(func(kind string) { e.Kinds = append(e.Kinds, kind) }, alertKinds...))},
	}
}

func email(into **Email) setting {
	e, tls := new(Email), ""
	bound := optionalSection(into, e,
		key{"host", scalar(textForm, func(_ *decoder, s string) error { return e.setServer(s) })},
		key{"tls", choice(func(word string) { tls = word }, "starttls", "implicit")},
		key{"ca_file", filePath(&e.CAFile)},
		key{"user", text(&e.User)},
		key{"password", secret(&e.Password, nil)},
		key{"from", parsed(textForm, &e.From, parseMailbox)},
		key{"to", listOf(scalar(textForm, func(_ *decoder, s string) error {
			address, err := parseMailbox(s)
			e.To = append(e.To, address)
			return err
		}))},
	)
	read := bound.read
	bound.read = func(d *decoder, path string, n *node) {
		read(d, path, n)
		e.ImplicitTLS = tls == "implicit" || tls == "" && e.Port == implicitTLSPort
		if e.Port == 0 && e.ImplicitTLS {
			e.Port = implicitTLSPort
		} else if e.Port == 0 {
			e.Port = startTLSPort
		}
	}
	return bound
}

// listOf binds a list that cannot be empty, and has item read each of its values.
func listOf(item setting) setting {
	return setting{form: namesForm, read: func(d *decoder, path string, n *node) {
		items := splitCommas(n)
		if len(items) == 0 {
			d.add(n.at, path+" is an empty list", "list at least one value, or remove the key")
		}
		for _, value := range items {
			item.read(d, path, value)
		}
	}}
}

func (e *Email) setServer(s string) error {
	s = strings.TrimSpace(s)
	host, port, err := net.SplitHostPort(s)
	validPort := true
	if err != nil {
		host = strings.TrimSuffix(strings.TrimPrefix(s, "["), "]")
	} else {
		e.Port, err = strconv.Atoi(port)
		validPort = err == nil && e.Port > 0 && e.Port <= maxPort
	}
	e.Host = host
	if _, err := netip.ParseAddr(host); err != nil && !hostName.MatchString(host) || !validPort {
		// The text is not quoted, because it may be a URL with a password.
		return usage("this is not HOST or HOST:PORT", "write it like smtp.example.com:587, without smtp:// or a user")
	}
	return nil
}

func parseMailbox(s string) (string, error) {
	if _, err := mail.ParseAddress(s); err != nil {
		return "", usage(fmt.Sprintf("%q is not one email address", s), "write it like data@example.com, or Data team <data@example.com>")
	}
	return strings.TrimSpace(s), nil
}

func checkEndpoint(p *problems, e Endpoint, at place) {
	routes := []bool{e.Webhook.IsSet(), e.Slack.IsSet(), e.Teams.IsSet(), e.PagerDuty != nil, e.Email != nil}
	if first := slices.Index(routes, true); first < 0 || slices.Contains(routes[first+1:], true) {
		p.add(at, "an item of notify needs exactly one of webhook, slack, teams, pagerduty and email",
			"start each endpoint with -, as in - webhook: ${ALERT_URL}")
	}
	if slices.Equal(slices.Compact(slices.Clone(e.Kinds)), []string{"recovery"}) {
		p.add(at, "notify.kinds has only recovery, which means the recoveries of the other kinds listed", "add those kinds, as in kinds: [failure, recovery]")
	}
	if e.PagerDuty != nil && !e.PagerDuty.RoutingKey.IsSet() {
		p.add(at, "notify.pagerduty.routing_key is missing", "under pagerduty, write routing_key: ${PAGERDUTY_KEY}")
	}
	if e.Email != nil {
		checkEmail(p, e.Email, at)
	}
}

func checkEmail(p *problems, e *Email, at place) {
	if e.Host == "" {
		p.add(at, "notify.email.host is missing", "name the SMTP server, as in host: smtp.example.com:587")
	}
	if e.From == "" {
		p.add(at, "notify.email.from is missing", "name the sender, as in from: tidemark@example.com")
	}
	if len(e.To) == 0 {
		p.add(at, "notify.email.to is missing", "list the recipients, as in to: [data@example.com]")
	}
	if len(e.To) > maxRecipients {
		p.add(at, fmt.Sprintf("notify.email.to lists more than %d recipients", maxRecipients), "write to a mailing list")
	}
	if (e.User != "") != e.Password.IsSet() {
		p.add(at, "notify.email has only one of user and password", "give both, or neither if the server needs no sign-in")
	}
}
