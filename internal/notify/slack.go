package notify

import (
	"context"
	"strings"
	"unicode/utf16"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/job"
)

// Slack refuses a whole message if one of its texts is too long, or empty.
const (
	headerLimit  = 150
	sectionLimit = 3000
	contextLimit = 2000
)

// slackRemedies holds the only replies that are quoted: any other might echo the URL.
var slackRemedies = map[string]string{
	"action_prohibited":   "ask a Slack admin to let the webhook post to its channel",
	"channel_is_archived": "unarchive the channel, or create a webhook for another one",
	"channel_not_found":   "create a webhook for a channel that exists",
	"invalid_token":       "create a new incoming webhook in Slack, and put its URL in the config",
	"no_service":          "create a new incoming webhook in Slack, and put its URL in the config",
}

type slack struct{ receiver }

func (s slack) send(ctx context.Context, alert job.Alert) error {
	a, err := post(ctx, s.receiver, alert.ID, slackMessageOf(alert))
	if err != nil {
		return err
	}
	if remedy := slackRemedies[a.body]; remedy != "" && a.status/100 == 4 {
		return fault.New(fault.Setup, s.answered(a.status)+" ("+a.body+")", remedy)
	}
	return s.failure(a, checkURL)
}

// slackMessage turns off all that Slack would read into the text: table names and errors are data.
type slackMessage struct {
	// Text is what a notification shows.
	Text        string       `json:"text"`
	Markdown    bool         `json:"mrkdwn"`
	Parse       string       `json:"parse"`
	LinkNames   bool         `json:"link_names"`
	UnfurlLinks bool         `json:"unfurl_links"`
	UnfurlMedia bool         `json:"unfurl_media"`
	Blocks      []slackBlock `json:"blocks"`
}

type slackBlock struct {
	Type     string      `json:"type"`
	Text     slackText   `json:"text,omitzero"`
	Elements []slackText `json:"elements,omitempty"`
}

type slackText struct {
	Type  string `json:"type"`
	Text  string `json:"text"`
	Emoji bool   `json:"emoji"`
}

func slackMessageOf(alert job.Alert) slackMessage {
	blocks := []slackBlock{{Type: "header", Text: plain(title(alert), headerLimit)}}
	if strings.TrimSpace(alert.Message) != "" {
		blocks = append(blocks, slackBlock{Type: "section", Text: plain(alert.Message, sectionLimit)})
	}
	// The action has its own block, so that a long error cannot crowd it out.
	if alert.Action != "" {
		blocks = append(blocks, slackBlock{Type: "section", Text: plain("What to do:\n"+alert.Action, sectionLimit)})
	}
	blocks = append(blocks, slackBlock{Type: "context", Elements: []slackText{plain(origin(alert), contextLimit)}})
	return slackMessage{Text: escape(line(alert), sectionLimit), Parse: "none", Blocks: blocks}
}

func plain(text string, limit int) slackText {
	return slackText{Type: "plain_text", Text: escape(text, limit)}
}

var entities = map[rune]string{'&': "&amp;", '<': "&lt;", '>': "&gt;"}

// escape disarms Slack's control characters and cuts the result to limit, never inside an entity.
func escape(text string, limit int) string {
	var out strings.Builder
	length, cut := 0, 0
	for _, r := range text {
		if entity, ok := entities[r]; ok {
			out.WriteString(entity)
			length += len(entity)
		} else {
			out.WriteRune(r)
			length += utf16.RuneLen(r)
		}
		if length > limit {
			return out.String()[:cut] + "…"
		}
		if length < limit {
			cut = out.Len()
		}
	}
	return out.String()
}
