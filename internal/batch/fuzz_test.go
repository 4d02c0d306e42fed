package batch

import (
	"encoding/json"
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/mapping"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

// conversions lists a column for each path through the decoder.
func conversions() []schema.Column {
	var columns []schema.Column
	add := func(wire schema.Kind, types ...schema.Type) {
		for _, t := range types {
			columns = append(columns, schema.Column{Source: "v", Name: "v", Wire: wire, Type: t})
		}
	}
	for _, wire := range []schema.Kind{schema.Decimal, schema.Text, schema.Int16, schema.Int32, schema.Int64} {
		add(wire, schema.Type{Kind: schema.Int16}, schema.Type{Kind: schema.Int32}, schema.Type{Kind: schema.Int64})
		for _, digits := range [][2]int{{1, 1}, {9, 2}, {18, 0}, {38, 18}, {38, 37}} {
			add(wire, schema.Type{Kind: schema.Decimal, Precision: digits[0], Scale: digits[1]})
		}
	}
	for _, wire := range []schema.Kind{schema.Date, schema.Timestamp, schema.TimestampTZ} {
		add(wire, schema.Type{Kind: schema.Date}, schema.Type{Kind: schema.TimestampTZ})
	}
	for _, kind := range []schema.Kind{
		schema.Bool, schema.Float32, schema.Float64, schema.Text, schema.Bytes, schema.Time, schema.UUID, schema.JSON,
	} {
		add(kind, schema.Type{Kind: kind})
	}
	return append(columns,
		schema.Column{Wire: schema.JSON, Type: schema.Type{Kind: schema.JSON}, SourceType: mapping.VersionedJSON},
		schema.Column{Wire: schema.Text, Type: schema.Type{Kind: schema.Text}, SourceType: mapping.PaddedText, Mask: "m"})
}

type discard struct{}

func (discard) Write(p []byte) (int, error) { return len(p), nil }
func (discard) Close() error                { return nil }

// FuzzDecoder reads its input both as a stream and as one value.
func FuzzDecoder(f *testing.F) {
	columns := conversions()
	for i := range columns {
		for _, value := range []string{
			"\x00\x02\x00\x00\x40\x00\x00\x04\x00\x64\x27\x0f", "-9.995e1", "\x00\x00\x00\x01", "\x01", `{"b":[1e3],"\u00e9":"\n"}`,
		} {
			f.Add([]byte(value), uint8(i), uint8(30))
		}
		f.Add(encode([][]byte{bigint(1)}, [][]byte{nil}), uint8(i), uint8(23))
	}
	f.Fuzz(func(t *testing.T, data []byte, which, split uint8) {
		layout := schema.Layout{Columns: []schema.Column{columns[int(which)%len(columns)]}}
		o := Options{MaskKey: maskKey, UUIDAsText: split%2 == 0}
		for _, stream := range [][]byte{data, encode([][]byte{data})} {
			var digested int64
			var last Digest
			whole := feed(NewDigester(layout, o, func(d Digest) error { digested, last = digested+1, d; return nil }), stream)

			w := NewWriter(layout, o)
			w.create = func(string) (io.WriteCloser, error) { return discard{}, nil }
			pieces, at := w.Stream(), min(int(split), len(stream))
			_, _ = pieces.Write(stream[:at])
			require.Equal(t, whole == nil, feed(pieces, stream[at:]) == nil)
			require.Equal(t, digested, w.Rows())
			require.Equal(t, [2]int64{w.decoder.rowHash, w.decoder.keyHash}, [2]int64{last.Row, last.Key})
			if originals := w.decoder.originals.json; len(originals) > 0 {
				require.True(t, json.Valid(originals), "%s", originals)
			}
			for _, p := range w.pages {
				p.encode(nil, w.decoder.rows)
			}
			_ = feed(NewTextRows(layout, o, ignoreRow), stream)
		}
		layout.Key = []int{0}
		_, _ = DecodeKey(layout, appendRawKey(nil, layout.Key, [][]byte{data}))
	})
}
