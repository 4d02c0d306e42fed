package config

import (
	"fmt"
	"time"
)

// leastRetention outlasts a weekly job, and a weekend on which nobody looks at a failed one.
const leastRetention = 7 * day

// parseRetention reads how long receipts are kept.
func parseRetention(s string) (time.Duration, error) {
	retention, err := ParseDuration(s)
	if err == nil && retention < leastRetention {
		return 0, usage(fmt.Sprintf("%q is too short: `runs` needs a week of receipts, and a deleted one cannot be made again", s),
			"write 7d or more, such as 90d; or remove the key to keep every receipt")
	}
	return retention, err
}
