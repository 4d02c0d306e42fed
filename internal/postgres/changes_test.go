package postgres

import (
	"strconv"
	"testing"

	"github.com/jackc/pglogrepl"
	"github.com/stretchr/testify/require"
)

func TestOnlyDistinctKeysUseUpTheRoomOfAStretch(t *testing.T) {
	const room = 10
	for name, c := range map[string]struct {
		// distinct is how many rows of each table are updated, again and again.
		distinct []int
		unlisted []bool
	}{
		"one table within the room":  {[]int{9}, []bool{false}},
		"one table past it":          {[]int{11}, []bool{true}},
		"two tables that share it":   {[]int{4, 6}, []bool{false, false}},
		"the larger of two gives up": {[]int{2, 9}, []bool{false, true}},
	} {
		var tables []Logged
		for i := range c.distinct {
			tables = append(tables, Logged{Relations: []uint32{uint32(i)}, Key: []string{"id"}})
		}
		d := newSharedDecoder(tables, room)
		want := make([][][]string, len(tables))
		for round := range 5 * room {
			for i, distinct := range c.distinct {
				d.take(&pglogrepl.RelationMessage{RelationID: uint32(i), Columns: []*pglogrepl.RelationMessageColumn{{Name: "id"}}})
				id := strconv.Itoa(round % distinct)
				d.take(&rowChange{kind: pglogrepl.MessageTypeUpdate, relation: uint32(i), current: tuple{[]byte(id)}})
				if require.LessOrEqual(t, d.keys, room, name); round < distinct {
					want[i] = append(want[i], []string{id})
				}
			}
		}
		for i, table := range d.tables {
			if require.Equal(t, c.unlisted[i], table.Unlisted, name); !table.Unlisted {
				require.Equal(t, want[i], table.Keys, name)
			}
		}
	}
}

func TestARowThatChangedTwiceIsOneRow(t *testing.T) {
	require.EqualValues(t, 2, Changes{Keys: [][]string{{"1", "12"}, {"11", "2"}, {"1", "12"}}}.Rows())
}
