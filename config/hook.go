package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// HookKind says what a hook does.
type HookKind string

// The kinds.
const (
	SQLHook     HookKind = "sql"
	WebhookHook HookKind = "webhook"
	CommandHook HookKind = "command"
)

// Hook is an item of after. Exactly one of SQL, Webhook and Command is set. They are secrets, so that they are
// neither shown nor stored.
type Hook struct {
	SQL     Secret
	Webhook Secret
	Command Command
	// Timeout bounds one attempt.
	Timeout  time.Duration
	Attempts int
	// OpensTarget says that the command needs a DuckDB file to itself.
	OpensTarget bool
}

const (
	maxHooks           = 20
	maxHookAttempts    = 10
	usualHookAttempts  = 3
	maxHookTimeout     = 12 * time.Hour
	usualHookTimeout   = 30 * time.Minute
	usualAnswerTimeout = 30 * time.Second
)

var (
	// factVariable is one that only the command's own environment has.
	factVariable = regexp.MustCompile(`(?:^|[^$])\$\{(TIDEMARK_(?:LOAD_ID|PIPELINE|TABLE))\}`)
	quotedFact   = regexp.MustCompile(`'(\{(?:load_id|pipeline|table|load)\})'`)
)

// Kind says which of its fields is set.
func (h Hook) Kind() HookKind {
	switch {
	case h.SQL.IsSet():
		return SQLHook
	case h.Webhook.IsSet():
		return WebhookHook
	default:
		return CommandHook
	}
}

// KindsOf lists the kinds of hooks, in order.
func KindsOf(hooks []Hook) (kinds []HookKind) {
	for _, h := range hooks {
		kinds = append(kinds, h.Kind())
	}
	return kinds
}

// HooksOf returns the hooks of a table or, given a GroupID, of a group. A pattern has them for tables that it has yet to match.
func (c *Config) HooksOf(id string) []Hook {
	if name, isGroup := GroupOfID(id); isGroup {
		return cmp.Or(c.Group(name), &Group{}).hooks
	}
	var pattern Table
	for _, entry := range c.Unexpanded().Tables {
		if entry.ID() == id {
			return entry.hooks
		}
		if entry.isPattern() && strings.HasPrefix(id, entry.Schema+".") && len(entry.Schema) > len(pattern.Schema) {
			pattern = entry
		}
	}
	return pattern.hooks
}

// HasHooks reports whether a table has any, or a group or one of its entries.
func (c *Config) HasHooks(unit Table) bool {
	has := func(t Table) bool { return len(t.After) > 0 }
	return has(unit) || unit.IsGroup() && slices.ContainsFunc(cmp.Or(c.Group(unit.Group), &Group{}).Entries, has)
}

// Hooks lists those of every entry and every group.
func (c *Config) Hooks() (all []Hook) {
	for _, entry := range c.Unexpanded().Tables {
		all = append(all, entry.hooks...)
	}
	for _, g := range c.groups {
		all = append(all, g.hooks...)
	}
	return all
}

// hookList binds after. Only the kinds are exported, because tables and groups travel through Temporal.
func hookList(hooks *[]Hook, kinds *[]HookKind) setting {
	return setting{form: sectionListForm, keys: new(Hook).keys(), read: func(d *decoder, path string, n *node) {
		if len(n.asList()) > maxHooks {
			d.add(n.at, fmt.Sprintf("%s lists more than %d hooks", path, maxHooks), "put the commands in one script")
			return
		}
		for _, item := range n.asList() {
			h, before := Hook{Attempts: usualHookAttempts, OpensTarget: true}, len(d.found)
			if d.readSection(path, item, h.keys()); len(d.found) == before {
				h.check(&d.problems, path, item)
			}
			if h.Webhook.IsSet() {
				h.Timeout = cmp.Or(h.Timeout, usualAnswerTimeout)
			}
			h.Timeout = cmp.Or(h.Timeout, usualHookTimeout)
			*hooks = append(*hooks, h)
		}
		*kinds = KindsOf(*hooks)
	}}
}

func (h *Hook) keys() []key {
	return []key{
		{"sql", secret(&h.SQL, nil)},
		{"webhook", secret(&h.Webhook, checkEndpointURL)},
		{"command", command(&h.Command, "[dbt, build]")},
		{"timeout", positiveDuration(&h.Timeout)},
		{"attempts", count(&h.Attempts, 1, maxHookAttempts)},
		{"opens_target", parsed(boolForm, &h.OpensTarget, parseBool)},
	}
}

func (h Hook) check(p *problems, path string, item *node) {
	kinds := []bool{h.SQL.IsSet(), h.Webhook.IsSet(), h.Command.IsSet()}
	if first := slices.Index(kinds, true); first < 0 || slices.Contains(kinds[first+1:], true) {
		p.add(item.at, "an item of "+path+" needs exactly one of sql, webhook and command", "start each hook with -, as in - command: [dbt, build]")
		return
	}
	if h.Timeout > maxHookTimeout {
		p.add(item.placeOf("timeout"), path+".timeout is longer than 12 hours", "shorten it, or have the hook start the work elsewhere")
	}
	if item.get("opens_target") != nil && !h.Command.IsSet() {
		p.add(item.placeOf("opens_target"), path+".opens_target is only for a command", "remove it")
	}
	for _, text := range append([]Secret{h.SQL, h.Webhook}, h.Command.Args...) {
		if !text.IsSet() {
			continue
		}
		if match := factVariable.FindStringSubmatch(*text.template); match != nil {
			p.add(text.at, text.key+": Tidemark never writes "+match[1]+" into a hook's text",
				`in a shell command write "$`+match[1]+`", without braces; SQL has {table} and {load_id}, and a webhook has its body`)
		}
	}
	if h.SQL.IsSet() {
		if match := quotedFact.FindStringSubmatch(*h.SQL.template); match != nil {
			p.add(h.SQL.at, path+".sql has "+match[1]+" in quotes, where it is not replaced", "remove the quotes: it is a bound value")
		}
	}
}
