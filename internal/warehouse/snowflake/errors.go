package snowflake

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"

	"github.com/snowflakedb/gosnowflake/v2"

	"github.com/tidemark-dev/tidemark/internal/fault"
)

// Error numbers that more than one place acts on.
const (
	codeNotFound      = 2003
	codeNoSuchObject  = 2043
	codeNoPrivilege   = 3001
	codeNoSuchRole    = 390189
	codeNoSuchDefault = 390201
)

const (
	seeGrants    = "check the name, and that the role has the grants listed in docs/snowflake.md"
	reportIt     = "please report this with the output of: tidemark check --write-test"
	setWarehouse = "set target.snowflake.warehouse, and grant the role USAGE on that warehouse"
	checkNetwork = "check the account's name, the network and any proxy; see https://status.snowflake.com"
	checkAccount = "check target.snowflake.account, which looks like myorg-myaccount, and the account's network policy"
	checkTrust   = "check the account's name; behind a proxy that inspects TLS, point SSL_CERT_FILE at its certificate"
)

// sessionGone lists the errors with which Snowflake refuses a request, unrun, because the session has ended.
var sessionGone = []int{390111, 390112, 390113, 390114, 390115}

type verdict struct {
	class  fault.Class
	remedy string
}

// verdicts are the errors known by number. Their messages are shown, so none may quote a value that redact leaves.
var verdicts = map[int]verdict{
	604:               {fault.Transient, "the statement was cancelled in Snowflake; nothing of its load was kept"},
	606:               {fault.Setup, setWarehouse},
	625:               {fault.Transient, "another transaction holds the table; find it with SHOW LOCKS IN ACCOUNT"},
	630:               {fault.Transient, "use a larger warehouse or smaller batches, or raise STATEMENT_TIMEOUT_IN_SECONDS"},
	904:               {fault.Setup, "the table lacks a column that Tidemark expects; undo the change that was made to it in Snowflake"},
	1003:              {fault.Setup, "Snowflake did not accept Tidemark's SQL; " + reportIt},
	codeNotFound:      {fault.Setup, seeGrants},
	codeNoSuchObject:  {fault.Setup, seeGrants},
	codeNoPrivilege:   {fault.Setup, "give the role the grants listed in docs/snowflake.md"},
	90064:             {fault.Setup, "resume the warehouse, or set its AUTO_RESUME to TRUE"},
	90073:             {fault.Setup, "raise the quota of the warehouse's resource monitor"},
	90105:             {fault.Setup, "set target.snowflake.database, and grant the role USAGE on that database"},
	90106:             {fault.Setup, "write the schema before each name, as in landing.bookings"},
	91003:             {fault.Transient, "Snowflake could not use the stage's storage; if this lasts, see https://status.snowflake.com"},
	100090:            {fault.Data, "the source yields one key twice; choose a key that is unique"},
	100112:            {fault.Transient, "a staged file was removed before it was loaded; the next attempt stages it again"},
	264003:            {fault.Transient, "check that the worker can reach the stage's storage, listed by SELECT SYSTEM$ALLOWLIST()"},
	390144:            {fault.Setup, "check the account, the user, this machine's clock, and that DESCRIBE USER shows this key's fingerprint"},
	codeNoSuchRole:    {fault.Setup, "check target.snowflake.role, and grant that role to the user"},
	codeNoSuchDefault: {fault.Setup, "check the database and warehouse in the config, and grant the role USAGE on both"},
}

// numberOf returns Snowflake's number for an error, or zero.
func numberOf(err error) int {
	if known, ok := errors.AsType[*gosnowflake.SnowflakeError](err); ok {
		return known.Number
	}
	return 0
}

// statementFault classifies a statement's error.
func statementFault(ctx context.Context, err error, hidden secrets) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if _, classified := errors.AsType[*fault.Error](err); classified {
		return err
	}
	v := statementVerdict(err)
	return fault.New(v.class, "Snowflake: "+hidden.redact(withoutValue(err)), v.remedy)
}

