// Package billing is a small application whose tables must agree: invoices, their lines and their payments. Tests,
// the demo and the chaos run write to it, and look for a state that the source never had.
package billing

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"
)

// Schema creates the tables with 200 invoices. Every transaction of churn() leaves them balanced.
const Schema = `
	CREATE SEQUENCE ids;
	CREATE TABLE invoices (id bigint PRIMARY KEY DEFAULT nextval('ids'), total numeric(12,2) NOT NULL, paid numeric(12,2) NOT NULL DEFAULT 0, updated_at timestamptz NOT NULL);
	CREATE TABLE invoice_lines (id bigint PRIMARY KEY DEFAULT nextval('ids'), invoice_id bigint NOT NULL REFERENCES invoices ON UPDATE CASCADE ON DELETE CASCADE, amount numeric(12,2) NOT NULL);
	CREATE TABLE payments (LIKE invoice_lines INCLUDING ALL, FOREIGN KEY (invoice_id) REFERENCES invoices ON UPDATE CASCADE ON DELETE CASCADE);
	CREATE TABLE deleted_invoices (id bigint NOT NULL, deleted_at timestamptz NOT NULL DEFAULT now());
	CREATE VIEW receivables AS SELECT coalesce(sum(total - paid), 0)::numeric(16,2) AS open FROM invoices;
	CREATE INDEX ON invoices (updated_at); CREATE INDEX ON invoice_lines (invoice_id); CREATE INDEX ON payments (invoice_id);
	CREATE FUNCTION note_invoice() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
	  IF TG_OP = 'DELETE' OR TG_OP = 'UPDATE' AND NEW.id <> OLD.id THEN INSERT INTO deleted_invoices VALUES (OLD.id); END IF;
	  IF TG_OP = 'DELETE' THEN RETURN OLD; END IF;
	  NEW.updated_at := now(); RETURN NEW;
	END $$;
	CREATE TRIGGER note BEFORE INSERT OR UPDATE OR DELETE ON invoices FOR EACH ROW EXECUTE FUNCTION note_invoice();

	CREATE FUNCTION churn(dice float8) RETURNS void LANGUAGE plpgsql AS $$
	DECLARE cents numeric := (1 + floor(random() * 9999)) / 100; chosen bigint;
	BEGIN
	  SELECT id INTO chosen FROM invoices OFFSET floor(random() * 150) LIMIT 1 FOR UPDATE SKIP LOCKED;
	  IF dice < 0.2 OR chosen IS NULL THEN
	    INSERT INTO invoices (total) VALUES (3 * cents) RETURNING id INTO chosen;
	    INSERT INTO invoice_lines (invoice_id, amount) VALUES (chosen, cents), (chosen, 2 * cents);
	  ELSIF dice < 0.4 THEN
	    UPDATE invoice_lines SET amount = amount + cents WHERE id = (SELECT min(id) FROM invoice_lines WHERE invoice_id = chosen);
	    UPDATE invoices SET total = total + cents WHERE id = chosen;
	  ELSIF dice < 0.6 THEN
	    INSERT INTO payments (invoice_id, amount) VALUES (chosen, cents);
	    UPDATE invoices SET paid = paid + cents WHERE id = chosen;
	  ELSIF dice < 0.8 THEN
	    DELETE FROM invoices WHERE id = chosen;
	  ELSIF dice < 0.9 THEN
	    UPDATE invoices SET id = nextval('ids') WHERE id = chosen;
	  ELSE
	    UPDATE invoice_lines SET id = nextval('ids') WHERE invoice_id = chosen;
	  END IF;
	END $$;
	SELECT churn(0) FROM generate_series(1, 200)`

// Violations is one query of the target that counts orphans, then invoices that do not balance, then all invoices.
func Violations(schema string) string {
	live := func(table string) string {
		return "(SELECT * FROM " + schema + "." + table + " WHERE _tm_deleted_at IS NULL)"
	}
	return strings.NewReplacer("{invoices}", live("invoices"), "{lines}", live("invoice_lines"), "{payments}", live("payments")).Replace(`SELECT
		(SELECT count(*) FROM (SELECT invoice_id FROM {lines} UNION ALL SELECT invoice_id FROM {payments}) WHERE invoice_id NOT IN (SELECT id FROM {invoices})),
		(SELECT count(*) FROM {invoices} i WHERE total <> (SELECT coalesce(sum(amount), 0) FROM {lines} WHERE invoice_id = i.id)
		  OR paid <> (SELECT coalesce(sum(amount), 0) FROM {payments} WHERE invoice_id = i.id)),
		(SELECT count(*) FROM {invoices})`)
}

// Write runs transactions in two sessions, one of which commits asynchronously, until stop is called. Each stays open
// for a moment, so that snapshots fall inside transactions.
func Write(ctx context.Context, url string) (stop func() error) {
	ctx, cancel := context.WithCancel(ctx)
	var writing sync.WaitGroup
	errs := make([]error, 2)
	for i, synchronous := range []string{"on", "off"} {
		writing.Go(func() {
			errs[i] = write(ctx, url, fmt.Sprintf("SET synchronous_commit = %s; SELECT setseed(0.%d)", synchronous, i+1))
		})
	}
	return func() error {
		cancel()
		writing.Wait()
		return errors.Join(errs...)
	}
}

func write(stopped context.Context, url, setup string) error {
	ctx := context.WithoutCancel(stopped)
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	for _, err = conn.Exec(ctx, setup); err == nil && stopped.Err() == nil; {
		_, err = conn.Exec(ctx, "SELECT churn(random()), pg_sleep(0.01)")
	}
	return errors.Join(err, conn.Close(ctx))
}
