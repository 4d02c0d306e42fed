// Package report writes Tidemark's two HTML pages. Each is one file that needs no script and no network.
package report

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"io"
	"sync"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/tidemark-dev/tidemark/internal/words"
	"github.com/tidemark-dev/tidemark/job"
)

//go:embed templates
var files embed.FS

// templates are parsed on first use, because most commands write no page.
var templates = sync.OnceValue(func() *template.Template {
	list := func(items []string) string { return english.WordSeries(items, "and") }
	helpers := template.FuncMap{"count": words.Number, "plural": words.Plural, "list": list, "shell": shellWord, "command": job.Command}
	return template.Must(template.New("").Funcs(helpers).ParseFS(files, "templates/*"))
})

// render writes nothing unless the whole page could be made: half a page of evidence would mislead.
func render[View closePage | runsPage](w io.Writer, name string, view View) error {
	var page bytes.Buffer
	if err := templates().ExecuteTemplate(&page, name, view); err != nil {
		return fmt.Errorf("render %s: %w", name, err)
	}
	if _, err := page.WriteTo(w); err != nil {
		return fmt.Errorf("write the page: %w", err)
	}
	return nil
}

func loadZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("load the page's time zone: %w", err)
	}
	return zone, nil
}
