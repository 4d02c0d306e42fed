package snowsql

import (
	"slices"
	"strings"
)

func (p *parser) atQuery() bool { return p.at("SELECT") || p.at("WITH") }

func (p *parser) query() string {
	sql := p.clause("WITH", p.commas(p.namedQuery)) + p.queryTerm()
	for {
		operator := p.oneOf("UNION ALL", "UNION", "EXCEPT", "INTERSECT")
		if operator == "" {
			break
		}
		sql += operator + p.queryTerm()
	}
	count := func() string { return p.take(number) }
	sql += p.clause("ORDER BY", p.commas(p.ordering))
	if limit := p.clause("LIMIT", count); limit != "" {
		sql += limit + p.clause("OFFSET", count)
	}
	return sql
}

func (p *parser) namedQuery() string {
	name := p.identifier()
	p.named = append(p.named, name)
	p.expect("AS")
	return name + " AS " + p.parenthesized(p.query)
}

func (p *parser) ordering() string {
	return p.expression() + p.oneOf("ASC", "DESC") + p.oneOf("NULLS FIRST", "NULLS LAST")
}

func (p *parser) queryTerm() string {
	if p.at("(") {
		return " " + p.parenthesized(p.query)
	}
	p.expect("SELECT")
	distinct, items := p.oneOf("DISTINCT"), p.list(p.selectItem)
	defer func() { p.selected = items }()
	return " SELECT" + distinct + " " + strings.Join(items, ", ") +
		p.clause("FROM", p.commas(p.joins)) +
		p.clause("WHERE", p.expression) +
		p.clause("GROUP BY", p.commas(p.expression)) +
		p.clause("HAVING", p.expression) +
		p.clause("QUALIFY", p.expression)
}

func (p *parser) selectItem() string {
	if p.accept("*") {
		return "*" + p.clause("REPLACE", func() string { return p.parenthesized(p.commas(p.selectItem)) })
	}
	if p.peek(1) == (token{symbol, "."}) && p.peek(2) == (token{symbol, "*"}) {
		table := p.identifier()
		p.expect(". *")
		return table + ".*"
	}
	return p.expression() + as(p.alias())
}

func (p *parser) joins() string {
	sql := p.source()
	for {
		if p.accept("CROSS JOIN") {
			sql += " CROSS JOIN " + p.source()
			continue
		}
		join := p.oneOf("JOIN", "INNER JOIN", "LEFT JOIN", "LEFT OUTER JOIN", "RIGHT JOIN", "FULL JOIN", "FULL OUTER JOIN")
		if join == "" {
			return sql
		}
		sql += join + " " + p.source()
		p.expect("ON")
		sql += " ON " + p.expression()
	}
}

func (p *parser) source() string {
	switch {
	case p.accept("TABLE ( FLATTEN ( INPUT =>"):
		array := p.expression()
		p.expect(") )")
		p.reads = append(p.reads, Name{})
		return `(SELECT unnest(CAST(` + array + ` AS JSON[])) AS "VALUE")` + as(p.alias())
	case p.at("("):
		return p.parenthesized(p.query) + as(p.alias())
	case p.peek(1) != (token{symbol, "."}) && slices.Contains(p.named, Quote(stored(p.peek(0).value))):
		return p.identifier() + as(p.alias())
	default:
		table := p.name()
		p.reads = append(p.reads, table)
		return table.String() + as(p.alias())
	}
}
