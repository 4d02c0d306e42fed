package config

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTemporalsRetentionIsAMinuteOrMore(t *testing.T) {
	for text, want := range map[string]time.Duration{"90d": 90 * day, "1 minute": time.Minute, "1h30m": 90 * time.Minute} {
		retention, err := parseTemporalRetention(text)
		require.NoError(t, err)
		require.Equal(t, want, retention)
	}
	for text, says := range map[string]string{
		"59s": "less than a minute", "0": "less than a minute", "6m": "months or minutes", "6 months": "no fixed length", "never": "not a duration",
	} {
		_, err := parseTemporalRetention(text)
		require.ErrorContains(t, err, says)
	}
}
