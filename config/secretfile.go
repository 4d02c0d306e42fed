package config

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/redact"
	"github.com/tidemark-dev/tidemark/internal/textfile"
)

const (
	filePrefix = "file:"
	// maxSecretBytes is far above the longest cloud tokens, which have a few kilobytes.
	maxSecretBytes = 64 << 10
)

var fileReference = regexp.MustCompile(`\$\{` + filePrefix + `[^{}\n]+\}`)

// HasFile reports whether the secret has a ${file:PATH}, and so may change while the process runs.
func (s Secret) HasFile() bool {
	found := false
	if s.IsSet() {
		_, _ = substitute(*s.template, func(name, _, _ string) (string, error) { // A malformed template is never revealed.
			found = found || strings.HasPrefix(name, filePrefix)
			return "", nil
		})
	}
	return found
}

// remember has a value redacted that was not yet there when the process collected its secrets.
func (s Secret) remember(value string) {
	if value != "" && s.HasFile() {
		redact.Remember(s.key, append(spelledPasswordsIn(value), strings.TrimSpace(value))...)
	}
}

// lookUp resolves a variable, or reads a file.
func (s Secret) lookUp(name, before, after string) (string, error) {
	value, err := s.namingFiles(name, before, after)
	if err != nil || !strings.HasPrefix(name, filePrefix) {
		return value, err
	}
	return readSecretFile(value)
}

// namingFiles resolves a variable, and gives a file's absolute path in place of its content.
func (s Secret) namingFiles(name, before, after string) (string, error) {
	if path, ok := strings.CutPrefix(name, filePrefix); ok {
		return absolutePath(s.dir, strings.TrimSpace(path))
	}
	return fromEnvironment(name, before, after)
}

func readSecretFile(path string) (string, error) {
	const checkPath = "check the path, which starts at the config's folder, and that this user may read the file"
	// A pipe could block for ever, and cannot be read twice.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", usage(path+" is not a regular file", checkPath)
	}
	data, err := readBounded(path)
	if err != nil {
		return "", usage("the file cannot be read: "+err.Error(), checkPath)
	}
	return secretText(path, data)
}

// secretText removes what editors and shells add to a secret. origin names where it came from.
func secretText(origin string, data []byte) (string, error) {
	text := strings.TrimRight(string(textfile.Decode(data)), "\r\n")
	switch {
	case len(data) > maxSecretBytes:
		return "", usage(fmt.Sprintf("%s is larger than %d KiB", origin, maxSecretBytes>>10), "it must hold the secret and nothing else")
	case text == "":
		return "", usage(origin+" is empty", "it must hold the secret")
	case strings.ContainsAny(text, "\r\n\x00"):
		return "", usage(origin+" is not one line of text", "it must hold the secret and nothing else")
	default:
		return text, nil
	}
}
