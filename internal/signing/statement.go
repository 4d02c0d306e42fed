// Package signing makes and checks the SSH signatures of sign-offs, in the form that `ssh-keygen -Y` uses.
package signing

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"

	"github.com/tidemark-dev/tidemark/internal/evidence"
)

// Namespace keeps a signature that was made for another purpose from counting as a sign-off.
const Namespace = "tidemark-signoff"

// Statement is what a signer signs. It has no version of its own: that of the evidence.Signature which holds it applies.
type Statement struct {
	Evidence string `json:"evidence_hash"`
	Table    string `json:"table"`
	Period   string `json:"period"`
	Revision int    `json:"revision"`
	// PeriodOpen says that the period had not ended when it was closed.
	PeriodOpen bool      `json:"period_open"`
	Signer     string    `json:"signer"`
	Note       string    `json:"note"`
	At         time.Time `json:"at"`
}

// StatementOn is a signer's statement on a close.
func StatementOn(sealed evidence.Sealed, signer, note string, at time.Time) Statement {
	c := sealed.Close
	return Statement{
		Evidence: sealed.Hash, Table: c.Table, Period: c.Period.Name, Revision: c.Revision, PeriodOpen: c.Open(),
		Signer: signer, Note: note, At: at.UTC(),
	}
}

// Sign returns the statement's text, and the detached signature of that text.
func (s Statement) Sign(key ssh.Signer) (text, signature string, err error) {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(s); err != nil {
		return "", "", fmt.Errorf("encode the statement: %w", err)
	}
	signed, err := sshsig.Sign(strings.NewReader(out.String()), key, sshsig.HashSHA512, Namespace)
	if err != nil {
		return "", "", fmt.Errorf("sign the statement: %w", err)
	}
	return out.String(), string(sshsig.Armor(signed)), nil
}

// Signed is a statement whose signature is good. Only Signers can say whose the key is.
type Signed struct {
	Statement
	Key ssh.PublicKey
}

// Fingerprint names the key as ssh-keygen does.
func (s Signed) Fingerprint() string { return ssh.FingerprintSHA256(s.Key) }

// Open checks a signature, and that its statement is about this close.
func Open(sealed evidence.Sealed, text, signature string) (Signed, error) {
	parsed, err := sshsig.Unarmor([]byte(signature))
	if err != nil {
		return Signed{}, fmt.Errorf("the signature is not an SSH signature (%w)", err)
	}
	if parsed.Namespace != Namespace {
		return Signed{}, fmt.Errorf("the signature is for the namespace %.40q, not %s", parsed.Namespace, Namespace)
	}
	if sshsig.Verify(strings.NewReader(text), parsed, parsed.PublicKey, parsed.HashAlgorithm, Namespace) != nil {
		return Signed{}, errors.New("the signature does not fit its statement: one of them has been altered")
	}
	s := Signed{Key: parsed.PublicKey}
	if err := evidence.DecodeObject([]byte(text), &s.Statement); err != nil {
		return Signed{}, fmt.Errorf("the signed statement cannot be read: %w", err)
	}
	s.At = s.At.UTC()
	switch want := StatementOn(sealed, s.Signer, s.Note, s.At); {
	case s.Evidence != want.Evidence:
		return Signed{}, fmt.Errorf("the signature is for other evidence: %.12s, revision %d of the %.20s close of %.200s", s.Evidence, s.Revision, s.Period, s.Table)
	case s.Statement != want:
		return Signed{}, fmt.Errorf(`the signed statement must have "table": %q, "period": %q, "revision": %d and "period_open": %t`,
			want.Table, want.Period, want.Revision, want.PeriodOpen)
	case strings.TrimSpace(s.Signer) == "" || s.At.IsZero():
		return Signed{}, errors.New(`the signed statement lacks "signer" or "at"`)
	}
	return s, nil
}

// OpenStored is Open for a stored sign-off, whose other fields must say what its statement says.
func OpenStored(sealed evidence.Sealed, stored evidence.Signature) (Signed, error) {
	s, err := Open(sealed, stored.Statement, stored.SSH)
	if err == nil && (stored.Evidence != s.Evidence || stored.Actor.Name != s.Signer || stored.Actor.Reason != s.Note ||
		!stored.At.Equal(s.At) || stored.PeriodOpen != s.PeriodOpen) {
		return Signed{}, errors.New("the sign-off's name, note, time or hash is not the one that was signed")
	}
	return s, err
}
