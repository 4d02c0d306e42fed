package snowtest

import (
	"context"
	"errors"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest/snowsql"
)

func refusal(code int, state, message string) *snowsql.Error {
	return &snowsql.Error{Code: code, State: state, Message: message}
}

var (
	errCancelled   = refusal(604, "57014", "SQL execution canceled")
	errNoWarehouse = refusal(606, "57P03", "No active warehouse selected in the current session.")
	errLockTimeout = refusal(625, "57014", "Statement was aborted because waiting for this lock is currently not allowed or timed out.")
	errLockWaiters = refusal(625, "57014", "Statement was aborted because the number of waiters for this lock exceeds the 20 statements limit.")
	errTimeout     = refusal(630, "57014", "Statement reached its statement or warehouse timeout and was canceled.")
	errAborted     = refusal(670, "57014", "The current transaction is aborted; statements are ignored until it is closed.")
	errDuplicate   = refusal(100090, "42P18", "Duplicate row detected during DML action\nRow Values: [\"a row\"]")
	errExpired     = refusal(390114, "08001", "Authentication token has expired. The user must authenticate again.")
)

func notFound(kind string, name snowsql.Name) error {
	return refusal(2003, "42S02", "SQL compilation error:\n"+kind+" '"+name.String()+"' does not exist or not authorized.")
}

// duckErrors gives Snowflake's number for DuckDB's errors. The first fragment found in the message decides.
var duckErrors = []struct {
	fragment string
	code     int
	state    string
}{
	{"Conversion Error", 100038, "22018"},
	{"Out of Range Error", 100046, "22003"},
	{"Constraint Error", 100072, "22000"},
	{"Malformed JSON", 100069, "22P02"},
	{"Invalid Input Error", 100089, "22000"},
	// Snowflake would have waited, and then read the newer rows. A lock error asks for the same: a retry.
	{"TransactionContext Error", 625, "57014"},
	{"already exists", 2002, "42710"},
	{"Catalog Error", 2003, "42S02"},
	{"Binder Error", 904, "42000"},
	{"Parser Error", 1003, "42000"},
}

func asRefusal(ctx context.Context, err error) *snowsql.Error {
	if known, ok := errors.AsType[*snowsql.Error](err); ok {
		return known
	}
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return errTimeout
	case ctx.Err() != nil:
		return errCancelled
	}
	message, _, _ := strings.Cut(err.Error(), "\n\nLINE ")
	for _, known := range duckErrors {
		if strings.Contains(message, known.fragment) {
			return refusal(known.code, known.state, message)
		}
	}
	return refusal(603, "XX000", "SQL execution internal error: "+message)
}

// stateOf gives an injected error the SQLSTATE that comes with its number.
func stateOf(code int) string {
	switch {
	case code >= 90000 && code < 200000:
		return "22000"
	case code >= 900 && code < 10000:
		return "42000"
	default:
		return "57014"
	}
}
