package warehouse

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidemark-dev/tidemark/config"
	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/ledger"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

// Group is a group in the target. Like a replica it has a fence and receipts, but no table.
type Group struct {
	*Replica
	group string
	// Head is as of Refresh, or of the last commit.
	Head Survey
}

// groupKind marks a group's own receipts.
const groupKind = "group"

// Group returns the group that a unit stands for.
func (s *Store) Group(unit config.Table) *Group {
	return &Group{Replica: s.Replica(unit.As, schema.Layout{}), group: unit.Group}
}

// Refresh reads the group's latest receipt and its fence, and changes nothing. The caller knows that a receipt
// of the number expected was committed; the earlier ones are read only if that is missing.
func (g *Group) Refresh(ctx context.Context, expected int64) error {
	g.Head = Survey{}
	further := fmt.Sprintf("f.%s, (SELECT MAX(%s) FROM %s WHERE %s), %s, (SELECT COUNT(s.%s) FROM %s AS s WHERE 1 = 0)",
		g.col("seq"), g.col("document"), g.name(receiptsTable.name), g.isHead(expected), probe(g.shared()), g.col("cut_at"), g.name(statusViewName))
	err := g.Use(ctx, func(session Session) error {
		return g.readFence(ctx, session, further, []string{g.id, g.id}, func(epoch int64, rest [][]byte) (err error) {
			if g.Head.fenceSeq, err = parseInt(rest[0]); err == nil {
				g.Head.Head, err = decodeReceipt(rest[1])
			}
			g.Head.epoch, g.Head.Ready = epoch, err == nil && g.Head.fenceSeq == g.Head.Seq()
			return err
		})
	})
	if err == nil && g.Head.Seq() < expected {
		return g.Refresh(ctx, 0)
	}
	if g.Head.Ready || err != nil && fault.ClassOf(err) == fault.Transient {
		return err
	}
	return g.Use(ctx, func(session Session) error { return g.surveyParts(ctx, session, &g.Head) })
}

// Prepare creates whatever a commit needs and the target lacks.
func (g *Group) Prepare(ctx context.Context) (err error) {
	if g.Head.Ready {
		return nil
	}
	if err := g.prepareForGroups(ctx); err != nil {
		return err
	}
	if g.Head.epoch, err = g.TakeEpoch(ctx, g.Head); err == nil {
		g.Head.fenceSeq, g.Head.Ready = g.Head.Seq(), true
	}
	return err
}

// ForMembers returns the store for the rest of one cut, in which no member need look for the shared tables again
// once the group has.
func (g *Group) ForMembers() *Store {
	s := *g.Store
	s.prepared = g.Head.Ready
	return &s
}

// Members returns what the group's last cut recorded, by replica.
func (g *Group) Members(ctx context.Context) (map[string]ledger.Member, error) {
	members := map[string]ledger.Member{}
	return members, g.selectKnown(ctx, membersTable, g.col("replica")+", "+g.col("document"), g.col("group_name")+" = ?", []string{g.group}, func(row [][]byte) error {
		var member ledger.Member
		if err := json.Unmarshal(row[1], &member); err != nil {
			return fault.Wrap(fault.Data, fmt.Errorf("a row of _tm_members is damaged: %w", err), "delete that row; the next cut then looks at its table afresh")
		}
		members[string(row[0])] = member
		return nil
	})
}

// Heads returns the sequence number of every replica's latest receipt.
func (g *Group) Heads(ctx context.Context) (map[string]int64, error) {
	heads := map[string]int64{}
	statement := fmt.Sprintf("SELECT %[1]s, MAX(%[2]s) FROM %[3]s GROUP BY %[1]s", g.col("replica"), g.col("seq"), g.name(receiptsTable.name))
	return heads, g.query(ctx, statement, nil, func(row [][]byte) (err error) {
		heads[string(row[0])], err = parseInt(row[1])
		return err
	})
}

// countsPerStatement keeps a statement well within what either target compiles quickly.
const countsPerStatement = 250

// Count counts the rows of replicas, many with one statement. One that is missing, and some beside it, get -1.
func (g *Group) Count(ctx context.Context, replicas []*Replica) (counts []int64, _ error) {
	for some := range slices.Chunk(replicas, countsPerStatement) {
		selects, found := make([]string, len(some)), slices.Repeat([]int64{-1}, len(some))
		for i, r := range some {
			selects[i] = fmt.Sprintf("SELECT %d AS place, COUNT(*) AS n FROM %s", i, r.table)
		}
		err := g.query(ctx, strings.Join(selects, " UNION ALL "), nil, func(row [][]byte) error {
			place, err := parseInt(row[0])
			if err == nil {
				found[place], err = parseInt(row[1])
			}
			return err
		})
		if err != nil && fault.ClassOf(err) == fault.Transient {
			return nil, err
		}
		counts = append(counts, found...)
	}
	return counts, nil
}

// MemberRow is a row of _tm_members.
type MemberRow struct {
	Replica *Replica
	ledger.Member
	// New says that the group had no row for it. Foreign says that its receipts are another workflow's.
	New, Foreign bool
}

// foreignSeq keeps a row out of _tm_status.
const foreignSeq = -1

// replaceMembers takes a few statements, however many members there are.
func (g *Group) replaceMembers(ctx context.Context, session Session, rows []MemberRow) error {
	table := g.name(membersTable.name)
	if _, err := session.Exec(ctx, fmt.Sprintf("DELETE FROM %s WHERE %s = ?", table, g.col("group_name")), g.group); err != nil {
		return err
	}
	var all, joining []schema.Key
	for _, row := range rows {
		document, err := json.Marshal(row.Member)
		if err != nil {
			return fmt.Errorf("encode a member: %w", err)
		}
		cut := row.Cut
		if row.Foreign {
			cut.Standing.Seq = foreignSeq
		} else if row.New {
			joining = append(joining, tuple(row.Replica.id))
		}
		all = append(all, tuple(itoa(ledger.Format), row.Replica.id, g.group, itoa(cut.Standing.Seq), instant(cut.At), instant(cut.CommittedAt),
			instant(cut.LoadedThrough()), instant(cut.Standing.Verified.Deletes), instant(cut.Standing.Verified.Writes), string(document)))
	}
	// Another group may still have a row for a table that has left it.
	err := eachTupleList(joining, func(arg string) error {
		_, err := session.Exec(ctx, fmt.Sprintf("DELETE FROM %s WHERE %s IN (SELECT k.k0 FROM (%s) AS k)", table, g.col("replica"), g.dialect.KeyRows(1)), arg)
		return err
	})
	if err != nil {
		return err
	}
	return g.insertTuples(ctx, session, membersTable, all)
}
