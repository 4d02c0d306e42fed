package batch

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/mapping"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

// maxOriginalBytes bounds the text that one row keeps. Escaping can make it six times as long, and
// _tm_originals must itself fit.
const maxOriginalBytes = 16 << 20

// originals builds a row's _tm_originals.
type originals struct {
	// json is empty for a clean row.
	json []byte
	kept int
}

func (o *originals) reset() { o.json, o.kept = o.json[:0], 0 }

func (o *originals) add(name string, text []byte) {
	if len(o.json) == 0 {
		o.json = append(o.json, '{')
	} else {
		o.json[len(o.json)-1] = ','
	}
	if o.kept+len(text) > maxOriginalBytes || !utf8.Valid(text) {
		text = summarise(text)
	}
	o.kept += len(text)
	o.json = append(mapping.AppendJSONString(o.json, []byte(name)), ':')
	o.json = append(mapping.AppendJSONString(o.json, text), '}')
}

func summarise(value []byte) []byte {
	return fmt.Appendf(nil, "%d bytes, sha256 %x", len(value), sha256.Sum256(value))
}

// recordBadValue applies the rule for values that do not fit to the row's i-th cell.
func (d *decoder) recordBadValue(i int, result outcome, cells [][]byte) error {
	c := &d.columns[i]
	switch {
	case result == undecodable:
		return fault.New(fault.Reshaped,
			fmt.Sprintf("%s: the column %q did not arrive as %s, so its type has changed", d.options.Table, c.Source, c.Wire),
			"run the job again")
	case c.inKey && c.misencoded():
		return d.refuse(c, cells, "correct the row in the source, or leave it out with `where`")
	case d.options.FailOnBadValue && c.misencoded():
		return d.refuse(c, cells, "correct the row in the source, or set `on_bad_value: record`")
	case c.inKey:
		return d.refuse(c, cells, "correct the row in the source, or give the key column another type under `columns`")
	case d.options.FailOnBadValue:
		return d.refuse(c, cells,
			"correct the row in the source, give the column another type under `columns`, or set `on_bad_value: record`")
	case result == unfit:
		c.setNull(d.rows)
	}
	d.originals.add(c.Source, c.original)
	d.badValues++
	d.badColumns[i] = true
	return nil
}

func (d *decoder) refuse(c *column, cells [][]byte, remedy string) error {
	reason := ", which does not fit " + c.Type.String()
	if c.misencoded() {
		reason = " that is not UTF-8"
	}
	return fault.New(fault.Data, fmt.Sprintf("%s: the column %q holds %s%s%s",
		d.options.Table, c.Source, excerpt(c), reason, d.locate(cells)), remedy)
}

// misencoded reports whether the last value that did not fit is text that is not UTF-8.
func (c *column) misencoded() bool { return c.Wire != schema.Bytes && !utf8.Valid(c.original) }

func (d *decoder) nullKey(c *column, cells [][]byte) error {
	return fault.New(fault.Data,
		fmt.Sprintf("%s: the key column %q is NULL%s", d.options.Table, c.Source, d.locate(cells)),
		"correct the row in the source, leave it out with `where`, or set `key` to columns that are never NULL")
}

func (d *decoder) rowTooLarge(size int, cells [][]byte) error {
	return fault.New(fault.Data,
		fmt.Sprintf("%s: the target loads rows of less than %d bytes, and there are %d%s", d.options.Table, d.options.MaxRowBytes, size, d.locate(cells)),
		"leave a large column out with `exclude`, or the row with `where`; the replica and the watermark are unchanged")
}

// excerpt shows a value that did not fit. Errors are stored in Temporal, so documents stay out of them.
func excerpt(c *column) string {
	const longest = 60
	kind := c.Type.Kind
	if len(c.original) > longest || kind == schema.JSON || kind == schema.Text {
		return fmt.Sprintf("a value of %d bytes", len(c.original))
	}
	return string(c.original)
}

// locate names a row by as much of its key as can be read.
func (d *decoder) locate(cells [][]byte) string {
	if len(d.layout.Key) == 0 {
		return ""
	}
	parts := make([]string, len(d.layout.Key))
	for i, at := range d.layout.Key {
		parts[i] = describeKeyCell(d.layout.Columns[at], cells[at])
	}
	return ", in the row with " + strings.Join(parts, ", ")
}

func describeKeyCell(c schema.Column, cell []byte) string {
	const longest = 200
	text := []byte("NULL")
	switch {
	case c.Type.Kind == schema.Text && !utf8.Valid(cell):
		// A Key cannot hold these bytes. Escaped, they can be used to find the row.
		return fmt.Sprintf("%s=%.*q", c.Source, longest, cell)
	case cell != nil:
		text, _ = keyText(c, cell)
	}
	return schema.NewKey([][]byte{text}).Describe([]schema.Column{c})
}
