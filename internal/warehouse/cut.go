package warehouse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/job"
)

// Cut is everything that one transaction of a group commits.
type Cut struct {
	// Own is the group's batch, which has no rows.
	Own   Batch
	Loads []MemberLoad
	// Lists change the members' key lists, and need none of their fences.
	Lists []MemberList
	// Members, if set, gives the group's rows of _tm_members, from the receipts that go with Loads.
	Members func([]ledger.Receipt) []MemberRow
}

// MemberLoad is one member's batch. It commits only if Head is still the latest receipt, and the fence still has
// the epoch before the batch's. So nothing that was written after the cut's snapshot can be overwritten.
type MemberLoad struct {
	Replica *Replica
	Batch   Batch
	Head    ledger.Receipt
}

// MemberList is a change to one member's list.
type MemberList struct {
	Replica *Replica
	ListChange
}

// MemberError says which of a cut's Loads failed.
type MemberError struct {
	Load int
	Err  error
}

func (e *MemberError) Error() string { return e.Err.Error() }
func (e *MemberError) Unwrap() error { return e.Err }

// stagedAtOnce bounds the uploads that are under way.
const stagedAtOnce = 8

// Commit stages a cut and commits it, all or nothing, unless the group has had another commit since Head.
func (g *Group) Commit(ctx context.Context, cut Cut) (receipts []ledger.Receipt, err error) {
	if cut.Own.Kind, cut.Own.Lease = groupKind, (job.Lease{Epoch: g.Head.epoch + 1}); cut.Own.Closed != nil {
		cut.Own.Kind = CloseKind
	}
	cut.Own.ID = fmt.Sprintf("%s-%d-%s", cut.Own.Job, cut.Own.Lease.Epoch, groupKind)
	all := append([]MemberLoad{{g.Replica, cut.Own, *cmp.Or(g.Head.Head, &ledger.Receipt{})}}, cut.Loads...)
	loads := make([]*load, len(all))
	for i := range all {
		loads[i] = &load{Replica: all[i].Replica, batch: &all[i].Batch, takesEpoch: true}
		if err := g.prepareBooks(ctx, loads[i].batch); err != nil {
			return nil, err
		}
	}
	defer func() {
		_ = eachWithFiles(loads, func(l *load) error { l.unstage(ctx, l.batch.Rows.Folder); return nil }) // It cannot fail.
	}()
	if err := eachWithFiles(loads, func(l *load) error { return l.stage(ctx) }); err != nil {
		return nil, err
	}
	// All commits take their turns in one order.
	for _, l := range slices.SortedFunc(slices.Values(loads), func(a, b *load) int { return strings.Compare(a.id, b.id) }) {
		release, err := g.takeTurn(ctx, l.id)
		if err != nil {
			return nil, err
		}
		defer release()
	}
	for range maxOvertakes {
		err = g.Use(ctx, func(session Session) (err error) {
			receipts, err = g.commit(ctx, session, cut, all, loads)
			return err
		})
		if !errors.Is(err, ErrRecovered) {
			break
		}
	}
	if errors.Is(err, errOvertaken) {
		return nil, fault.New(fault.Fenced, "another job has committed to the group "+g.group+" during this cut, which committed nothing",
			"if that keeps happening, make sure that only one Temporal replicates these tables")
	}
	if err == nil {
		g.Head = Survey{Head: &loads[0].receipt, Ready: true, epoch: cut.Own.Lease.Epoch, fenceSeq: loads[0].receipt.Seq}
		g.tidy(ctx, g.group, loads...)
		g.sweep(ctx, loads...)
	}
	return receipts, err
}

func eachWithFiles(loads []*load, work func(*load) error) error {
	var running errgroup.Group
	running.SetLimit(stagedAtOnce)
	for _, l := range loads {
		if len(l.batch.Rows.Paths) > 0 {
			running.Go(func() error { return work(l) })
		}
	}
	return running.Wait()
}

func (g *Group) commit(ctx context.Context, session Session, cut Cut, all []MemberLoad, loads []*load) (receipts []ledger.Receipt, _ error) {
	for i, l := range loads {
		if err := l.begin(ctx, session, all[i].Head); err != nil {
			return nil, err
		}
	}
	if err := planCompaction(ctx, session, loads...); err != nil {
		return nil, err
	}
	own := loads[0]
	err := transact(ctx, session, func() error {
		for i, l := range loads {
			epoch, seq := l.batch.Lease.Epoch, all[i].Head.Seq
			if err := l.moveFence(ctx, session, fmt.Sprintf("%s = %d, %s = %d", l.col("epoch"), epoch, l.col("seq"), seq+1), epoch-1, seq); err != nil {
				return err
			}
		}
		for i, l := range loads[1:] {
			if err := l.apply(ctx); err != nil {
				return &MemberError{i, err}
			}
			receipts = append(receipts, l.receipt)
			own.receipt.Counts.Add(l.receipt.Counts)
		}
		for _, list := range cut.Lists {
			if err := own.changeListOf(ctx, list.Replica, list.ListChange); err != nil {
				return err
			}
		}
		if err := own.apply(ctx); err != nil || cut.Members == nil {
			return err
		}
		// This comes last, because on Snowflake other groups wait from its DELETE until the commit.
		return g.replaceMembers(ctx, session, cut.Members(receipts))
	})
	if err != nil || !g.dialect.Traits().Remote {
		return receipts, err
	}
	return receipts, own.confirm(ctx)
}
