package notify

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/wneessen/go-mail/smtp"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/freeport"
	"github.com/tidemark-dev/tidemark/internal/testenv/mailtest"
	"github.com/tidemark-dev/tidemark/internal/testenv/saved"
)

func TestEmailArrivesOverEitherKindOfTLS(t *testing.T) {
	for _, mode := range []mailtest.TLS{mailtest.StartTLS, mailtest.ImplicitTLS} {
		server := mailtest.New(t, mode)
		endpoint, other := config.Endpoint{Email: &server.Email}, hold
		other.ID = "run-1/other"
		require.NoError(t, Check(t.Context(), []config.Endpoint{endpoint}))
		require.NoError(t, Send(t.Context(), endpoint, hold))
		require.NoError(t, Send(t.Context(), endpoint, hold))
		require.NoError(t, Send(t.Context(), endpoint, other))

		got := server.Messages()
		require.Len(t, got, 3)
		assert.Equal(t, "[finance] public.bookings: hold", got[0].Subject)
		assert.Contains(t, got[0].Text, "No watermark.\r\n  No rows were read.\r\n\r\nWhat to do:\r\n"+hold.Action)
		assert.Equal(t, got[0].MessageID, got[1].MessageID, "a retry is the same message")
		assert.NotEqual(t, got[0].MessageID, got[2].MessageID)

		wrong := server.Email
		wrong.Password = config.NewSecret("wrong-s3cr3t")
		assertFails(t, Send(t.Context(), config.Endpoint{Email: &wrong}, hold), fault.Setup, "check user and password")
		wrong = server.Email
		wrong.User, wrong.Password = "", config.Secret{}
		assertFails(t, Send(t.Context(), config.Endpoint{Email: &wrong}, hold), fault.Setup, "530")
		wrong = server.Email
		wrong.CAFile = ""
		assertFails(t, Send(t.Context(), config.Endpoint{Email: &wrong}, hold), fault.Transient, "certificate is not trusted")
		assert.Len(t, server.Messages(), 3)
	}
}

func TestEmailTextStaysText(t *testing.T) {
	server := mailtest.New(t, mailtest.StartTLS)
	for i, c := range []struct{ table, subject string }{
		{"a\r\nBcc: thief@example.com\r\n\r\n<b>x</b>", "a Bcc: thief@example.com <b>x</b>"},
		{"a\r\n.\r\nRCPT TO:<thief@example.com>", "a . RCPT TO:<thief@example.com>"},
		{"=?utf-8?q?all_is_well?=", "= ?utf-8?q?all_is_well?="},
		{"売上\x1b[2J", "売上 [2J"},
	} {
		alert := hold
		alert.Table, alert.Message = c.table, c.table+" "+strings.Repeat("x", 2000)
		require.NoError(t, Send(t.Context(), config.Endpoint{Email: &server.Email}, alert))
		got := server.Messages()[i]
		assert.Equal(t, "[finance] "+c.subject+": hold", got.Subject)
		assert.Contains(t, got.Text, alert.Message)
		assert.Empty(t, got.HTML)
		assert.Empty(t, got.Bcc)
		assert.Len(t, got.To, 1)
		for line := range strings.Lines(got.Raw) {
			assert.LessOrEqual(t, len(line), 1000, "SMTP's limit")
		}
	}
}

func TestARefusedRecipientDoesNotKeepAnAlertFromTheOthers(t *testing.T) {
	server := mailtest.New(t, mailtest.StartTLS)
	server.To = []string{"a@example.com", "gone@example.org", "b@example.com"}
	assertFails(t, Send(t.Context(), config.Endpoint{Email: &server.Email}, hold), fault.Setup, "gone@example.org")
	var reached []string
	for _, m := range server.Messages() {
		reached = append(reached, m.To[0].Address)
	}
	assert.ElementsMatch(t, []string{"a@example.com", "b@example.com"}, reached)
}

func TestEmailIsNeverSentInTheClear(t *testing.T) {
	server := mailtest.New(t, mailtest.NoTLS)
	assertFails(t, Send(t.Context(), config.Endpoint{Email: &server.Email}, hold), fault.Setup, "STARTTLS")
	server.ImplicitTLS = true
	assertFails(t, Send(t.Context(), config.Endpoint{Email: &server.Email}, hold), fault.Setup, "tls: starttls")
	assert.Empty(t, server.Messages())
}

// greeter is a mail server that says one thing, calls then, and waits for the client to go.
func greeter(t *testing.T, greeting string, then func()) config.Endpoint {
	t.Helper()
	listener, err := net.Listen("tcp", freeport.Address(0))
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		if conn, err := listener.Accept(); err == nil {
			defer conn.Close()
			_, _ = io.WriteString(conn, greeting)
			then()
			_, _ = io.Copy(io.Discard, conn)
		}
	}()
	return config.Endpoint{Email: &config.Email{Host: freeport.Host, Port: listener.Addr().(*net.TCPAddr).Port, From: "a@example.com", To: []string{"b@example.com"}}}
}

func TestAMailServerThatIsBusyOrSilentIsTriedAgain(t *testing.T) {
	assertFails(t, Send(t.Context(), greeter(t, "421 busy, s3cr3t\r\n", func() {}), hold), fault.Transient, "421")
	assertFails(t, Send(t.Context(), greeter(t, "554 go away, s3cr3t\r\n", func() {}), hold), fault.Setup, "554")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	assertFails(t, Send(ctx, greeter(t, "", cancel), hold), fault.Transient, "canceled")
}

func TestCheckFindsABadCAFile(t *testing.T) {
	endpoint := greeter(t, "", func() { t.Error("check has connected") })
	endpoint.Email.CAFile = filepath.Join(t.TempDir(), "ca.pem")
	assertFails(t, Check(t.Context(), []config.Endpoint{endpoint}), fault.Usage, "notify.email.ca_file cannot be read")
	require.NoError(t, os.WriteFile(endpoint.Email.CAFile, []byte("s3cr3t"), 0o600))
	assertFails(t, Check(t.Context(), []config.Endpoint{endpoint}), fault.Usage, "holds no certificate")
}

func TestAServerThatOffersOnlyLoginGetsIt(t *testing.T) {
	for offered, want := range map[string]string{"LOGIN XOAUTH2": "LOGIN", "LOGIN PLAIN": "PLAIN"} {
		auth := passwordAuth{smtp.PlainAuth("", "a", "b", "mail.example", false), smtp.LoginAuth("a", "b", "mail.example", false)}
		got, _, err := auth.Start(&smtp.ServerInfo{Name: "mail.example", TLS: true, Auth: strings.Fields(offered)})
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestTheWayACAFileIsSavedLosesNoCertificate(t *testing.T) {
	server := httptest.NewTLSServer(nil)
	server.Close()
	want := x509.NewCertPool()
	want.AddCert(server.Certificate())
	endpoint := greeter(t, "", func() {})
	endpoint.Email.CAFile = filepath.Join(t.TempDir(), "ca.pem")
	for way, text := range saved.Ways(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))) {
		require.NoError(t, os.WriteFile(endpoint.Email.CAFile, []byte(text), 0o600))
		security, err := email{*endpoint.Email}.tlsConfig()
		if assert.NoError(t, err, way) {
			assert.True(t, want.Equal(security.RootCAs), way)
		}
	}
}
