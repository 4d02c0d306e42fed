package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// reservedPrefix starts the names of Tidemark's own tables and columns.
const reservedPrefix = "_tm_"

func isReserved(name string) bool { return strings.HasPrefix(strings.ToLower(name), reservedPrefix) }

// tableCheck checks one table's settings against each other.
type tableCheck struct {
	tableEntry
	problems *problems
}

func (e tableEntry) check(p *problems, c *Config) {
	if e.Name == "" {
		p.add(e.node.at, "an item of tables has no name", "add name: SCHEMA.TABLE, or remove the - if these keys belong to the table above")
		return
	}
	t := tableCheck{e, p}
	t.checkGroup()
	t.checkChanges()
	t.checkCursor()
	t.checkDeleteLog()
	t.checkSelection()
	t.checkRenames()
	if e.isPattern() && e.As != "" {
		t.checkTemplate()
	}
	if len(e.Mask) > 0 && !c.MaskKey.IsSet() {
		t.refuse("mask", "mask needs a mask_key", "at the top level, write mask_key: ${MASK_KEY}")
	}
	if own := e.own.get("wait_for"); own != nil && e.WaitFor.SQL == "" {
		t.refuse("wait_for", "wait_for has no query", "add sql: a SELECT that yields true when the table may be read")
	}
}

// refuse reports a problem at a key, which may have come from defaults.
func (t tableCheck) refuse(key, cause, remedy string) {
	path := strings.Split(key, ".")
	if t.own.get(path...) == nil && t.node.get(path...) != nil {
		remedy += fmt.Sprintf("; %s comes from defaults, and null clears it for the table on line %d", key, t.own.at.line)
	}
	t.problems.add(t.node.placeOf(path...), t.ID()+": "+cause, remedy)
}

func (t tableCheck) checkTemplate() {
	const example = `write a template such as "{schema}_{table}"`
	switch {
	case !strings.Contains(t.As, "{table}"):
		t.refuse("as", "as cannot rename every table of a pattern to one name, so it must have {table}", example+", or give the table an entry of its own")
	case strings.ContainsAny(fillTemplate(t.As, "", ""), "{}"):
		t.refuse("as", "as can have only {schema} and {table} in braces", example)
	case isReserved(t.As):
		t.refuse("as", "as starts with "+reservedPrefix+", which is reserved", example)
	}
}

func (t tableCheck) checkChanges() {
	const addCursor = "set cursor to a column that every write stamps with the time"
	if t.Strategy == Incremental && t.Cursor == "" && !t.FromLog && !t.FromXmin {
		t.refuse("strategy", "strategy incremental needs a cursor, changes: xmin or changes: log", addCursor+", or use strategy: full_refresh")
	}
	if t.Strategy == FullRefresh && (t.FromLog || t.FromXmin) {
		t.refuse("changes", "changes: "+strings.ToLower(t.node.get("changes").text)+" has no use with strategy full_refresh", "remove one of the two")
	}
	if t.Since != (Since{}) && t.Cursor == "" {
		t.refuse("since", "since needs a cursor", addCursor+", or filter with where")
	}
}

func (t tableCheck) checkCursor() {
	since, list := t.Since != (Since{}), len(t.MoreCursors) > 0
	switch {
	case t.FromXmin && t.BaseName != "":
		t.refuse("base_table", "changes: xmin reads a table's own rows, so it cannot have a base_table", "use a cursor or changes: log for a view")
	case t.FromXmin && t.Deletes.Log.Name != "":
		t.refuse("deletes.log", "deletes.log has no use with changes: xmin, which finds deletes itself", "remove one of the two")
	case t.CursorUnit == Sequence && list:
		t.refuse("cursor_unit", "cursor_unit: sequence cannot go with a list of cursors", "name one column, or use changes: xmin")
	case t.CursorUnit == Sequence && since:
		t.refuse("since", "since needs a cursor that holds a time, not cursor_unit: sequence", "filter with where")
	case list && since:
		t.refuse("since", "since needs one cursor, not a list", "filter with where")
	}
}

func (t tableCheck) checkDeleteLog() {
	log := t.Deletes.Log
	switch {
	case log.Name == "" && log.Cursor == "" && len(log.Key) == 0:
	case log.Name == "":
		t.refuse("deletes.log", "deletes.log needs a table", "name the table in which the source records deleted keys")
	case log.Cursor == "":
		t.refuse("deletes.log", "deletes.log needs a cursor", "name the log's column that holds the time of each delete")
	case t.Cursor == "":
		t.refuse("deletes.log", "deletes.log needs a cursor on the table itself", "set cursor: the log is read along with the table's windows")
	case len(log.Key) > 0 && len(t.Key) > 0 && len(log.Key) != len(t.Key):
		t.refuse("deletes.log.key", "deletes.log.key and key differ in length", "name one column of the log for each column of the key, in the same order")
	}
}

func (t tableCheck) checkSelection() {
	if len(t.Include) > 0 && len(t.Exclude) > 0 {
		t.refuse("exclude", "include and exclude are both set", "keep one of them")
		return
	}
	t.needsPlain("key", t.Key...)
	if !t.ChoosesCursor() {
		t.needsPlain("cursor", t.Cursors()...)
	}
	t.needsPlain("close.period_column", t.Close.PeriodColumn)
	t.needsPlain("close.sum", t.Close.Sum...)
	t.needsPlain("close.by", t.Close.By...)
}

// needsPlain refuses columns that a setting needs in the replica as they are in the source.
func (t tableCheck) needsPlain(role string, columns ...string) {
	for _, column := range columns {
		needed := fmt.Sprintf("%s needs the column %q, which ", role, column)
		switch {
		case column == "":
		case slices.Contains(t.Exclude, column):
			t.refuse("exclude", needed+"is excluded", "remove it from exclude")
		case len(t.Include) > 0 && !slices.Contains(t.Include, column):
			t.refuse("include", needed+"is not included", "add it to include")
		case slices.Contains(t.Mask, column):
			t.refuse("mask", needed+"is masked", "remove it from mask")
		}
	}
}

func (t tableCheck) checkRenames() {
	renamed := map[string]string{}
	for _, column := range slices.Sorted(maps.Keys(t.Columns)) {
		as := t.Columns[column].As
		switch other, taken := renamed[strings.ToLower(as)]; {
		case as == "":
		case isReserved(as):
			t.refuse("columns", fmt.Sprintf("the column name %q starts with %s, which is reserved", as, reservedPrefix), "choose another")
		case taken:
			t.refuse("columns", fmt.Sprintf("the columns %q and %q would both be named %q", other, column, as), "choose another name for one")
		default:
			renamed[strings.ToLower(as)] = column
		}
	}
}
