package snowtest

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/apache/arrow-go/v18/arrow"
)

// firstChunkBytes is how much of a result comes with the reply. The rest is downloaded, in chunks that
// double in size up to the session's limit.
const firstChunkBytes = 16 << 10

type chunkInfo struct {
	URL  string `json:"url"`
	Rows int    `json:"rowCount"`
}

// take returns the leading rows that fill about so many bytes, and the rest.
func take(rows [][]sql.NullString, size int) (first, rest [][]sql.NullString) {
	n := 0
	for ; n < len(rows) && size > 0; n++ {
		for _, cell := range rows[n] {
			size -= len(cell.String) + 4
		}
	}
	return rows[:n], rows[n:]
}

// offer keeps rows for download, as Arrow if there are fields and otherwise as JSON.
func (s *session) offer(fields []arrow.Field, rows [][]sql.NullString) (chunks []chunkInfo, err error) {
	for size := 2 * firstChunkBytes; len(rows) > 0; size = min(2*size, s.settings.chunkBytes) {
		var part [][]sql.NullString
		part, rows = take(rows, size)
		body, err := encodeChunk(fields, part)
		if err != nil {
			return nil, err
		}
		id := rand.Text()
		s.server.mu.Lock()
		s.server.chunks[id] = body
		s.server.mu.Unlock()
		chunks = append(chunks, chunkInfo{URL: "http://" + s.server.Address() + "/chunks/" + id, Rows: len(part)})
	}
	return chunks, nil
}

func encodeChunk(fields []arrow.Field, rows [][]sql.NullString) ([]byte, error) {
	if fields != nil {
		return encodeArrow(fields, rows)
	}
	array, err := json.Marshal(pointers(rows))
	if err != nil {
		return nil, err
	}
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, err = writer.Write(array[1 : len(array)-1]) // Snowflake leaves out the outer brackets.
	err = errors.Join(err, writer.Close())
	return zipped.Bytes(), err
}

// serveChunk forgets a chunk once it has sent it whole.
func (s *Server) serveChunk(w http.ResponseWriter, r *http.Request) {
	fault := s.faults.due(Download)
	s.mu.Lock()
	body, ok := s.chunks[r.PathValue("id")]
	if fault == nil {
		delete(s.chunks, r.PathValue("id"))
	}
	s.mu.Unlock()
	if !ok {
		http.NotFound(w, r)
		return
	}
	if fault != nil {
		fault.fire()
		body = body[:len(body)/2]
	}
	_, _ = w.Write(body) // the client may have gone
}
