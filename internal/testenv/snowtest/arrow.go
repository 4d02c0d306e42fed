package snowtest

import (
	"bytes"
	"database/sql"
	"errors"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// arrowFields lays a result out for Arrow, Snowflake's usual format. It reports false if a column's
// type is one that the server sends only as JSON.
func arrowFields(columns []column) ([]arrow.Field, bool) {
	fields := make([]arrow.Field, len(columns))
	for i, c := range columns {
		fields[i] = arrow.Field{Name: c.Name, Nullable: true}
		switch c.Type {
		case "text", "variant":
			fields[i].Type = arrow.BinaryTypes.String
		case "fixed":
			fields[i].Type = &arrow.Decimal128Type{Precision: c.Precision, Scale: c.Scale}
		case "real":
			fields[i].Type = arrow.PrimitiveTypes.Float64
		case "boolean":
			fields[i].Type = arrow.FixedWidthTypes.Boolean
		default:
			return nil, false
		}
	}
	return fields, true
}

func encodeArrow(fields []arrow.Field, rows [][]sql.NullString) ([]byte, error) {
	if len(rows) == 0 {
		return nil, nil
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(narrowed(fields, rows), nil))
	defer builder.Release()
	for _, row := range rows {
		for i, cell := range row {
			if err := appendCell(builder.Field(i), cell); err != nil {
				return nil, err
			}
		}
	}
	batch := builder.NewRecordBatch()
	defer batch.Release()

	var out bytes.Buffer
	writer := ipc.NewWriter(&out, ipc.WithSchema(batch.Schema()))
	err := errors.Join(writer.Write(batch), writer.Close())
	return out.Bytes(), err
}

// narrowed gives each whole number the narrowest type that fits these rows, as Snowflake does.
func narrowed(fields []arrow.Field, rows [][]sql.NullString) []arrow.Field {
	fields = slices.Clone(fields)
	for i, field := range fields {
		if number, ok := field.Type.(*arrow.Decimal128Type); !ok || number.Scale != 0 {
			continue
		}
		types := arrow.PrimitiveTypes
		for _, narrow := range []arrow.DataType{types.Int8, types.Int16, types.Int32, types.Int64} {
			overflows := func(row []sql.NullString) bool {
				_, err := strconv.ParseInt(row[i].String, 10, narrow.(arrow.FixedWidthDataType).BitWidth())
				return row[i].Valid && err != nil
			}
			if !slices.ContainsFunc(rows, overflows) {
				fields[i].Type = narrow
				break
			}
		}
	}
	return fields
}

func appendCell(to array.Builder, cell sql.NullString) error {
	if !cell.Valid {
		to.AppendNull()
		return nil
	}
	switch to := to.(type) {
	case *array.StringBuilder:
		to.Append(cell.String)
	case *array.Decimal128Builder: // Arrow's own parser goes through a float
		unscaled, ok := new(big.Int).SetString(strings.Replace(cell.String, ".", "", 1), 10)
		if !ok {
			return errors.New("not a decimal: " + cell.String)
		}
		to.Append(decimal128.FromBigInt(unscaled))
	default:
		return to.AppendValueFromString(strings.Replace(cell.String, "-nan", "nan", 1))
	}
	return nil
}
