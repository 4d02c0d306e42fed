package snowflake

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/snowflakedb/gosnowflake/v2"
)

const (
	// signInLimit bounds a whole sign-in, and signInRetries the pauses between its attempts.
	signInLimit   = 30 * time.Second
	signInRetries = 8 * time.Second
	// requestLimit bounds one HTTP request. Snowflake answers a long statement every 45 seconds.
	requestLimit = 2 * time.Minute
	// requestRetries is small because the activity retries too, on a new session.
	requestRetries = 3
	// uploadLimit is the time allowed for each file of a PUT.
	uploadLimit  = 30 * time.Minute
	cleanupLimit = 5 * time.Second

	// What the driver fills in when a DSN is silent.
	driverLoginTimeout  = 300 * time.Second
	driverClientTimeout = 900 * time.Second
	driverRetries       = 7
)

// quietDriver must run before the first connection, which would otherwise probe cloud metadata
// addresses and unpack a native library. The driver reads both switches only then, not when imported.
var quietDriver = sync.OnceValue(func() error {
	gosnowflake.GetLogger().SetOutput(io.Discard)
	return errors.Join(
		os.Setenv("SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "true"),
		os.Setenv("SF_DISABLE_MINICORE", "true"),
		gosnowflake.GetLogger().SetLogLevel("off"),
	)
})

// pinnedParameters override the account, the user and the DSN, because correctness rests on them.
var pinnedParameters = map[string]string{
	"timezone":                        "UTC",
	"autocommit":                      "true",
	"transaction_abort_on_error":      "true",
	"error_on_nondeterministic_merge": "true",
	"quoted_identifiers_ignore_case":  "false",
	"date_input_format":               "AUTO",
	"time_input_format":               "AUTO",
	"timestamp_input_format":          "AUTO",
	"opt_out_error_logging":           "true",
	"go_query_result_format":          "ARROW",
	"rows_per_resultset":              "0",
	"abort_detached_query":            "true",
	"client_session_keep_alive":       "false",
	"client_telemetry_enabled":        "false",
}

// sessionParameters merges ours with those of a DSN. The driver looks them up in lower case.
func sessionParameters(pipeline string, given map[string]*string) map[string]*string {
	values := map[string]string{
		"query_tag": "tidemark/" + pipeline,
		// Longer than the five minutes after which Snowflake aborts a dead client's blocking transaction.
		"lock_timeout":                 "600",
		"statement_timeout_in_seconds": "7200",
		// In megabytes, and the least allowed. One record of a result is in memory, and may fill its chunk.
		"client_result_chunk_size": "16",
	}
	for name, value := range given {
		values[strings.ToLower(name)] = *value
	}
	maps.Copy(values, pinnedParameters)

	parameters := make(map[string]*string, len(values))
	for name, value := range values {
		parameters[name] = &value
	}
	return parameters
}

// tune applies Tidemark's settings, and keeps the timeouts that a DSN chose.
//
//nolint:staticcheck,nolintlint // Deprecated with nothing in their place, which staticcheck reports on some runs only.
func tune(c *gosnowflake.Config, pipeline string) {
	c.Params = sessionParameters(pipeline, c.Params)
	c.Application = "Tidemark"
	if c.LoginTimeout == 0 || c.LoginTimeout == driverLoginTimeout {
		c.LoginTimeout = signInRetries
	}
	if c.ClientTimeout == 0 || c.ClientTimeout == driverClientTimeout {
		c.ClientTimeout = requestLimit
	}
	if c.MaxRetryCount == 0 || c.MaxRetryCount == driverRetries {
		c.MaxRetryCount = requestRetries
	}
	if c.CloudStorageTimeout <= 0 {
		c.CloudStorageTimeout = uploadLimit
	}
	c.CleanupTimeout = cleanupLimit
	// These would log secrets, keep a discarded session's locks, and exit the process.
	c.Tracing, c.ServerSessionKeepAlive, c.ConnectionDiagnosticsEnabled = "", false, false
}

type driverConn interface {
	driver.Conn
	driver.ExecerContext
	driver.QueryerContext
	QueryArrowStream(ctx context.Context, query string, bindings ...driver.NamedValue) (gosnowflake.ArrowStreamLoader, error)
}

// connection is a signed-in session, with the secrets that its errors must not show.
type connection struct {
	driverConn
	secrets     secrets
	uploadLimit time.Duration
	// folder, if set, is ours and holds the copies that the driver encrypts for a PUT.
	folder string
}

func dial(ctx context.Context, c gosnowflake.Config) (*connection, error) {
	if err := quietDriver(); err != nil {
		return nil, fmt.Errorf("configure the driver: %w", err)
	}
	if c.Authenticator != gosnowflake.AuthTypeExternalBrowser { // a person needs longer
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, signInLimit)
		defer cancel()
	}
	opened, err := gosnowflake.NewConnector(gosnowflake.SnowflakeDriver{}, c).Connect(ctx)
	if err != nil {
		return nil, err
	}
	conn, ok := opened.(driverConn)
	if !ok {
		return nil, errors.Join(errors.New("the driver's connections lack a method that Tidemark needs"), opened.Close())
	}
	//nolint:staticcheck,nolintlint // The timeout is deprecated, like those in tune.
	return &connection{driverConn: conn, secrets: secretsOf(&c), uploadLimit: c.CloudStorageTimeout}, nil
}

// close signs out, which also rolls back. If that fails, Snowflake ends the session itself.
func (c *connection) close() {
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		_ = c.Close()
	}()
	select {
	case <-closed:
	case <-time.After(cleanupLimit): // The driver first waits for its keep-alive, which a dead network holds up for minutes.
	}
	_ = os.RemoveAll(c.folder)
}
