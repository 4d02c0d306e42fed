package config

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/fragment"
)

// typeName admits names such as numeric(18,4) and timestamp(3) with time zone, and nothing that is not one.
var typeName = regexp.MustCompile(`^[A-Za-z_][\w. ]*(?:\( *\d+ *(?:, *-?\d+ *)?\)[A-Za-z ]*)?(?:\[\])*$`)

// keys binds an entry of tables to t.
func (t *Table) keys() []key {
	return append([]key{
		{"name", scalar(textForm, func(_ *decoder, s string) (err error) {
			t.Schema, t.Name, err = SplitName(s)
			return err
		})},
		{"as", text(&t.As)},
	}, t.sharedKeys()...)
}

// sharedKeys are the keys that defaults may hold too.
func (t *Table) sharedKeys() []key {
	return []key{
		{"group", parsed(textForm, &t.Group, ParseGroupName)},
		{"key", names(&t.Key)},
		{"cursor", t.cursorSetting()},
		{"cursor_unit", choice(func(s string) { t.CursorUnit = CursorUnit(s) }, string(Sequence), string(Seconds), string(Milliseconds), string(Microseconds))},
		{"cursor_timezone", parsed(textForm, &t.CursorTimezone, func(s string) (string, error) {
			zone, err := parseZone(s)
			t.CursorTimezoneSet = zone == "UTC"
			return zone, err
		})},
		{"strategy", choice(func(s string) { t.Strategy = Strategy(s) }, string(Incremental), string(FullRefresh), string(Historical))},
		{"overlap", parsed(numberForm, &t.Overlap, ParseDuration)},
		{"since", scalar(textForm, func(d *decoder, s string) (err error) {
			t.Since, err = parseSince(s, d.zone)
			return err
		})},
		{"backfill", section(
			key{"chunk_rows", count(&t.Backfill.ChunkRows, 1, math.MaxInt64)},
			key{"parallel", count(&t.Backfill.Parallel, 1, 64)},
		)},
		{"changes", choice(func(s string) { t.FromLog, t.FromXmin = s == "log", s == "xmin" }, "cursor", "xmin", "log")},
		{"base_table", relation(&t.BaseSchema, &t.BaseName)},
		{"include", names(&t.Include)},
		{"exclude", names(&t.Exclude)},
		{"mask", names(&t.Mask)},
		{"columns", columnOverrides(&t.Columns)},
		{"where", condition(&t.Where)},
		{"on_bad_value", either(&t.FailOnBadValue, "record", "fail")},
		{"row_security", either(&t.AcceptRowSecurity, "refuse", "accept")},
		{"deletes", t.Deletes.setting()},
		{"schedule", schedule(&t.Schedule)},
		{"reconcile", t.Reconcile.setting()},
		{"close", t.Close.setting()},
		{"deadline", parsed(textForm, &t.Deadline, parseTimeOfDay)},
		{"max_staleness", positiveDuration(&t.MaxStaleness)},
		{"wait_for", t.WaitFor.setting()},
		{"max_rows", count(&t.MaxRows, 0, math.MaxInt64)},
		{"max_rows_per_second", count(&t.MaxRowsPerSecond, 0, math.MaxInt64)},
		{"max_retained_wal", parsed(numberForm, &t.MaxRetainedWAL, parseSize)},
		{"after", hookList(&t.hooks, &t.After)},
	}
}

// cursorSetting takes several columns only as a list, because one column's name may hold a comma.
func (t *Table) cursorSetting() setting {
	return setting{form: namesForm, read: func(d *decoder, path string, n *node) {
		t.MoreCursors, t.CursorIsColumn = nil, false
		if n.kind != listNode {
			text(&t.Cursor).read(d, path, n)
			return
		}
		var columns []string
		if names(&columns).read(d, path, n); len(columns) > 0 {
			t.Cursor, t.MoreCursors = columns[0], append([]string(nil), columns[1:]...)
			t.CursorIsColumn = t.ChoosesCursor()
		}
	}}
}

