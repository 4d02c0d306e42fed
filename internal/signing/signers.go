package signing

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
)

// Signers is a file in the format of OpenSSH's allowed_signers.
type Signers struct {
	path  string
	lines []allowed
}

type allowed struct {
	number        int
	name          string
	key           []byte
	after, before time.Time
	// unusable says why the line allows no sign-off. The file may serve other programs too, so that is no error.
	unusable string
}

var signerLine = regexp.MustCompile(`^(?:"([^"]+)"|([^\s"]+))\s+(\S.*)$`)

// ReadSigners reads the file, and fails on a line that it does not understand.
func ReadSigners(path string) (*Signers, error) {
	text, err := readSmall(path)
	if err != nil {
		return nil, fmt.Errorf("read the signers: %w", err)
	}
	s := &Signers{path: path}
	for i, line := range strings.Split(string(text), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		a, err := parseAllowed(line)
		if err != nil {
			return nil, fmt.Errorf("%s, line %d: %w", path, i+1, err)
		}
		a.number = i + 1
		s.lines = append(s.lines, a)
	}
	return s, nil
}

func parseAllowed(line string) (a allowed, err error) {
	// Joining files leaves a mark before a later line, where it would make a comment part of a name.
	if strings.ContainsAny(line, "\ufeff\x00") {
		return a, errors.New("it has a byte order mark or a zero byte; save the file as UTF-8, without them")
	}
	errForm := errors.New("it is not a name and a public key, as in `ada@example.com ssh-ed25519 AAAA...`")
	parts := signerLine.FindStringSubmatch(line)
	if parts == nil {
		return a, errForm
	}
	key, _, options, _, err := ssh.ParseAuthorizedKey([]byte(parts[3]))
	if err != nil {
		return a, errForm
	}
	a = allowed{name: parts[1] + parts[2], key: key.Marshal()}
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		switch value = strings.Trim(value, `"`); strings.ToLower(name) {
		case "cert-authority":
			a.unusable = "is for a certificate authority, which could vouch for any name"
		case "namespaces":
			if !inPatterns(value, Namespace) {
				a.unusable = "does not allow the namespace " + Namespace
			}
		case "valid-after":
			a.after, err = parseValidity(value)
		case "valid-before":
			a.before, err = parseValidity(value)
		default:
			err = fmt.Errorf("%.40q is not an option; put a name with spaces in double quotes", name)
		}
		if err != nil {
			return a, err
		}
	}
	if strings.ContainsAny(a.name, "*?,") || a.name[0] == '!' {
		a.unusable = "has a pattern or a list where one literal name is needed"
	}
	return a, nil
}

// inPatterns follows ssh_config's PATTERNS, in which one negated match outweighs all others.
func inPatterns(list, word string) (found bool) {
	wildcards := strings.NewReplacer(`\*`, ".*", `\?`, ".")
	for pattern := range strings.SplitSeq(list, ",") {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if matched, _ := regexp.MatchString("^"+wildcards.Replace(regexp.QuoteMeta(pattern))+"$", word); matched && negated {
			return false
		} else if matched {
			found = true
		}
	}
	return found
}

// parseValidity reads a time without Z in this machine's zone, as ssh-keygen does.
func parseValidity(text string) (time.Time, error) {
	digits, zone := text, time.Local
	if utc, ok := strings.CutSuffix(strings.ToUpper(text), "Z"); ok {
		digits, zone = utc, time.UTC
	}
	if n := len(digits); n == 8 || n == 12 || n == 14 {
		if at, err := time.ParseInLocation("20060102150405"[:n], digits, zone); err == nil {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf("%.40q is not a time such as 20260331Z or 202603311800Z", text)
}

// NameOf returns the name under which a key may sign at a time. If claimed is not empty, it must be that name.
func (s *Signers) NameOf(key ssh.PublicKey, claimed string, at time.Time) (string, error) {
	var names, refusals []string
	for _, a := range s.lines {
		if !bytes.Equal(a.key, key.Marshal()) {
			continue
		}
		if why := a.refusal(claimed, at); why != "" {
			refusals = append(refusals, fmt.Sprintf("line %d %s", a.number, why))
		} else if !slices.Contains(names, a.name) {
			names = append(names, a.name)
		}
	}
	switch fingerprint := ssh.FingerprintSHA256(key); {
	case len(names) == 1:
		return names[0], nil
	case len(names) > 1:
		return "", fmt.Errorf("%s has several names for the key %s (%s), so --by must choose one", s.path, fingerprint, strings.Join(names, ", "))
	case refusals != nil:
		return "", fmt.Errorf("%s does not let the key %s sign: %s", s.path, fingerprint, strings.Join(refusals, "; "))
	default:
		return "", fmt.Errorf("%s does not list the key %s", s.path, fingerprint)
	}
}

func (a allowed) refusal(claimed string, at time.Time) string {
	switch {
	case a.unusable != "":
		return a.unusable
	case claimed != "" && claimed != a.name:
		return fmt.Sprintf("names %q, not %q", a.name, claimed)
	case at.Before(a.after):
		return "is valid only from " + a.after.Format(time.RFC3339)
	case !a.before.IsZero() && at.After(a.before):
		return "was valid only until " + a.before.Format(time.RFC3339)
	}
	return ""
}
