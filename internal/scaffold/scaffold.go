// Package scaffold writes a first config from what the source's catalog suggests.
package scaffold

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/words"
)

// largeTable is the size from which an accidental full read hurts enough to be guarded against.
const largeTable = 1_000_000

const header = `# Tidemark's config. It runs as it is: try "tidemark check", then "tidemark sync".
name: %s

source:
  # A password comes from PGPASSWORD, ~/.pgpass, password_command, or a ${VARIABLE} or ${file:PATH} in the URL.
  url: %s
%s
target:
  duckdb: warehouse.duckdb
  # For Snowflake, put this in place of the line above:
  # snowflake:
  #   account: myorg-myaccount
  #   user: TIDEMARK
  #   private_key_file: tidemark.p8
  #   warehouse: LOADING
  #   database: ANALYTICS

temporal:
  retention: 7d   # how long the embedded server keeps the histories of jobs

# Settings for every table.
defaults:
  # A group's tables are read in one snapshot and committed together, so they agree with each other.
  group: main

groups:
  main:
    # With "skip", a table that is held or failing falls behind, and the others go on.
    # Choose "hold" if old tables that all agree are better than new ones that may not.
    on_problem: skip
    # With a schedule, "tidemark worker" keeps the tables current.
    # schedule: every 15m

`

var notInNames = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)

// Found is what init found of the tables that it was asked for.
type Found struct {
	Database string
	Tables   []postgres.Proposal
	Omitted  []postgres.Omitted
	// Whole has the schemas that were asked for with all their tables, so that a pattern can stand for them.
	Whole map[string]bool
}

// Config returns the text of a config that has the tables in one group. The URL must hold no password.
func Config(url string, ssh *config.SSH, found Found) string {
	var b strings.Builder
	name := strings.Trim(notInNames.ReplaceAllString(found.Database, "-"), "-._")
	if name == "" {
		name = "tidemark"
	}
	fmt.Fprintf(&b, header, scalar(name), quoted(url), sshSection(ssh))
	var entries strings.Builder
	taken := map[string]bool{}
	var patterns []string
	for _, tables := range bySchema(found.Tables) {
		schema, prefix := tables[0].Schema, ""
		matched := found.fitsPattern(schema)
		if tables, _ = Nameable(tables); matched {
			patterns, prefix = append(patterns, schema), writePattern(&entries, tables, taken)
		}
		for _, t := range tables {
			if as := unused(taken, prefix+t.Name, schema+"_"+t.Name); !matched || as != prefix+t.Name || needsEntry(t) {
				writeTable(&entries, t, as, matched)
			}
		}
	}
	writeExcluded(&b, found.Omitted, patterns)
	return b.String() + "tables:\n" + entries.String()
}

func writeTable(b *strings.Builder, t postgres.Proposal, as string, matched bool) {
	line := func(text string) { b.WriteString("    " + text + "\n") }
	fmt.Fprintf(b, "  - name: %s", scalar(config.QuoteName(t.Schema, t.Name)))
	if t.Rows > 0 {
		fmt.Fprintf(b, "   # about %s", words.Rows(t.Rows))
	}
	b.WriteString("\n")
	if as != t.Name {
		line("as: " + scalar(as) + "   # to avoid names that are taken in the target")
	}
	if hint := secretHint(t, matched); hint != "" {
		line(hint)
	}
	key := t.Key
	if len(key) > 0 {
		line("key: " + list(key))
	}
	switch {
	case findsChanges(t):
		if t.Cursor != "" {
			line("cursor: " + scalar(t.Cursor))
		} else {
			line("changes: xmin   # no column records the last write, so each sync scans the table; \"changes: log\" reads less")
		}
		if t.Rows >= largeTable {
			line(fmt.Sprintf("max_rows: %d   # a larger window waits for \"tidemark approve\"", max(t.Rows/10/100_000*100_000, largeTable/2)))
		}
	case len(key) > 0:
		line("strategy: full_refresh   # no column records the last write, and its xmin cannot be read; set \"cursor\" to read less")
	case t.Cursor != "":
		line("strategy: full_refresh   # no key was found; set \"key\" and \"cursor: " + scalar(t.Cursor) + "\" to read less")
	default:
		line("strategy: full_refresh   # no key was found")
	}
	for _, text := range columnLines(t) {
		line(text)
	}
}

// unused returns the first of a name, its fallback and numbered fallbacks that the target has room for.
func unused(taken map[string]bool, name, fallback string) string {
	for n := 1; taken[strings.ToLower(name)] || strings.HasPrefix(strings.ToLower(name), "_tm_"); n++ {
		if name = fallback; n > 1 {
			name = fmt.Sprintf("%s_%d", fallback, n)
		}
	}
	taken[strings.ToLower(name)] = true
	return name
}

var (
	plainScalar = regexp.MustCompile(`^[A-Za-z_][\w.]*$`)
	yamlKeyword = regexp.MustCompile(`(?i)^(null|true|false|yes|no|on|off|y|n)$`)
)

// scalar writes a name so that neither YAML nor ${VAR} expansion changes it.
func scalar(text string) string { return mapKey(strings.ReplaceAll(text, "${", "$${")) }

// mapKey writes a name where no ${VAR} is expanded.
func mapKey(text string) string {
	if plainScalar.MatchString(text) && !yamlKeyword.MatchString(text) {
		return text
	}
	return quoted(text)
}

func quoted(text string) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // A string always encodes.
	return strings.TrimSpace(b.String())
}

func list(names []string) string {
	scalars := make([]string, len(names))
	for i, name := range names {
		scalars[i] = scalar(name)
	}
	return "[" + strings.Join(scalars, ", ") + "]"
}
