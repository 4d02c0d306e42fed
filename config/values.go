package config

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidemark-dev/tidemark/internal/fragment"
)

// scalar binds a setting that is one piece of text, with its variables expanded.
func scalar(f form, set func(d *decoder, s string) error) setting {
	return setting{form: f, read: func(d *decoder, path string, n *node) {
		s, err := scalarText(n)
		if err == nil {
			s, err = substitute(s, fromEnvironment)
		}
		if err == nil {
			err = set(d, s)
		}
		if err != nil {
			d.fail(path, n, err)
		}
	}}
}

func scalarText(n *node) (string, error) {
	switch {
	case n.kind == nullNode:
		return "", usage("an item is empty", `remove it; a name that is really null needs quotes`)
	case n.kind != scalarNode:
		return "", usage("expected one value, not a list or a mapping", "if the value starts with [ or { or holds a colon, put it in single quotes")
	case n.plain && strings.IndexAny(n.text, "“”„‘’") == 0:
		return "", usage("the value is in typographic quotes", `replace them with " or '`)
	case n.plain && strings.HasPrefix(n.comment, "#>"):
		return "", usage("YAML takes the operator #> for the start of a comment", "put the value in quotes")
	default:
		return n.text, nil
	}
}

func parsed[T comparable](f form, into *T, parse func(string) (T, error)) setting {
	return scalar(f, func(_ *decoder, s string) error {
		value, err := parse(s)
		if err == nil {
			*into = value
		}
		return err
	})
}

func nonEmpty(s string) (string, error) {
	if strings.TrimSpace(s) == "" {
		return "", usage("the value is empty", "give one, or remove the key")
	}
	return s, nil
}

func text(into *string) setting { return parsed(textForm, into, nonEmpty) }

// optionalText may be empty, so that a variable can leave it unset.
func optionalText(into *string) setting {
	return parsed(textForm, into, func(s string) (string, error) { return strings.TrimSpace(s), nil })
}

func filePath(into *string) setting {
	return scalar(textForm, func(d *decoder, s string) (err error) {
		if _, err := nonEmpty(s); err != nil {
			return err
		}
		if s == ":memory:" || strings.Contains(s, "://") {
			return usage("expected the path of a file", "write a path, which may be relative to the config file")
		}
		*into, err = absolutePath(d.dir, s)
		return err
	})
}

// absolutePath resolves a path that starts at dir, or at the home folder with ~/.
func absolutePath(dir, path string) (string, error) {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", usage("~ has no meaning here: "+err.Error(), "write the whole path")
		}
		path = filepath.Join(home, rest)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	return filepath.Clean(path), nil
}

func count[T int | int64](into *T, least, most T) setting {
	return parsed(numberForm, into, func(s string) (T, error) {
		n, err := parseCount(s)
		switch {
		case err != nil:
			return 0, err
		case n < int64(least):
			return 0, usage(fmt.Sprintf("%d is too small", n), fmt.Sprintf("write %d or more", least))
		case n > int64(most):
			return 0, usage(fmt.Sprintf("%d is too large", n), fmt.Sprintf("write %d or less", most))
		default:
			return T(n), nil
		}
	})
}

func positiveDuration(into *time.Duration) setting {
	return parsed(textForm, into, func(s string) (time.Duration, error) {
		length, err := ParseDuration(s)
		if err == nil && length == 0 {
			err = usage("the duration is zero", "write one such as 30s or 1h, or remove the key")
		}
		return length, err
	})
}

// durationOrNever stores never as zero. It refuses 0, which could as well mean always.
func durationOrNever(into *time.Duration) setting {
	return parsed(textForm, into, func(s string) (time.Duration, error) {
		if slices.Contains(wordsOfNever, strings.ToLower(strings.TrimSpace(s))) {
			return 0, nil
		}
		length, err := ParseDuration(s)
		if err == nil && length == 0 {
			err = usage("the duration is zero", "write one such as 1h, or never")
		}
		return length, err
	})
}

func schedule(into *Schedule) setting { return parsed(scheduleForm, into, parseSchedule) }

// choice takes its words in any letter case, with - or a space for _.
func choice(set func(string), choices ...string) setting {
	s := scalar(choiceForm, func(_ *decoder, s string) error {
		word := strings.ReplaceAll(strings.ToLower(strings.Join(strings.Fields(s), "_")), "-", "_")
		if !slices.Contains(choices, word) {
			return usage(fmt.Sprintf("%q is not a valid value", s), suggest(word, choices))
		}
		set(word)
		return nil
	})
	s.choices = choices
	return s
}

// either is a choice between two words, kept as whether the second was taken.
func either(into *bool, first, second string) setting {
	return choice(func(word string) { *into = word == second }, first, second)
}

func condition(into *string) setting {
	return parsed(textForm, into, func(s string) (string, error) { return strings.TrimSpace(s), fragment.Check(s) })
}

// names binds a list of columns.
func names(into *[]string) setting {
	return setting{form: namesForm, read: func(d *decoder, path string, n *node) {
		items := splitCommas(n)
		if len(items) > maxColumns {
			d.add(n.at, fmt.Sprintf("%s lists more than %d columns", path, maxColumns), "list only columns of this table")
			return
		}
		seen := map[string]bool{}
		add := scalar(textForm, func(_ *decoder, name string) error {
			if seen[name] {
				return usage(fmt.Sprintf("%q is listed twice", name), "remove one of them")
			}
			seen[name] = true
			*into = append(*into, name)
			_, err := nonEmpty(name)
			return err
		})
		for _, item := range items {
			add.read(d, path, item)
		}
	}}
}

// splitCommas reads an unquoted a, b as the list that it was meant to be.
func splitCommas(n *node) []*node {
	if !n.plain || strings.Contains(n.text, `"`) {
		return n.asList()
	}
	var items []*node
	for part := range strings.SplitSeq(n.text, ",") {
		items = append(items, &node{kind: scalarNode, at: n.at, text: strings.TrimSpace(part), plain: true})
	}
	return items
}
