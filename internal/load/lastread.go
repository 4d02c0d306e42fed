package load

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/plan"
	"github.com/tidemark-dev/tidemark/internal/postgres"
	"github.com/tidemark-dev/tidemark/internal/schema"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
	"github.com/tidemark-dev/tidemark/job"
)

// Fingerprint covers a table's settings and its catalog entries. While it is the same, only rows can have changed.
func Fingerprint(table config.Table, entry postgres.Entry, source postgres.Identity) string {
	settings, _ := json.Marshal(table) // Plain structs always encode.
	return shortHash(fmt.Append(settings, entry.Fingerprint, source.Timeline))
}

func shortHash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:12])
}

// IsBilled reports whether waking the target costs money.
func (p *Pipeline) IsBilled() bool { return p.Store.Dialect().Traits().Remote }

// ChangesOnlyByWrite reports whether each change to what the replica should hold gives a row of the table a new
// xmin, or deletes one.
func (t *Table) ChangesOnlyByWrite() bool {
	return !t.Relation.IsView && plan.JoinsOnlyByWrite(t.Config) && t.Ledger.Scope.Kept == nil
}

// lastRead returns what the last sync saw, if nothing but the table's rows has changed since, at either end.
func (t *Table) lastRead() *job.TableRead {
	position := t.Job.Position
	if t.catalog == nil || !t.catalog.isAsLastRead() || position.Seq != t.Survey.Seq() || position.Lineage != t.Ledger.Lineage {
		return nil
	}
	return &position.LastRead.Tables[0]
}

// beginRead gives a pass the LastRead that its end reports. The chunk adds what only its own snapshot can tell.
func (t *Table) beginRead(ctx context.Context, pass *job.Pass) (err error) {
	if t.catalog == nil || pass.Kind == job.Rerun {
		return nil
	}
	baseline := t.baseline
	if (pass.Kind == job.Window || pass.Kind == job.Refresh) && t.ChangesOnlyByWrite() {
		err = t.ReadNow(ctx, func(snapshot *postgres.Snapshot) (err error) {
			baseline, err = snapshot.Baseline(ctx)
			return err
		})
	}
	read := job.TableRead{Table: t.Config.ID(), Standing: job.Standing{Since: t.Ledger.Scope.Admitted, Choice: t.choice}}
	if t.ChangesOnlyByWrite() {
		read.Xmin = baseline.Xmin
	}
	if pass.Kind == job.Window {
		read.Cursors, read.Zones = t.Relation.Cursors(), t.writerZones()
	}
	// Without an xmin, `changes: xmin` must compare keys; and a digest only spares a billed target.
	if read.Xmin != 0 || pass.Kind != job.Xmin && t.Pipeline.IsBilled() {
		pass.Read = t.catalog.LastRead(read)
	}
	return err
}

// NeedsDigest reports whether a table may change without giving one of its own rows an xmin after the read's.
func NeedsDigest(table config.Table, read job.TableRead) bool {
	return !table.FromLog && (read.Xmin == 0 || read.Cursors != nil && table.Deletes.Log.Name != "")
}

// endRead adds to the pass's LastRead the rows that its only chunk has counted or read.
func (a *Attempt) endRead(ctx context.Context, snapshot *postgres.Snapshot, filter postgres.Filter, rows warehouse.Bucket) (err error) {
	// An earlier attempt, with another snapshot, may yet be the one that commits.
	if a.Pass.Read == nil || a.Pass.Chunks > 1 || a.Retry {
		return nil
	}
	read := a.Pass.Read.Tables[0]
	if read.Cursors == nil {
		read.Rows = rows.Count
	}
	if NeedsDigest(a.Config, read) && a.Pipeline.IsBilled() {
		read.From, read.FromID = filter.From, filter.FromID
		read.Digest, err = Digest(ctx, snapshot, read, rows)
	}
	a.read = &read
	return err
}

// lastRead is what the batch that ends a pass reports. It is nil if the next sync would have too little to go by.
func (a *Attempt) lastRead() *job.LastRead {
	if a.Pass.Read == nil {
		return nil
	}
	last, read := *a.Pass.Read, a.Pass.Read.Tables[0]
	if a.read != nil {
		read = *a.read
	} else if !a.Config.FromLog && (read.Xmin == 0 || read.Cursors == nil) {
		return nil
	}
	read.Sequence = a.Pass.Mark.Sequence
	last.Tables = []job.TableRead{read}
	return &last
}

func windowOf(read job.TableRead) postgres.Filter {
	return postgres.Filter{From: read.From, FromID: read.FromID, Zones: read.Zones, Since: read.Standing.Since}
}

// Digest hashes what a read finds beyond its Xmin: its rows, and the keys that a window names as gone and that are.
func Digest(ctx context.Context, snapshot *postgres.Snapshot, read job.TableRead, rows warehouse.Bucket) (string, error) {
	if read.Xmin != 0 {
		rows = warehouse.Bucket{}
	}
	var gone []schema.Key
	if read.Cursors != nil {
		named, err := namedAsGone(ctx, snapshot, windowOf(read), true)
		if err != nil {
			return "", err
		}
		named = Distinct(named)
		present, err := KeysAmong(ctx, snapshot, named, postgres.Filter{})
		if err != nil {
			return "", err
		}
		gone = Without(named, present)
	}
	return DigestOf(rows, gone), nil
}

// DigestOf is Digest for a caller that knows what a read would find.
func DigestOf(rows warehouse.Bucket, gone []schema.Key) string {
	return shortHash(fmt.Append(nil, rows, gone))
}
