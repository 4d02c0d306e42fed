package verify

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/signing"
	"github.com/tidemark-dev/tidemark/internal/testenv/saved"
)

func TestUntouchedFilesVerify(t *testing.T) {
	a := newArchive(t)
	all := a.verify("closes")
	assert.Empty(t, slices.Concat(all.Faults, all.Notes))
	require.Len(t, all.Closes, 3)
	assert.True(t, all.Closes[2].Signatures[0].Listed)

	for path, before := range map[string]evidence.Sealed{"closes/2025-11": a.october, secondStem + ".json": a.first, secondStem + ".html": a.first} {
		part := a.verify(path)
		assert.Empty(t, part.Faults)
		assert.Contains(t, fmt.Sprint(part.Notes), "has the hash "+before.Hash, "the auditor is told what was not checked")
	}
	unsigned, err := json.Marshal(evidence.Sealed{Format: 2, Hash: a.first.Hash, Document: a.first.Document})
	require.NoError(t, err)
	a.write("closes/2025-11/old_name-r1.json", string(unsigned))
	a.writeIndex()
	assert.Empty(t, a.verify("closes/2025-10", "closes/2025-11/").Faults)

	_, err = Paths([]string{t.TempDir()}, nil)
	assert.ErrorContains(t, err, "has no evidence")
}

func TestAnotherLayoutIsNoFault(t *testing.T) {
	a := newArchive(t)
	a.edit(secondStem+".html", "max-width: 900px", "max-width: 700px")
	a.edit(secondStem+".html", "<h2>Sign-off</h2>", "<h4>\nSign-off</h4>")
	a.edit(firstStem+".html", `edition" content="2"`, `edition" content="3"`)
	a.edit(firstStem+".html", "What moved since", "Movements since")
	records := strings.Split(strings.TrimSpace(a.read(secondStem+".totals.csv")), "\n")
	slices.Reverse(records[1:])
	a.write(secondStem+".totals.csv", "\ufeffnew,"+strings.Join(records, "\r\nnew,"))
	result := a.verify("closes")
	assert.Empty(t, result.Faults)
	assert.Len(t, result.Notes, 3)
}

func TestTheWayFilesAreSavedIsNoFault(t *testing.T) {
	a := newArchive(t)
	a.writeIndex()
	paths, err := filepath.Glob("closes/2025-11/*")
	require.NoError(t, err)
	ways := map[string]map[string]string{}
	for _, path := range paths {
		ways[path] = saved.Ways(a.read(path))
		ways[path]["CRLF"] = strings.TrimPrefix(ways[path]["UTF-8"], "\ufeff")
	}
	for way := range ways[paths[0]] {
		for _, path := range paths {
			a.write(path, ways[path][way])
		}
		result := a.verify("closes")
		assert.Empty(t, result.Faults, way)
		assert.Contains(t, fmt.Sprint(result.Notes), "r2.signoff-1.txt it was saved with other line ends", way)
		assert.NotContains(t, fmt.Sprint(result.Notes), "markup", way)
	}
	for ending, figure := range map[string]string{".json": "9999.00", ".html": "9,999.00", ".totals.csv": "9999.00", ".signoff-1.txt": "2025-11"} {
		path := secondStem + ending
		for way, text := range saved.Ways(strings.Replace(ways[path]["CRLF"], figure, "1", 1)) {
			a.write(path, text)
			assert.Contains(t, fmt.Sprint(a.verify("closes").Faults), path, way)
		}
		a.write(path, ways[path]["CRLF"])
	}
}

// After a restore of the target, a close has a second copy with other sign-offs.
func TestAnIndexMayShowEitherCopyOfAClose(t *testing.T) {
	a := newArchive(t)
	a.writeIndex()
	require.NoError(t, os.Rename("closes/2025-11/index.html", "closes/2025-11/index-0123456789ab.html"))
	signed := a.store(a.second.Close, "ada", "ada")
	a.second.Signatures = nil
	unsigned, err := json.Marshal(a.second)
	require.NoError(t, err)
	a.write(secondStem+"-"+signed.Hash[:12]+".json", string(unsigned))
	a.writeIndex()
	result := a.verify("closes")
	assert.Empty(t, result.Faults)
	assert.Contains(t, fmt.Sprint(result.Notes), "index.html it lacks sign-offs that "+secondStem+".json has")

	a.remove(secondStem + "-*")
	assert.Contains(t, fmt.Sprint(a.verify("closes").Faults), "index.html it says", "no copy is unsigned")
}

