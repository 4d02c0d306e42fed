package notify

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/tidemark-dev/tidemark/job"
)

func title(alert job.Alert) string {
	return alert.Table + ": " + strings.ReplaceAll(string(alert.Kind), "_", " ")
}

// line is the whole alert on one line.
func line(alert job.Alert) string {
	text := "[" + alert.Pipeline + "] " + title(alert) + ". " + alert.Message
	if alert.Action != "" {
		text += " What to do: " + alert.Action
	}
	return strings.Join(strings.Fields(text), " ")
}

func origin(alert job.Alert) string {
	return "Tidemark · " + alert.Pipeline + " · " + alert.At.UTC().Format("2006-01-02 15:04:05 UTC")
}

// shorten cuts text to at most limit bytes, never inside a character.
func shorten(text string, limit int) string {
	const ellipsis = "…"
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
}

// token is a short ASCII name for something of the alert's table, whatever the table is called.
func token(alert job.Alert, name string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{alert.Pipeline, alert.Table, name}))
	return fmt.Sprintf("tidemark-%x", sum[:16])
}
