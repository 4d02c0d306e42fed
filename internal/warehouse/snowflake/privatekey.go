package snowflake

import (
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"

	"github.com/youmark/pkcs8"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/textfile"
)

// readPrivateKey reads an RSA key in PEM. The driver cannot decrypt one itself.
func readPrivateKey(path, passphrase string) (*rsa.PrivateKey, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, fault.Wrap(fault.Setup, fmt.Errorf("read the Snowflake private key: %w", err),
			"check private_key_file, and that this user may read it")
	}
	block, _ := pem.Decode(text)
	if block == nil {
		return nil, unusableKey(path)
	}

	var key *rsa.PrivateKey
	switch block.Type {
	case "ENCRYPTED PRIVATE KEY":
		return decryptKey(path, block.Bytes, passphrase)
	case "RSA PRIVATE KEY":
		key, err = x509.ParsePKCS1PrivateKey(block.Bytes)
	default:
		key, err = pkcs8.ParsePKCS8PrivateKeyRSA(block.Bytes)
	}
	if err != nil {
		return nil, unusableKey(path)
	}
	return key, nil
}

func decryptKey(path string, der []byte, passphrase string) (*rsa.PrivateKey, error) {
	if passphrase == "" {
		return nil, fault.New(fault.Setup, "the private key in "+path+" is encrypted", "set private_key_passphrase")
	}
	key, err := pkcs8.ParsePKCS8PrivateKeyRSA(der, []byte(passphrase))
	if err != nil {
		return nil, fault.New(fault.Setup, "the private key in "+path+" cannot be decrypted",
			"check private_key_passphrase; if it is right, encrypt the key again with: openssl pkcs8 -topk8 -v2 aes256")
	}
	return key, nil
}

func unusableKey(path string) error {
	return fault.New(fault.Setup, path+" does not hold an RSA private key in PKCS#8 PEM",
		"make one with: openssl genrsa 2048 | openssl pkcs8 -topk8 -v2 aes256 -out rsa_key.p8")
}
