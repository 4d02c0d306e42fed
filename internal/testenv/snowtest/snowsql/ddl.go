package snowsql

import (
	"cmp"
	"slices"
	"strings"
)

// reservedColumns are refused as column names even in quotes.
var reservedColumns = strings.Fields("CONSTRAINT CURRENT_DATE CURRENT_ROLE CURRENT_TIME CURRENT_TIMESTAMP CURRENT_USER LOCALTIME LOCALTIMESTAMP")

func (p *parser) create() Statement {
	replace := p.oneOf("OR REPLACE")
	transient := p.accept("TRANSIENT")
	object := p.oneOf("TABLE", "VIEW", "SCHEMA", "STAGE")
	keep := p.oneOf("IF NOT EXISTS")
	if replace != "" && keep != "" {
		p.fail(syntaxError("options IF NOT EXISTS and OR REPLACE are incompatible."))
	}
	head := "CREATE" + replace + object + keep + " "
	switch {
	case object == " TABLE":
		s := p.createTable(head)
		s.Transient, s.Replaces = transient, replace != ""
		return s
	case object == " VIEW" && !transient:
		return p.createView(head)
	case object == " SCHEMA" && replace == "":
		schema := p.storedName()
		s := Statement{Kind: DDL, Table: Name{Schema: schema}, SQL: head + Quote(schema), Transient: transient}
		s.NoTimeTravel = p.accept("DATA_RETENTION_TIME_IN_DAYS =") && p.take(number) == "0"
		return s
	case object == " STAGE" && replace == "" && !transient:
		return Statement{Kind: CreateStage, Table: p.name(), Force: keep != ""}
	default:
		p.unexpected()
		return Statement{}
	}
}

func (p *parser) createTable(head string) Statement {
	s := Statement{Kind: DDL, Table: p.name(), Declared: map[string]string{}}
	s.SQL = head + s.Table.String() + " "
	switch {
	case p.at("("):
		s.SQL += p.columnDefinitions(s.Declared)
	case p.accept("CLONE"):
		s.Like, s.Clones = p.name(), true
		s.SQL += "AS SELECT * FROM " + s.Like.String()
	default:
		if p.accept("DEFAULT_DDL_COLLATION =") {
			p.collation()
		}
		p.accept("COPY GRANTS")
		p.expect("AS")
		s.SQL += "AS " + p.query()
		s.Warehouse = true
		if len(p.reads) == 1 {
			s.Like = p.reads[0]
		}
	}
	return s
}

// columnDefinitions drops keys, because Snowflake does not enforce them.
func (p *parser) columnDefinitions(declared map[string]string) string {
	p.expect("(")
	columns := p.list(func() string {
		if p.oneOf("PRIMARY KEY", "UNIQUE") == "" {
			return p.columnDefinition(declared)
		}
		p.parenthesized(p.commas(p.identifier))
		return ""
	})
	p.expect(")")
	return "(" + strings.Join(slices.DeleteFunc(columns, func(c string) bool { return c == "" }), ", ") + ")"
}

func (p *parser) columnDefinition(declared map[string]string) string {
	name := p.newColumn()
	columnType := p.dataType()
	if columnType.declared != "" {
		declared[name] = columnType.declared
	}
	if columnType.duck == "VARCHAR" && p.accept("COLLATE") {
		// A collation is only reported.
		if collation := p.take(text); collation != "" {
			declared[name] += " COLLATE " + Literal(collation)
		}
	}
	sql := Quote(name) + " " + columnType.duck + p.clause("DEFAULT", p.signed) + p.oneOf("NOT NULL")
	p.oneOf("PRIMARY KEY", "UNIQUE")
	return sql
}

func (p *parser) newColumn() string {
	name := p.storedName()
	if slices.Contains(reservedColumns, name) {
		p.fail(syntaxError("invalid column definition name '" + name + "' (ANSI reserved)"))
	}
	return name
}

func (p *parser) collation() {
	if p.take(text) != "" {
		p.fail(syntaxError("the test server has only the empty collation"))
	}
}

func (p *parser) createView(head string) Statement {
	view := p.name()
	p.accept("COPY GRANTS")
	p.expect("AS")
	if len(p.binds) > 0 {
		p.fail(syntaxError("Bind variables not allowed in view and UDF definitions."))
	}
	return Statement{Kind: DDL, Table: view, SQL: head + view.String() + " AS " + p.query()}
}

func (p *parser) alterTable() Statement {
	head := "ALTER TABLE" + p.oneOf("IF EXISTS") + " "
	s := Statement{Kind: DDL, Table: p.name(), Declared: map[string]string{}}
	s.SQL = head + s.Table.String()
	switch {
	case p.accept("ADD COLUMN"):
		s.SQL += " ADD COLUMN" + p.oneOf("IF NOT EXISTS") + " " + p.columnDefinition(s.Declared)
	case p.accept("DROP COLUMN"):
		s.SQL += " DROP COLUMN" + p.oneOf("IF EXISTS") + " " + p.identifier()
	case p.accept("RENAME TO"):
		to := p.name()
		if to.Schema != s.Table.Schema {
			p.fail(syntaxError("the test server moves no table to another schema"))
		}
		s.SQL += " RENAME TO " + Quote(to.Object)
	case p.accept("RENAME COLUMN"):
		s.SQL += " RENAME COLUMN " + p.identifier()
		p.expect("TO")
		s.SQL += " TO " + Quote(p.newColumn())
	default:
		p.expect("ALTER COLUMN")
		s.Retyped = p.storedName()
		p.expect("SET DATA TYPE")
		to := p.dataType()
		if p.accept("COLLATE") {
			p.collation()
		}
		s.Declared[s.Retyped] = cmp.Or(to.declared, Declared(to.duck))
		s.SQL += " ALTER COLUMN " + Quote(s.Retyped) + " SET DATA TYPE " + to.duck
	}
	return s
}

func (p *parser) drop() Statement {
	if p.accept("SCHEMA") {
		head := "DROP SCHEMA" + p.oneOf("IF EXISTS") + " "
		schema := p.storedName()
		p.accept("CASCADE") // Snowflake's default
		return Statement{Kind: DropSchema, Table: Name{Schema: schema}, SQL: head + Quote(schema) + " CASCADE"}
	}
	object := p.oneOf("TABLE", "VIEW")
	if object == "" {
		p.unexpected()
	}
	head := "DROP" + object + p.oneOf("IF EXISTS") + " "
	table := p.name()
	return Statement{Kind: DDL, Table: table, SQL: head + table.String()}
}
