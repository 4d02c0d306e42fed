package verify

import (
	"bytes"
	"crypto/ed25519"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/folder"
	"github.com/tidemark-dev/tidemark/internal/report"
	"github.com/tidemark-dev/tidemark/internal/signing"
	"github.com/tidemark-dev/tidemark/job"
)

// archive is the folder `closes`, in the working directory, with October and two revisions of November.
type archive struct {
	*testing.T
	october, first, second evidence.Sealed
	signers                *signing.Signers
}

const (
	firstStem  = "closes/2025-11/invoices-r1"
	secondStem = "closes/2025-11/invoices-r2"
)

func keyOf(t *testing.T, name string) ssh.Signer {
	key, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed([]byte(strings.Repeat(name, 32))[:32]))
	require.NoError(t, err)
	return key
}

func figures(rows, sum string) evidence.Figures {
	return evidence.Figures{Rows: rows, Sums: []string{sum}}
}

func same(figure string) evidence.Pair { return evidence.Pair{Source: figure, Target: figure} }

var euro = []*string{new("EUR")}

func closeOf(t *testing.T, name string, revision int, rows, whole, inPeriod string) evidence.Close {
	period, err := evidence.ParsePeriod(name, "Europe/Paris")
	require.NoError(t, err)
	return evidence.Close{
		Format: 2, Table: "public.invoices", Period: period, Revision: revision, Matched: true, AsOf: period.To.Add(time.Hour), Origin: &evidence.Origin{},
		Scope: evidence.Scope{PeriodColumn: "day"}, By: []string{"currency"}, Sum: []string{"amount"}, Rows: same(rows), Checksum: same("0f"),
		Whole:    []evidence.Group{{Labels: euro, Rows: same(rows), Sums: []evidence.Pair{same(whole)}}},
		InPeriod: []evidence.Group{{Labels: euro, Rows: same("1"), Sums: []evidence.Pair{same(inPeriod)}}},
		Bridge:   &evidence.Bridge{All: figures(rows, whole), Compared: figures(rows, whole)},
	}
}

func referenceTo(s evidence.Sealed) *evidence.Reference {
	return &evidence.Reference{Table: s.Close.Table, Period: s.Close.Period.Name, Revision: s.Close.Revision, Hash: s.Hash}
}

func newArchive(t *testing.T) *archive {
	t.Chdir(t.TempDir())
	a := &archive{T: t}
	a.october = a.store(closeOf(t, "2025-10", 1, "1", "100.00", "100.00"), "ada")

	c, last := closeOf(t, "2025-11", 1, "2", "160.00", "60.00"), referenceTo(a.october)
	c.Origin.Previous, c.RollForward = last, &evidence.RollForward{From: last, Lines: []evidence.Rolled{
		{Labels: euro, Opening: figures("1", "100.00"), Inserted: figures("1", "60.00"), Closing: figures("2", "160.00")},
	}}
	a.first = a.store(c, "ada")

	c, last = closeOf(t, "2025-11", 2, "2", "10099.00", "9999.00"), referenceTo(a.first)
	c.Origin.Previous, c.Origin.Supersedes, c.RollForward = last, last, &evidence.RollForward{From: last, Lines: []evidence.Rolled{
		{Labels: euro, Opening: figures("2", "160.00"), Changed: figures("0", "9939.00"), Closing: figures("2", "10099.00")},
	}}
	c.SinceSigned = &evidence.SinceSigned{Signed: *last, Lines: []evidence.Line{{Labels: euro, Figures: figures("0", "9939.00")}}}
	entry := func(sum string) *evidence.Entry {
		return &evidence.Entry{Day: "2025-11-03", Labels: euro, Sums: []*string{&sum}, Rows: 1}
	}
	c.ChangedPeriods = []evidence.ChangedPeriod{{Period: "2025-11", Revision: 1, Rows: 1, Changes: []evidence.Change{{Key: "id=2", Old: entry("60.00"), New: entry("9999.00")}}}}
	a.second = a.store(c, "ada")

	a.write("signers", "ada "+string(ssh.MarshalAuthorizedKey(keyOf(t, "ada").PublicKey())))
	var err error
	a.signers, err = signing.ReadSigners("signers")
	require.NoError(t, err)
	return a
}

// store signs in ada's name, with the key of each owner.
func (a *archive) store(c evidence.Close, owners ...string) evidence.Sealed {
	sealed, err := evidence.Seal(c)
	require.NoError(a, err)
	for _, owner := range owners {
		s := evidence.Signature{Format: 2, Evidence: sealed.Hash, At: c.AsOf, Actor: job.Actor{Name: "ada"}}
		s.Statement, s.SSH, err = signing.StatementOn(sealed, "ada", "", s.At).Sign(keyOf(a.T, owner))
		require.NoError(a, err)
		sealed.Signatures = append(sealed.Signatures, s)
	}
	a.writeOut(sealed)
	return sealed
}

// writeOut replaces all the files of a revision, so that they agree with each other.
func (a *archive) writeOut(sealed evidence.Sealed) {
	stem := filepath.Join("closes", sealed.Close.Period.Name, filepath.Base(folder.Find(a.TempDir(), config.Table{As: "invoices"}, sealed).Stem))
	a.remove(stem + ".*")
	for _, file := range folder.Files(stem, sealed) {
		var content bytes.Buffer
		require.NoError(a, file.Write(&content))
		a.write(file.Path, content.String())
	}
}

func (a *archive) writeIndex() {
	other := closeOf(a.T, "2025-11", 1, "1", "7.00", "7.00")
	other.Table = "public.refunds"
	sealed, err := evidence.Seal(other)
	require.NoError(a, err)
	var document, page bytes.Buffer
	require.NoError(a, folder.Files("", sealed)[1].Write(&document))
	require.NoError(a, report.Close(&page, []evidence.Sealed{a.second, sealed}))
	a.write("closes/2025-11/refunds-r1.json", document.String())
	a.write("closes/2025-11/index.html", page.String())
}

func (a *archive) write(path, text string) {
	require.NoError(a, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(a, os.WriteFile(path, []byte(text), 0o600))
}

func (a *archive) read(path string) string {
	text, err := os.ReadFile(path)
	require.NoError(a, err)
	return string(text)
}

// edit replaces the first occurrence.
func (a *archive) edit(path, from, to string) {
	require.Contains(a, a.read(path), from)
	a.write(path, strings.Replace(a.read(path), from, to, 1))
}

func (a *archive) remove(pattern string) {
	paths, err := filepath.Glob(pattern)
	require.NoError(a, err)
	for _, path := range paths {
		require.NoError(a, os.RemoveAll(path))
	}
}

func (a *archive) verify(paths ...string) Result {
	result, err := Paths(paths, a.signers)
	require.NoError(a, err)
	return result
}
