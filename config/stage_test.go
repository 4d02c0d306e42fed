package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func withStage(keys string) string {
	return "name: a\nsource: {url: 'postgres://db/a'}\ntables: a\ntarget:\n  snowflake:\n    dsn: x\n    stage: {" + keys + "}\n"
}

func TestAStagesNameIsFoldedAndQuoted(t *testing.T) {
	for written, want := range map[string]string{
		"raw.lake":              `"RAW"."LAKE"`,
		"@admin.public.lake$1":  `"ADMIN"."PUBLIC"."LAKE$1"`,
		`"my db".public."a.b;"`: `"my db"."PUBLIC"."a.b;"`,
	} {
		assert.Equal(t, want, mustParse(t, withStage("name: '"+written+"'")).Target.Snowflake.Stage.Name)
	}
}

func TestMistakesInAStage(t *testing.T) {
	for keys, says := range map[string]string{
		"region: eu-west-1":                             ":7: target.snowflake.stage.name is missing",
		"name: lake":                                    "write SCHEMA.STAGE",
		"name: 's3://lake/in/'":                         "the bucket is read from the stage",
		"name: raw.lake/in":                             "with no path",
		"name: 'a.b; DROP TABLE c'":                     "not a stage's name",
		"name: a.b, region: EU (Ireland)":               "such as eu-west-1",
		"name: a.b, endpoint: store.example":            "https://",
		"name: a.b, endpoint: 'https://id:s3cr3t@host'": "keys belong in",
		"name: a.b, secret_access_key: s3cr3t":          "give both",
		"name: a.b, session_token: s3cr3t":              "no keys",
	} {
		assert.NotContains(t, refused(t, withStage(keys), says), "s3cr3t")
	}
}

func TestAStagesKeysAreSecretAndItsSettingsTellWorkersApart(t *testing.T) {
	const keys = "name: a.b, access_key_id: the-id, secret_access_key: the-key, session_token: the-token"
	assert.Subset(t, mustParse(t, withStage(keys)).SecretValues(), []string{"the-id", "the-key", "the-token"})

	seen := map[string]bool{}
	for _, other := range []string{keys, "name: a.b", "name: a.c", "name: a.b, region: r", "name: a.b, endpoint: 'https://e'"} {
		fingerprint, err := mustParse(t, withStage(other)).Fingerprint()
		require.NoError(t, err)
		assert.False(t, seen[fingerprint], other)
		seen[fingerprint] = true
	}
}
