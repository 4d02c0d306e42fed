package job

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestWhatALastReadSurvives(t *testing.T) {
	own, later := time.Unix(1, 0), time.Unix(2, 0)
	for name, c := range map[string]struct {
		read   TableRead
		writes bool
	}{
		"the log": {TableRead{}, true}, "a cursor": {TableRead{Xmin: 7, Cursors: []Cursor{{}}}, true},
		"a count": {TableRead{Xmin: 7}, false}, "a digest": {TableRead{Digest: "d", Cursors: []Cursor{{}}}, false},
	} {
		last := &LastRead{At: own, Tables: []TableRead{c.read}}
		assert.NotNil(t, last.After(Counts{RowsRead: 9}, later), name)
		assert.NotNil(t, last.After(Counts{Deleted: 1}, own), name)
		assert.Equal(t, c.writes, last.After(Counts{Deleted: 1}, later) != nil, name)
		assert.Equal(t, c.writes, last.After(Counts{Inserted: 1}, own) != nil, name)
	}
}
