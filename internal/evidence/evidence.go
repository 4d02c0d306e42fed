// Package evidence is what a close proves, in the form in which it is stored, hashed and signed.
package evidence

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidemark-dev/tidemark/job"
)

// Format is the version of the Close and Signature documents, and of the statement in a Signature.
const Format = 2

// Close is one revision of the close of a table or a group. Amounts are exact decimals, as text. A group's has no
// figures of its own, but Members and Checks.
type Close struct {
	Format   int    `json:"format"`
	Pipeline string `json:"pipeline"`
	Table    string `json:"table"`
	Replica  string `json:"replica"`
	// Source and Target say which databases were compared, with no credentials.
	Source   string `json:"source"`
	Target   string `json:"target"`
	Period   Period `json:"period"`
	Revision int    `json:"revision"`
	Matched  bool   `json:"matched"`
	// AsOf is the source's time at the snapshot, which was held for SnapshotSeconds.
	AsOf            time.Time `json:"as_of"`
	SnapshotSeconds float64   `json:"snapshot_seconds"`
	Scope           Scope     `json:"scope"`

	Rows     Pair `json:"rows"`
	Checksum Pair `json:"checksum"`
	// By and Sum name the columns of Groups' labels and sums.
	By  []string `json:"by"`
	Sum []string `json:"sum"`
	// Whole is the totals of every row in scope. InPeriod is nil without a period column.
	Whole    []Group `json:"whole_table"`
	InPeriod []Group `json:"in_period"`

	// Repaired is what it took to bring the replica to the snapshot.
	Repaired Repaired `json:"repaired"`
	// BadValueRows counts rows with a value that did not fit; BadValues shows some of them.
	BadValueRows int64      `json:"bad_value_rows"`
	BadValues    []BadValue `json:"bad_values,omitempty"`
	// Kept names the copy of the rows, with `close.keep`.
	Kept string `json:"kept,omitempty"`

	// Format 1 has none of the rest.
	Origin  *Origin `json:"origin,omitempty"`
	Members []Close `json:"members,omitempty"`
	Checks  []Check `json:"checks,omitempty"`
	// RollForward is nil without `close.sum`.
	RollForward *RollForward `json:"roll_forward,omitempty"`
	SinceSigned *SinceSigned `json:"since_signed,omitempty"`
	// ChangedPeriods are the closed periods, this one too, that have moved since the last close or still await a decision.
	ChangedPeriods []ChangedPeriod `json:"changed_periods,omitempty"`
	Bridge         *Bridge         `json:"bridge,omitempty"`
	Statements     *Statements     `json:"statements,omitempty"`
	// Events are the first of those since the period began. MoreEvents counts the rest.
	Events     []Event `json:"events,omitempty"`
	MoreEvents int64   `json:"more_events,omitempty"`
	// Findings say how earlier closes that are stored in the target have been altered or removed.
	Findings []string `json:"findings,omitempty"`
}

// Tables returns a group's members, or else the close itself.
func (c Close) Tables() []Close {
	if c.Members != nil {
		return c.Members
	}
	return []Close{c}
}

// PartOf finds a table's own part of the close. The table may have had another name then.
func (c Close) PartOf(table Close) (Close, bool) {
	for _, part := range c.Tables() {
		if part.Table == table.Table || part.Replica == table.Replica || c.Members == nil {
			return part, true
		}
	}
	return Close{}, false
}

// Open reports whether the period had not ended at the snapshot.
func (c Close) Open() bool { return c.AsOf.Before(c.Period.To) }

// Scope says which rows and columns were compared.
type Scope struct {
	Since        time.Time `json:"since,omitzero"`
	Where        string    `json:"where,omitempty"`
	DeletedWhen  string    `json:"deleted_when,omitempty"`
	RowSecurity  bool      `json:"row_security,omitempty"`
	PeriodColumn string    `json:"period_column,omitempty"`
	// PeriodZone is the zone that a period column without one was read in.
	PeriodZone string   `json:"period_zone,omitempty"`
	Columns    []string `json:"columns"`
	Excluded   []string `json:"excluded,omitempty"`
	Masked     []string `json:"masked,omitempty"`
	// Types go with Columns, and decide each one's canonical text.
	Types []string `json:"types,omitempty"`
}

// Pair is one figure as each side worked it out.
type Pair struct {
	Source string `json:"source"`
	Target string `json:"target"`
}

// Matches reports whether the sides agree.
func (p Pair) Matches() bool { return p.Source == p.Target }

