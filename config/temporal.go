package config

import (
	"fmt"
	"strings"
	"time"
)

// DefaultTemporalRetention is that of a config without temporal.retention. It is the first release's, so that an
// upgrade deletes no history.
const DefaultTemporalRetention = 45 * day

// parseTemporalRetention reads how long the embedded server keeps a workflow that has ended.
func parseTemporalRetention(s string) (time.Duration, error) {
	if ambiguousM.MatchString(strings.TrimSpace(s)) {
		return 0, usage(fmt.Sprintf("%q could mean months or minutes", s), "write it in days or hours, such as 90d; or spell the minutes out")
	}
	retention, err := ParseDuration(s)
	if err == nil && retention < time.Minute {
		return 0, usage(fmt.Sprintf("%q is less than a minute", s), "write a longer time, such as 2d")
	}
	return retention, err
}
