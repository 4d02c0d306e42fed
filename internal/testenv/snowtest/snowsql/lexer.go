package snowsql

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

type tokenKind int

const (
	end tokenKind = iota
	word
	quoted
	number
	text
	symbol
)

// token holds a word in upper case, and a quoted name or a text without its quotes.
type token struct {
	kind  tokenKind
	value string
}

var (
	wordPattern   = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_$]*`)
	numberPattern = regexp.MustCompile(`^\d+(\.\d+)?([eE][-+]?\d+)?`)
	symbolPattern = regexp.MustCompile(`^(\$1|::|\|\||<>|!=|<=|>=|=>|[-+*/%(),.:;=<>?\[\]])`)
	escapePattern = regexp.MustCompile(`^(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|[0-3][0-7]{2}|[bfnrt])`)
)

func tokenize(sql string) ([]token, error) {
	var tokens []token
	for {
		sql = strings.TrimLeft(sql, " \t\r\n")
		if strings.HasPrefix(sql, "/*") && strings.Contains(sql, "*/") {
			_, sql, _ = strings.Cut(sql, "*/")
			continue
		}
		if strings.HasPrefix(sql, "--") || strings.HasPrefix(sql, "//") {
			_, sql, _ = strings.Cut(sql, "\n")
			continue
		}
		if sql == "" {
			return tokens, nil
		}
		next, size := scan(sql)
		if size == 0 {
			return nil, syntaxError(fmt.Sprintf("parse error near %.20q", sql))
		}
		tokens, sql = append(tokens, next), sql[size:]
	}
}

// scan returns the first token and its length, which is zero if there is none.
func scan(sql string) (token, int) {
	switch sql[0] {
	case '"':
		return scanQuoted(sql, quoted)
	case '\'':
		return scanQuoted(sql, text)
	}
	if found := wordPattern.FindString(sql); found != "" {
		return token{word, strings.ToUpper(found)}, len(found)
	}
	if found := numberPattern.FindString(sql); found != "" {
		return token{number, found}, len(found)
	}
	found := symbolPattern.FindString(sql)
	return token{symbol, found}, len(found)
}

func scanQuoted(sql string, kind tokenKind) (token, int) {
	var b strings.Builder
	for i := 1; i < len(sql); i++ {
		more := i+1 < len(sql)
		switch c := sql[i]; {
		case c == '\\' && kind == text && more:
			value, size := unescape(sql[i+1:])
			b.WriteString(value)
			i += size
		case c != sql[0]:
			b.WriteByte(c)
		case more && sql[i+1] == c:
			b.WriteByte(c)
			i++
		default:
			return token{kind, b.String()}, i + 1
		}
	}
	return token{}, 0
}

// unescape reads what follows a backslash. Snowflake drops the backslash of an escape that it does not know.
func unescape(sql string) (string, int) {
	if known := escapePattern.FindString(sql); known != "" {
		if r, _, _, err := strconv.UnquoteChar(`\`+known, 0); err == nil {
			return string(r), len(known)
		}
	}
	if sql[0] == '0' {
		return "\x00", 1
	}
	return sql[:1], 1
}

func syntaxError(detail string) *Error {
	return &Error{Code: 1003, State: "42000", Message: "SQL compilation error: " + detail}
}
