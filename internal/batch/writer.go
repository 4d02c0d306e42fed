// Package batch turns PostgreSQL's binary COPY into Parquet files, and into the hashes and texts by
// which rows are compared. It allocates nothing per row.
package batch

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"

	pqschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

const (
	// groupRows is the size of DuckDB's own row groups, so that each of its threads fills one from one of ours.
	groupRows = 122_880
	// groupBytes bounds a writer's memory, beside the row that crosses it.
	groupBytes = 18 << 20
	// sampleRows are enough to tell how wide each column is, and that the batch is not a small one.
	sampleRows = 4096
	// mostGrowth reaches a whole row group in two steps, so that a cut's many modest batches do not each reserve one.
	mostGrowth = 8
	// defaultFileBytes is within the 100 to 250 MB that Snowflake advises, and low in it, so that a COPY
	// has several files to load side by side.
	defaultFileBytes = 120_000_000
)

// Options say how a table's rows are converted, and where they are written.
type Options struct {
	// Table is the table's name in errors.
	Table string
	// Dir holds the files, whose names start with Prefix.
	Dir, Prefix                          string
	UUIDAsText, Compress, FailOnBadValue bool
	MaskKey                              []byte
	// RoundsJSON says that the target prints a double in JSON with 16 digits. It changes no file and no hash.
	RoundsJSON bool
	// MaxRowBytes refuses a row of that size or more. Zero means no limit.
	MaxRowBytes int
	// FileBytes and FileRows start a new file. Zero means about 120 MB, and any number of rows.
	FileBytes, FileRows int64
}

// Files is what a Writer wrote.
type Files struct {
	// Paths is empty if there were no rows.
	Paths                  []string
	Rows, Bytes, BadValues int64
	// BadColumns are the source's names of the columns in which a value did not fit.
	BadColumns []string
	// First and Last are the least and the greatest value of the first key column, if Bounded:
	// that is, if it is an integer and there were rows.
	First, Last int64
	Bounded     bool
}

// Writer writes the rows of binary COPY streams to Parquet files. Only Rows may be called concurrently.
type Writer struct {
	options Options
	decoder *decoder
	schema  *pqschema.Schema
	// pages are the decoder's, then the three below.
	pages                        []*page
	hashes, keyHashes, originals page
	// firstKey is nil unless the key starts with an integer.
	firstKey *column

	create func(path string) (io.WriteCloser, error)
	stream io.WriteCloser
	file   *parquetFile
	// room is how many rows the row group may hold.
	room  int
	files Files
	rows  atomic.Int64
	sum   int64
	err   error
}

var errWriterClosed = errors.New("the batch is already closed")

// NewWriter returns a writer for the layout's columns. It must be closed or aborted.
func NewWriter(layout schema.Layout, o Options) *Writer {
	o.FileBytes, o.FileRows = cmp.Or(o.FileBytes, defaultFileBytes), cmp.Or(o.FileRows, math.MaxInt64)
	w := &Writer{options: o, create: createPrivate, room: int(min(groupRows, o.FileRows))}
	if w.decoder, w.err = newDecoder(layout, o); w.err != nil {
		return w
	}
	w.schema, w.err = fileSchema(layout, o)
	for i := range w.decoder.columns {
		w.pages = append(w.pages, &w.decoder.columns[i].page)
	}
	w.pages = append(w.pages, &w.hashes, &w.keyHashes, &w.originals)
	if len(layout.Key) > 0 && layout.Columns[layout.Key[0]].Type.Kind.IsInteger() {
		w.firstKey = &w.decoder.columns[layout.Key[0]]
	}
	return w
}

// Stream takes one binary COPY of the layout's Select expressions. Streams may follow each other,
// and one that is incomplete fails the whole batch.
func (w *Writer) Stream() io.WriteCloser {
	w.endStream()
	w.stream = &rows{cells: make([][]byte, len(w.decoder.columns)), each: w.add, err: w.err}
	return w.stream
}

// Rows returns how many rows the writer has taken so far.
func (w *Writer) Rows() int64 { return w.rows.Load() }

// Sum adds up their hashes, modulo 2^63.
func (w *Writer) Sum() int64 { return w.sum & math.MaxInt64 }

// Close completes the files. If it fails, it removes them.
func (w *Writer) Close() (Files, error) {
	if errors.Is(w.err, errWriterClosed) {
		return Files{}, w.err
	}
	w.endStream()
	if w.err == nil {
		w.err = w.flush(true)
	}
	if err := w.err; err != nil {
		w.Abort()
		return Files{}, err
	}
	w.err = errWriterClosed
	w.files.Rows, w.files.BadValues = w.Rows(), w.decoder.badValues
	for i, bad := range w.decoder.badColumns {
		if bad {
			w.files.BadColumns = append(w.files.BadColumns, w.decoder.columns[i].Source)
		}
	}
	return w.files, nil
}

