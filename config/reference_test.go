package config

import (
	"encoding/json"
	"flag"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

var update = flag.Bool("update", false, "rewrite docs/tidemark.schema.json")

const (
	referencePath = "../docs/configuration.md"
	schemaPath    = "../docs/tidemark.schema.json"
)

// descriptions maps a key's dotted path to its meaning and default.
type descriptions map[string]string

func documented(t *testing.T, heading string) descriptions {
	t.Helper()
	page, err := os.ReadFile(referencePath)
	require.NoError(t, err)
	_, part, _ := strings.Cut(string(page), "## "+heading+"\n")
	part, _, _ = strings.Cut(part, "\n## ")
	rows := descriptions{}
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\S+)` \\|(.*)\\| (.*) \\|$").FindAllStringSubmatch(part, -1) {
		rows[row[1]] = row[3] + "."
		if byDefault := strings.TrimSpace(row[2]); byDefault != "" && !strings.HasPrefix(byDefault, "required") {
			rows[row[1]] += " Default: " + strings.TrimSuffix(byDefault, ", see below") + "."
		}
	}
	return rows
}

func leaves(path string, keys []key) []string {
	var paths []string
	for _, k := range keys {
		switch full := joinPath(path, k.name); {
		case len(k.keys) == 0 || k.form == defaultsForm || k.form == tablesForm:
			paths = append(paths, full)
		case k.form == sectionsByNameForm:
			paths = append(paths, leaves(full+".NAME", k.keys)...)
		default:
			paths = append(paths, leaves(full, k.keys)...)
		}
	}
	return paths
}

func TestReferenceListsExactlyTheKeysThatAreRead(t *testing.T) {
	assert.ElementsMatch(t, leaves("", new(Config).keys()), slices.Collect(maps.Keys(documented(t, "Pipeline keys"))))
	assert.ElementsMatch(t, leaves("", new(Table).keys()), slices.Collect(maps.Keys(documented(t, "Table keys"))))
}

func TestJSONSchemaIsCurrent(t *testing.T) {
	table := documented(t, "Table keys")
	root := documented(t, "Pipeline keys").object("", new(Config).keys())
	root.Schema, root.Title, root.Types = "http://json-schema.org/draft-07/schema#", "Tidemark configuration", []string{"object"}
	root.Required = []string{"name", "source", "target", "tables"}
	root.PatternProperties = map[string]*jsonschema.Schema{"^x-": {}}
	root.Properties["source"].Required = []string{"url"}
	root.Definitions = map[string]*jsonschema.Schema{"table": table.object("", new(Table).keys())}

	generated, err := json.MarshalIndent(root, "", "  ")
	require.NoError(t, err)
	oneLineLists := regexp.MustCompile(`\[[^\[\]{}]*\n[^\[\]{}]*\]`).ReplaceAllStringFunc(string(generated), func(list string) string {
		return "[" + strings.Join(strings.Fields(list[1:len(list)-1]), " ") + "]"
	}) + "\n"
	if *update {
		require.NoError(t, os.WriteFile(schemaPath, []byte(oneLineLists), 0o644))
	}
	stored, err := os.ReadFile(schemaPath)
	require.NoError(t, err)
	assert.Equal(t, oneLineLists, string(stored), "run: go test ./config -update")
}

func TestJSONSchemaAcceptsTheExamplesAndNotAMisspeltKey(t *testing.T) {
	stored, err := os.ReadFile(schemaPath)
	require.NoError(t, err)
	var schema jsonschema.Schema
	require.NoError(t, json.Unmarshal(stored, &schema))
	resolved, err := schema.Resolve(nil)
	require.NoError(t, err)
	validate := func(file string) error {
		var document map[string]any
		require.NoError(t, yaml.Unmarshal([]byte(file), &document))
		asJSON, err := json.Marshal(document) // An editor sees a date as a string.
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(asJSON, &document))
		return resolved.Validate(document)
	}
	for _, example := range []string{"tidemark.yaml", "snowflake.yaml"} {
		file, err := os.ReadFile("../examples/" + example)
		require.NoError(t, err)
		assert.NoError(t, validate(string(file)), example)
	}
	assert.NoError(t, validate(head+"tables: [{name: a, cursor: b}]"))
	assert.Error(t, validate(head+"tables: [{name: a, curser: b}]"))
}

func orNull(types ...string) *jsonschema.Schema {
	return &jsonschema.Schema{Types: append(types, "null")}
}

func (d descriptions) object(path string, keys []key) *jsonschema.Schema {
	s := orNull("object")
	s.AdditionalProperties, s.Properties = &jsonschema.Schema{Not: &jsonschema.Schema{}}, map[string]*jsonschema.Schema{}
	for _, k := range keys {
		full := joinPath(path, k.name)
		s.Properties[k.name] = d.value(full, k.setting)
		s.Properties[k.name].Description = d[full]
	}
	return s
}

func (d descriptions) value(path string, s setting) *jsonschema.Schema {
	table := &jsonschema.Schema{Ref: "#/definitions/table"}
	switch s.form {
	case numberForm:
		return orNull("number", "string")
	case boolForm, scheduleForm: // YAML 1.1 tools read off as a boolean
		return orNull("string", "boolean")
	case choiceForm:
		variable := &jsonschema.Schema{Types: []string{"string", "null"}, Pattern: `\$\{`}
		words := &jsonschema.Schema{}
		for _, choice := range s.choices {
			words.Enum = append(words.Enum, choice)
		}
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{words, variable}}
	case namesForm:
		list := orNull("array", "string")
		list.Items = &jsonschema.Schema{Type: "string"}
		return list
	case argumentsForm:
		list := orNull("array", "string")
		list.Items = &jsonschema.Schema{Types: []string{"string", "number", "boolean"}}
		return list
	case sectionForm:
		return d.object(path, s.keys)
	case sectionOrTextForm:
		object := d.object(path, s.keys)
		object.Types = orNull("object", "string", "boolean").Types
		return object
	case sectionsByNameForm:
		byName := orNull("object")
		byName.PatternProperties = map[string]*jsonschema.Schema{".": d.object(path+".NAME", s.keys)}
		return byName
	case textsByNameForm:
		byName := orNull("object")
		byName.PatternProperties = map[string]*jsonschema.Schema{".": {Type: "string"}}
		return byName
	case sectionListForm:
		item := d.object(path, s.keys)
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "array", Items: item}, item}}
	case defaultsForm:
		own := []*jsonschema.Schema{{Required: []string{"name"}}, {Required: []string{"as"}}}
		return &jsonschema.Schema{AllOf: []*jsonschema.Schema{table}, Not: &jsonschema.Schema{Type: "object", AnyOf: own}}
	case tablesForm:
		item := &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "string"}, {AllOf: []*jsonschema.Schema{table}, Required: []string{"name"}}}}
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "array", Items: item, MaxItems: new(maxTables)}, item}}
	default:
		return orNull("string")
	}
}
