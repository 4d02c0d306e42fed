package mapping

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/words"
)

const reservedPrefix = "_tm_"

// Plan applies a table's settings to its columns. They keep the source's order, and the key's columns
// are always among them.
func Plan(attributes []Attribute, table config.Table, key []string, maskKey []byte) (schema.Layout, error) {
	p := planner{table: table, key: key, maskKey: maskKey}
	if err := p.checkSettings(attributes); err != nil {
		return schema.Layout{}, err
	}
	if len(attributes) > 0 && !slices.ContainsFunc(attributes, func(a Attribute) bool { return a.Readable }) {
		return schema.Layout{}, fault.New(fault.Setup, table.ID()+": the source's role may not read the table",
			"grant the role in source.url SELECT on the whole table")
	}
	var layout schema.Layout
	for _, attribute := range attributes {
		if !p.selects(attribute.Name) {
			continue
		}
		column, err := p.column(attribute)
		if err != nil {
			return schema.Layout{}, err
		}
		layout.Columns = append(layout.Columns, column)
	}
	if err := p.checkNames(layout.Columns); err != nil {
		return schema.Layout{}, err
	}
	for _, name := range key {
		at := slices.IndexFunc(layout.Columns, func(c schema.Column) bool { return c.Source == name })
		layout.Key = append(layout.Key, at)
	}
	return layout, nil
}

type planner struct {
	table   config.Table
	key     []string
	maskKey []byte
}

func (p planner) refuse(cause, remedy string) error {
	return fault.New(fault.Usage, p.table.ID()+": "+cause, remedy)
}

func (p planner) selects(name string) bool {
	included := len(p.table.Include) == 0 || slices.Contains(p.table.Include, name) || slices.Contains(p.key, name)
	return included && !slices.Contains(p.table.Exclude, name)
}

func (p planner) checkSettings(attributes []Attribute) error {
	names := make([]string, len(attributes))
	for i, attribute := range attributes {
		names[i] = attribute.Name
	}
	for _, setting := range []struct {
		name    string
		columns []string
	}{
		{"key", p.key},
		{"include", p.table.Include},
		{"exclude", p.table.Exclude},
		{"mask", p.table.Mask},
		{"columns", slices.Sorted(maps.Keys(p.table.Columns))},
	} {
		for _, name := range setting.columns {
			if !slices.Contains(names, name) {
				return p.refuse(fmt.Sprintf("`%s` names the column %q, which does not exist", setting.name, name),
					suggest(name, names))
			}
		}
	}
	for i, name := range p.key {
		switch {
		case slices.Contains(p.key[:i], name):
			return p.refuse(fmt.Sprintf("`key` names the column %q twice", name), "name it once")
		case slices.Contains(p.table.Exclude, name):
			return p.refuse(fmt.Sprintf("the key column %q cannot be excluded", name),
				"take it out of `exclude`, or set `key` to other columns")
		case slices.Contains(p.table.Mask, name):
			return p.refuse(fmt.Sprintf("the key column %q cannot be masked, because rows are looked up by it", name),
				"take it out of `mask`, or set `key` to other columns")
		}
	}
	return nil
}

func suggest(name string, names []string) string {
	if nearest := words.Nearest(name, names); nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "use one of its columns: " + strings.Join(names, ", ")
}

func (p planner) column(a Attribute) (schema.Column, error) {
	quoted := pgx.Identifier{a.Name}.Sanitize()
	if !a.Readable {
		return schema.Column{}, fault.New(fault.Setup,
			fmt.Sprintf("%s: the source's role may not read the column %q", p.table.ID(), a.Name),
			fmt.Sprintf("list it in `exclude`, or run: GRANT SELECT (%s) ON %s TO <role>",
				quoted, pgx.Identifier{p.table.Schema, p.table.Name}.Sanitize()))
	}
	t, err := p.replicaType(a)
	if err != nil {
		return schema.Column{}, err
	}
	column := schema.Column{
		Source:     a.Name,
		Name:       cmp.Or(p.table.Columns[a.Name].As, a.Name),
		Number:     a.Number,
		Type:       t,
		SourceType: a.Base.Name,
		NotNull:    a.NotNull,
	}
	if slices.Contains(p.table.Mask, a.Name) {
		if err := p.mask(&column); err != nil {
			return schema.Column{}, err
		}
	}
	if slices.Contains(p.key, a.Name) && (!a.Base.canBeKey() || t.Kind == schema.JSON) {
		return schema.Column{}, p.refuse(
			fmt.Sprintf("the column %q cannot be part of the key: values of %s cannot be matched exactly on both sides",
				a.Name, cmp.Or(p.table.Columns[a.Name].Type, a.Declared)),
			"set `key` to other columns, or use `strategy: full_refresh`")
	}
	column.Select, column.Wire = selectBinary(quoted, a.Base, column.Type.Kind)
	column.SelectText = selectText(quoted, a.Base, column.Type, "::text")
	column.SelectValue = selectText(quoted, a.Base, column.Type, "")
	return column, nil
}

func (p planner) replicaType(a Attribute) (schema.Type, error) {
	name := p.table.Columns[a.Name].Type
	if name == "" {
		return a.Base.defaultType(), nil
	}
	t, err := parseType(name)
	if err == nil && !a.Base.convertsTo(t.Kind) {
		err = fmt.Errorf("there is no exact conversion from %s", a.Declared)
	}
	if err != nil {
		return t, p.refuse(fmt.Sprintf("the column %q cannot have the type %q: %v", a.Name, name, err),
			"use one of: "+a.Base.overrideChoices())
	}
	return t, nil
}

func (p planner) mask(column *schema.Column) error {
	if len(p.maskKey) == 0 {
		return p.refuse(fmt.Sprintf("the column %q is masked, but there is no key to hash it with", column.Source),
			"set `mask_key` in the config")
	}
	if p.table.Columns[column.Source].Type != "" && column.Type.Kind != schema.Text {
		return p.refuse(fmt.Sprintf("the column %q is masked, so it can only be text", column.Source),
			"remove its `type` from `columns`")
	}
	column.Mask = MaskFingerprint(p.maskKey)
	column.Type = schema.Type{Kind: schema.Text}
	return nil
}

// MaskFingerprint tells one mask key from another, and may be stored.
func MaskFingerprint(key []byte) string {
	// PostgreSQL's text holds no zero byte, so no masked value is this one.
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte("\x00fingerprint"))
	return hex.EncodeToString(mac.Sum(nil)[:6])
}

// checkNames ignores letter case, as the targets do.
func (p planner) checkNames(columns []schema.Column) error {
	if len(columns) == 0 {
		return p.refuse("no column is left to replicate", "check `include` and `exclude`")
	}
	sources := make(map[string]string, len(columns))
	for _, column := range columns {
		if !utf8.ValidString(column.Source) {
			return p.refuse(fmt.Sprintf("the column name %q is not UTF-8", column.Source),
				"rename it in the source, or list the other columns in `include`")
		}
		folded := strings.ToLower(column.Name)
		var cause string
		if other, taken := sources[folded]; taken {
			cause = fmt.Sprintf("the columns %q and %q would both be %q in the replica", other, column.Source, column.Name)
		} else if strings.HasPrefix(folded, reservedPrefix) {
			cause = fmt.Sprintf("the column name %q starts with %s, which Tidemark keeps for its own", column.Name, reservedPrefix)
		}
		if cause != "" {
			return p.refuse(cause, fmt.Sprintf("list it in `exclude`, or rename it: columns: {%q: {as: NAME}}", column.Source))
		}
		sources[folded] = column.Source
	}
	return nil
}
