package packed

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAListIsPlainWhileShortAndComesBackEitherWay(t *testing.T) {
	for count, start := range map[int]string{0: "null", 3: `["größe_0"`, 2000: `"H4sI`} {
		var list, back List[string]
		for i := range count {
			list = append(list, fmt.Sprint("größe_", i))
		}
		encoded, err := json.Marshal(list)
		require.NoError(t, err)
		require.Equal(t, start, string(encoded[:len(start)]))
		require.Less(t, len(encoded), readableBytes)
		require.NoError(t, json.Unmarshal(encoded, &back))
		require.Equal(t, list, back)
	}
}

func TestADamagedListIsAnError(t *testing.T) {
	encoded, err := json.Marshal(make(List[int], 10_000))
	require.NoError(t, err)
	var compressed []byte
	require.NoError(t, json.Unmarshal(encoded, &compressed))
	cut, _ := json.Marshal(compressed[:len(compressed)/2])
	// The last eight bytes are the checksum and the length.
	compressed[len(compressed)-8] ^= 1
	altered, _ := json.Marshal(compressed)
	for _, text := range []string{`"no base64"`, `"bm8gZ3ppcA=="`, `{}`, string(cut), string(altered)} {
		var list List[int]
		require.Error(t, json.Unmarshal([]byte(text), &list), text)
	}
}
