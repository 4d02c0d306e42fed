package snowsql

import (
	"fmt"
	"slices"
	"strings"
)

// reserved words are names only in quotes.
var reserved = strings.Fields(`ALL ALTER AND ANY AS BETWEEN BY CASE CAST CHECK COLUMN CONNECT CONSTRAINT CREATE CROSS
	CURRENT CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP CURRENT_USER DELETE DISTINCT DROP ELSE EXCEPT EXISTS FALSE
	FOLLOWING FOR FROM FULL GRANT GROUP HAVING ILIKE IN INCREMENT INNER INSERT INTERSECT INTO IS JOIN LATERAL LEFT LIKE
	LOCALTIME LOCALTIMESTAMP MINUS NATURAL NOT NULL OF ON OR ORDER QUALIFY REGEXP REVOKE RIGHT RLIKE ROW ROWS SAMPLE
	SELECT SET SOME START TABLE TABLESAMPLE THEN TO TRIGGER TRUE TRY_CAST UNION UNIQUE UPDATE USING VALUES WHEN
	WHENEVER WHERE WITH`)

// parser writes DuckDB's SQL as it reads. Its first error ends the input, so rules need not check for one.
type parser struct {
	tokens []token
	binds  []string
	err    *Error

	// scope restricts the functions that may be called.
	scope scope
	// named are the tables of WITH clauses.
	named []string
	// reads are the tables read so far.
	reads []Name
	// selected are the items of the SELECT that ended last.
	selected []string
	// notLocal is for Statement.NotLocal.
	notLocal []string
}

type scope int

const (
	anywhere scope = iota
	inValues
	inCopy
)

// Translate parses one statement, and puts the binds in place of its question marks.
func Translate(sql string, binds []string) (Statement, error) {
	tokens, err := tokenize(sql)
	if err != nil {
		return Statement{}, err
	}
	p := &parser{tokens: tokens, binds: binds}
	statement := p.statement()
	p.accept(";")
	if len(p.tokens) > 0 {
		p.unexpected()
	}
	if len(p.binds) > 0 {
		p.fail(syntaxError("more values are bound than the statement uses"))
	}
	if p.err != nil {
		return Statement{}, p.err
	}
	statement.NotLocal = p.notLocal
	return statement, nil
}

func (p *parser) statement() Statement {
	switch {
	case p.accept("BEGIN"):
		p.accept("TRANSACTION")
		return Statement{Kind: Begin}
	case p.accept("COMMIT"):
		return Statement{Kind: Commit}
	case p.accept("ROLLBACK"):
		return Statement{Kind: Rollback}
	case p.accept("INSERT INTO"):
		return p.insert()
	case p.accept("UPDATE"):
		return p.update()
	case p.accept("DELETE FROM"):
		return p.delete()
	case p.accept("MERGE INTO"):
		return p.merge()
	case p.accept("TRUNCATE"):
		p.accept("TABLE")
		table := p.name()
		return Statement{Kind: Truncate, Table: table, SQL: "DELETE FROM " + table.String()}
	case p.accept("COPY INTO"):
		return p.copyInto()
	case p.accept("PUT"):
		return p.put()
	case p.accept("LIST"):
		return Statement{Kind: List, Location: p.location()}
	case p.accept("REMOVE"):
		return Statement{Kind: Remove, Location: p.location()}
	case p.accept("DESCRIBE STAGE"):
		return Statement{Kind: DescribeStage, Table: p.stageName()}
	case p.accept("DESCRIBE TABLE"):
		return Statement{Kind: Describe, Table: p.name()}
	case p.accept("SHOW VIEWS LIKE"):
		pattern := p.take(text)
		p.expect("IN SCHEMA")
		return Statement{Kind: ShowViews, Table: Name{Schema: p.storedName(), Object: pattern}}
	case p.accept("SHOW TABLES LIKE"):
		pattern := p.take(text)
		p.expect("IN SCHEMA")
		return Statement{Kind: ShowTables, Table: Name{Schema: p.storedName(), Object: pattern}}
	case p.accept("CREATE"):
		return p.create()
	case p.accept("ALTER TABLE"):
		return p.alterTable()
	case p.accept("DROP"):
		return p.drop()
	default:
		return p.controlOrQuery()
	}
}

func (p *parser) peek(ahead int) token {
	if ahead < len(p.tokens) {
		return p.tokens[ahead]
	}
	return token{}
}

// at reports whether the space-separated keywords and symbols come next.
func (p *parser) at(phrase string) bool {
	for i, want := range strings.Fields(phrase) {
		if next := p.peek(i); next.value != want || (next.kind != word && next.kind != symbol) {
			return false
		}
	}
	return true
}

func (p *parser) accept(phrase string) bool {
	if !p.at(phrase) {
		return false
	}
	p.tokens = p.tokens[len(strings.Fields(phrase)):]
	return true
}

// oneOf takes the first of the phrases that comes next, and returns it after a space, or nothing.
func (p *parser) oneOf(phrases ...string) string {
	for _, phrase := range phrases {
		if p.accept(phrase) {
			return " " + phrase
		}
	}
	return ""
}

func (p *parser) expect(phrase string) {
	if !p.accept(phrase) {
		p.unexpected()
	}
}

// take returns the value of the next token, which must be of a kind.
func (p *parser) take(kind tokenKind) string {
	next := p.peek(0)
	if next.kind != kind {
		p.unexpected()
		return ""
	}
	p.tokens = p.tokens[1:]
	return next.value
}

// clause translates an optional keyword and what follows it.
func (p *parser) clause(phrase string, rule func() string) string {
	if !p.accept(phrase) {
		return ""
	}
	return " " + phrase + " " + rule()
}

func (p *parser) list(rule func() string) []string {
	items := []string{rule()}
	for p.accept(",") {
		items = append(items, rule())
	}
	return items
}

// commas makes a rule for a list of what another rule reads.
func (p *parser) commas(rule func() string) func() string {
	return func() string { return strings.Join(p.list(rule), ", ") }
}

func (p *parser) parenthesized(rule func() string) string {
	p.expect("(")
	inner := rule()
	p.expect(")")
	return "(" + inner + ")"
}

func (p *parser) fail(err *Error) {
	if p.err == nil {
		p.err = err
	}
	p.tokens = nil
}

func (p *parser) unexpected() {
	found := p.peek(0).value
	if len(p.tokens) == 0 {
		found = "<EOF>"
	}
	p.fail(syntaxError(fmt.Sprintf("syntax error: unexpected '%s'.", found)))
}

func (p *parser) atIdentifier() bool {
	next := p.peek(0)
	return next.kind == quoted || (next.kind == word && !slices.Contains(reserved, next.value))
}

// storedName reads an identifier and returns it as DuckDB stores it.
func (p *parser) storedName() string {
	if !p.atIdentifier() {
		p.unexpected()
		return ""
	}
	return stored(p.take(p.peek(0).kind))
}

func (p *parser) identifier() string { return Quote(p.storedName()) }

// name reads a name, which must be qualified because a session has no current schema.
func (p *parser) name() Name {
	schema := p.storedName()
	if !p.accept(".") {
		p.fail(&Error{Code: 90106, State: "22000", Message: "This session does not have a current schema. Use a qualified name."})
	}
	return Name{Schema: schema, Object: p.storedName()}
}

// alias reads an optional alias and returns it quoted.
func (p *parser) alias() string {
	if p.accept("AS") || (p.atIdentifier() && !p.at("LIMIT")) {
		return p.identifier()
	}
	return ""
}

func as(alias string) string {
	if alias == "" {
		return ""
	}
	return " AS " + alias
}
