package report

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"

	"github.com/tidemark-dev/tidemark/internal/evidence"
)

// Reading is a close's page without its markup.
type Reading struct {
	// Edition is that of the page's wording. The first release's pages state none, and are edition 1.
	Edition int
	Words   []string
	// Closes are the hashes of those that it shows. Every edition puts each after an element that says "Evidence hash".
	Closes []string
	// Signoffs has the text of each sign-off, by the hash of its close.
	Signoffs map[string][]string
	// Active names the first element or attribute that no page of Tidemark's has, and that could show other text.
	Active string
	// Masks counts the styles that hide or add text in the usual ways. A page has a few of its own.
	Masks int
}

var (
	inline = []string{"a", "b", "code", "em", "i", "span", "strong"}
	active = []string{"script", "img", "image", "iframe", "object", "embed", "link", "input", "textarea", "video", "template", "noscript"}
)

var mask = regexp.MustCompile(`(?i)display\s*:\s*none|(?:^|[^-\w])(?:visibility|opacity|content)\s*:|font-size\s*:\s*0[^.]|transparent`)

// Read returns what a page says, in order.
func Read(page []byte) Reading {
	r, tokens := Reading{Edition: 1, Signoffs: map[string][]string{}}, html.NewTokenizer(bytes.NewReader(page))
	var text strings.Builder
	var last string
	signoffAt := -1
	for skip := false; tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		if token.Type == html.TextToken {
			if own := strings.TrimSpace(token.Data); own != "" {
				if last == "Evidence hash" && hashWord.MatchString(own) {
					r.Closes = append(r.Closes, own)
				}
				last = own
			}
			// Only zeros that line up decimal points are passed over.
			if !skip || strings.Trim(token.Data, ".0") != "" {
				text.WriteString(token.Data)
			}
			continue
		}
		attributes := map[string]string{}
		for _, a := range token.Attr {
			if attributes[a.Key] = a.Val; r.Active == "" && (a.Key == "hidden" || strings.HasPrefix(a.Key, "on")) {
				r.Active = a.Key
			}
		}
		r.Masks += len(mask.FindAllString(attributes["style"]+";", -1))
		if slices.Contains(strings.Fields(attributes["class"]), "pad") {
			r.Masks++
		}
		switch skip = attributes["class"] == "pad"; {
		case token.Type == html.CommentToken:
			continue
		case token.Type == html.StartTagToken && token.Data == "style":
			tokens.Next()
			r.Masks += len(mask.FindAll(tokens.Text(), -1))
		case attributes["class"] == "signature" && r.Closes != nil:
			signoffAt = text.Len()
		case token.Type == html.EndTagToken && token.Data == "div" && signoffAt >= 0:
			hash := r.Closes[len(r.Closes)-1]
			r.Signoffs[hash] = append(r.Signoffs[hash], strings.Join(strings.Fields(text.String()[signoffAt:]), " "))
			signoffAt = -1
		case attributes["name"] == "tidemark-edition":
			r.Edition, _ = strconv.Atoi(attributes["content"])
		case r.Active == "" && slices.Contains(active, token.Data):
			r.Active = token.Data
		}
		if !slices.Contains(inline, token.Data) {
			text.WriteByte(' ')
		}
	}
	r.Words = strings.Fields(text.String())
	return r
}

// SignoffsAreIn reports whether a close has every sign-off that the page shows for it. Another edition words them
// otherwise, so there only their number counts.
func (r Reading) SignoffsAreIn(sealed evidence.Sealed) bool {
	shown := r.Signoffs[sealed.Hash]
	if len(shown) == 0 || r.Edition != Edition {
		return len(shown) <= len(sealed.Signatures)
	}
	var page bytes.Buffer
	_ = Close(&page, []evidence.Sealed{sealed}) // A page that cannot be made shows no sign-off.
	own := Read(page.Bytes()).Signoffs[sealed.Hash]
	return len(shown) <= len(own) && slices.Equal(shown, own[:len(shown)])
}

var hashWord = regexp.MustCompile(`^[0-9a-f]{64}$`)

// FigureLists returns the words of each list of totals in a close, in the order in which every edition shows them.
func FigureLists(c evidence.Close) (lists [][]string) {
	for _, t := range c.Tables() {
		for _, groups := range [][]evidence.Group{t.InPeriod, t.Whole} {
			var list []string
			for _, g := range totalsOf(t, "", groups).Groups {
				for _, l := range g.Labels {
					list = append(list, strings.Fields(l.Text)...)
				}
				for _, f := range g.Figures {
					list = append(list, f.Source.Text, f.Replica.Text, f.Difference.Text)
				}
			}
			lists = append(lists, list)
		}
		rows := figureOf("", t.Rows, numberFormat{})
		lists = append(lists, []string{rows.Source.Text, rows.Replica.Text, t.Checksum.Source, t.Checksum.Target})
	}
	return lists
}
