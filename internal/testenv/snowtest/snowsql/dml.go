package snowsql

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

func (p *parser) insert() Statement {
	table := p.name()
	sql := "INSERT INTO " + table.String() + " "
	var columns []string
	if p.at("(") && !p.at("( SELECT") {
		columns = p.tuple(p.identifier)
		sql += inParentheses(columns)
	}
	if p.accept("VALUES") {
		p.scope = inValues
		sql += " VALUES " + p.commas(func() string { return p.row(columns) })()
	} else {
		sql += p.query()
		p.assign(columns, p.selected)
	}
	return Statement{Kind: Insert, Table: table, SQL: sql, Warehouse: true}
}

func (p *parser) tuple(rule func() string) []string {
	p.expect("(")
	items := p.list(rule)
	p.expect(")")
	return items
}

func inParentheses(items []string) string { return "(" + strings.Join(items, ", ") + ")" }

// row reads the values for some columns.
func (p *parser) row(columns []string) string {
	values := p.tuple(p.expression)
	p.assign(columns, values)
	return inParentheses(values)
}

var fitsLocalTime = regexp.MustCompile(`^( ?NULL|'[^']*'|current_timestamp|CAST\(.* AS ` + localTime + `\))$`)

func (p *parser) assign(columns, values []string) {
	for i := range min(len(columns), len(values)) {
		if !fitsLocalTime.MatchString(values[i]) {
			p.notLocal = append(p.notLocal, columns[i])
		}
	}
}

func (p *parser) update() Statement {
	table := p.name()
	sql := "UPDATE " + table.String() + as(p.alias()) + p.assignments() +
		p.clause("FROM", p.commas(p.joins)) + p.clause("WHERE", p.expression)
	return Statement{Kind: Update, Table: table, SQL: sql, Warehouse: true}
}

func (p *parser) assignments() string {
	p.expect("SET")
	return " SET " + p.commas(func() string {
		column := p.identifier()
		p.expect("=")
		value := p.expression()
		p.assign([]string{column}, []string{value})
		return column + " = " + value
	})()
}

func (p *parser) delete() Statement {
	table := p.name()
	sql := "DELETE FROM " + table.String() + as(p.alias()) +
		p.clause("USING", p.commas(p.source)) + p.clause("WHERE", p.expression)
	return Statement{Kind: Delete, Table: table, SQL: sql, Warehouse: true}
}

// merge reads an UPDATE of matched rows and then an INSERT of the others. Snowflake has no BY SOURCE.
func (p *parser) merge() Statement {
	table := p.name()
	alias := cmp.Or(p.alias(), Quote(table.Object))
	p.expect("USING")
	source := p.source()
	p.expect("ON")
	on := p.expression()

	sql := fmt.Sprintf("MERGE INTO %s AS %s USING %s ON %s", table, alias, source, on)
	updates := "FALSE"
	if p.accept("WHEN MATCHED") {
		updates = p.condition()
		p.expect("THEN UPDATE")
		sql += " WHEN MATCHED AND " + updates + " THEN UPDATE" + p.assignments()
	}
	if p.accept("WHEN NOT MATCHED") {
		sql += " WHEN NOT MATCHED AND " + p.condition()
		p.expect("THEN INSERT")
		columns := p.tuple(p.identifier)
		p.expect("VALUES")
		sql += " THEN INSERT " + inParentheses(columns) + " VALUES " + p.row(columns)
	}
	matches := fmt.Sprintf("SELECT count(*), count(DISTINCT %[2]s.rowid) FROM %[1]s AS %[2]s JOIN %[3]s ON %[4]s WHERE %[5]s",
		table, alias, source, on, updates)
	return Statement{Kind: Merge, Table: table, SQL: sql, Matches: matches, Warehouse: true}
}

func (p *parser) condition() string {
	if p.accept("AND") {
		return "(" + p.expression() + ")"
	}
	return "TRUE"
}
