package snowsql

import (
	"fmt"
	"slices"
	"strings"
)

// A function is looked up by its name and number of arguments. In its translation, %[n]s is argument n.
var functions = map[string]string{
	"ABS/1":        "abs(%s)",
	"FLOOR/1":      "floor(%s)",
	"MOD/2":        "((%s) %% (%s))",
	"NULLIF/2":     "nullif(%s, %s)",
	"IFF/3":        "CASE WHEN %s THEN %s ELSE %s END",
	"GREATEST/2":   "CASE WHEN %[1]s >= %[2]s THEN %[1]s WHEN %[1]s < %[2]s THEN %[2]s END",
	"LEAST/2":      "CASE WHEN %[1]s <= %[2]s THEN %[1]s WHEN %[1]s > %[2]s THEN %[2]s END",
	"LENGTH/1":     "length(%s)",
	"LOWER/1":      "lower(%s)",
	"UPPER/1":      "upper(%s)",
	"REPLACE/3":    "replace(%s, %s, %s)",
	"PARSE_JSON/1": "CAST(CAST(%s AS VARCHAR) AS JSON)",
	"TO_JSON/1":    "snowtest_to_json(CAST(%s AS VARCHAR))",
	"TO_VARCHAR/1": plainText,

	"CONVERT_TIMEZONE/3": "timezone(%[2]s, timezone(%[1]s, %[3]s))",
}

// formatted are the functions whose constant argument picks the translation.
var formatted = map[string]string{
	"TO_VARCHAR 'YYYY-MM-DD'":                "strftime(%s, '%%Y-%%m-%%d')",
	"TO_VARCHAR 'HH24:MI:SS.FF6'":            "strftime(DATE '1970-01-01' + %s, '%%H:%%M:%%S.%%f')",
	"TO_VARCHAR 'YYYY-MM-DD HH24:MI:SS.FF6'": "strftime(%s, '%%Y-%%m-%%d %%H:%%M:%%S.%%f')",
	"TO_VARCHAR 'S9.0000000000000000EEEEE'":  "printf('%%+.16E', CAST(%s AS DOUBLE))",
	"TO_BINARY 'HEX'":                        "unhex(%s)",
	"HEX_ENCODE 0":                           "lower(hex(%s))",
	"CONVERT_TIMEZONE 'UTC'":                 "make_timestamp(epoch_us(%s))",
}

// plainText drops a float's later digits, as Snowflake's default format does.
const plainText = "CASE WHEN typeof(%[1]s) = 'DOUBLE' " +
	"THEN replace(printf('%%.10g', TRY_CAST(CAST(%[1]s AS VARCHAR) AS DOUBLE)), 'nan', 'NaN') " +
	"ELSE CAST(%[1]s AS VARCHAR) END"

var (
	aggregates = []string{"COUNT", "SUM", "MIN", "MAX"}
	windows    = []string{"ROW_NUMBER", "LAG", "LEAD"}
	copyAllows = []string{"PARSE_JSON", "TO_BINARY", "TO_VARCHAR", "CONVERT_TIMEZONE", "NULLIF", "IFF"}
)

func (p *parser) call() string {
	name := p.take(word)
	p.checkScope(name)
	p.expect("(")
	if slices.Contains(aggregates, name) || slices.Contains(windows, name) {
		return p.aggregate(name)
	}
	args := p.list(p.expression)
	p.expect(")")

	if name == "COALESCE" && len(args) > 1 {
		return "coalesce(" + strings.Join(args, ", ") + ")"
	}
	if format, ok := functions[fmt.Sprintf("%s/%d", name, len(args))]; ok {
		return fill(format, args)
	}
	if name == "CONVERT_TIMEZONE" {
		slices.Reverse(args)
	}
	if format, ok := formatted[name+" "+args[len(args)-1]]; ok && len(args) == 2 {
		return fmt.Sprintf(format, args[0])
	}
	p.fail(&Error{Code: 2140, State: "42601", Message: "SQL compilation error: Unknown function " + name + ", or unknown arguments"})
	return ""
}

func fill(format string, args []string) string {
	values := make([]any, len(args))
	for i, arg := range args {
		values[i] = "(" + arg + ")"
	}
	return fmt.Sprintf(format, values...)
}

func (p *parser) checkScope(function string) {
	switch {
	case p.scope == inCopy && !slices.Contains(copyAllows, function):
		p.fail(&Error{Code: 2300, State: "0A000", Message: "SQL Compilation error: Function '" + function + "' not supported within a COPY"})
	case p.scope == inValues && function == "PARSE_JSON":
		p.fail(&Error{Code: 2014, State: "22000", Message: "SQL compilation error: Invalid expression [PARSE_JSON] in VALUES clause"})
	}
}

func (p *parser) aggregate(name string) string {
	sql := name + "("
	switch {
	case name == "COUNT" && p.accept("*"):
		sql += "*"
	case name != "ROW_NUMBER":
		sql += p.oneOf("DISTINCT") + " " + p.expression()
	}
	p.expect(")")
	sql += ")"
	if !p.accept("OVER (") {
		return sql
	}
	sql += " OVER (" + p.clause("PARTITION BY", p.commas(p.expression))
	order := p.clause("ORDER BY", p.commas(p.ordering))
	if order == "" && slices.Contains(windows, name) {
		p.fail(syntaxError("Window function type [" + name + "] requires ORDER BY in window specification."))
	}
	p.expect(")")
	return sql + order + ")"
}
