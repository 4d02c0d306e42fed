package batch

import (
	"fmt"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

// decoder converts rows and hashes them. Writing and comparing share it, so their hashes agree.
type decoder struct {
	layout  schema.Layout
	options Options
	columns []column

	// These describe the last row.
	rowHash, keyHash int64
	originals        originals

	// rows and bytes are what the columns' pages hold.
	rows, bytes int
	badValues   int64
	badColumns  []bool
}

func newDecoder(layout schema.Layout, o Options) (*decoder, error) {
	d := &decoder{
		layout:     layout,
		options:    o,
		columns:    make([]column, len(layout.Columns)),
		badColumns: make([]bool, len(layout.Columns)),
	}
	for i, c := range layout.Columns {
		var err error
		if d.columns[i], err = newColumn(c, o); err != nil {
			return d, fault.Wrap(fault.Usage, fmt.Errorf("%s: %w", o.Table, err), "")
		}
	}
	for _, at := range layout.Key {
		d.columns[at].inKey = true
	}
	return d, nil
}

// decode appends a row to the pages. After an error they hold part of it.
func (d *decoder) decode(cells [][]byte) error {
	var rowSum, keySum uint64
	size := 0
	d.originals.reset()
	for i, cell := range cells {
		c := &d.columns[i]
		if cell == nil {
			if c.inKey {
				return d.nullKey(c, cells)
			}
			c.setNull(d.rows)
			size += len(c.values)
			continue
		}
		hash, result := c.put(cell)
		if result != intact {
			if err := d.recordBadValue(i, result, cells); err != nil {
				return err
			}
			hash += hashOriginal(c.original, c.seed)
		}
		rowSum += hash
		if c.inKey {
			keySum += hash
		}
		size += len(c.values)
	}
	d.setHashes(rowSum, keySum)
	d.rows, d.bytes = d.rows+1, size
	return nil
}

func (d *decoder) setHashes(rowSum, keySum uint64) {
	d.rowHash = finish(rowSum)
	if len(d.layout.Key) > 0 {
		d.keyHash = finish(keySum)
	}
}

func (d *decoder) reset() {
	for i := range d.columns {
		d.columns[i].reset()
	}
	d.rows, d.bytes = 0, 0
}