// Abort removes the files, also after Close.
func (w *Writer) Abort() {
	if w.file != nil {
		_ = w.file.closer.Close()
	}
	for _, path := range w.files.Paths {
		_ = os.Remove(path)
	}
	w.file, w.files, w.err = nil, Files{}, cmp.Or(w.err, errWriterClosed)
}

func (w *Writer) endStream() {
	if w.stream != nil {
		w.err = cmp.Or(w.err, w.stream.Close())
	}
}

func (w *Writer) add(cells [][]byte) error {
	if w.err != nil {
		return w.err
	}
	d := w.decoder
	before := d.bytes
	if err := d.decode(cells); err != nil {
		return err
	}
	if size, limit := d.bytes-before+len(d.originals.json), w.options.MaxRowBytes; limit > 0 && size >= limit {
		return d.rowTooLarge(size, cells)
	}
	w.sum += d.rowHash
	w.hashes.append64(uint64(d.rowHash))
	w.keyHashes.append64(uint64(d.keyHash))
	if len(d.originals.json) == 0 {
		w.originals.setNull(d.rows - 1)
	} else {
		w.originals.appendBytes(d.originals.json)
	}
	if w.firstKey != nil {
		w.files.include(w.firstKey.lastInteger())
	}
	w.rows.Add(1)
	size := d.bytes + 2*len(w.hashes.values) + len(w.originals.values)
	if (d.rows == sampleRows || d.rows == sampleRows*mostGrowth) && w.Rows() == int64(d.rows) {
		w.reserve(size)
	}
	if d.rows < w.room && int64(size) < min(groupBytes, w.options.FileBytes) {
		return nil
	}
	return w.flush(false)
}

// reserve sizes the pages for many more rows, which growing them step by step would allocate five times over.
func (w *Writer) reserve(sampleBytes int) {
	samples := min(w.room/w.decoder.rows, groupBytes/sampleBytes, mostGrowth)
	for _, p := range w.pages {
		p.values = slices.Grow(p.values, len(p.values)*samples)
	}
}

func (f *Files) include(key int64) {
	if !f.Bounded {
		f.First, f.Last, f.Bounded = key, key, true
	}
	f.First, f.Last = min(f.First, key), max(f.Last, key)
}

// flush writes the pages as a row group, and ends the file if it is full or the last.
func (w *Writer) flush(last bool) error {
	if w.decoder.rows > 0 {
		if err := w.writeGroup(); err != nil {
			return w.diskError(err)
		}
	}
	f := w.file
	if f == nil {
		return nil
	}
	if !last && f.rows < w.options.FileRows && f.sink.written < w.options.FileBytes {
		w.room = int(min(groupRows, w.options.FileRows-f.rows))
		return nil
	}
	w.file, w.room = nil, int(min(groupRows, w.options.FileRows))
	if err := f.close(); err != nil {
		return w.diskError(err)
	}
	w.files.Bytes += f.sink.written
	return nil
}

func (w *Writer) writeGroup() error {
	if w.file == nil {
		path := filepath.Join(w.options.Dir, fmt.Sprintf("%s-%04d.parquet", cmp.Or(w.options.Prefix, "rows"), len(w.files.Paths)))
		out, err := w.create(path)
		if err != nil {
			return err
		}
		w.files.Paths = append(w.files.Paths, path)
		w.file = newParquetFile(out, w.schema, w.options.Compress)
	}
	err := w.file.writeGroup(w.pages, w.decoder.rows)
	for _, p := range w.pages {
		p.reset()
		// One huge value must not pin its memory for the rest of the batch.
		if cap(p.values) > 2*groupBytes {
			p.values = nil
		}
	}
	w.decoder.reset()
	return err
}

func createPrivate(path string) (io.WriteCloser, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

func (w *Writer) diskError(err error) error {
	switch {
	case errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT):
		// Other batches free their space as they load, so a retry may find room.
		return fault.Wrap(fault.Transient, fmt.Errorf("%s: the disk that holds %s is full: %w", w.options.Table, w.options.Dir, err),
			"free some space there, or lower `backfill.chunk_rows` and `backfill.parallel`")
	case errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS):
		return fault.Wrap(fault.Setup, fmt.Errorf("%s: write a batch: %w", w.options.Table, err),
			"let this user write to "+w.options.Dir)
	default:
		return fmt.Errorf("%s: write a batch: %w", w.options.Table, err)
	}
}
