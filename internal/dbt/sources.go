// Package dbt describes replicas as the sources of a dbt project.
package dbt

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
)

// Source is the replicas of one schema.
type Source struct {
	// Name must be plain.
	Name string
	// Database is as the config spells it. If it is empty, dbt takes its profile's.
	Database string
	// Heartbeat is the config's.
	Heartbeat time.Duration
	Tables    []Table
}

type fileYAML struct {
	Version int          `yaml:"version"`
	Sources []sourceYAML `yaml:"sources"`
}

type sourceYAML struct {
	Name     template    `yaml:"name"`
	Database template    `yaml:"database,omitempty"`
	Schema   template    `yaml:"schema"`
	Quoting  quoting     `yaml:"quoting,flow"`
	Tables   []tableYAML `yaml:"tables"`
}

type quoting struct {
	Database   *bool `yaml:"database,omitempty"`
	Schema     bool  `yaml:"schema"`
	Identifier bool  `yaml:"identifier"`
}

type tableYAML struct {
	Name        template     `yaml:"name"`
	Identifier  template     `yaml:"identifier"`
	Description template     `yaml:"description,omitempty"`
	Config      tableConfig  `yaml:"config,omitempty"`
	Columns     []columnYAML `yaml:"columns,omitempty"`
}

type tableConfig struct {
	LoadedAtQuery template   `yaml:"loaded_at_query,omitempty"`
	Freshness     *freshness `yaml:"freshness,omitempty"`
	Meta          meta       `yaml:"meta,omitempty"`
}

type meta struct {
	SourceTable template   `yaml:"source_table,omitempty"`
	Key         []template `yaml:"key,flow,omitempty"`
}

type columnYAML struct {
	Name        template `yaml:"name"`
	Quote       bool     `yaml:"quote"`
	DataType    template `yaml:"data_type"`
	Description template `yaml:"description,omitempty"`
	DataTests   []string `yaml:"data_tests,flow,omitempty"`
}

// Render returns a sources.yml. It asks the store only how it spells names and types.
func Render(store *warehouse.Store, s Source) ([]byte, error) {
	status, audit := store.StatusView(), store.AuditTable()
	source := sourceYAML{Name: template(s.Name), Schema: identifier(status.Schema), Quoting: quoting{Schema: true, Identifier: true}}
	if s.Database != "" {
		source.Database, source.Quoting.Database = database(s.Database)
	}
	for _, table := range s.Tables {
		source.Tables = append(source.Tables, describe(store, table, s.Heartbeat)...)
	}
	source.Tables = append(source.Tables,
		tableYAML{Name: "_tm_status", Identifier: identifier(status.Table), Description: "How far each replica is loaded and verified."},
		tableYAML{Name: "_tm_audit", Identifier: identifier(audit.Table), Description: "Deleted keys, schema changes and what operators did."})

	var body bytes.Buffer
	encoder := yaml.NewEncoder(&body)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(fileYAML{Version: 2, Sources: []sourceYAML{source}}), encoder.Close()); err != nil {
		return nil, fmt.Errorf("write the sources as YAML: %w", err)
	}
	return append(header(body.Bytes()), body.Bytes()...), nil
}

var needsNoQuotes = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_$]*$`)

// database leaves an ordinary name unquoted, so that Snowflake folds it.
func database(name string) (_ template, quote *bool) {
	if needsNoQuotes.MatchString(name) {
		return literal(name), new(false)
	}
	if len(name) > 2 && name[0] == '"' && name[len(name)-1] == '"' {
		name = strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
	}
	return identifier(name), new(true)
}

// describe returns a table's replica, and its history if it keeps one.
func describe(store *warehouse.Store, t Table, heartbeat time.Duration) []tableYAML {
	replica := store.Replica(t.Config.As, t.Layout)
	current, history := replica.Declarations()
	settings := tableConfig{
		LoadedAtQuery: loadedAtQuery(replica),
		Freshness:     freshnessOf(t.Config.MaxStaleness, heartbeat, store.Dialect().Traits()),
		Meta:          meta{SourceTable: literal(t.Config.ID())},
	}
	tables := []tableYAML{t.entry(t.Config.As, current, settings)}
	if t.Config.Strategy == config.Historical {
		tables = append(tables, t.entry(t.Config.As+"_history", history, settings))
	}
	first := &tables[0]
	for _, at := range t.Layout.Key {
		first.Config.Meta.Key = append(first.Config.Meta.Key, literal(current.Fields[at].Name))
		first.Columns[at].DataTests = []string{"not_null"}
		// dbt has no test of its own for several columns.
		if len(t.Layout.Key) == 1 {
			first.Columns[at].DataTests = []string{"unique", "not_null"}
		}
	}
	return tables
}

var ownColumns = map[string]template{
	schema.HashColumn:      "A hash of the row.",
	schema.KeyHashColumn:   "A hash of the key.",
	schema.OriginalsColumn: "NULL, unless a value did not fit its column.",
	schema.BatchColumn:     "The batch that last wrote the row.",
	schema.LoadedAtColumn:  "When the row was last written. Filter incremental models on this.",
	schema.DeletedAtColumn: "NULL, unless the row is soft-deleted.",
}

func (t Table) entry(name string, declared warehouse.Declaration, settings tableConfig) tableYAML {
	entry := tableYAML{
		Name: template(PlainName(name)), Identifier: identifier(declared.Name.Table),
		Description: literal(t.Comments[0]), Config: settings,
	}
	for i, field := range declared.Fields {
		dataType, _, _ := strings.Cut(field.Declared, " COLLATE ")
		column := columnYAML{Name: identifier(field.Name), Quote: true, DataType: literal(dataType)}
		if i < len(t.Layout.Columns) {
			column.Description = literal(t.Comments[t.Layout.Columns[i].Number])
		} else {
			column.Description = ownColumns[strings.ToLower(field.Name)]
		}
		entry.Columns = append(entry.Columns, column)
	}
	return entry
}