func TestEachFaultIsFound(t *testing.T) {
	// sealedAgain changes the last revision and makes its hash, page, CSV and signature fit, so only arithmetic can tell.
	sealedAgain := func(change func(c *evidence.Close)) func(*archive) {
		return func(a *archive) {
			change(&a.second.Close)
			a.store(a.second.Close, "ada")
		}
	}
	edit := func(ending, from, to string) func(*archive) {
		return func(a *archive) { a.edit(secondStem+ending, from, to) }
	}
	laterEdition := func(from, to string) func(*archive) {
		return func(a *archive) {
			a.edit(secondStem+".html", `edition" content="2"`, `edition" content="3"`)
			a.edit(secondStem+".html", from, to)
		}
	}
	content := func(text string) func(*archive) { return func(a *archive) { a.write(secondStem+".json", text) } }
	for name, c := range map[string]struct {
		damage func(*archive)
		want   string
	}{
		"a number":           {edit(".json", "9999.00", "9998.00"), "does not have the hash"},
		"a second evidence":  {edit(".json", "{", `{"evidence":{},`), "repeated"},
		"the page's figure":  {edit(".html", "9,999.00", "9,998.00"), "9,998.00"},
		"the page's verdict": {edit(".html", "replica matches", "replica does not match"), "does not"},
		"the page's signer":  {edit(".html", "Signed by ada", "Signed by bob"), "bob"},
		"a hidden warning":   {edit(".html", `class="attention"`, "hidden"), `has "hidden"`},
		"a hiding style":     {edit(".html", "</style>", ".attention { DISPLAY : none }</style>"), "hide or add text"},
		"an adding style":    {edit(".html", "</style>", `.number::before { content: "1" }</style>`), "hide or add text"},
		"a hiding attribute": {edit(".html", `class="attention"`, `style="opacity:0"`), "hide or add text"},
		"a hiding class":     {edit(".html", `class="attention"`, `class="pad"`), "hide or add text"},
		"a script":           {edit(".html", "<body>", "<body><script></script>"), `has "script"`},
		"no edition": {func(a *archive) {
			a.edit(secondStem+".html", "tidemark-edition", "")
			a.edit(secondStem+".html", "Look at this", "")
		}, "where the evidence gives"},
		"an edition's figure":  {laterEdition("9,939.00", "39.00"), "no figure +39.00"},
		"an edition's total":   {laterEdition(`9,999.00</td><td class="number">9,999.00`, `160.00</td><td class="number">160.00`), "9,999.00 is missing"},
		"an edition's verdict": {laterEdition("replica matches", "replica does not match"), "another verdict"},
		"the index":            {func(a *archive) { a.writeIndex(); a.edit("closes/2025-11/index.html", ">7.00<", ">8.00<") }, "index.html it says"},
		"the index's close":    {func(a *archive) { a.writeIndex(); a.remove("closes/2025-11/refunds*") }, "missing or damaged"},
		"the totals":           {edit(".totals.csv", "9999.00", "60.00"), "totals.csv line 4"},
		"the changes":          {edit(".changes.csv", "60.00", "9999.00"), "changes.csv line 2"},
		"a record less":        {edit(".changes.csv", "\npublic", "\n\"public"), "lacks records"},
		"a record more":        {func(a *archive) { a.write(secondStem+".totals.csv", a.read(secondStem+".totals.csv")+"x\n") }, "more records"},
		"the statement":        {edit(".signoff-1.txt", "ada", "bob"), "not the statement"},
		"a removed revision":   {func(a *archive) { a.remove(firstStem + ".*") }, "names revision 1 of the 2025-11 close"},
		"a removed period":     {func(a *archive) { a.remove("closes/2025-10") }, "names revision 1 of the 2025-10 close"},
		"a removed JSON":       {func(a *archive) { a.remove(secondStem + ".json") }, "invoices-r2.json, is missing"},
		"a replaced revision":  {func(a *archive) { a.first.Close.Pipeline = "other"; a.store(a.first.Close, "ada") }, "has been replaced"},
		"a removed signature":  {func(a *archive) { a.store(a.first.Close) }, "says that it was signed"},
		"another folder":       {func(a *archive) { require.NoError(a, os.Rename("closes/2025-11", "closes/2025-12")) }, "in the folder of 2025-12"},
		"a moved signature": {func(a *archive) {
			a.second.Signatures = a.first.Signatures
			a.second.Signatures[0].Evidence = a.second.Hash
			a.writeOut(a.second)
		}, "for other evidence"},
		"a renamed signer":   {func(a *archive) { a.second.Signatures[0].Actor.Name = "bob"; a.writeOut(a.second) }, "not the one that was signed"},
		"an unlisted signer": {func(a *archive) { a.store(a.second.Close, "eve") }, "does not list the key"},
		"a name alone": {func(a *archive) {
			a.second.Signatures[0].Statement, a.second.Signatures[0].SSH, a.second.Signatures[0].Format = "", "", 1
			a.writeOut(a.second)
		}, "without a key"},
		"the verdict":      {sealedAgain(func(c *evidence.Close) { c.Checksum.Target = "00" }), "the verdict"},
		"the row count":    {sealedAgain(func(c *evidence.Close) { c.Rows = same("3") }), "the row count"},
		"the bridge":       {sealedAgain(func(c *evidence.Close) { c.Bridge.Rounded = figures("0", "0.01") }), "bridge does not add up"},
		"the bridge's end": {sealedAgain(func(c *evidence.Close) { c.Bridge = &evidence.Bridge{} }), "bridge does not end"},
		"a movement":       {sealedAgain(func(c *evidence.Close) { c.RollForward.Lines[0].Changed.Sums[0] = "1e999999999" }), "roll-forward does not add up"},
		"a line less":      {sealedAgain(func(c *evidence.Close) { c.RollForward.Lines = nil }), "roll-forward does not end"},
		"the opening": {sealedAgain(func(c *evidence.Close) {
			l := &c.RollForward.Lines[0]
			l.Opening, l.Changed = l.Closing, evidence.Figures{}
		}), "does not begin"},
		"the signed totals": {sealedAgain(func(c *evidence.Close) { c.SinceSigned.Lines = nil }), "difference from the signed"},
		"an empty file":     {content(""), "damaged"},
		"half a file":       {func(a *archive) { a.write(secondStem+".json", a.read(secondStem + ".json")[:500]) }, "damaged"},
		"deep nesting":      {content(`{"evidence":` + strings.Repeat("[", 1e6)), "damaged"},
		"a later format":    {content(`{"format": 3, "more": 1}`), "upgrade Tidemark"},
		"a huge file":       {func(a *archive) { require.NoError(a, os.Truncate(secondStem+".html", 1<<32)) }, "larger than the limit"},
		"a pipe":            {func(a *archive) { require.NoError(a, syscall.Mkfifo("closes/2025-11/invoices-r3.json", 0o600)) }, "not a regular file"},
	} {
		t.Run(name, func(t *testing.T) {
			a := newArchive(t)
			c.damage(a)
			assert.Contains(t, fmt.Sprint(a.verify("closes").Faults), c.want)
		})
	}
}

