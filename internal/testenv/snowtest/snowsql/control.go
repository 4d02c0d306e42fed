package snowsql

// controlOrQuery reads the statements about the session and the catalog, and takes any other for a query.
func (p *parser) controlOrQuery() Statement {
	switch {
	case p.accept("ALTER SESSION SET AUTOCOMMIT ="):
		return Statement{Kind: SetAutocommit, Value: p.take(word)}
	case p.accept("SELECT CURRENT_TRANSACTION ( )"):
		return Statement{Kind: CurrentTransaction}
	case p.accept("SELECT CURRENT_REGION ( ) , CURRENT_ACCOUNT ( ) , CURRENT_DATABASE ( )"):
		return Statement{Kind: CurrentAccount}
	case p.accept("SELECT SYSTEM$ABORT_TRANSACTION ("):
		id := p.take(number)
		p.expect(")")
		return Statement{Kind: AbortTransaction, Value: id}
	case p.accept("SELECT GET_DDL ("):
		p.expectText("TABLE")
		p.expect(",")
		tokens, _ := tokenize(p.take(text)) // no tokens make no name
		inner := &parser{tokens: tokens}
		table := inner.name()
		if inner.err != nil {
			p.fail(inner.err)
		}
		p.expect(")")
		return Statement{Kind: GetDDL, Table: table}
	case p.accept("SHOW PARAMETERS LIKE"):
		p.expectText("DEFAULT_METADATA_WRITE_FORMAT")
		if p.accept("IN DATABASE") {
			return Statement{Kind: ShowWriteFormat}
		}
		p.expect("IN SCHEMA")
		return Statement{Kind: ShowWriteFormat, Table: Name{Schema: p.storedName()}}
	default:
		sql := p.query()
		return Statement{Kind: Select, SQL: sql, Warehouse: len(p.reads) > 0}
	}
}

func (p *parser) expectText(want string) {
	if p.take(text) != want {
		p.fail(syntaxError("the test server knows only '" + want + "' here"))
	}
}
