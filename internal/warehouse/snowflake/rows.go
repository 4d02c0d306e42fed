package snowflake

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/snowflakedb/gosnowflake/v2"

	"github.com/tidemark-dev/tidemark/internal/fault"
)

// rowReader gives a result of texts, integers and floats as text, whether Snowflake sent it as Arrow or as JSON.
// It reads the result's chunks one by one, as they download. The driver's own rows would hold ten
// chunks of up to 160 MB, with an interface for every cell.
type rowReader struct {
	// each reports whether to go on.
	each    func(cells [][]byte) bool
	buffers [][]byte
	// cells is the current row, with nil for NULL.
	cells [][]byte
	rows  int64
	// repeated is how many of the next rows were given before their chunk was cut.
	repeated int64
	stopped  bool
}

func readRows(ctx context.Context, result gosnowflake.ArrowStreamLoader, each func(cells [][]byte) bool) error {
	width := len(result.RowTypes())
	r := &rowReader{each: each, buffers: make([][]byte, width), cells: make([][]byte, width)}
	format, ok := result.(gosnowflake.QueryResultFormatProvider)
	isArrow := ok && strings.EqualFold(format.QueryResultFormat(), "arrow")
	for i, column := range result.RowTypes() {
		r.buffers[i] = []byte{} // not nil, so that an empty text is not taken for NULL
		kind := strings.ToLower(column.Type)
		// JSON may round a float.
		exact := kind == "text" || kind == "fixed" && column.Scale == 0 || kind == "real" && (isArrow || result.TotalRows() == 0)
		if !exact {
			return fault.New(fault.Setup, fmt.Sprintf("the column %s arrived as %s, not as text or an integer, or a float in Arrow", column.Name, column.Type), reportIt)
		}
	}
	decode := r.readJSON
	if isArrow {
		decode = r.readArrow
	}
	for _, row := range result.JSONData() {
		r.emitTexts(row)
	}
	chunks, err := result.GetBatches()
	for i := 0; err == nil && !r.stopped && i < len(chunks); i++ {
		err = r.readChunk(ctx, &chunks[i], decode)
	}
	if err == nil && !r.stopped && r.rows != result.TotalRows() {
		return fmt.Errorf("%d of a result's %d rows arrived", r.rows, result.TotalRows())
	}
	return err
}

// readChunk downloads a chunk again if it was cut, which spares the query from being run again.
func (r *rowReader) readChunk(ctx context.Context, chunk *gosnowflake.ArrowStreamBatch, decode func(io.Reader) error) (err error) {
	const downloads = 3
	before := r.rows
	for range downloads {
		stream, failed := chunk.GetStream(ctx)
		if failed != nil {
			return failed // The driver has retried the request.
		}
		r.repeated = r.rows - before
		err = decode(stream)
		_ = stream.Close()
		// A download that is cut between two records looks whole.
		if r.stopped || ctx.Err() != nil || err == nil && r.rows-before >= chunk.NumRows() {
			break
		}
		_ = chunk.Reset()
	}
	return err
}

func (r *rowReader) emit() {
	if r.repeated > 0 {
		r.repeated--
		return
	}
	r.rows++
	r.stopped = r.stopped || !r.each(r.cells)
}

func (r *rowReader) emitTexts(row []*string) {
	clear(r.cells)
	for i, text := range row {
		if text != nil {
			r.buffers[i] = append(r.buffers[i][:0], *text...)
			r.cells[i] = r.buffers[i]
		}
	}
	r.emit()
}

// readJSON reads an array of rows that lacks its outer brackets.
func (r *rowReader) readJSON(chunk io.Reader) error {
	decoder := json.NewDecoder(io.MultiReader(strings.NewReader("["), chunk, strings.NewReader("]")))
	_, err := decoder.Token()
	for err == nil && !r.stopped && decoder.More() {
		var row []*string
		if err = decoder.Decode(&row); err == nil {
			r.emitTexts(row)
		}
	}
	return err
}

func (r *rowReader) readArrow(chunk io.Reader) error {
	records, err := ipc.NewReader(chunk)
	if err != nil {
		return err
	}
	defer records.Release()
	for !r.stopped && records.Next() {
		record := records.RecordBatch()
		for row := 0; !r.stopped && row < int(record.NumRows()); row++ {
			clear(r.cells)
			for i, column := range record.Columns() {
				if !column.IsNull(row) {
					r.buffers[i] = appendCell(r.buffers[i][:0], column, row)
					r.cells[i] = r.buffers[i]
				}
			}
			r.emit()
		}
	}
	return records.Err()
}

// appendCell takes an integer in any width: Snowflake picks the narrowest that fits each chunk.
func appendCell(b []byte, column arrow.Array, row int) []byte {
	switch column := column.(type) {
	case *array.Int64:
		return strconv.AppendInt(b, column.Value(row), 10)
	case *array.Float64:
		return strconv.AppendFloat(b, column.Value(row), 'g', -1, 64)
	case *array.Decimal128:
		return column.Value(row).BigInt().Append(b, 10)
	default:
		return append(b, column.ValueStr(row)...)
	}
}
