package warehouse

import "context"

type followedKey struct{}

// Followed marks a context's commits as ones that their job follows with more, so a target may put off its upkeep.
func Followed(ctx context.Context) context.Context {
	return context.WithValue(ctx, followedKey{}, true)
}

// IsFollowed reports whether Followed has marked a context.
func IsFollowed(ctx context.Context) bool { return ctx.Value(followedKey{}) != nil }

// Compactor is a Session of a target that must be told when to compact its tables.
type Compactor interface {
	// PlanCompaction comes before a commit's transaction.
	PlanCompaction(ctx context.Context, c CommitSize) error
}

// CommitSize is what a commit is about to write.
type CommitSize struct {
	// Seq numbers the commits of one table or group.
	Seq int64
	// Rows are those of all its batches, and Stored those that their replicas have.
	Rows, Stored int64
	// Largest is the batch with the most bytes.
	Largest BatchSize
	// Followed says that its job follows it with more.
	Followed bool
}

// BatchSize is one batch of a commit.
type BatchSize struct {
	Rows, Bytes int64
	// Appends says that it replaces no row.
	Appends bool
}

func (b *Batch) size() BatchSize {
	return BatchSize{Rows: b.Rows.Count, Bytes: b.Rows.Read.Bytes, Appends: b.Mode == Append}
}

// planCompaction takes loads that have begun. For a cut, the first is the group's.
func planCompaction(ctx context.Context, session Session, loads ...*load) error {
	compactor, ok := session.(Compactor)
	if !ok {
		return nil
	}
	size := CommitSize{Seq: loads[0].receipt.Seq, Followed: IsFollowed(ctx)}
	for _, l := range loads {
		size.Rows += l.batch.Rows.Count
		if own := l.batch.size(); own.Bytes > size.Largest.Bytes {
			size.Largest = own
		}
		size.Stored += l.receipt.Ledger.Rows
	}
	return compactor.PlanCompaction(ctx, size)
}
