package snowflake

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/config"
)

func TestAStagesURLGivesItsBucketAndPrefix(t *testing.T) {
	for _, c := range []struct{ url, endpoint, bucket, prefix, refusal string }{
		{url: "s3://lake", bucket: "lake"},
		{url: "S3://lake/", bucket: "lake"},
		{url: "s3gov://my.lake/a b/100%/", bucket: "my.lake", prefix: "a b/100%/"},
		{url: "s3compat://lake/in/", endpoint: "https://store.example", bucket: "lake", prefix: "in/"},
		{url: "s3compat://lake/in/", refusal: "set target.snowflake.stage.endpoint"},
		{url: "s3://lake/in", refusal: "add a slash"},
		{url: "gcs://lake/in/", refusal: "is not on S3"},
		{url: "", refusal: "is internal"},
	} {
		bucket, prefix, err := parseStageURL(c.url, config.Stage{Endpoint: c.endpoint})
		if c.refusal != "" {
			require.ErrorContains(t, err, c.refusal, c.url)
			continue
		}
		require.NoError(t, err, c.url)
		require.Equal(t, []string{c.bucket, c.prefix}, []string{bucket, prefix})
	}
}
