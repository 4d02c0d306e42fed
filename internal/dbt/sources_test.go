package dbt

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/internal/warehouse/snowflake"
)

// These are the spellings that dbt cannot be run on in e2e/dbt, where DuckDB answers for Snowflake.

func TestABackslashCannotEndSnowflakesString(t *testing.T) {
	target, err := snowflake.Open(config.Target{Snowflake: &config.Snowflake{DSN: config.NewSecret("u:p@127.0.0.1:1/d?account=a")}}, "test")
	require.NoError(t, err)
	store := warehouse.NewStore(target, "landing", "bronze")
	assert.Contains(t, loadedAtQuery(store.Replica(`A\' or true --`, schema.Layout{})), `replica = 'a\\'' or true --'`)
	require.NoError(t, store.Close())
}

func TestOnlyAnUnusualDatabaseIsQuoted(t *testing.T) {
	for spelled, want := range map[string]struct {
		name   template
		quoted bool
	}{
		"analytics": {"analytics", false}, `"lower"`: {"lower", true}, `"a""b"`: {`a""b`, true}, "a;{{": {"a;{{ '{' }}{{ '{' }}", true},
	} {
		name, quoted := database(spelled)
		assert.Equal(t, want.name, name)
		assert.Equal(t, want.quoted, *quoted, spelled)
	}
}

func TestPlainNamesStayApart(t *testing.T) {
	seen := map[string]bool{}
	for _, name := range []string{"a_b", "a b", "a-b", "订单", "客户"} {
		plain := PlainName(name)
		assert.True(t, IsPlain(plain) && !seen[plain], plain)
		seen[plain] = true
	}
}
