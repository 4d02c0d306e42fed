// Package packed keeps a list about thousands of tables within Temporal's limits on payloads and histories.
package packed

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
)

// readableBytes is the size up to which a list stays plain JSON, which people can read in the Temporal UI.
const readableBytes = 8 << 10

// List is encoded as a JSON array if that is short, and else as that array's gzip, in base64.
type List[T any] []T

// MarshalJSON implements json.Marshaler.
func (l List[T]) MarshalJSON() ([]byte, error) {
	plain, err := json.Marshal([]T(l))
	if err != nil || len(plain) <= readableBytes {
		return plain, err
	}
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, err = w.Write(plain)
	if err = errors.Join(err, w.Close()); err != nil {
		return nil, err
	}
	return json.Marshal(compressed.Bytes())
}

// UnmarshalJSON implements json.Unmarshaler.
func (l *List[T]) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte(`"`)) {
		return json.Unmarshal(data, (*[]T)(l))
	}
	var compressed []byte
	if err := json.Unmarshal(data, &compressed); err != nil {
		return err
	}
	r, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return err
	}
	plain, err := io.ReadAll(r) // Only the end has the checksum.
	if err != nil {
		return err
	}
	return json.Unmarshal(plain, (*[]T)(l))
}
