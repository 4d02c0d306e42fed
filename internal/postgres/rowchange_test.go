package postgres

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheKeysOfARowsMessage(t *testing.T) {
	text := func(s string) string { return "t\x00\x00\x00" + string(rune(len(s))) + s }
	const relation, two = "\x00\x00\x00\x07", "\x00\x02"
	for name, c := range map[string]struct {
		message string
		keys    [][]string
	}{
		"an insert":      {"I" + relation + "N" + two + "n" + text("a"), [][]string{{"a"}}},
		"an empty text":  {"I" + relation + "N" + two + text("x") + text(""), [][]string{{""}}},
		"a changed key":  {"U" + relation + "K" + two + "n" + text("a") + "N" + two + "u" + text("b"), [][]string{{"b"}, {"a"}}},
		"a key in TOAST": {"U" + relation + "O" + two + "n" + text("a") + "N" + two + text("x") + "u", [][]string{{"a"}, {"a"}}},
		"a delete":       {"D" + relation + "K" + two + "n" + text("a"), [][]string{{"a"}}},
		"no key":         {"U" + relation + "N" + two + text("x") + "u", nil},
	} {
		d, change := newDecoder([]string{"id"}, 10), &rowChange{}
		d.places[7] = []int{1}
		message, err := change.parse([]byte(c.message))
		require.NoError(t, err, name)
		d.take(message)
		require.Equal(t, Changes{Keys: c.keys, Unlisted: c.keys == nil}, d.Changes, name)

		_, err = change.parse([]byte(c.message[:len(c.message)-1]))
		require.ErrorIs(t, err, errShortMessage, name)
	}
}
