package bucket_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/bucket"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/testenv/s3test"
)

// These tests need replies that a healthy server does not give. The Snowflake target's use a real one.
func serve(t *testing.T, handler http.HandlerFunc) config.Stage {
	s3test.Isolate(t)
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return config.Stage{Endpoint: server.URL, AccessKeyID: config.NewSecret("KEYID"), SecretAccessKey: config.NewSecret("s3cr3t")}
}

func put(t *testing.T, settings config.Stage, limit time.Duration) error {
	b, err := bucket.Open(t.Context(), "lake", settings)
	require.NoError(t, err)
	return b.Put(t.Context(), "a", strings.NewReader("rows"), limit)
}

func TestAFailedUploadIsSentAgainWhole(t *testing.T) {
	var requests atomic.Int64
	require.NoError(t, put(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		assert.Equal(t, "rows", string(body))
		assert.Equal(t, "3zR6NzuPkqoK492SCl7C9g==", r.Header.Get("Content-MD5"))
		if requests.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}), time.Minute))
	require.EqualValues(t, 2, requests.Load())
}

func TestAStalledUploadIsGivenUp(t *testing.T) {
	err := put(t, serve(t, func(http.ResponseWriter, *http.Request) { <-t.Context().Done() }), 50*time.Millisecond)
	require.ErrorContains(t, err, "did not end within 50ms")
	require.Equal(t, fault.Transient, fault.ClassOf(err))
}

func TestKeysFromTheSDKsChainStayOutOfErrors(t *testing.T) {
	settings := config.Stage{Endpoint: serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, "<Error><Code>AuthorizationHeaderMalformed</Code><Message>%s %s</Message></Error>",
			r.Header.Get("Authorization"), r.Header.Get("X-Amz-Security-Token"))
	}).Endpoint}
	profile := filepath.Join(t.TempDir(), "config")
	t.Setenv("AWS_CONFIG_FILE", profile)
	require.NoError(t, os.WriteFile(profile, []byte("[default]\naws_access_key_id = KEYID\naws_secret_access_key = s3cr3t\naws_session_token = s3cr3t-token\n"), 0o600))
	err := put(t, settings, time.Minute)
	require.ErrorContains(t, err, "Credential=****/")
	require.ErrorContains(t, err, "set target.snowflake.stage.region")
	require.NotRegexp(t, "KEYID|s3cr3t", err.Error())

	require.NoError(t, os.WriteFile(profile, []byte("[default]\ncredential_process = echo s3cr3t\n"), 0o600))
	err = put(t, settings, time.Minute)
	require.ErrorContains(t, err, "credential_process failed")
	require.NotContains(t, err.Error(), "s3cr3t")
}

func TestARotatedKeyIsUsedAtOnce(t *testing.T) {
	var signed atomic.Value
	endpoint := serve(t, func(_ http.ResponseWriter, r *http.Request) { signed.Store(r.Header.Get("Authorization")) }).Endpoint
	file := filepath.Join(t.TempDir(), "id")
	c, err := config.Parse("tidemark.yaml", fmt.Appendf(nil, `{name: a, source: {url: 'postgres://db/a'}, tables: a, target: {snowflake: {dsn: x,
  stage: {name: a.b, endpoint: '%s', access_key_id: '${file:%s}', secret_access_key: s3cr3t}}}}`, endpoint, file))
	require.NoError(t, err)
	b, err := bucket.Open(t.Context(), "lake", *c.Target.Snowflake.Stage)
	require.NoError(t, err)
	require.ErrorContains(t, b.Delete(t.Context(), "a"), "stage.access_key_id: the file cannot be read")
	for _, id := range []string{"FIRST", "SECOND"} {
		require.NoError(t, os.WriteFile(file, []byte(id), 0o600))
		require.NoError(t, b.Delete(t.Context(), "a"))
		require.Contains(t, signed.Load(), "Credential="+id+"/")
	}
}
