package dbt

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// template is a string that dbt renders with Jinja, which it does to nearly every string in the file.
type template string

// MarshalYAML always quotes, because dbt reads YAML 1.1, in which more bare words have a type than in our library's.
func (t template) MarshalYAML() (any, error) {
	return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: string(t)}, nil
}

var (
	// Besides running its tags, Jinja turns a carriage return into a line feed, and drops a final line feed.
	changedByJinja = regexp.MustCompile(`\{[{%#]|\r|\n$`)
	// A raw block would not do: the text could end it.
	escapeJinja = strings.NewReplacer("{", "{{ '{' }}", "\r", `{{ '\r' }}`)
)

// literal returns the template that renders as the text.
func literal(text string) template {
	if text = strings.ToValidUTF8(text, "\uFFFD"); !changedByJinja.MatchString(text) {
		return template(text)
	}
	text = escapeJinja.Replace(text)
	if rest, found := strings.CutSuffix(text, "\n"); found {
		text = rest + `{{ '\n' }}`
	}
	return template(text)
}

// identifier is a name for dbt to put between double quotes. dbt does not double those inside.
func identifier(name string) template { return literal(strings.ReplaceAll(name, `"`, `""`)) }

var notPlain = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// IsPlain reports whether a name can be given to source() as it is.
func IsPlain(name string) bool { return name != "" && !notPlain.MatchString(name) }

// PlainName returns the name by which models refer to something. dbt pastes it into Jinja and into file names, where
// no escape would last. The hash keeps two names apart, whichever tables are in the file.
func PlainName(name string) string {
	if IsPlain(name) {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s_%x", strings.TrimSuffix(notPlain.ReplaceAllString(name, "_"), "_"), sum[:4])
}
