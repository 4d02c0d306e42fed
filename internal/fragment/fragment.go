// Package fragment checks the SQL that users write in a config or after --where.
package fragment

import (
	"regexp"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/fault"
)

var (
	// sqlWord takes a whole identifier, so that a $ or a final e inside one starts no string.
	sqlWord      = regexp.MustCompile(`^[A-Za-z_[:^ascii:]][\w$[:^ascii:]]*`)
	sqlString    = regexp.MustCompile(`^(?:'[^']*'|"[^"]*")`)
	escapeString = regexp.MustCompile(`(?s)^[Ee]'(?:\\.|''|[^\\'])*'`)
	dollarTag    = regexp.MustCompile(`^\$(?:[A-Za-z_[:^ascii:]][\w[:^ascii:]]*)?\$`)
)

// Check refuses SQL that would not stay inside the parentheses that a query puts around it.
func Check(sql string) error {
	depth := 0
	for rest := strings.TrimSpace(sql); rest != ""; {
		switch rest[0] {
		case ';':
			return fault.New(fault.Usage, "the SQL holds a ;", "write one expression, with no semicolon")
		case '(':
			depth++
		case ')':
			if depth--; depth < 0 {
				return fault.New(fault.Usage, "the SQL has a ) that closes nothing", "balance the parentheses")
			}
		}
		length, err := tokenLength(rest)
		if err != nil {
			return err
		}
		rest = rest[length:]
	}
	if depth > 0 {
		return fault.New(fault.Usage, "the SQL has a ( that is never closed", "balance the parentheses")
	}
	return nil
}

// Fill replaces each {name} that is outside quotes and comments.
func Fill(sql string, fill func(name string) (string, error)) (string, error) {
	var filled strings.Builder
	for sql != "" {
		length, err := tokenLength(sql)
		text := sql[:length]
		if name, _, closed := strings.Cut(sql, "}"); text == "{" && closed {
			length = len(name) + 1
			text, err = fill(name[1:])
		}
		if err != nil {
			return "", err
		}
		filled.WriteString(text)
		sql = sql[length:]
	}
	return filled.String(), nil
}

// tokenLength measures the literal, comment, word or single character with which sql starts.
func tokenLength(sql string) (int, error) {
	switch {
	case strings.HasPrefix(sql, "--"):
		if end := strings.IndexAny(sql, "\r\n"); end >= 0 {
			return end, nil
		}
		return 0, fault.New(fault.Usage, "the SQL ends in a -- comment, which would hide the rest of the query",
			"remove the comment, or write it as /* ... */")
	case strings.HasPrefix(sql, "/*"):
		return blockCommentLength(sql)
	case strings.HasPrefix(sql, "*/"):
		return 0, fault.New(fault.Usage, "the SQL has a */ that closes no comment", "remove it, or open the comment with /*")
	case strings.HasPrefix(sql, "E'"), strings.HasPrefix(sql, "e'"):
		return quotedLength(escapeString, sql, "'")
	case sql[0] == '\'', sql[0] == '"':
		return quotedLength(sqlString, sql, sql[:1])
	case sql[0] == '$':
		return dollarQuotedLength(sql)
	default:
		return max(len(sqlWord.FindString(sql)), 1), nil
	}
}

func quotedLength(literal *regexp.Regexp, sql, quote string) (int, error) {
	if found := literal.FindString(sql); found != "" {
		return len(found), nil
	}
	return 0, fault.New(fault.Usage, "the SQL has a "+quote+" that is never closed", "close it; inside quotes, write "+quote+" twice")
}

func dollarQuotedLength(sql string) (int, error) {
	tag := dollarTag.FindString(sql)
	if tag == "" {
		return 0, fault.New(fault.Usage, "the SQL has a $ outside quotes", "write the value itself: there are no parameters")
	}
	end := strings.Index(sql[len(tag):], tag)
	if end < 0 {
		return 0, fault.New(fault.Usage, "the SQL has a "+tag+" that is never closed", "end the string with "+tag)
	}
	return end + 2*len(tag), nil
}

// blockCommentLength counts nested comments, as PostgreSQL does.
func blockCommentLength(sql string) (int, error) {
	depth := 0
	for i := 0; i+1 < len(sql); i++ {
		switch sql[i : i+2] {
		case "/*":
			depth++
			i++
		case "*/":
			i++
			if depth--; depth == 0 {
				return i + 1, nil
			}
		}
	}
	return 0, fault.New(fault.Usage, "the SQL has a /* comment that is never closed", "end it with */")
}
