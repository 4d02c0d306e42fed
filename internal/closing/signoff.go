package closing

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/signing"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/internal/words"
	"github.com/tidemark-dev/tidemark/job"
)

// Signoff binds a name, and a key if the request has a signature, to the latest revision of a close.
func Signoff(ctx context.Context, p *load.Pipeline, j job.Job) (job.Report, error) {
	table, request := j.Settings.Table, j.Request
	period, err := evidence.ParsePeriod(request.Period, j.Settings.Timezone)
	if err != nil {
		return job.Report{}, err
	}
	closes, err := Closes(ctx, p.Store, table, period.Name)
	if err != nil {
		return job.Report{}, err
	}
	latest, err := Signable(table, period.Name, closes, request.Evidence)
	if err != nil {
		return job.Report{}, err
	}
	report := job.Report{Closed: &job.Closed{Period: period.Name, Revision: latest.Close.Revision, Hash: latest.Hash, Matched: true}}
	now := time.Now().UTC()
	signature, err := signatureOf(latest, request, p.Signers, now)
	if err != nil {
		return job.Report{}, err
	}
	if latest.Close.Open() {
		report.Warnings = []string{"the period " + period.Name + " had not ended when it was closed, and the signature says so: close and sign it again once it has"}
	}
	if slices.ContainsFunc(latest.Signatures, func(s evidence.Signature) bool { return repeats(latest, s, signature) }) {
		return report, nil
	}
	if signature.TargetUser, err = p.Store.User(ctx); err != nil {
		return job.Report{}, err
	}
	// A signature does not need the source, so it goes without that identity if the source is down.
	if identity, err := p.Source.Identify(ctx); err == nil {
		signature.SourceRole = identity.Role
	}
	document, err := json.Marshal(signature)
	if err != nil {
		return job.Report{}, fmt.Errorf("encode the signature: %w", err)
	}
	return report, p.Store.Replica(table.As, schema.Layout{}).Sign(ctx,
		warehouse.Evidence{Period: period.Name, Revision: latest.Close.Revision, Hash: latest.Hash}, document,
		warehouse.Entry{At: now, Job: j.ID, Action: "signoff", Actor: signature.Actor, Detail: period.Name + " " + latest.Hash})
}

// clockSlack is how far a signer's clock may be from the worker's and the source's.
const clockSlack = 15 * time.Minute

// signatureOf checks a request against the worker's own signers, which are read each time so that a key can be
// withdrawn without a restart.
func signatureOf(sealed evidence.Sealed, request job.Request, signersFile string, now time.Time) (evidence.Signature, error) {
	s := evidence.Signature{
		Format: evidence.Format, Evidence: sealed.Hash, At: now, Actor: request.Actor, PeriodOpen: sealed.Close.Open(),
		Statement: request.Statement, SSH: request.Signature,
	}
	if !s.HasKey() {
		if signersFile != "" {
			return s, fault.New(fault.Usage, "the worker's config has signers, so a sign-off needs a key; nothing was signed", "run `tidemark signoff` with --key FILE")
		}
		return s, nil
	}
	signed, err := signing.Open(sealed, s.Statement, s.SSH)
	switch {
	case err != nil:
	case signed.Signer != request.Actor.Name || request.Actor.Reason != "" && request.Actor.Reason != signed.Note:
		err = errors.New("the sign-off has another name or note than its signed statement")
	case signed.At.After(now.Add(clockSlack)):
		err = fmt.Errorf("the statement's time, %s, is in the future", words.Instant(signed.At))
	case signed.At.Before(sealed.Close.AsOf.Add(-clockSlack)):
		err = fmt.Errorf("the statement's time, %s, is before the close was made", words.Instant(signed.At))
	}
	if err != nil {
		return s, fault.Wrap(fault.Data, err, "nothing was signed; sign again with `tidemark signoff --key FILE`")
	}
	s.At, s.RecordedAt, s.Actor.Reason = signed.At, now, signed.Note
	if signersFile == "" {
		return s, nil
	}
	signers, err := signing.ReadSigners(signersFile)
	if err == nil {
		_, err = signers.NameOf(signed.Key, signed.Signer, signed.At)
	}
	if err != nil {
		return s, fault.Wrap(fault.Setup, fmt.Errorf("on the worker: %w", err), "nothing was signed; use a listed key, or have the worker's signers file corrected")
	}
	return s, nil
}

// repeats reports whether a sign-off adds nothing to an earlier one. A key adds to a name alone, or to another key.
func repeats(sealed evidence.Sealed, earlier, next evidence.Signature) bool {
	if earlier.Actor.Name != next.Actor.Name || !next.HasKey() {
		return earlier.Actor.Name == next.Actor.Name
	}
	first, err := signing.OpenStored(sealed, earlier)
	second, nextErr := signing.OpenStored(sealed, next)
	return err == nil && nextErr == nil && first.Fingerprint() == second.Fingerprint()
}

// Signable returns the latest revision, unless it did not match or is not the one that the signer read.
func Signable(table config.Table, period string, closes []evidence.Sealed, hash string) (evidence.Sealed, error) {
	closeIt := "`" + job.Command("close "+period, table.ID()) + "`"
	if len(closes) == 0 {
		return evidence.Sealed{}, fault.New(fault.Usage, fmt.Sprintf("%s has no close for %s", table.ID(), period), "run "+closeIt+" first")
	}
	latest := closes[len(closes)-1]
	name := fmt.Sprintf("revision %d of the %s close of %s", latest.Close.Revision, period, table.ID())
	if !latest.Close.Matched {
		return latest, fault.New(fault.Data, name+" did not match, so it cannot be signed",
			"run `"+job.Command("reconcile", table.ID(), "--level", "values")+"`, then "+closeIt)
	}
	if !strings.HasPrefix(latest.Hash, strings.ToLower(hash)) {
		return latest, fault.New(fault.Data, fmt.Sprintf("%s has the hash %s, not %s", name, latest.Hash, hash), "read that revision's evidence, and sign it instead")
	}
	return latest, nil
}
