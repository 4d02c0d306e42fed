package snowflake

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/testenv/saved"
)

func TestTheWayAFileIsSavedChangesNoKey(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	dir := t.TempDir()
	t.Setenv("SNOWFLAKE_HOME", dir)
	path := filepath.Join(dir, "key.pem")
	connections := saved.Ways("[own]\naccount = 'a'\nprivate_key_file = '" + path + "'\n")
	for way, text := range saved.Ways(string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))) {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "connections.toml"), []byte(connections[way]), 0o600))
		read, err := namedConnection("own")
		if assert.NoError(t, err, way) {
			assert.True(t, key.Equal(read.PrivateKey), way)
		}
	}
}
