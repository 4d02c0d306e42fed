package signing

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/testenv/saved"
)

var (
	signedAt = time.Date(2026, 4, 2, 9, 0, 0, 0, time.UTC)
	march    = evidence.Sealed{Hash: "abc", Close: evidence.Close{Table: "public.invoices", Period: evidence.Period{Name: "2026-03"}, Revision: 1}}
)

func keygen(input string, args ...string) (string, error) {
	command := exec.Command("ssh-keygen", args...)
	command.Stdin, command.Env = strings.NewReader(input), []string{}
	out, err := command.Output()
	return string(out), err
}

func write(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func newKey(t *testing.T, kind, passphrase string) (string, ssh.Signer) {
	path := filepath.Join(t.TempDir(), "key")
	_, err := keygen("", "-q", "-t", kind, "-a", "1", "-N", passphrase, "-f", path)
	require.NoError(t, err)
	key, err := ReadKey(path, func() ([]byte, error) { return []byte(passphrase), nil })
	require.NoError(t, err)
	return path, key
}

func public(key ssh.Signer) string { return string(ssh.MarshalAuthorizedKey(key.PublicKey())) }

func TestOpenSSHAndTidemarkAcceptEachOthersSignatures(t *testing.T) {
	for _, kind := range []string{"ed25519", "ecdsa", "rsa"} {
		path, key := newKey(t, kind, "")
		statement := StatementOn(march, "Ada Lovelace", "<agreed> é\n", signedAt)
		text, signature, err := statement.Sign(key)
		require.NoError(t, err)
		args := []string{"-Y", "verify", "-f", write(t, `"Ada Lovelace" `+public(key)), "-I", "Ada Lovelace", "-n", Namespace, "-s", write(t, signature)}
		_, err = keygen(text, args...)
		require.NoError(t, err, kind)
		_, err = keygen(text+" ", args...)
		require.Error(t, err, kind)

		theirs, err := keygen(text, "-Y", "sign", "-f", path, "-n", Namespace)
		require.NoError(t, err)
		signed, err := Open(march, text, theirs)
		require.NoError(t, err)
		assert.Equal(t, statement, signed.Statement)
	}
}

func TestWhatOpenRefuses(t *testing.T) {
	path, key := newKey(t, "ed25519", "")
	text, signature, err := StatementOn(march, "ada", "", signedAt).Sign(key)
	require.NoError(t, err)
	signedAs := func(namespace, from, to string) [2]string {
		edited := strings.Replace(text, from, to, 1)
		signature, err := keygen(edited, "-Y", "sign", "-f", path, "-n", namespace)
		require.NoError(t, err)
		return [2]string{edited, signature}
	}
	for why, given := range map[string][2]string{
		"not an SSH signature": {text, "signed"},
		"has been altered":     {strings.Replace(text, "ada", "bob", 1), signature},
		`namespace "git"`:      signedAs("git", "", ""),
		"for other evidence":   signedAs(Namespace, "abc", "abd"),
		`"period_open": false`: signedAs(Namespace, "false", "true"),
		"repeated":             signedAs(Namespace, "{", `{"signer": "bob",`),
		"misspelt":             signedAs(Namespace, "{", `{"Signer": "bob",`),
		`lacks "signer"`:       signedAs(Namespace, "ada", " "),
	} {
		_, err := Open(march, given[0], given[1])
		assert.ErrorContains(t, err, why)
	}
}

func TestWhoTheSignersAllow(t *testing.T) {
	_, key := newKey(t, "ed25519", "")
	for start, refusal := range map[string]string{
		`ada`: "", `"ada"`: "", `ada namespaces="git,tidemark-*"`: "", `ada valid-after="20260402Z",valid-before="20260402090000Z"`: "",
		`bob`: `names "bob"`, `*`: "one literal name", `ad?`: "one literal name", `ada,bob`: "one literal name", `!bob`: "one literal name",
		`ada cert-authority`:                    "certificate authority",
		`ada namespaces="git"`:                  "namespace",
		`ada namespaces="*,!tidemark-signoff"`:  "namespace",
		`ada valid-after="202604020901Z"`:       "valid only from",
		`ada valid-before="20260402085959Z"`:    "valid only until",
		`# ada`:                                 "does not list the key SHA256:",
		"\n" + `ada valid-before="next Monday"`: "line 2",
		`ada lovelace`:                          "double quotes",
		"ada\nbob":                              "line 1",
	} {
		var name string
		signers, err := ReadSigners(write(t, start+" "+public(key)))
		if err == nil {
			name, err = signers.NameOf(key.PublicKey(), "ada", signedAt)
		}
		if refusal != "" {
			assert.ErrorContains(t, err, refusal, start)
		} else if assert.NoError(t, err, start) {
			assert.Equal(t, "ada", name)
		}
	}
	signers, err := ReadSigners(write(t, "ada "+public(key)+"controller "+public(key)))
	require.NoError(t, err)
	_, err = signers.NameOf(key.PublicKey(), "", signedAt)
	assert.ErrorContains(t, err, "several names")
}

func TestKeysThatCannotBeUsed(t *testing.T) {
	path, _ := newKey(t, "ed25519", "open sesame")
	_, err := ReadKey(path, func() ([]byte, error) { return []byte("barley"), nil })
	assert.ErrorContains(t, err, "not the passphrase")
	for file, why := range map[string]string{path: "no terminal", path + ".pub": "is a public key", write(t, "text"): "is not an Ed25519", write(t, strings.Repeat("x", 2<<20)): "larger than"} {
		_, err = ReadKey(file, func() ([]byte, error) { return nil, errors.New("no terminal") })
		assert.ErrorContains(t, err, why)
	}
}

func TestTheWayAFileIsSavedChangesNoSigner(t *testing.T) {
	path, key := newKey(t, "ed25519", "")
	private, err := os.ReadFile(path)
	require.NoError(t, err)
	nameIn := func(text string) (string, error) {
		signers, err := ReadSigners(write(t, text))
		if err != nil {
			return "", err
		}
		return signers.NameOf(key.PublicKey(), "", signedAt)
	}
	for way, text := range saved.Ways(string(private)) {
		_, err := ReadKey(write(t, text), nil)
		assert.NoError(t, err, way)
		name, err := nameIn(saved.Ways("adà " + public(key))[way])
		assert.NoError(t, err, way)
		assert.Equal(t, "adà", name, way)
		_, err = nameIn(saved.Ways("#ada " + public(key))[way])
		assert.ErrorContains(t, err, "does not list the key", way)
	}
	_, err = nameIn("# joined by cat\n\ufeff#ada " + public(key))
	assert.ErrorContains(t, err, "line 2: it has a byte order mark")
	_, err = nameIn(saved.Ways("ada " + public(key))["UTF-16LE"][2:])
	assert.ErrorContains(t, err, "save the file as UTF-8")
}
