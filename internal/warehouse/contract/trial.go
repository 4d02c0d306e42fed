package contract

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidemark-dev/tidemark/internal/fault"
	temporary "github.com/tidemark-dev/tidemark/internal/scratch"
	"github.com/tidemark-dev/tidemark/internal/warehouse"
)

// cleanupLimit bounds the dropping of scratch replicas, which outlives a cancelled context.
const cleanupLimit = time.Minute

// trial is one run of a proof. It keeps the first failure and then cancels its context, so that a
// proof reads as a scenario and still does nothing more in the target once a step has failed.
type trial struct {
	ctx    context.Context
	cancel context.CancelFunc
	store  *warehouse.Store
	dir    string

	replicas []*warehouse.Replica
	err      error
}

func proof(name string, scenario func(*trial)) Proof {
	return Proof{Name: name, Run: func(ctx context.Context, store *warehouse.Store) (err error) {
		var space temporary.Space
		defer func() { err = errors.Join(err, space.Close()) }()
		dir, _, err := space.Dir()
		if err != nil {
			return err
		}
		t := &trial{store: store, dir: dir}
		t.ctx, t.cancel = context.WithCancel(ctx)
		defer t.cancel()
		defer func() { err = errors.Join(err, t.cleanUp()) }()
		scenario(t)
		return t.err
	}}
}

func (t *trial) cleanUp() error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.ctx), cleanupLimit)
	defer cancel()
	var errs []error
	for _, replica := range t.replicas {
		if err := replica.Drop(ctx); err != nil {
			errs = append(errs, fmt.Errorf("drop the scratch table %s: %w", replica.Name(), err))
		}
	}
	return errors.Join(errs...)
}

// must fails the trial if a step did. It reports whether the trial is still sound.
func (t *trial) must(step string, err error) bool {
	if err != nil && t.err == nil {
		t.err = fmt.Errorf("%s: %w", step, err)
		t.cancel()
	}
	return t.err == nil
}

func (t *trial) mismatch(what, want, got string) {
	t.must(what, fault.New(fault.Setup, fmt.Sprintf("expected %s, found %s", want, got),
		"the target does not behave as Tidemark relies on; please report this output"))
}

func expect[T comparable](t *trial, what string, want, got T) {
	if want != got {
		t.mismatch(what, fmt.Sprintf("%+v", want), fmt.Sprintf("%+v", got))
	}
}

// expectRows compares rows in any order.
func (t *trial) expectRows(what string, got []row, want ...row) {
	spell := func(rows []row) string {
		lines := make([]string, len(rows))
		for i, r := range rows {
			lines[i] = fmt.Sprintf("%q", []string(r))
		}
		slices.Sort(lines)
		return "[" + strings.Join(lines, " ") + "]"
	}
	expect(t, what, spell(want), spell(got))
}

// expectRefusal demands an error of a class that says something.
func (t *trial) expectRefusal(what string, err error, class fault.Class, says string) {
	want := fmt.Sprintf("a refusal that says %q", says)
	switch {
	case err == nil:
		t.mismatch(what, want, "that it succeeded")
	case fault.ClassOf(err) != class || !strings.Contains(err.Error(), says):
		t.must(what+": expected "+want, err)
	}
}

// exec changes a scratch table behind Tidemark's back.
func (t *trial) exec(statement string) {
	t.must("edit a scratch table", t.store.Use(t.ctx, func(session warehouse.Session) error {
		_, err := session.Exec(t.ctx, statement)
		return err
	}))
}

// query reads what the Store has no method for.
func (t *trial) query(statement string, args ...string) []row {
	var found rows
	t.must("read a scratch table", t.store.Use(t.ctx, func(session warehouse.Session) error {
		return session.Query(t.ctx, statement, args, found.add)
	}))
	return found
}

// col spells a column's name for SQL.
func (t *trial) col(name string) string { return warehouse.Quote(t.store.Dialect().Fold(name)) }
