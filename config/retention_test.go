package config

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestARetentionIsAWeekOrMore(t *testing.T) {
	retention, err := parseRetention("1w")
	require.NoError(t, err)
	require.Equal(t, 7*day, retention)
	for text, says := range map[string]string{"167h": "too short", "6m": "too short", "0": "too short", "6 months": "no fixed length", "90": "not a duration"} {
		_, err := parseRetention(text)
		require.ErrorContains(t, err, says)
	}
}
