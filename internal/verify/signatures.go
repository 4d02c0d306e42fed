package verify

import (
	"time"

	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/signing"
)

// Signature is a sign-off in which no fault was found.
type Signature struct {
	Name string    `json:"name"`
	At   time.Time `json:"at"`
	// Key is the fingerprint, or empty for a name alone. Listed says that the signers give that key this name.
	Key    string `json:"key,omitempty"`
	Listed bool   `json:"listed"`
}

func (v *verifier) checkSignatures(c *Close) {
	for _, stored := range c.sealed.Signatures {
		if s, why := v.signatureOf(c, stored); why != "" {
			v.fault(c.File, "the sign-off by %.100q: %s", stored.Actor.Name, why)
		} else {
			c.Signatures = append(c.Signatures, s)
		}
	}
}

func (v *verifier) signatureOf(c *Close, stored evidence.Signature) (s Signature, fault string) {
	s = Signature{Name: stored.Actor.Name, At: stored.At}
	switch {
	case stored.Evidence != c.Hash:
		return s, "it is for other evidence, " + short(stored.Evidence)
	case !c.Matched:
		return s, "a close that did not match cannot be signed"
	// The first release had no keys, so its sign-offs are shown as names that nothing verifies.
	case !stored.HasKey() && v.signers != nil && max(c.Format, stored.Format) > 1:
		return s, "it was made without a key, so the signers cannot vouch for it"
	case !stored.HasKey():
		return s, ""
	}
	signed, err := signing.OpenStored(c.sealed, stored)
	if err == nil && v.signers != nil {
		_, err = v.signers.NameOf(signed.Key, signed.Signer, signed.At)
	}
	if err != nil {
		return s, err.Error()
	}
	s.Key, s.Listed = signed.Fingerprint(), v.signers != nil
	return s, ""
}

func short(hash string) string { return hash[:min(len(hash), 12)] }