func (d *Deletes) setting() setting {
	return section(
		key{"mode", either(&d.Soft, "hard", "soft")},
		key{"max", parsed(numberForm, &d.Max, func(s string) (*int64, error) {
			n, err := parseCount(s)
			return &n, err
		})},
		key{"allow_empty", parsed(boolForm, &d.AllowEmpty, parseBool)},
		key{"when", condition(&d.When)},
		key{"log", section(
			key{"table", relation(&d.Log.Schema, &d.Log.Name)},
			key{"key", names(&d.Log.Key)},
			key{"cursor", text(&d.Log.Cursor)},
		)},
	)
}

func (r *Reconcile) setting() setting {
	keys := []key{{"quick", schedule(&r.Quick)}, {"hashes", schedule(&r.Hashes)}, {"values", schedule(&r.Values)}}
	return setting{form: sectionOrTextForm, keys: keys, choices: wordsOfNever, read: func(d *decoder, path string, n *node) {
		if !slices.Contains(wordsOfNever, strings.ToLower(n.text)) {
			d.readSection(path, n, keys)
		}
	}}
}

func (c *Close) setting() setting {
	return section(
		key{"schedule", schedule(&c.Schedule)},
		key{"period_column", text(&c.PeriodColumn)},
		key{"period_timezone", parsed(textForm, &c.PeriodTimezone, parseZone)},
		key{"sum", names(&c.Sum)},
		key{"by", names(&c.By)},
		key{"keep", parsed(boolForm, &c.Keep, parseBool)},
		key{"max_snapshot", positiveDuration(&c.MaxSnapshot)},
	)
}

func query(into *string) setting {
	return parsed(textForm, into, func(s string) (string, error) {
		// A whole query is often pasted with its semicolon.
		s = strings.TrimSpace(strings.TrimRight(s, "; \t\n"))
		return s, fragment.Check(s)
	})
}

func (w *WaitFor) setting() setting {
	keys := []key{
		{"sql", query(&w.SQL)},
		{"every", positiveDuration(&w.Every)},
		{"timeout", positiveDuration(&w.Timeout)},
	}
	return setting{form: sectionOrTextForm, keys: keys, read: func(d *decoder, path string, n *node) {
		d.readSection(path, n.under("sql"), keys)
	}}
}

// relation binds the name of one table, which cannot be a pattern.
func relation(schema, name *string) setting {
	return scalar(textForm, func(_ *decoder, s string) (err error) {
		if *schema, *name, err = SplitName(s); *name == wildcard {
			return usage("a pattern cannot stand here", "name one table")
		}
		return err
	})
}

func (o *ColumnOverride) keys() []key {
	return []key{{"type", parsed(textForm, &o.Type, parseTypeName)}, {"as", text(&o.As)}}
}

func columnOverrides(into *map[string]ColumnOverride) setting {
	return setting{form: sectionsByNameForm, keys: new(ColumnOverride).keys(), read: func(d *decoder, path string, n *node) {
		if n.kind != mapNode {
			d.add(n.at, path+" must map column names to their settings", `write columns: {amount: {type: "numeric(18,4)", as: amount_eur}}`)
		}
		for _, e := range n.entries {
			if e.value.kind == nullNode {
				continue
			}
			var override ColumnOverride
			d.readSection(joinPath(path, e.key), e.value, override.keys())
			if *into == nil {
				*into = map[string]ColumnOverride{}
			}
			(*into)[e.key] = override
		}
	}}
}

func parseTypeName(s string) (string, error) {
	if s = strings.TrimSpace(s); !typeName.MatchString(s) {
		return "", usage(fmt.Sprintf("%q is not the name of a type", s), `write a PostgreSQL type, in quotes if it holds a comma: "numeric(18,4)"`)
	}
	return s, nil
}
