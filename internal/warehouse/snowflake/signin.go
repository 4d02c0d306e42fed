package snowflake

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"sync/atomic"

	"github.com/snowflakedb/gosnowflake/v2"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/scratch"
)

// signIn makes connections. It reads keys and tokens each time, so that rotating them needs no restart.
type signIn struct {
	settings config.Snowflake
	pipeline string
	// tokenIsOAuth remembers what the token turned out to be.
	tokenIsOAuth atomic.Bool
	// rotates says that a sign-in has succeeded with a key or a token from a file.
	rotates atomic.Bool
	scratch scratch.Space
}

func (s *signIn) connect(ctx context.Context) (*connection, error) {
	c, err := driverConfig(s.settings)
	if err != nil {
		return nil, s.duringRotation(err)
	}
	tune(c, s.pipeline)
	var folder string
	if c.TmpDirPath == "" {
		// There the driver's files are swept if this process is killed. A session that only reads can do without.
		folder, _, _ = s.scratch.Dir()
		c.TmpDirPath = folder
	}
	conn, err := s.dial(ctx, *c)
	if err == nil {
		conn.folder = folder
		s.rotates.Store(s.readsFile(c))
		return conn, nil
	}
	_ = os.RemoveAll(folder)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if credentialsRefused(err) {
		return nil, s.duringRotation(signInFault(err, c))
	}
	return nil, signInFault(err, c)
}

// readsFile leaves passwords out, because Snowflake locks a user after a few wrong ones.
func (s *signIn) readsFile(c *gosnowflake.Config) bool {
	if c.PrivateKey == nil && c.Token == "" && c.TokenFilePath == "" {
		return false
	}
	given := s.settings
	return given.PrivateKeyFile != "" || given.Connection != "" || c.TokenFilePath != "" || given.Token.HasFile() || given.DSN.HasFile()
}

// duringRotation has a failure retried if credentials that worked may be half replaced.
func (s *signIn) duringRotation(err error) error {
	if !s.rotates.Load() {
		return err
	}
	return fault.Wrap(fault.Transient, err, "")
}

// dial tries the config's token as a programmatic access token, then as OAuth: both can be JWTs.
func (s *signIn) dial(ctx context.Context, c gosnowflake.Config) (*connection, error) {
	if !s.settings.Token.IsSet() || c.Authenticator != gosnowflake.AuthTypePat {
		return dial(ctx, c)
	}
	oauth := c
	oauth.Authenticator = gosnowflake.AuthTypeOAuth
	if s.tokenIsOAuth.Load() {
		return dial(ctx, oauth)
	}
	conn, err := dial(ctx, c)
	if !credentialsRefused(err) {
		return conn, err
	}
	conn, oauthErr := dial(ctx, oauth)
	if credentialsRefused(oauthErr) {
		return nil, err
	}
	s.tokenIsOAuth.Store(oauthErr == nil)
	return conn, oauthErr
}

// driverConfig starts from the DSN or the named connection, if any, and lays the other settings over it.
func driverConfig(s config.Snowflake) (*gosnowflake.Config, error) {
	c, err := baseConfig(s)
	if err != nil {
		return nil, err
	}
	if s.Account != "" {
		setAccount(c, s.Account)
	}
	c.User = cmp.Or(s.User, c.User)
	c.Role = cmp.Or(s.Role, c.Role)
	c.Warehouse = cmp.Or(s.Warehouse, c.Warehouse)
	c.Database = cmp.Or(s.Database, c.Database)
	if c.Database == "" {
		return nil, fault.New(fault.Usage, "no Snowflake database is named",
			"set target.snowflake.database, or name one in the DSN or the connection")
	}
	return c, setCredentials(c, s)
}

func baseConfig(s config.Snowflake) (*gosnowflake.Config, error) {
	switch {
	case s.DSN.IsSet():
		return parseDSN(s.DSN, s.PrivateKeyFile != "" || s.Token.IsSet() || s.WorkloadIdentity != "")
	case s.Connection != "":
		return namedConnection(s.Connection)
	default:
		return &gosnowflake.Config{}, nil
	}
}

func parseDSN(secret config.Secret, credentialsBeside bool) (*gosnowflake.Config, error) {
	dsn, err := secret.Reveal()
	if err != nil {
		return nil, err
	}
	dsn = strings.TrimPrefix(strings.TrimSpace(dsn), "snowflake://")
	if credentialsBeside {
		// Under this stand-in, which setCredentials replaces, the driver does not ask for a password.
		separator := "?"
		if strings.Contains(dsn, "?") {
			separator = "&"
		}
		dsn += separator + "authenticator=oauth"
	}
	c, err := gosnowflake.ParseDSN(dsn)
	if err == nil {
		return c, nil
	}
	// A message with arguments quotes pieces of the DSN, which may be pieces of the password.
	cause := "target.snowflake.dsn is not a valid DSN"
	if known, ok := errors.AsType[*gosnowflake.SnowflakeError](err); ok && len(known.MessageArgs) == 0 {
		cause += ": " + known.Message
	}
	return nil, fault.New(fault.Usage, cause,
		"write it as user:password@account/database?warehouse=NAME, with special characters percent-encoded")
}

// setAccount takes an identifier, a locator with its region, or the account's URL.
func setAccount(c *gosnowflake.Config, account string) {
	account = strings.TrimSuffix(strings.TrimPrefix(account, "https://"), "/")
	if strings.Contains(account, ".snowflakecomputing.") {
		c.Host = account
		c.Account, _, _ = strings.Cut(account, ".")
		return
	}
	c.Account, c.Region, _ = strings.Cut(account, ".")
}

func setCredentials(c *gosnowflake.Config, s config.Snowflake) error {
	switch {
	case s.WorkloadIdentity != "":
		token, err := s.Token.Reveal()
		c.Authenticator, c.WorkloadIdentityProvider = gosnowflake.AuthTypeWorkloadIdentityFederation, strings.ToUpper(s.WorkloadIdentity)
		c.Token, c.TokenFilePath = strings.TrimSpace(token), ""
		return err
	case s.PrivateKeyFile != "":
		passphrase, err := s.PrivateKeyPassphrase.Reveal()
		if err != nil {
			return err
		}
		c.Authenticator = gosnowflake.AuthTypeJwt
		c.PrivateKey, err = readPrivateKey(s.PrivateKeyFile, passphrase)
		return err
	case s.Token.IsSet():
		token, err := s.Token.Reveal()
		c.Authenticator, c.Token, c.TokenFilePath = gosnowflake.AuthTypePat, strings.TrimSpace(token), ""
		return err
	case c.Authenticator == gosnowflake.AuthTypeSnowflake && c.Password == "",
		c.Authenticator == gosnowflake.AuthTypeJwt && c.PrivateKey == nil:
		return fault.New(fault.Usage, "there is nothing to sign in to Snowflake with",
			"set private_key_file or token, or workload_identity, under target.snowflake")
	default:
		return nil
	}
}