// Group is the totals of the rows that share the values of the By columns.
type Group struct {
	// Labels has nil for NULL.
	Labels []*string `json:"labels"`
	Rows   Pair      `json:"rows"`
	Sums   []Pair    `json:"sums"`
}

// Matches reports whether the sides agree on every figure of the group.
func (g Group) Matches() bool {
	return g.Rows.Matches() && !slices.ContainsFunc(g.Sums, func(p Pair) bool { return !p.Matches() })
}

// Repaired counts the rows that a close wrote. Drift is those that no sync would have brought.
type Repaired struct {
	Inserted int64 `json:"inserted"`
	Updated  int64 `json:"updated"`
	Deleted  int64 `json:"deleted"`
	Drift    int64 `json:"drift"`
}

// BadValue is a row with a value that did not fit.
type BadValue struct {
	Key string `json:"key"`
	// Originals is the row's _tm_originals.
	Originals string `json:"originals"`
}

// SetMatched sets the verdict from the figures.
func (c *Close) SetMatched() {
	differs := func(g Group) bool { return !g.Matches() }
	c.Matched = c.Rows.Matches() && c.Checksum.Matches() && !slices.ContainsFunc(c.Whole, differs) && !slices.ContainsFunc(c.InPeriod, differs) &&
		!slices.ContainsFunc(c.Members, func(m Close) bool { return !m.Matched }) && !slices.ContainsFunc(c.Checks, func(k Check) bool { return !k.Result.Matches() })
}

// Signature is one person's sign-off on one revision.
type Signature struct {
	Format   int       `json:"format"`
	Evidence string    `json:"evidence_hash"`
	At       time.Time `json:"at"`
	// Actor is what the signer and their machine claimed.
	Actor job.Actor `json:"actor"`
	// SourceRole and TargetUser are the accounts that the databases authenticated for the worker
	// that recorded the signature; TargetUser is empty on DuckDB.
	SourceRole string `json:"source_role,omitempty"`
	TargetUser string `json:"target_user,omitempty"`
	// PeriodOpen says that the period had not ended when it was closed.
	PeriodOpen bool `json:"period_open,omitempty"`
	// Statement is the exact text that was signed with a key, and SSH its detached signature. At is then the time
	// that the signer states, and RecordedAt the worker's.
	Statement  string    `json:"statement,omitempty"`
	SSH        string    `json:"signature,omitempty"`
	RecordedAt time.Time `json:"recorded_at,omitzero"`
}

// HasKey reports whether the sign-off claims to be made with a key, and not with a name alone.
func (s Signature) HasKey() bool { return s.Statement != "" || s.SSH != "" }

// Sealed is a close as it is stored: the exact bytes that its hash covers, and who has signed them.
type Sealed struct {
	Format     int             `json:"format"`
	Close      Close           `json:"-"`
	Hash       string          `json:"hash"`
	Document   json.RawMessage `json:"evidence"`
	Signatures []Signature     `json:"signatures"`
}

// Seal encodes a close, and hashes it with SHA-256.
func Seal(c Close) (Sealed, error) {
	document, err := json.Marshal(c)
	if err != nil {
		return Sealed{}, fmt.Errorf("encode the evidence: %w", err)
	}
	return Sealed{Format: Format, Close: c, Hash: Hash(document), Document: document, Signatures: []Signature{}}, nil
}

// ErrNewer is Open's error for a format that this release does not know.
var ErrNewer = errors.New("the evidence was written by a newer Tidemark")

// Open decodes a stored close, and fails if it no longer has the hash that was stored with it.
func Open(document []byte, storedHash string, signatures [][]byte) (Sealed, error) {
	sealed := Sealed{Hash: Hash(document), Document: document, Signatures: make([]Signature, len(signatures))}
	if sealed.Hash != storedHash {
		return sealed, fmt.Errorf("the evidence %.12s has been altered since it was stored", storedHash)
	}
	if err := json.Unmarshal(document, &sealed.Close); err != nil {
		return sealed, fmt.Errorf("decode the evidence: %w", err)
	}
	newest := sealed.Close.Format
	sealed.Format = newest
	for i, signature := range signatures {
		if err := json.Unmarshal(signature, &sealed.Signatures[i]); err != nil {
			return sealed, fmt.Errorf("decode a signature: %w", err)
		}
		newest = max(newest, sealed.Signatures[i].Format)
	}
	if newest > Format {
		return sealed, ErrNewer
	}
	return sealed, nil
}

// Hash is the SHA-256 of a document, in hex.
func Hash(document []byte) string {
	sum := sha256.Sum256(document)
	return hex.EncodeToString(sum[:])
}
