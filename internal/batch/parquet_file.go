package batch

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/klauspost/compress/zstd"
)

const parquetMagic = "PAR1"

// compressor is shared by all writers. A longer window would cost memory and gain little on one column.
var compressor = sync.OnceValue(func() *zstd.Encoder {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<20)) // The options are valid.
	return encoder
})

// parquetFile writes pages that are already encoded. Arrow's library adds their headers and the
// footer; its column writers would only encode each value a second time.
type parquetFile struct {
	sink     sink
	closer   io.Closer
	codec    compress.Compression
	metadata *metadata.FileMetaDataBuilder
	groups   int
	rows     int64

	encoded, compressed []byte
}

// sink counts what it writes. Its buffer keeps the first error for Flush to report.
type sink struct {
	buffer  *bufio.Writer
	written int64
}

func (s *sink) Write(p []byte) (int, error) {
	s.written += int64(len(p))
	return s.buffer.Write(p)
}

func (s *sink) Tell() int64 { return s.written }

func newParquetFile(w io.WriteCloser, columns *pqschema.Schema, compressed bool) *parquetFile {
	f := &parquetFile{sink: sink{buffer: bufio.NewWriter(w)}, closer: w, codec: compress.Codecs.Uncompressed}
	if compressed {
		f.codec = compress.Codecs.Zstd
	}
	properties := parquet.NewWriterProperties(
		parquet.WithCompression(f.codec), parquet.WithDictionaryDefault(false), parquet.WithStats(false))
	f.metadata = metadata.NewFileMetadataBuilder(columns, properties, nil)
	_, _ = f.sink.Write([]byte(parquetMagic))
	return f
}

func (f *parquetFile) writeGroup(pages []*page, rows int) error {
	group := f.metadata.AppendRowGroup()
	group.SetNumRows(rows)
	for _, p := range pages {
		if err := f.writeColumn(group.NextColumnChunk(), p, rows); err != nil {
			// The library's own error may have lost the cause.
			return cmp.Or(f.sink.buffer.Flush(), err)
		}
	}
	f.groups++
	f.rows += int64(rows)
	return group.Finish(0, int16(f.groups-1))
}

func (f *parquetFile) writeColumn(chunk *metadata.ColumnChunkMetaDataBuilder, p *page, rows int) error {
	f.encoded = p.encode(f.encoded[:0], rows)
	body := f.encoded
	if f.codec == compress.Codecs.Zstd {
		f.compressed = compressor().EncodeAll(body, f.compressed[:0])
		body = f.compressed
	}
	// The last six arguments serve buffering and encryption.
	pager, err := file.NewPageWriter(&f.sink, f.codec, compress.DefaultCompressionLevel, chunk, -1, -1, nil, false, nil, nil)
	if err != nil {
		return err
	}
	_, err = pager.WriteDataPage(file.NewDataPageV1(memory.NewBufferBytes(body), int32(rows),
		parquet.Encodings.Plain, parquet.Encodings.RLE, parquet.Encodings.RLE, int32(len(f.encoded))))
	if err != nil {
		return err
	}
	return pager.Close(false, false)
}

// close ends the file. It does not sync it: a file that a crash damages is never loaded.
func (f *parquetFile) close() error {
	err := f.writeFooter()
	return errors.Join(cmp.Or(f.sink.buffer.Flush(), err), f.closer.Close())
}

func (f *parquetFile) writeFooter() error {
	footer, err := f.metadata.Finish()
	if err != nil {
		return err
	}
	size, err := footer.WriteTo(&f.sink, nil)
	if err != nil {
		return err
	}
	_, err = f.sink.Write(append(binary.LittleEndian.AppendUint32(nil, uint32(size)), parquetMagic...))
	return err
}
