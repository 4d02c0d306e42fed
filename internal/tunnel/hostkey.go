package tunnel

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	sshhosts "golang.org/x/crypto/ssh/knownhosts"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/textfile"
)

// knownHost is what a known_hosts file says of one bastion.
type knownHost struct {
	path, address string
	file          *knownhosts.HostKeyDB
}

func readKnownHost(path, address string) (knownHost, error) {
	if path == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return knownHost{}, fault.New(fault.Setup, "there is no ~/.ssh/known_hosts: "+err.Error(), "set source.ssh.known_hosts")
		}
		path = filepath.Join(home, ".ssh", "known_hosts")
	}
	unreadable := func(cause string) error {
		return fault.New(fault.Setup, "the known SSH hosts cannot be read: "+cause,
			"correct "+path+", or name a file with only the bastion's key in source.ssh.known_hosts")
	}
	text, err := textfile.Read(path)
	// Without the file the bastion is unknown, and that error has the remedy.
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return knownHost{}, unreadable(err.Error())
	}
	decoded, err := temporaryFile(text) // The library takes only a path.
	if err != nil {
		return knownHost{}, fault.New(fault.Transient, "the known SSH hosts cannot be copied: "+err.Error(), "set TMPDIR to a folder that this user may write, with free space")
	}
	defer func() { _ = os.Remove(decoded) }()
	file, err := knownhosts.NewDB(decoded)
	if err != nil {
		return knownHost{}, unreadable(strings.ReplaceAll(err.Error(), decoded, path))
	}
	return knownHost{path: path, address: address, file: file}, nil
}

func temporaryFile(content []byte) (path string, _ error) {
	file, err := os.CreateTemp("", "known_hosts-")
	if err != nil {
		return "", err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(file.Name())
	}
	return file.Name(), err
}

// algorithms are those of the listed keys. With any other, a known bastion would show a key that looks changed.
func (h knownHost) algorithms() []string { return h.file.HostKeyAlgorithms(h.address) }

func (h knownHost) isListed() bool { return len(h.algorithms()) > 0 }

func (h knownHost) verify(address string, remote net.Addr, key ssh.PublicKey) error {
	err := h.file.HostKeyCallback()(address, remote, key)
	if err == nil {
		return nil
	}
	certificate, certified := key.(*ssh.Certificate)
	if certified {
		key = certificate.Key
	}
	shown := key.Type() + " " + ssh.FingerprintSHA256(key)
	_, revoked := errors.AsType[*sshhosts.RevokedError](err)
	switch {
	case revoked:
		return fault.New(fault.Setup, fmt.Sprintf("the host key of the SSH bastion %s (%s) is revoked in %s", h.address, shown, h.path),
			"nothing was sent to it; ask its administrator to replace the key")
	case !h.isListed():
		return fault.New(fault.Setup, fmt.Sprintf("the host key of the SSH bastion %s (%s) is not in %s", h.address, shown, h.path),
			"nothing was sent to it; if its administrator confirms that fingerprint, run: "+h.addCommand())
	case certified:
		return fault.New(fault.Setup, fmt.Sprintf("the host certificate of the SSH bastion %s is not valid: %v", h.address, err),
			"nothing was sent to it; ask its administrator to check the certificate, and the @cert-authority line in "+h.path)
	default:
		return h.changed("it now has " + shown)
	}
}

func (h knownHost) changed(how string) error {
	return fault.New(fault.Setup, fmt.Sprintf("the host key of the SSH bastion %s differs from the one in %s: %s", h.address, h.path, how),
		fmt.Sprintf("nothing was sent to it, because it may be another machine; if its administrator confirms the new key, run: ssh-keygen -R %s -f %s && %s",
			shellWord(knownhosts.Normalize(h.address)), shellWord(h.path), h.addCommand()))
}

func (h knownHost) addCommand() string {
	host, port, _ := net.SplitHostPort(h.address) // The config has checked it.
	return fmt.Sprintf("ssh-keyscan -p %s %s >> %s", port, shellWord(host), shellWord(h.path))
}

func shellWord(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
