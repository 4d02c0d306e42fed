package closing

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/load"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// Signoff binds a name to the latest revision of a close.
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
	if slices.ContainsFunc(latest.Signatures, func(s evidence.Signature) bool { return s.Actor.Name == request.Actor.Name }) {
		return report, nil
	}
	signature := evidence.Signature{Format: evidence.Format, Evidence: latest.Hash, At: time.Now().UTC(), Actor: request.Actor}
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
		warehouse.Entry{At: signature.At, Job: j.ID, Action: "signoff", Actor: request.Actor, Detail: period.Name + " " + latest.Hash})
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
