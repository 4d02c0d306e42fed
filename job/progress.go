package job

import (
	"fmt"
	"time"

	"github.com/tidemark-dev/tidemark/internal/words"
)

// Progress is how far the running job has come.
type Progress struct {
	Name string `json:"name"`
	// Table is set for the job of a group's member.
	Table string `json:"table,omitempty"`
	// Workflow is the id of the job's workflow.
	Workflow string `json:"workflow"`
	// Stage is the pass or comparison under way, or what the job is waiting for.
	Stage string `json:"stage,omitempty"`
	// Rows estimates the stage's rows; Done of its Steps have finished.
	Rows  int64 `json:"rows,omitempty"`
	Steps int   `json:"steps,omitempty"`
	Done  int   `json:"done,omitempty"`
	// EndsAt projects when the stage will end, once there is a rate to go by.
	EndsAt time.Time `json:"ends_at,omitzero"`
}

// Describe writes the progress for a person.
func (p Progress) Describe() string {
	text := p.Name
	if p.Stage != "" && p.Stage != p.Name {
		text += ": " + p.Stage
	}
	if p.Steps > 1 {
		text += fmt.Sprintf(", %d of %d done", p.Done, p.Steps)
	}
	return text
}

// DescribeAt adds the rows, and the time that is left at an instant.
func (p Progress) DescribeAt(now time.Time) string {
	text := p.Describe()
	if p.Rows > 0 && p.Steps > 1 {
		text += fmt.Sprintf("; about %s of %s", words.Number(p.Rows*int64(p.Done)/int64(p.Steps)), words.Rows(p.Rows))
	} else if p.Rows > 0 {
		text += "; about " + words.Rows(p.Rows)
	}
	if p.EndsAt.After(now) {
		text += fmt.Sprintf("; about %s left, until %s", words.Duration(p.EndsAt.Sub(now)), words.Instant(p.EndsAt))
	}
	return text
}
