package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tidemark-dev/tidemark/internal/testenv/billing"
)

const groupConfig = `name: billing
source: {url: '${SOURCE_URL}'}
target: {duckdb: warehouse.duckdb}
defaults: {group: billing, changes: xmin}
tables: [{name: invoices}, {name: invoice_lines}, {name: payments}]
`

// playGroup starts a second project, and syncs it while an application writes.
func (d *demo) playGroup() {
	d.say("Invoices, their lines and their payments, as one group. An application writes to them all the while")
	d.dir = filepath.Join(d.dir, "billing")
	d.do(func() error {
		fmt.Print("$ cat tidemark.yaml\n", groupConfig)
		return errors.Join(d.db.Psql("-o", os.DevNull, "-c", billing.Schema),
			os.Mkdir(d.dir, 0o700), os.WriteFile(filepath.Join(d.dir, "tidemark.yaml"), []byte(groupConfig), 0o600))
	})
	if d.err != nil {
		return
	}
	stop := billing.Write(d.ctx, d.db.URL)
	for range 3 {
		d.tidemark(0, "sync")
		d.do(d.checkBalances)
	}
	d.err = errors.Join(d.err, stop())
}

func (d *demo) checkBalances() error {
	found, err := d.replica().Query(billing.Violations("landing"))
	if err != nil {
		return err
	}
	orphans, unbalanced, invoices := found[0][0].String, found[0][1].String, found[0][2].String
	fmt.Printf("the replica has %s invoices: %s do not balance, and %s lines or payments have no invoice\n", invoices, unbalanced, orphans)
	if orphans != "0" || unbalanced != "0" || invoices == "0" {
		return errors.New("the replica shows a state that the source never had")
	}
	return nil
}
