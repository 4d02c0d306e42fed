package verify

import (
	"bytes"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/evidence"
	"github.com/tidemark-dev/tidemark/internal/folder"
	"github.com/tidemark-dev/tidemark/internal/report"
)

// checkIndex checks the one page for several closes against those that it names.
func (v *verifier) checkIndex(path string) {
	page, ok := v.read(path)
	if !ok {
		return
	}
	var closes []evidence.Sealed
	shown, listed := report.Read(page), map[string]bool{}
	for _, hash := range shown.Closes {
		c := v.byHash[hash]
		if c == nil {
			v.fault(path, "it shows the evidence %s, which is missing or damaged", short(hash))
			return
		}
		closes, listed[c.Table] = append(closes, v.asShown(path, shown, c)), true
		if v.latest[c.name().tablePeriod] > c.Revision {
			v.note(path, "it shows revision %d of %s, and there is a later one", c.Revision, c.Table)
		}
	}
	if closes == nil {
		v.fault(path, "it names no evidence: it is damaged, or is not Tidemark's page and belongs in another folder")
		return
	}
	v.checkPage(path, page, closes)
	var absent []string
	for _, c := range v.byFolder[filepath.Dir(path)] {
		if !listed[c.Table] {
			absent, listed[c.Table] = append(absent, c.Table), true
		}
	}
	if absent != nil {
		v.note(path, "it leaves out the close of %.300s", strings.Join(absent, ", "))
	}
}

// asShown returns the copy of a close whose sign-offs an index shows, or else the fullest copy. An index that was set
// aside is not kept up to date, so it may lack later sign-offs.
func (v *verifier) asShown(path string, shown report.Reading, fullest *Close) evidence.Sealed {
	count, aside := len(shown.Signoffs[fullest.Hash]), filepath.Base(path) != folder.Index
	copies := v.copies[fullest.Hash]
	if len(copies) == 1 && !aside {
		return fullest.sealed
	}
	for _, c := range copies {
		if sealed := c.sealed; (aside || count == len(sealed.Signatures)) && shown.SignoffsAreIn(sealed) {
			if count < len(fullest.sealed.Signatures) {
				v.note(path, "it lacks sign-offs that %s has", fullest.File)
			}
			sealed.Signatures = sealed.Signatures[:count]
			return sealed
		}
	}
	return fullest.sealed
}

// checkPage compares a page with the one that this release makes of the same closes.
func (v *verifier) checkPage(path string, page []byte, closes []evidence.Sealed) {
	var made bytes.Buffer
	if err := report.Close(&made, closes); err != nil {
		v.fault(path, "it cannot be checked: %v", err)
		return
	}
	if sameLines(page, made.Bytes()) {
		return
	}
	given, want := report.Read(page), report.Read(made.Bytes())
	switch {
	case given.Active != "":
		v.fault(path, "it has been edited: no page of Tidemark's has %.40q", given.Active)
	case given.Edition > report.Edition, given.Edition < report.Edition && !slices.ContainsFunc(closes, func(s evidence.Sealed) bool { return s.Format > 1 }):
		if why := otherEditionFault(given, want, closes); why != "" {
			v.fault(path, "it is not what the evidence says: %s", why)
		} else {
			v.note(path, "another release of Tidemark worded it, so its totals, verdict, hash and signers were checked, and its other words were not")
		}
	case !slices.Equal(given.Words, want.Words):
		at := 0
		for at < min(len(given.Words), len(want.Words)) && given.Words[at] == want.Words[at] {
			at++
		}
		around := func(words []string) string { return strings.Join(words[max(at-4, 0):min(at+3, len(words))], " ") }
		v.fault(path, "it says %.200q where the evidence gives %.200q", around(given.Words), around(want.Words))
	case given.Masks > want.Masks:
		v.fault(path, "it has been edited: it has styles that hide or add text")
	default:
		v.note(path, "its text is the evidence's, but its markup or style is not this release's. A style can hide or add text, so take the figures from the CSV")
	}
}

var number = regexp.MustCompile(`[−+]?\d+(?:,\d{3})*(?:\.\d+)?`)

// otherEditionFault relies on what every edition keeps: the verdict's sentence, "Signed by NAME", the hash, and each
// list of totals in order, with the source's figure before the replica's.
func otherEditionFault(given, want report.Reading, closes []evidence.Sealed) string {
	text, wanted := strings.Join(given.Words, " "), strings.Join(want.Words, " ")
	for _, phrase := range []string{"The replica matches the source", "The replica does not match the source", "Signed by "} {
		if strings.Contains(text, phrase) != strings.Contains(wanted, phrase) {
			return "it has another verdict or sign-off"
		}
	}
	if !slices.Equal(given.Closes, want.Closes) {
		return "it has another evidence hash"
	}
	known, times := map[string]bool{}, map[string]int{}
	for _, n := range number.FindAllString(wanted, -1) {
		known[n] = true
	}
	for _, n := range number.FindAllString(text, -1) {
		// A later edition may count things that this one does not.
		if !known[n] && (given.Edition < report.Edition || strings.ContainsAny(n, ",.")) {
			return "the evidence has no figure " + n[:min(len(n), 100)]
		}
	}
	for _, word := range given.Words {
		times[word]++
	}
	for _, sealed := range closes {
		for _, s := range sealed.Signatures {
			if !strings.Contains(text, "Signed by "+strings.Join(strings.Fields(s.Actor.Name), " ")+" on ") {
				return "it lacks the sign-off by " + s.Actor.Name
			}
		}
		for _, list := range report.FigureLists(sealed.Close) {
			rest := given.Words
			for _, word := range list {
				at := slices.Index(rest, word)
				if times[word]--; at < 0 || times[word] < 0 {
					return "the figure or label " + word + " is missing, or in another place"
				}
				rest = rest[at+1:]
			}
		}
	}
	return ""
}
