package snowtest

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/duckdb/duckdb-go/v2"
)

var stringOrNumber = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*`)

// variantText is TO_JSON. A number that has an exponent, or is too long for a decimal, is a double,
// and is printed with 16 digits.
func variantText(document string) string {
	const decimalDigits = 38
	return stringOrNumber.ReplaceAllStringFunc(document, func(token string) string {
		whole, fraction, _ := strings.Cut(strings.TrimLeft(token, "-0"), ".")
		if token[0] == '"' || !strings.ContainsAny(token, "eE") && len(whole+strings.TrimRight(fraction, "0")) <= decimalDigits {
			return token
		}
		f, _ := strconv.ParseFloat(token, 64)
		return strconv.FormatFloat(f, 'e', 15, 64)
	})
}

type toJSON struct{ text duckdb.TypeInfo }

func (f toJSON) Config() duckdb.ScalarFuncConfig {
	return duckdb.ScalarFuncConfig{InputTypeInfos: []duckdb.TypeInfo{f.text}, ResultTypeInfo: f.text}
}

func (toJSON) Executor() duckdb.ScalarFuncExecutor {
	return duckdb.ScalarFuncExecutor{RowExecutor: func(values []driver.Value) (any, error) {
		document, _ := values[0].(string)
		return variantText(document), nil
	}}
}

// registerToJSON makes the function known to all of the database's connections.
func registerToJSON(db *sql.DB) error {
	text, err := duckdb.NewTypeInfo(duckdb.TYPE_VARCHAR)
	if err != nil {
		return err
	}
	conn, err := db.Conn(context.Background())
	if err != nil {
		return err
	}
	return errors.Join(duckdb.RegisterScalarUDF(conn, "snowtest_to_json", toJSON{text}), conn.Close())
}
