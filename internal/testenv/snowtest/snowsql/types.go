package snowsql

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

type dataType struct {
	duck string
	// declared is set if Declared cannot tell the type from DuckDB's.
	declared string
}

var plainTypes = map[string]string{"BOOLEAN": "BOOLEAN", "FLOAT": "DOUBLE", "DOUBLE": "DOUBLE", "DATE": "DATE", "VARIANT": "JSON"}

var synonyms = map[string]string{"TEXT": "VARCHAR", "TIMESTAMP": "TIMESTAMP_NTZ", "TIMESTAMPTZ": "TIMESTAMP_TZ"}

// localTime is another spelling of TIMESTAMPTZ, by which a cast to TIMESTAMP_LTZ can be recognised.
const localTime = "TIMESTAMP WITH TIME ZONE"

// sizedTypes gives DuckDB's type, and Snowflake's default and largest size.
var sizedTypes = map[string]struct {
	duck           string
	usual, largest int
}{
	"VARCHAR":       {"VARCHAR", 16777216, 134217728},
	"BINARY":        {"BLOB", 8388608, 67108864},
	"TIME":          {"TIME", 9, 9},
	"TIMESTAMP_NTZ": {"TIMESTAMP", 9, 9},
	"TIMESTAMP_TZ":  {"TIMESTAMPTZ", 9, 9},
	"TIMESTAMP_LTZ": {localTime, 9, 9},
}

func (p *parser) dataType() dataType {
	name := p.take(word)
	name = cmp.Or(synonyms[name], name)
	if duck, ok := plainTypes[name]; ok {
		return dataType{duck: duck}
	}
	if sized, ok := sizedTypes[name]; ok {
		size := sized.usual
		if p.accept("(") {
			size = p.size(sized.largest)
			p.expect(")")
		}
		return dataType{duck: sized.duck, declared: fmt.Sprintf("%s(%d)", name, size)}
	}
	switch name {
	case "NUMBER", "DECIMAL", "NUMERIC":
		return p.numberType()
	case "SMALLINT", "INT", "INTEGER", "BIGINT":
		return dataType{duck: wholeNumber}
	default:
		p.fail(&Error{Code: 2040, State: "42601", Message: "SQL compilation error: Unsupported data type '" + name + "'."})
		return dataType{}
	}
}

// wholeNumber stands for NUMBER(38,0). It is as exact as DuckDB's widest decimal, and much faster.
const wholeNumber = "HUGEINT"

func (p *parser) numberType() dataType {
	const digits = 38
	precision, scale := digits, 0
	if p.accept("(") {
		precision = p.size(digits)
		if p.accept(",") {
			scale = p.size(min(precision, digits-1))
		}
		p.expect(")")
	}
	if precision == digits && scale == 0 {
		return dataType{duck: wholeNumber}
	}
	return dataType{duck: fmt.Sprintf("DECIMAL(%d,%d)", precision, scale)}
}

func (p *parser) size(largest int) int {
	n, err := strconv.Atoi(p.take(number))
	if err != nil || n > largest {
		p.fail(syntaxError(fmt.Sprintf("a size, precision or scale must be at most %d here", largest)))
	}
	return n
}

func cast(value string, to dataType) string {
	if to.duck == "VARCHAR" && !isText(value) {
		return fill(plainText, []string{value})
	}
	return "CAST(" + value + " AS " + to.duck + ")"
}

var declaredTypes = map[string]string{
	"DOUBLE": "FLOAT", "JSON": "VARIANT", "VARCHAR": "VARCHAR(16777216)", "UUID": "VARCHAR(36)",
	"BLOB": "BINARY(8388608)", "TIME": "TIME(9)", "TIMESTAMP": "TIMESTAMP_NTZ(9)",
	"TIMESTAMP WITH TIME ZONE": "TIMESTAMP_TZ(9)",
}

// Declared returns Snowflake's name for a DuckDB type.
func Declared(duck string) string {
	if strings.HasSuffix(duck, "INT") || strings.HasSuffix(duck, "INTEGER") {
		return "NUMBER(38,0)"
	}
	return cmp.Or(declaredTypes[duck], strings.Replace(duck, "DECIMAL", "NUMBER", 1))
}

// isText spares the commonest casts, out of a VARIANT, from being evaluated more than once.
func isText(value string) bool { return strings.HasPrefix(value, "json_extract_string(") }
