package signing

import (
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/crypto/ssh"

	"github.com/tidemark-dev/tidemark/internal/textfile"
)

const maxFileBytes = 1 << 20

// ReadKey reads a private key, and calls passphrase if it has one.
func ReadKey(path string, passphrase func() ([]byte, error)) (ssh.Signer, error) {
	text, err := readSmall(path)
	if err != nil {
		return nil, fmt.Errorf("read the key: %w", err)
	}
	key, err := ssh.ParsePrivateKey(text)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		var phrase []byte
		if phrase, err = passphrase(); err != nil {
			return nil, err
		}
		if key, err = ssh.ParsePrivateKeyWithPassphrase(text, phrase); len(phrase) == 0 || errors.Is(err, x509.IncorrectPasswordError) {
			return nil, fmt.Errorf("that is not the passphrase of %s", path)
		}
	}
	if err == nil {
		return key, nil
	}
	if _, _, _, _, notPublic := ssh.ParseAuthorizedKey(text); notPublic == nil {
		return nil, fmt.Errorf("%s is a public key, and signing needs the private one", path)
	}
	return nil, fmt.Errorf("%s is not an Ed25519, ECDSA or RSA private key (%w)", path, err)
}

func readSmall(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(text) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than 1 MiB", path)
	}
	return textfile.Decode(text), err
}
