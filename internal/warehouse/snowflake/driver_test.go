package snowflake

import (
	"errors"
	"os"
	"os/exec"
	"testing"
	"testing/synctest"

	"github.com/snowflakedb/gosnowflake/v2"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

// The check runs in a process of its own, because the test server sets the same switches. It makes no connection.
func TestDriverIsKeptFromProbingTheCloud(t *testing.T) {
	const child, detection, minicore = "TIDEMARK_TEST_CHILD", "SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "SF_DISABLE_MINICORE"
	if os.Getenv(child) == "" {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), child+"=1", detection+"=", minicore+"=")
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, string(output))
		return
	}
	_, err := dial(t.Context(), gosnowflake.Config{})
	require.ErrorContains(t, err, "account is empty")
	require.Equal(t, "true", os.Getenv(detection))
	require.Equal(t, "true", os.Getenv(minicore))
}

// unclosable is a driver's connection on a network that drops everything.
type unclosable struct {
	driverConn
	released chan struct{}
}

func (c unclosable) Close() error {
	<-c.released
	return nil
}

func TestSigningOutDoesNotWaitForADeadNetwork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stuck, folder := unclosable{released: make(chan struct{})}, t.TempDir()
		defer close(stuck.released)
		(&connection{driverConn: stuck, folder: folder}).close()
		require.NoDirExists(t, folder)
	})
}

func TestDSNCanChangeOnlyHarmlessParameters(t *testing.T) {
	c, err := driverConfig(config.Snowflake{DSN: config.NewSecret(
		"u:p@account/db?TIMEZONE=Europe%2FParis&autocommit=false&LOCK_TIMEOUT=30&tracing=debug")})
	require.NoError(t, err)
	tune(c, "finance")
	for name, want := range map[string]string{
		"timezone": "UTC", "autocommit": "true", "lock_timeout": "30", "query_tag": "tidemark/finance",
	} {
		require.Equal(t, want, *c.Params[name], name)
	}
	require.NotContains(t, c.Params, "TIMEZONE")
}

func TestSpellingsOfAnAccount(t *testing.T) {
	for account, want := range map[string][3]string{
		"myorg-myaccount":                                 {"myorg-myaccount", "", ""},
		"xy12345.eu-west-2.aws":                           {"xy12345", "eu-west-2.aws", ""},
		"https://myorg-myaccount.snowflakecomputing.com/": {"myorg-myaccount", "", "myorg-myaccount.snowflakecomputing.com"},
	} {
		c, err := driverConfig(config.Snowflake{Account: account, User: "u", Database: "db", Token: config.NewSecret("t")})
		require.NoError(t, err)
		require.Equal(t, want, [3]string{c.Account, c.Region, c.Host})
	}
}

func TestRedact(t *testing.T) {
	err := errors.New("Put \"https://stage.example/f?sig=abc\": bad hunter2\nRow Values: [7, \"Ada\"]")
	require.Equal(t, `Put "https://stage.example/f": bad ****`, secrets{"hunter2"}.redact(err))
}

func TestHeldType(t *testing.T) {
	for declared, want := range map[string]schema.Type{
		"NUMBER(12,2)":                  {Kind: schema.Decimal, Precision: 12, Scale: 2},
		"VARCHAR(134217728) COLLATE ''": {Kind: schema.Text},
		"TIMESTAMP_LTZ(9)":              {Kind: schema.TimestampTZ},
		"TIMESTAMP_NTZ(3)":              {},
		"GEOGRAPHY":                     {},
	} {
		require.Equal(t, want, heldType(declared), declared)
	}
}

func TestWhatIsAttachedToAColumn(t *testing.T) {
	const ddl = `create or replace TABLE PLAIN cluster by (round(clustered, 1))(
	PLAIN NUMBER(9,2) NOT NULL COMMENT 'it''s (PLAIN), WITH TAG',
	MASKED NUMBER(9,2) WITH MASKING POLICY #unknown_policy USING (MASKED, CONDITION),
	CONDITION NUMBER(9,2), CLUSTERED NUMBER(9,2), REGION NUMBER(9,2),
	"A ""B" NUMBER(9,2) WITH TAG (D.S.PII='x'),
	POLICY NUMBER(9,2), SYNONYM DECIMAL(9,2), WHOLE bigint, TAGGED NUMERIC(9,2) WITH TAG (D.S.PII='x')
) WITH ROW ACCESS POLICY D.S.P ON (REGION);`
	for column, want := range map[string]bool{
		"PLAIN": false, "POLICY": false, "MASKED": true, "CONDITION": true, "CLUSTERED": true, "REGION": true, `A "B`: true,
		"SYNONYM": false, "WHOLE": false, "TAGGED": true,
	} {
		require.Equal(t, want, isAttached(ddl, column), column)
	}
}
