package snowflake_test

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/youmark/pkcs8"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest"
)

// Every secret in these tests holds this word, so that one search finds any of them in an error.
const planted = "hunter2"

func newKey(t *testing.T) *rsa.PrivateKey {
	t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	return key
}

func writeFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func keyFile(t *testing.T, key *rsa.PrivateKey, passphrase string) string {
	t.Helper()
	der, err := pkcs8.MarshalPrivateKey(key, []byte(passphrase), nil)
	require.NoError(t, err)
	block := &pem.Block{Type: "PRIVATE KEY", Bytes: der}
	if passphrase != "" {
		block.Type = "ENCRYPTED PRIVATE KEY"
	}
	return writeFile(t, "key.p8", string(pem.EncodeToMemory(block)))
}

func signIn(t *testing.T, settings config.Snowflake) error {
	t.Helper()
	session, err := openWith(t, settings, "bronze").Session(t.Context())
	if err == nil {
		require.Equal(t, []string{snowtest.User}, cells(t, session, "SELECT CURRENT_USER()"))
		session.Close(false)
	}
	return err
}

func TestSignIn(t *testing.T) {
	server, key := snowtest.New(t), newKey(t)
	server.Require(snowtest.Credentials{
		Password: "p@ss/" + planted, PublicKey: &key.PublicKey, Token: "pat-" + planted, OAuthToken: "oauth-" + planted,
	})
	plain, encrypted := keyFile(t, key, ""), keyFile(t, key, planted)

	host, port, err := net.SplitHostPort(server.Address())
	require.NoError(t, err)
	var connections strings.Builder
	for name, rest := range map[string]string{
		"bare":     "port = " + port,
		"password": fmt.Sprintf("port = %q\npassword = 'p@ss/%s'", port, planted),
		"key":      fmt.Sprintf("port = %s\nprivate_key_file = %q\nprivate_key_file_pwd = %q", port, encrypted, planted),
		"oauth":    fmt.Sprintf("port = %s\nauthenticator = 'oauth'\ntoken_file_path = %q", port, writeFile(t, "token", "oauth-"+planted)),
	} {
		fmt.Fprintf(&connections, "[%s]\naccount = %q\nuser = 'tidemark'\ndatabase = 'db'\nhost = %q\nprotocol = 'http'\n%s\n",
			name, snowtest.Account, host, rest)
	}
	t.Setenv("SNOWFLAKE_HOME", filepath.Dir(writeFile(t, "connections.toml", connections.String())))

	withPassword := func(password string) config.Snowflake {
		return byDSN(strings.Replace(server.DSN(), ":snowtest-password", password, 1))
	}
	withKey := func(path, passphrase string) config.Snowflake {
		s := withPassword("")
		s.PrivateKeyFile, s.PrivateKeyPassphrase = path, config.NewSecret(passphrase)
		return s
	}
	withToken := func(token string) config.Snowflake {
		return config.Snowflake{Connection: "bare", Token: config.NewSecret(token)}
	}

	for name, settings := range map[string]config.Snowflake{
		"DSN":                     withPassword(":p%40ss%2F" + planted),
		"key":                     withKey(plain, ""),
		"encrypted key":           withKey(encrypted, planted),
		"access token":            withToken("pat-" + planted + "\n"),
		"OAuth token":             withToken("oauth-" + planted),
		"connection, by password": {Connection: "password"},
		"connection, by key":      {Connection: "key"},
		"connection, by OAuth":    {Connection: "oauth"},
	} {
		t.Run(name, func(t *testing.T) { require.NoError(t, signIn(t, settings)) })
	}

	for name, c := range map[string]struct {
		settings config.Snowflake
		class    fault.Class
		says     string
	}{
		"wrong password":     {withPassword(":not-" + planted), fault.Setup, "Incorrect username or password"},
		"no password":        {withPassword(""), fault.Usage, "password is empty"},
		"malformed DSN":      {withPassword(":%zz" + planted), fault.Usage, "percent-encoded"},
		"wrong key":          {withKey(keyFile(t, newKey(t), ""), ""), fault.Setup, "fingerprint"},
		"wrong passphrase":   {withKey(encrypted, "not-"+planted), fault.Setup, "cannot be decrypted"},
		"no passphrase":      {withKey(encrypted, ""), fault.Setup, "is encrypted"},
		"missing key":        {withKey(plain+".gone", ""), fault.Setup, "no such file"},
		"not a key":          {withKey(writeFile(t, "key", planted), ""), fault.Setup, "PKCS#8"},
		"wrong token":        {withToken("not-" + planted), fault.Setup, "token is invalid"},
		"no credentials":     {config.Snowflake{Connection: "bare"}, fault.Usage, "private_key_file or token"},
		"unknown connection": {config.Snowflake{Connection: "prod"}, fault.Usage, "bare, key, oauth, password"},
	} {
		t.Run(name, func(t *testing.T) {
			err := signIn(t, c.settings)
			requireFault(t, err, c.class, c.says)
			require.NotContains(t, err.Error(), planted)
		})
	}

	t.Run("malformed connections.toml", func(t *testing.T) {
		t.Setenv("SNOWFLAKE_HOME", filepath.Dir(writeFile(t, "connections.toml", "[a]\npassword = "+planted)))
		err := signIn(t, config.Snowflake{Connection: "a"})
		requireFault(t, err, fault.Setup, "connections.toml:2")
		require.NotContains(t, err.Error(), planted)
	})
}