// The first release wrote testdata/release1: a mismatch, a second revision with signatures, and an index.
func TestFormat1(t *testing.T) {
	written, err := filepath.Abs("testdata/release1")
	require.NoError(t, err)
	a := newArchive(t)
	require.NoError(t, os.CopyFS("old", os.DirFS(written)))
	result := a.verify("old")
	require.Empty(t, result.Faults)
	require.Len(t, result.Closes, 4)
	assert.False(t, result.Closes[0].Matched)
	assert.Equal(t, "Group controller", result.Closes[1].Signatures[0].Name)
	assert.False(t, result.Closes[1].Signatures[0].Listed)

	for _, edit := range [][3]string{
		{"items-r1.html", "replica does not match", "replica matches"}, {"items-r1.html", "1,000.01", "0.01"}, {"items-r2.html", ">EUR<", ">GBP<"},
		{"items-r2.html", ">200<", ">201<"}, {"items-r2.html", "Group controller</strong> on", "Ada</strong> on"}, {"index.html", ">0.00<", ">1.00<"},
		{"items-r1.json", `"matched":false`, `"matched":true`},
	} {
		path := "old/2024-03/" + edit[0]
		original := a.read(path)
		a.edit(path, edit[1], edit[2])
		assert.NotEmpty(t, a.verify("old").Faults, edit)
		a.write(path, original)
	}
}

// The second release wrote testdata/release2: a group's close that is signed with a key, and a revision after a change.
func TestFormat2(t *testing.T) {
	written, err := filepath.Abs("testdata/release2")
	require.NoError(t, err)
	a := newArchive(t)
	require.NoError(t, os.CopyFS("old", os.DirFS(written)))
	a.signers, err = signing.ReadSigners("old/signers")
	require.NoError(t, err)
	result := a.verify("old/closes")
	require.Empty(t, result.Faults)
	require.Len(t, result.Closes, 2)
	signed, revised := result.Closes[0], result.Closes[1]
	assert.Equal(t, []int{2, 2}, []int{signed.Format, revised.Format})
	assert.Equal(t, "ada", signed.Signatures[0].Name)
	assert.True(t, signed.Signatures[0].Listed)
	assert.NotNil(t, revised.sealed.Close.Members[0].RollForward)

	for _, edit := range [][3]string{
		{"r1.json", `"matched":true`, `"matched":false`}, {"r1.signoff-1.txt", "agreed", "doubted"},
		{"r2.changes.csv", "1000.00", "100.00"}, {"r2.html", "998.75", "98.75"},
	} {
		path := "old/closes/2024-03/group.g-" + edit[0]
		original := a.read(path)
		a.edit(path, edit[1], edit[2])
		assert.NotEmpty(t, a.verify("old/closes").Faults, edit)
		a.write(path, original)
	}
}
