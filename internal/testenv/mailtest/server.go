// Package mailtest runs Mailpit on loopback, as an SMTP server that requires TLS and a password.
package mailtest

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/freeport"
	"github.com/tidemark-dev/tidemark/internal/testenv/tether"
	"github.com/tidemark-dev/tidemark/internal/testenv/toolbox"
)

// Password is that of the server's one user.
const Password = "mail-s3cr3t"

// TLS is how a server starts TLS.
type TLS int

// With NoTLS it offers none, and takes the password in the clear.
const (
	StartTLS TLS = iota
	ImplicitTLS
	NoTLS
)

// Server keeps what it receives. It refuses recipients outside example.com.
type Server struct {
	// Email sends through it.
	config.Email
	t   testing.TB
	api string
}

// New starts a server, which ends with the test.
func New(t testing.TB, mode TLS) *Server {
	t.Helper()
	program := toolbox.Path("bin", "mailpit")
	if _, err := os.Stat(program); err != nil {
		program, err = exec.LookPath("mailpit")
		require.NoError(t, err, "mailpit is not installed; run `make tools`")
	}
	ports, err := freeport.Find(2)
	require.NoError(t, err)
	dir := t.TempDir()
	certificate, key := writeCertificate(t, dir)
	s := &Server{t: t, api: "http://" + freeport.Address(ports[1]), Email: config.Email{
		Host: freeport.Host, Port: ports[0], ImplicitTLS: mode == ImplicitTLS, CAFile: certificate,
		User: "tidemark", Password: config.NewSecret(Password), From: "Tidemark <tidemark@example.com>", To: []string{"data@example.com"},
	}}
	args := []string{
		"--smtp", freeport.Address(ports[0]), "--listen", freeport.Address(ports[1]), "--database", filepath.Join(dir, "mail.db"),
		"--disable-version-check", "--smtp-disable-rdns", "--block-remote-css-and-fonts", "--quiet",
		"--smtp-auth-file", write(t, dir, "users", []byte(s.User+":"+Password+"\n")), "--smtp-allowed-recipients", `@example\.com$`,
	}
	withTLS := []string{"--smtp-tls-cert", certificate, "--smtp-tls-key", key}
	args = append(args, map[TLS][]string{
		StartTLS:    slices.Concat(withTLS, []string{"--smtp-require-starttls"}),
		ImplicitTLS: slices.Concat(withTLS, []string{"--smtp-require-tls"}),
		NoTLS:       {"--smtp-auth-allow-insecure"},
	}[mode]...)
	cmd := exec.Command(program, args...)
	// An MP_ variable could make it relay mail, or call a webhook.
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{}, t.Output(), t.Output()
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	guard, err := tether.New(nil, `kill -9 "$1"`, strconv.Itoa(cmd.Process.Pid))
	require.NoError(t, err)
	t.Cleanup(guard.Disarm)
	for _, port := range ports {
		require.Eventually(t, func() bool {
			conn, err := net.Dial("tcp", freeport.Address(port))
			return err == nil && conn.Close() == nil
		}, time.Minute, 20*time.Millisecond, "mailpit listens")
	}
	return s
}

// writeCertificate borrows httptest's, which is for 127.0.0.1 and signs itself.
func writeCertificate(t testing.TB, dir string) (certificate, key string) {
	t.Helper()
	lender := httptest.NewTLSServer(http.NotFoundHandler())
	defer lender.Close()
	private, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	return write(t, dir, "certificate.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})),
		write(t, dir, "key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))
}

func write(t testing.TB, dir, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(dir, name)
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

// Message is an email as Mailpit has parsed it.
type Message struct {
	ID, MessageID, Subject, Text, HTML string
	To, Cc, Bcc                        []struct{ Address string }
	// Raw is the message as it was sent.
	Raw string
}

// Messages returns what the server has received, oldest first.
func (s *Server) Messages() []Message {
	s.t.Helper()
	var list struct{ Messages []Message }
	require.NoError(s.t, json.Unmarshal(s.get("messages"), &list))
	for i, m := range list.Messages {
		require.NoError(s.t, json.Unmarshal(s.get("message/"+m.ID), &list.Messages[i]))
		list.Messages[i].Raw = string(s.get("message/" + m.ID + "/raw"))
	}
	slices.Reverse(list.Messages)
	return list.Messages
}

func (s *Server) get(path string) []byte {
	s.t.Helper()
	response, err := http.Get(s.api + "/api/v1/" + path)
	require.NoError(s.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	require.Equal(s.t, http.StatusOK, response.StatusCode, string(body))
	return body
}
