package config

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var (
	userPassword   = regexp.MustCompile(`(?s)^(?:[\w+:]+://)?[^:/=]*:(.*)@`)
	queryPassword  = regexp.MustCompile(`(?i)[?&]\w*(?:password|passcode|token|privatekey|secret)=([^&]*)`)
	optionPassword = regexp.MustCompile(`(?s)(?:^|\s)(?:ssl)?password\s*=\s*(?:'((?:\\.|[^\\'])*)'|((?:\\.|[^\\\s])*))`)
	backslashed    = regexp.MustCompile(`(?s)\\(.)`)
)

// SecretValues returns what to scrub from logs and errors: every secret that can be revealed, and the
// passwords inside connection strings in each spelling. The longest come first, so that replacing
// them in order leaves no part of one behind.
func (c *Config) SecretValues() []string {
	secrets := []Secret{c.Source.URL, c.MaskKey}
	for _, endpoint := range c.Notify {
		secrets = append(secrets, endpoint.secrets()...)
	}
	for _, hook := range c.Hooks() {
		secrets = append(secrets, hook.Webhook)
	}
	if ssh := c.Source.SSH; ssh != nil {
		secrets = append(secrets, ssh.KeyPassphrase)
	}
	connections := []string{revealed(c.Source.URL)}
	if s := c.Target.Snowflake; s != nil {
		secrets = append(secrets, s.PrivateKeyPassphrase, s.Token, s.DSN)
		secrets = append(secrets, s.Stage.secrets()...)
		connections = append(connections, revealed(s.DSN))
	}
	if connString, err := c.Source.ConnString(); err == nil {
		connections = append(connections, connString)
	}

	values := slices.Clone(connections)
	for _, secret := range secrets {
		values = append(values, revealed(secret))
	}
	for _, connection := range connections {
		values = append(values, spelledPasswordsIn(connection)...)
	}
	for i, value := range values {
		values[i] = strings.TrimSpace(value)
	}
	slices.SortFunc(values, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.DeleteFunc(slices.Compact(values), func(value string) bool { return value == "" })
}

// revealed is empty for a secret whose variable is unset, which therefore cannot leak.
func revealed(s Secret) string {
	value, _ := s.Reveal()
	return value
}

// passwordsIn finds the passwords of a URL, a Snowflake DSN or a keyword/value string, even a malformed one.
func passwordsIn(connection string) []string {
	var found []string
	beforeQuery, _, _ := strings.Cut(connection, "?")
	for _, text := range []string{connection, beforeQuery} {
		if match := userPassword.FindStringSubmatch(text); match != nil && !strings.HasPrefix(match[1], "//") {
			found = append(found, match[1])
		}
	}
	for _, match := range queryPassword.FindAllStringSubmatch(connection, -1) {
		found = append(found, match[1])
	}
	for _, match := range optionPassword.FindAllStringSubmatch(connection, -1) {
		written := match[1] + match[2]
		found = append(found, written, backslashed.ReplaceAllString(written, "$1"))
	}
	return found
}

func spelledPasswordsIn(connection string) (all []string) {
	for _, password := range passwordsIn(connection) {
		all = append(all, spellings(password)...)
	}
	return all
}

func spellings(password string) []string {
	plain := []string{password}
	for _, unescape := range []func(string) (string, error){url.PathUnescape, url.QueryUnescape} {
		if decoded, err := unescape(password); err == nil {
			plain = append(plain, decoded)
		}
	}
	var all []string
	for _, p := range plain {
		asUserinfo := strings.TrimPrefix(url.UserPassword("", p).String(), ":")
		all = append(all, p, percentEncode(p), url.QueryEscape(p), asUserinfo)
	}
	return all
}
