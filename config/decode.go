package config

import (
	"slices"
	"strings"
	"time"

	"github.com/tidemark-dev/tidemark/internal/words"
)

// form is what a setting's value looks like. The JSON Schema is generated from the forms.
type form int

const (
	textForm form = iota
	numberForm
	boolForm
	choiceForm
	scheduleForm
	namesForm
	argumentsForm
	// sectionForm is a mapping of known keys; sectionOrTextForm also has a short spelling.
	sectionForm
	sectionOrTextForm
	// sectionsByNameForm maps any name to a section, and sectionListForm is a list of sections.
	sectionsByNameForm
	sectionListForm
	// textsByNameForm maps any name to a text.
	textsByNameForm
	// defaultsForm and tablesForm are read last, since they need each other and the time zone.
	defaultsForm
	tablesForm
)

// setting reads one value into the place that it was bound to.
type setting struct {
	form    form
	choices []string
	keys    []key
	secret  bool
	// read gets a value that is not null, and the dotted path by which messages name it.
	read func(d *decoder, path string, n *node)
}

type key struct {
	name string
	setting
}

// decoder holds what reading any value may need.
type decoder struct {
	problems
	// dir is where relative paths start.
	dir  string
	zone *time.Location
}

func (d *decoder) fail(path string, n *node, err error) {
	cause, remedy := causeAndRemedy(err)
	d.add(n.at, path+": "+cause, remedy)
}

func section(keys ...key) setting {
	return setting{form: sectionForm, keys: keys, read: func(d *decoder, path string, n *node) { d.readSection(path, n, keys) }}
}

func (d *decoder) readSection(path string, n *node, keys []key) {
	if n.kind != mapNode {
		d.add(n.at, describePath(path)+" must hold keys and values",
			"write key: value, indented, with keys from: "+strings.Join(keyNames(keys), ", "))
		return
	}
	for _, e := range n.entries {
		i := slices.IndexFunc(keys, func(k key) bool { return k.name == e.key })
		switch {
		case i < 0 && path == "" && strings.HasPrefix(e.key, "x-"): // a home for anchors
		case i < 0:
			d.unknownKey(path, e, keys)
		case e.value.kind != nullNode:
			keys[i].read(d, joinPath(path, e.key), e.value)
		case keys[i].secret && e.value.text == "":
			d.add(e.at, joinPath(path, e.key)+" has no value", "give it one, in single quotes if it starts with # or &")
		}
	}
}

func joinPath(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}

func describePath(path string) string {
	if path == "" {
		return "the top level"
	}
	return path
}

func keyNames(keys []key) []string {
	names := make([]string, len(keys))
	for i, k := range keys {
		names[i] = k.name
	}
	return names
}

func (d *decoder) unknownKey(path string, e entry, keys []key) {
	remedy := suggest(e.key, keyNames(keys))
	// A stray password, host or url is meant for a database, not for an alert.
	homes := slices.DeleteFunc(homesOf(e.key, "", new(Config).keys()), func(home string) bool {
		return strings.HasPrefix(home, "notify.") && !strings.HasPrefix(path, "notify")
	})
	switch {
	case e.stray:
		remedy = "inside { }, write key: value, and put a value that holds a comma in single quotes"
	case e.key == "password" && path == "target.snowflake":
		remedy = "sign in with private_key_file or token, or put the password in dsn"
	case e.key == "port" && path == "source.ssh":
		remedy = "write it in host, as in host: bastion.example.com:2222"
	case e.key == "port" && path == "notify.email":
		remedy = "write it in host, as in host: smtp.example.com:465"
	case len(homes) > 0 && (len(homes) == 1 || words.Nearest(e.key, keyNames(keys)) == ""):
		remedy = "check its indentation: it belongs in " + strings.Join(homes, " or ")
	}
	d.add(e.at, e.describe()+" is unknown in "+describePath(path), remedy)
}

// homesOf lists the sections in which a key is valid.
func homesOf(name, path string, keys []key) []string {
	var homes []string
	for _, k := range keys {
		if k.name == name {
			homes = append(homes, describePath(path))
		}
		if k.form != defaultsForm {
			homes = append(homes, homesOf(name, joinPath(path, k.name), k.keys)...)
		}
	}
	return homes
}

// suggest is the remedy for a word that is not one of the valid ones.
func suggest(word string, valid []string) string {
	if nearest := words.Nearest(word, valid); nearest != "" {
		return "did you mean " + nearest + "?"
	}
	return "use one of: " + strings.Join(valid, ", ")
}
