package config

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// The limits, each far beyond a real config, let a runaway file be refused at once.
const (
	maxFileBytes = 1 << 20
	maxDepth     = 20
	// maxExpandedBytes bounds the file with every alias, or the defaults of every table, written out.
	maxExpandedBytes = 16 << 20
	nodeOverhead     = 32
	maxTables        = 2000
	// maxColumns is PostgreSQL's own limit.
	maxColumns = 1600
)

var plausibleKey = regexp.MustCompile(`^[\pL\d_. -]+$`)

func tooDeep(at place) error {
	return at.refuse(fmt.Sprintf("values are nested more than %d deep", maxDepth),
		"look for stray brackets, or an alias inside its own anchor")
}

// treeBuilder turns YAML's tree into ours, within the limits.
type treeBuilder struct {
	file     string
	expanded int
	problems *problems
}

func (b *treeBuilder) build(y *yaml.Node, depth int) (*node, error) {
	at := place{b.file, y.Line}
	if depth > maxDepth {
		return nil, tooDeep(at)
	}
	if b.expanded += nodeOverhead + len(y.Value); b.expanded > maxExpandedBytes {
		return nil, at.refuse(fmt.Sprintf("aliases expand the file to more than %d MiB", maxExpandedBytes>>20),
			"put shared settings under defaults")
	}
	if y.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(y.Tag, "!!") {
		return nil, at.refuse("a value that starts with ! needs quotes", "put the value in single quotes; for a variable, write ${NAME}")
	}
	switch y.Kind {
	case yaml.AliasNode:
		return b.build(y.Alias, depth)
	case yaml.MappingNode:
		return b.buildMap(y, depth)
	case yaml.SequenceNode:
		return b.buildList(y, depth)
	default:
		n := &node{kind: scalarNode, at: at, text: y.Value, plain: y.Style == 0, comment: y.LineComment}
		if y.ShortTag() == "!!null" {
			n.kind = nullNode
		}
		return n, nil
	}
}

func (b *treeBuilder) buildList(y *yaml.Node, depth int) (*node, error) {
	list := &node{kind: listNode, at: place{b.file, y.Line}}
	for _, child := range y.Content {
		item, err := b.build(child, depth+1)
		if err != nil {
			return nil, err
		}
		list.items = append(list.items, item)
	}
	return list, nil
}

func (b *treeBuilder) buildMap(y *yaml.Node, depth int) (*node, error) {
	pairs, err := b.buildList(y, depth)
	if err != nil {
		return nil, err
	}
	n := &node{kind: mapNode, at: pairs.at}
	lines := map[string]int{}
	var merged []*node
	for i := 0; i+1 < len(pairs.items); i += 2 {
		key, value := pairs.items[i], pairs.items[i+1]
		stray := y.Style&yaml.FlowStyle != 0 && value.kind == nullNode && value.text == ""
		e := entry{key: key.text, at: key.at, stray: stray, value: value}
		switch first, seen := lines[e.key]; {
		case key.kind == listNode || key.kind == mapNode:
			return nil, key.at.refuse("a list or a mapping stands where a key should", "for a variable write ${NAME}; put other braces in single quotes")
		case y.Content[i].ShortTag() == "!!merge":
			merged = append(merged, value.asList()...)
		case seen:
			b.problems.add(e.at, fmt.Sprintf("%s is given twice, first on line %d", e.describe(), first),
				"keep one of them; a new item of a list starts with -")
		default:
			lines[e.key] = e.at.line
			n.entries = append(n.entries, e)
		}
	}
	return n, mergeInto(n, merged, lines)
}

// mergeInto follows YAML's rule for <<: a mapping's own keys win, then those of earlier anchors.
func mergeInto(n *node, anchors []*node, taken map[string]int) error {
	for _, anchor := range anchors {
		if anchor.kind != mapNode {
			return n.at.refuse("<< merges something that is not a mapping", "point it at an anchor of keys and values")
		}
		for _, e := range anchor.entries {
			if _, ok := taken[e.key]; !ok {
				taken[e.key] = e.at.line
				n.entries = append(n.entries, e)
			}
		}
	}
	return nil
}

// asList takes a lone value for a list of one.
func (n *node) asList() []*node {
	if n.kind == listNode {
		return n.items
	}
	return []*node{n}
}

// describe names a key in a message, unless it may be a piece of a secret.
func (e entry) describe() string {
	if e.stray || utf8.RuneCountInString(e.key) > 63 || !plausibleKey.MatchString(e.key) {
		return "a key"
	}
	return fmt.Sprintf("the key %q", e.key)
}