func TestOpenIsLazy(t *testing.T) {
	t.Parallel()
	server := snowtest.New(t)
	openWith(t, byDSN(server.DSN()), "bronze")
	require.Zero(t, server.Usage().Logins)
}

func TestRefusedRoleIsSetup(t *testing.T) {
	t.Parallel()
	server := snowtest.New(t)
	server.Inject(snowtest.Fault{Match: snowtest.Login, Code: 390189})
	requireFault(t, signIn(t, byDSN(server.DSN())), fault.Setup, "grant that role")
}

func TestUnreachableAccountFailsSoon(t *testing.T) {
	t.Parallel()
	server := snowtest.New(t)
	server.Inject(snowtest.Fault{Match: snowtest.Login, Kind: snowtest.LoseReply, Times: -1})
	started := time.Now()
	requireFault(t, signIn(t, byDSN(server.DSN())), fault.Transient, server.Address())
	require.Less(t, time.Since(started), 15*time.Second)
}

func TestStalledSignInEnds(t *testing.T) {
	t.Parallel()
	server := snowtest.New(t)
	server.Inject(snowtest.Fault{Match: snowtest.Login, Kind: snowtest.Stall, Times: -1})
	requireFault(t, signIn(t, byDSN(server.DSN()+"&clientTimeout=1&loginTimeout=1")), fault.Transient, "no answer in time")

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := openWith(t, byDSN(server.DSN()), "bronze").Session(ctx)
	require.ErrorIs(t, err, context.DeadlineExceeded)
}

// The other providers ask their cloud's metadata service, so no test signs in with them.
func TestAnOIDCWorkloadSignsIn(t *testing.T) {
	t.Setenv("SNOWFLAKE_WIF_ALLOWED_HOST_SUFFIXES", "127.0.0.1") // the driver's setting for a host that is not Snowflake's
	server := snowtest.New(t)
	token := func(subject string) string {
		encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
		return encode(`{"alg":"RS256"}`) + "." + encode(`{"iss":"test","sub":"`+subject+`"}`) + "." + planted + "A"
	}
	server.Require(snowtest.Credentials{IdentityToken: token("worker")})
	settings := byDSN(server.DSN())
	settings.WorkloadIdentity, settings.Token = "oidc", config.NewSecret(token("worker"))
	require.NoError(t, signIn(t, settings))

	settings.Token = config.NewSecret(token("stranger"))
	requireFault(t, signIn(t, settings), fault.Setup, "identity is not known")
}
