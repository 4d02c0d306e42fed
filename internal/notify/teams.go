package notify

import (
	"context"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidemark-dev/tidemark/job"
)

// Teams refuses a message over 28 KB. These are in bytes, each of which JSON may spell with six.
const (
	cardLineLimit    = 200
	cardMessageLimit = 2000
	cardActionLimit  = 1200
	// cardParagraphs bounds the JSON around the lines of one text.
	cardParagraphs = 12
)

// teamsError is how an incoming webhook reports a failure, in an answer whose own status is 200.
var teamsError = regexp.MustCompile(`Microsoft Teams endpoint returned HTTP error ([45]\d\d)`)

type teams struct{ receiver }

func (t teams) send(ctx context.Context, alert job.Alert) error {
	a, err := post(ctx, t.receiver, alert.ID, teamsMessageOf(alert))
	if err != nil {
		return err
	}
	if match := teamsError.FindStringSubmatch(a.body); match != nil {
		a.status, _ = strconv.Atoi(match[1]) // It is three digits.
	}
	return t.failure(a, "check that the URL is complete, that its workflow is turned on, and that anyone may trigger it")
}

type teamsMessage struct {
	Type        string            `json:"type"`
	Attachments []teamsAttachment `json:"attachments"`
}

type teamsAttachment struct {
	ContentType string `json:"contentType"`
	Content     card   `json:"content"`
}

type card struct {
	Type    string      `json:"type"`
	Version string      `json:"version"`
	Body    []paragraph `json:"body"`
}

// paragraph is a RichTextBlock. Unlike a TextBlock or a fact, it does not read its text as Markdown.
type paragraph struct {
	Type    string    `json:"type"`
	Inlines []textRun `json:"inlines"`
}

type textRun struct {
	Type   string `json:"type"`
	Text   string `json:"text"`
	Weight string `json:"weight,omitempty"`
	Subtle bool   `json:"isSubtle,omitempty"`
}

func teamsMessageOf(alert job.Alert) teamsMessage {
	body := paragraphs(title(alert), cardLineLimit, textRun{Weight: "Bolder"})
	body = append(body, paragraphs(alert.Message, cardMessageLimit, textRun{})...)
	if alert.Action != "" {
		body = append(body, paragraphs("What to do:\n"+alert.Action, cardActionLimit, textRun{})...)
	}
	body = append(body, paragraphs(origin(alert), cardLineLimit, textRun{Subtle: true})...)
	return teamsMessage{"message", []teamsAttachment{{"application/vnd.microsoft.card.adaptive", card{"AdaptiveCard", "1.2", body}}}}
}

// dateFunctions are all that a card evaluates in a TextRun. With a space, it shows them as they are.
var dateFunctions = strings.NewReplacer("{{DATE(", "{{ DATE(", "{{TIME(", "{{ TIME(")

func paragraphs(text string, limit int, style textRun) (all []paragraph) {
	for _, line := range strings.SplitN(shorten(dateFunctions.Replace(text), limit), "\n", cardParagraphs) {
		if strings.TrimSpace(line) != "" {
			style.Type, style.Text = "TextRun", line
			all = append(all, paragraph{"RichTextBlock", []textRun{style}})
		}
	}
	return all
}
