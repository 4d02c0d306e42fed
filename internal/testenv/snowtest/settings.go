package snowtest

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
	"time"
)

// settings are the session parameters that the server acts on.
type settings struct {
	hasWarehouse     bool
	timezone         string
	abortOnError     bool
	jsonResults      bool
	logsErrors       bool
	chunkBytes       int
	lockTimeout      time.Duration
	statementTimeout time.Duration
}

// readSettings starts from Snowflake's defaults, so that a client that sets nothing meets them.
func readSettings(parameters map[string]json.RawMessage, hasWarehouse bool) settings {
	value := func(name string) string { return strings.Trim(string(parameters[name]), `"`) }
	seconds := func(name string, usual time.Duration) time.Duration {
		if n, err := strconv.Atoi(value(name)); err == nil {
			return time.Duration(n) * time.Second
		}
		return usual
	}
	megabytes, _ := strconv.Atoi(value("CLIENT_RESULT_CHUNK_SIZE"))
	return settings{
		chunkBytes:       cmp.Or(megabytes, 160) << 20,
		hasWarehouse:     hasWarehouse,
		timezone:         cmp.Or(value("TIMEZONE"), "America/Los_Angeles"),
		abortOnError:     strings.EqualFold(value("TRANSACTION_ABORT_ON_ERROR"), "true"),
		jsonResults:      strings.EqualFold(value("GO_QUERY_RESULT_FORMAT"), "json"),
		logsErrors:       !strings.EqualFold(value("OPT_OUT_ERROR_LOGGING"), "true"),
		lockTimeout:      seconds("LOCK_TIMEOUT", 12*time.Hour),
		statementTimeout: cmp.Or(seconds("STATEMENT_TIMEOUT_IN_SECONDS", 0), 48*time.Hour),
	}
}