// withoutValue drops the message of a data error, which quotes the value, because errors are stored in Temporal.
func withoutValue(err error) error {
	known, ok := errors.AsType[*gosnowflake.SnowflakeError](err)
	if !ok || !strings.HasPrefix(known.SQLState, "22") {
		return err
	}
	if _, harmless := verdicts[known.Number]; harmless || strings.HasPrefix(known.Message, "SQL compilation error") {
		return err
	}
	return fmt.Errorf("%06d (%s): a value was refused. The query history shows which, under the query id %s", known.Number, known.SQLState, known.QueryID)
}

func statementVerdict(err error) verdict {
	known, ok := errors.AsType[*gosnowflake.SnowflakeError](err)
	if !ok {
		return verdict{fault.Transient, checkNetwork}
	}
	if v, ok := verdicts[known.Number]; ok {
		return v
	}
	switch {
	case slices.Contains(sessionGone, known.Number):
		return verdict{fault.Transient, "the session ended; the next attempt signs in again"}
	case strings.HasPrefix(known.SQLState, "22"):
		return verdict{fault.Data, "correct the value in the source, change the column's type, or exclude the column"}
	case strings.HasPrefix(known.SQLState, "42"), strings.HasPrefix(known.SQLState, "0A"):
		return verdict{fault.Setup, "find out what the role and the account allow with: tidemark check --write-test"}
	default:
		return verdict{fault.Transient, "if this lasts, look for the statement in Snowflake's query history by its tag"}
	}
}

// credentialsRefused reports whether Snowflake turned down the proof of identity itself.
func credentialsRefused(err error) bool {
	n := numberOf(err)
	return n >= 390000 && n < 400000 && n != codeNoSuchRole && n != codeNoSuchDefault
}

func signInFault(err error, c *gosnowflake.Config) error {
	v := signInVerdict(err)
	cause := secretsOf(c).redact(err)
	if errors.Is(err, context.DeadlineExceeded) {
		cause = "no answer in time"
	}
	return fault.New(v.class, fmt.Sprintf("sign in to Snowflake at %s: %s", cmp.Or(c.Host, c.Account), cause), v.remedy)
}

func signInVerdict(err error) verdict {
	n := numberOf(err)
	if v, ok := verdicts[n]; ok {
		return v
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok && lookup.IsNotFound {
		return verdict{fault.Setup, checkAccount}
	}
	var untrusted *tls.CertificateVerificationError
	switch {
	case errors.As(err, &untrusted):
		return verdict{fault.Setup, checkTrust}
	case n == 0, n == gosnowflake.ErrCodeServiceUnavailable:
		return verdict{fault.Transient, checkNetwork}
	case n == gosnowflake.ErrCodeFailedToConnect, n == gosnowflake.ErrFailedToAuth:
		return verdict{fault.Setup, checkAccount}
	case credentialsRefused(err):
		return verdict{fault.Setup, "check the user and its key, token or password, and the network policy; tokens expire"}
	default:
		return verdict{fault.Setup, "check the settings under target.snowflake"}
	}
}

// secrets are the values that no error may show.
type secrets []string

func secretsOf(c *gosnowflake.Config) secrets {
	all := secrets{c.Password, c.Token, c.Passcode, c.OauthClientSecret, c.ProxyPassword}
	return slices.DeleteFunc(all, func(secret string) bool { return secret == "" })
}

var (
	// The query of a storage URL is a credential.
	urlQuery = regexp.MustCompile(`(https?://[^\s"?]+)\?[^\s"]*`)
	// A duplicate's error quotes the whole row, and errors are stored in Temporal.
	rowValues = regexp.MustCompile(`(?s)\s*Row Values:.*`)
)

// redact returns an error's text on one line. The error itself is dropped, as it could be unwrapped.
func (s secrets) redact(err error) string {
	text := rowValues.ReplaceAllString(urlQuery.ReplaceAllString(err.Error(), "$1"), "")
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, "****")
	}
	return strings.Join(strings.Fields(text), " ")
}
