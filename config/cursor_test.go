package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAListNamesAColumnCalledAuto(t *testing.T) {
	for cursor, chooses := range map[string]bool{"auto": true, "[auto]": false, "[AUTO]": false, "[auto, ts]": false} {
		assert.Equal(t, chooses, oneTable(t, "cursor: "+cursor).ChoosesCursor(), cursor)
	}
	assert.Equal(t, oneTable(t, "cursor: ts"), oneTable(t, "cursor: [ts]"))
}
