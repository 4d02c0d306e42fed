//go:build linux

package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"
)

const pipeline = "chaos"

// configure writes the config. The release gets only the keys that it knows.
func (l *lane) configure() error {
	released := l.binary == l.score.release
	address, target := "", "duckdb: warehouse.duckdb"
	if l.snow != nil {
		address, target = fmt.Sprintf(", address: %q", l.temporal.Address), "snowflake: {dsn: '${SNOWFLAKE_DSN}'}"
	}
	if l.snow != nil && !released {
		// A heartbeat would deliver a change that an idle tick has missed.
		target = fmt.Sprintf("heartbeat: never, snowflake: {dsn: '${SNOWFLAKE_DSN}'%s}", l.stage.settings())
	}
	var groups, tables []string
	for _, u := range l.units {
		hook := ""
		if u.hooked && !released {
			hook = fmt.Sprintf(", after: [{webhook: %q}]", l.hooks.server.URL)
		}
		own := hook
		if u.group != "" {
			groups, own = append(groups, fmt.Sprintf("%s: {on_problem: %s%s}", u.group, u.onProblem, hook)), ", group: "+u.group
		}
		for _, t := range u.tables {
			tables = append(tables, fmt.Sprintf("  - {name: %s, %s, close: {sum: [%s]}%s}\n", t.name, t.settings(), cmp.Or(t.amount, "version"), own))
		}
	}
	text := fmt.Sprintf(`name: %s
temporal: {heartbeat_timeout: %s%s}
source: {url: '${SOURCE_URL}', read_timeout: %s}
target: {%s}
defaults: {backfill: {chunk_rows: %d, parallel: 2}}
tables:
%s`, pipeline, heartbeatTimeout, address, readTimeout, target, chunkRows, strings.Join(tables, ""))
	if groups != nil {
		text += "groups: {" + strings.Join(groups, ", ") + "}\n"
	}
	return os.WriteFile(l.path("tidemark.yaml"), []byte(text), 0o600)
}
