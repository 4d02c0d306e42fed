package tunnel

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/freeport"
	"github.com/tidemark-dev/tidemark/internal/testenv/netfault"
	"github.com/tidemark-dev/tidemark/internal/testenv/saved"
	"github.com/tidemark-dev/tidemark/internal/testenv/sshtest"
)

// serve listens until the test ends, and returns the address.
func serve(t *testing.T, network, address string, handle func(net.Conn)) string {
	t.Helper()
	listener, err := net.Listen(network, address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	return listener.Addr().String()
}

func echoServer(t *testing.T) string {
	return serve(t, "tcp", freeport.Address(0), func(conn net.Conn) { _, _ = io.Copy(conn, conn) })
}

func dial(t *testing.T, tunnel *Tunnel, address string) net.Conn {
	t.Helper()
	conn, err := tunnel.Dial(t.Context(), "tcp", address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func requireEcho(t *testing.T, conn net.Conn, size int) {
	t.Helper()
	sent, got := make([]byte, size), make([]byte, size)
	_, _ = rand.Read(sent)
	go func() { _, _ = conn.Write(sent) }()
	_, err := io.ReadFull(conn, got)
	require.NoError(t, err)
	require.True(t, bytes.Equal(sent, got))
}

func file(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func requireFault(t *testing.T, err error, class fault.Class, says ...string) {
	t.Helper()
	var classified *fault.Error
	require.ErrorAs(t, err, &classified)
	require.Equal(t, class, classified.Class, err.Error())
	for _, part := range says {
		require.ErrorContains(t, err, part)
	}
}

func TestAConnectionHasDeadlinesAndSharesItsSession(t *testing.T) {
	t.Parallel()
	echo := echoServer(t)
	bastion := sshtest.New(t, echo)
	tunnel := New(bastion.SSH)
	conn := dial(t, tunnel, echo)
	require.NoError(t, conn.SetDeadline(time.Now().Add(10*time.Millisecond)))
	_, err := conn.Read(make([]byte, 1))
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
	require.NoError(t, conn.SetDeadline(time.Time{}))
	requireEcho(t, conn, 5<<20)

	second := dial(t, tunnel, conn.RemoteAddr().String())
	require.NoError(t, conn.Close())
	requireEcho(t, second, 1)
	require.NoError(t, second.Close())
	require.Eventually(t, func() bool {
		open, accepted := bastion.Connections()
		return open == 0 && accepted == 1
	}, time.Minute, 10*time.Millisecond, "one session, which ends with its last connection")
}

func TestALostBastionIsNamedAndTheNextDialWorks(t *testing.T) {
	t.Parallel()
	echo := echoServer(t)
	bastion := sshtest.New(t, echo)
	link := netfault.New(t, bastion.Host)
	settings := bastion.SSH
	settings.Host, settings.KnownHosts = link.Address, file(t, sshtest.KnownHost(link.Address, bastion.HostKeys[0]))
	tunnel := New(settings)
	tunnel.silence = 3 * time.Second

	conn := dial(t, tunnel, echo)
	bastion.Kill()
	_, err := conn.Read(make([]byte, 1))
	require.ErrorContains(t, err, "the tunnel through the SSH bastion "+link.Address+" dropped")

	conn = dial(t, tunnel, echo)
	time.Sleep(tunnel.silence + time.Second) // A silent database is not a silent bastion.
	requireEcho(t, conn, 1)
	link.Stall()
	_, err = conn.Read(make([]byte, 1))
	require.ErrorContains(t, err, "it sent nothing for 3s")
	require.Equal(t, fault.Transient, fault.ClassOf(err))

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err = tunnel.Dial(ctx, "tcp", echo)
	requireFault(t, err, fault.Transient, "cannot reach the SSH bastion", "no answer in time")
	link.Resume()
	requireEcho(t, dial(t, tunnel, echo), 1)
}

func TestHostKeys(t *testing.T) {
	t.Parallel()
	echo := echoServer(t)
	bastion := sshtest.New(t, echo)
	with := func(knownHosts string) *Tunnel {
		settings := bastion.SSH
		settings.KnownHosts = knownHosts
		return New(settings)
	}
	line := func(key ssh.PublicKey) string { return sshtest.KnownHost(bastion.Host, key) }
	for _, key := range bastion.HostKeys { // The client prefers one of the types, and must ask for the other.
		hashed := knownhosts.HashHostname(knownhosts.Normalize(bastion.Host)) + " " + string(ssh.MarshalAuthorizedKey(key))
		requireEcho(t, dial(t, with(file(t, hashed)), echo), 1)
	}

	own, other := bastion.HostKeys[0], sshtest.NewKey(t).Public
	for knownHosts, says := range map[string][]string{
		filepath.Join(t.TempDir(), "missing"):          {"is not in", "SHA256:", "ssh-keyscan -p"},
		file(t, sshtest.KnownHost("other:22", own)):    {"is not in"},
		file(t, line(other)):                           {"differs from", ssh.FingerprintSHA256(own), "ssh-keygen -R"},
		file(t, "@cert-authority "+line(other)):        {"differs from", "no key of a listed type"},
		file(t, line(own)+"@revoked "+line(own)):       {"is revoked"},
		file(t, line(own)+"host ssh-ed25519 broken\n"): {"file:2", "source.ssh.known_hosts"},
	} {
		tunnel := with(knownHosts)
		_, before := bastion.Connections()
		for range 2 {
			_, err := tunnel.Dial(t.Context(), "tcp", echo)
			requireFault(t, err, fault.Setup, says...)
		}
		_, after := bastion.Connections()
		require.LessOrEqual(t, after-before, 1, "a refusal is not tried again")
	}
}

func TestKeysAndTheAgent(t *testing.T) {
	echo := echoServer(t)
	bastion := sshtest.New(t, echo)
	text, err := os.ReadFile(bastion.KeyFile)
	require.NoError(t, err)
	try := func(keyFile, passphrase string) error {
		settings := bastion.SSH
		settings.KeyFile, settings.KeyPassphrase = keyFile, config.NewSecret(passphrase)
		conn, err := New(settings).Dial(t.Context(), "tcp", echo)
		if err == nil {
			requireEcho(t, conn, 1)
			err = conn.Close()
		}
		return err
	}
	encrypted := file(t, bastion.Key.PEM(t, "hunter2"))
	require.NoError(t, try(file(t, string(bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n")))), ""))
	require.NoError(t, try(encrypted, "hunter2"))
	requireFault(t, try(encrypted, ""), fault.Setup, "is encrypted")
	requireFault(t, try(encrypted, "wrong"), fault.Setup, "cannot be decrypted")
	requireFault(t, try(encrypted+".gone", ""), fault.Setup, "no such file")
	requireFault(t, try(bastion.KnownHosts, ""), fault.Setup, "does not hold a private key")
	requireFault(t, try(file(t, sshtest.NewKey(t).PEM(t, "")), ""), fault.Setup, "refused the user", "authorized_keys")

	t.Setenv("SSH_AUTH_SOCK", "")
	requireFault(t, try("", ""), fault.Setup, "SSH_AUTH_SOCK is not set")
	keyring := agent.NewKeyring()
	t.Setenv("SSH_AUTH_SOCK", serve(t, "unix", filepath.Join(t.TempDir(), "a"), func(conn net.Conn) { _ = agent.ServeAgent(keyring, conn) }))
	requireFault(t, try("", ""), fault.Setup, "holds no key")
	for range 7 { // sshd hangs up after six.
		require.NoError(t, keyring.Add(agent.AddedKey{PrivateKey: sshtest.NewKey(t).Private}))
	}
	requireFault(t, try("", ""), fault.Setup, "the agent's keys")
	require.NoError(t, keyring.RemoveAll())
	require.NoError(t, keyring.Add(agent.AddedKey{PrivateKey: bastion.Key.Private}))
	require.NoError(t, try("", ""))
}

func TestTheBastionsAnswerIsExplained(t *testing.T) {
	t.Parallel()
	ports, err := freeport.Find(1)
	require.NoError(t, err)
	closed := freeport.Address(ports[0])
	tunnel := New(sshtest.New(t, closed).SSH)
	_, err = tunnel.Dial(t.Context(), "tcp", closed)
	requireFault(t, err, fault.Transient, "cannot reach "+closed, "Connection refused")
	_, err = tunnel.Dial(t.Context(), "tcp", echoServer(t))
	requireFault(t, err, fault.Setup, "does not allow a tunnel", "PermitOpen")
}

func TestTheWayAFileIsSavedChangesNoKey(t *testing.T) {
	t.Parallel()
	const bastion = "127.0.0.1:2222"
	key := sshtest.NewKey(t)
	for way, text := range saved.Ways(key.PEM(t, "")) {
		_, err := readKey(config.SSH{KeyFile: file(t, text)})
		assert.NoError(t, err, way)
		host, err := readKnownHost(file(t, saved.Ways(sshtest.KnownHost(bastion, key.Public))[way]), bastion)
		if assert.NoError(t, err, way) {
			assert.NoError(t, host.verify(bastion, &net.TCPAddr{}, key.Public), way)
		}
	}
}
