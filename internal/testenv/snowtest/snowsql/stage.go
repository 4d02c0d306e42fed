package snowsql

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

const maxFiles = 1000

var locationPattern = regexp.MustCompile(`^@((?:"[^"]*"|[^"/])+)(?:/(.*))?$`)

// location reads the quoted form of a stage path, which is the one that allows any name.
func (p *parser) location() Location {
	parts := locationPattern.FindStringSubmatch(p.take(text))
	if parts == nil || slices.Contains(strings.Split(parts[2], "/"), "..") {
		p.fail(syntaxError("invalid stage location"))
		return Location{}
	}
	tokens, err := tokenize(parts[1])
	inner := &parser{tokens: tokens}
	stage := inner.stageName()
	if err != nil || inner.err != nil || len(inner.tokens) > 0 {
		p.fail(syntaxError("invalid stage name " + parts[1]))
	}
	return Location{Stage: stage, Path: parts[2]}
}

// stageName may begin with a database, which then counts as a part of the schema's name.
func (p *parser) stageName() Name {
	name := p.name()
	if p.accept(".") {
		return Name{Schema: name.Schema + "." + name.Object, Object: p.storedName()}
	}
	return name
}

func (p *parser) put() Statement {
	source, isFile := strings.CutPrefix(p.take(text), "file://")
	if !isFile {
		p.fail(syntaxError("PUT needs a file:// source"))
	}
	s := Statement{Kind: Put, Source: source, Location: p.location(), Compress: true, Parallel: 4}
	for {
		switch {
		case p.accept("PARALLEL ="):
			s.Parallel = p.size(99)
		case p.accept("AUTO_COMPRESS ="):
			s.Compress = p.boolean()
		case p.accept("OVERWRITE ="):
			s.Force = p.boolean()
		default:
			return s
		}
	}
}

func (p *parser) boolean() bool {
	if p.accept("TRUE") {
		return true
	}
	p.expect("FALSE")
	return false
}

func (p *parser) copyInto() Statement {
	s := Statement{Kind: Copy, Table: p.name(), Warehouse: true}
	columns := p.parenthesized(p.commas(p.identifier))
	p.expect("FROM ( SELECT")
	p.scope = inCopy
	s.SQL = "INSERT INTO " + s.Table.String() + " " + columns + " SELECT " + p.commas(p.expression)()
	p.expect("FROM")
	s.Location = p.location()
	p.expect(")")

	if p.accept("FILES = (") {
		s.Files = p.list(func() string { return p.take(text) })
		p.expect(")")
	}
	if len(s.Files) > maxFiles {
		p.fail(syntaxError("FILES names more than 1000 files"))
	}
	p.fileFormat()
	for {
		switch {
		case p.accept("FORCE ="):
			s.Force = p.boolean()
		case p.accept("ON_ERROR = ABORT_STATEMENT"):
		default:
			return s
		}
	}
}

// exactFormat is the only format that the server reads. Under any other, Snowflake changes some values.
var exactFormat = map[string]string{"TYPE": "PARQUET", "BINARY_AS_TEXT": "FALSE", "USE_LOGICAL_TYPE": "TRUE", "NULL_IF": ""}

func (p *parser) fileFormat() {
	p.expect("FILE_FORMAT = (")
	options := map[string]string{}
	for p.peek(0).kind == word {
		name := p.take(word)
		p.expect("=")
		options[name] = ""
		if !p.accept("( )") {
			options[name] = p.take(word)
		}
	}
	p.expect(")")
	delete(options, "USE_VECTORIZED_SCANNER")
	if !maps.Equal(options, exactFormat) {
		p.fail(syntaxError("the test server reads only TYPE = PARQUET BINARY_AS_TEXT = FALSE NULL_IF = () USE_LOGICAL_TYPE = TRUE"))
	}
}
