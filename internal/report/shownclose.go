package report

import (
	"fmt"
	"time"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/signing"
	"github.com/tidemark-dev/tidemark/internal/words"
)

// clock shows times in the period's zone.
type clock struct{ zone *time.Location }

func (c clock) Local(at time.Time) string { return stamp(at, c.zone, instantLayout) }

func (c clock) Day(at time.Time) string { return stamp(at, c.zone, dateLayout) }

// UTC is empty where it would repeat Local.
func (c clock) UTC(at time.Time) string {
	if utc := stamp(at, time.UTC, instantLayout); utc != c.Local(at) {
		return utc
	}
	return ""
}

// Reference names another close in a sentence.
func (c clock) Reference(r *evidence.Reference) string {
	if r == nil {
		return ""
	}
	text := fmt.Sprintf("revision %d of %s", r.Revision, r.Period)
	if !r.AsOf.IsZero() {
		text += ", as of " + c.Local(r.AsOf)
	}
	return text
}

// shownClose is what has one hash to sign: the close of a table or of a group.
type shownClose struct {
	evidence.Close
	clock
	Hash       string
	Signatures []signature
}

type signature struct {
	evidence.Signature
	// Fingerprint is set for a good signature by a key, and Fault for one that does not cover the close.
	Fingerprint, Fault string
}

func shownCloseOf(sealed evidence.Sealed, clock clock) *shownClose {
	c := &shownClose{Close: sealed.Close, clock: clock, Hash: sealed.Hash}
	for _, stored := range sealed.Signatures {
		s := signature{Signature: stored}
		if stored.Evidence != sealed.Hash {
			s.Fault = "it is for other evidence, " + stored.Evidence
		} else if signed, err := signing.OpenStored(sealed, stored); err == nil {
			s.Fingerprint = signed.Fingerprint()
		} else if stored.HasKey() {
			s.Fault = err.Error()
		}
		c.Signatures = append(c.Signatures, s)
	}
	return c
}

func (c *shownClose) Name() string {
	if group, ok := config.GroupOfID(c.Table); ok {
		return "group " + group
	}
	return c.Table
}

// Signers leaves out those whose signature does not cover the close.
func (c *shownClose) Signers() (names []string) {
	for _, s := range c.Signatures {
		if s.Fault == "" {
			names = append(names, s.Actor.Name)
		}
	}
	return names
}

func (c *shownClose) Snapshot() string { return words.Seconds(c.SnapshotSeconds) }

type tieOut struct {
	figure
	SQL string
	// SourceIsOut says that the sides agree on a number other than zero, and Empty that neither has a number.
	SourceIsOut, Empty bool
}

func tieOutsOf(c evidence.Close) (shown []tieOut) {
	for _, k := range c.Checks {
		scale := scaleOf(k.Result)
		t := tieOut{figure: figureOf(k.Name, k.Result, numberFormat{scale, scale}), SQL: k.SQL}
		t.SourceIsOut, t.Empty = t.Matches && !isZero(k.Result.Source), t.Matches && k.Result.Source == ""
		shown = append(shown, t)
	}
	return shown
}
