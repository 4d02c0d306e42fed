package tunnel

import (
	"context"
	"crypto/x509"
	"errors"
	"net"
	"os"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/textfile"
)

// signers returns the keys to sign in with, which work until release is called.
func signers(ctx context.Context, settings config.SSH) (keys []ssh.Signer, release func(), err error) {
	if settings.KeyFile == "" {
		return agentKeys(ctx)
	}
	key, err := readKey(settings)
	return []ssh.Signer{key}, func() {}, err
}

func readKey(settings config.SSH) (ssh.Signer, error) {
	text, err := textfile.Read(settings.KeyFile)
	if err != nil {
		return nil, fault.New(fault.Setup, "the SSH key cannot be read: "+err.Error(), "check source.ssh.key_file, and that this user may read it")
	}
	key, err := ssh.ParsePrivateKey(text)
	if _, encrypted := errors.AsType[*ssh.PassphraseMissingError](err); encrypted {
		if !settings.KeyPassphrase.IsSet() {
			return nil, fault.New(fault.Setup, "the SSH key in "+settings.KeyFile+" is encrypted",
				"set source.ssh.key_passphrase; or add the key to the agent with ssh-add, and name no key file")
		}
		var passphrase string
		if passphrase, err = settings.KeyPassphrase.Reveal(); err != nil {
			return nil, err
		}
		key, err = ssh.ParsePrivateKeyWithPassphrase(text, []byte(passphrase))
	}
	switch {
	case errors.Is(err, x509.IncorrectPasswordError):
		return nil, fault.New(fault.Setup, "the SSH key in "+settings.KeyFile+" cannot be decrypted", "check source.ssh.key_passphrase")
	case err != nil:
		return nil, fault.New(fault.Setup, settings.KeyFile+" does not hold a private key in OpenSSH or PEM format",
			"name the private key in source.ssh.key_file, not the .pub file; a hardware key needs the agent")
	default:
		return key, nil
	}
}

func agentKeys(ctx context.Context) (keys []ssh.Signer, release func(), err error) {
	const remedy = "set source.ssh.key_file (for init, --ssh-key-file), or run ssh-agent and ssh-add; if a worker is running, its environment counts"
	path := os.Getenv("SSH_AUTH_SOCK")
	if path == "" {
		return nil, nil, fault.New(fault.Setup, "there is no SSH key: no key file is named, and SSH_AUTH_SOCK is not set", remedy)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", path)
	if err != nil {
		return nil, nil, fault.New(fault.Transient, "cannot reach the SSH agent: "+err.Error(), remedy)
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	release = func() {
		stop()
		_ = conn.Close()
	}
	switch keys, err = agent.NewClient(conn).Signers(); {
	case err != nil:
		err = fault.New(fault.Transient, "the SSH agent did not list its keys: "+err.Error(), remedy)
	case len(keys) == 0:
		err = fault.New(fault.Setup, "the SSH agent holds no key", remedy)
	default:
		return keys, release, nil
	}
	release()
	return nil, nil, err
}
