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
	// Rows are those of all its batches, and Appended those that replace none. Stored are those that their replicas have.
	Rows, Appended, Stored int64
	// Bytes is the size of the batches' files.
	Bytes int64
	// Followed says that its job follows it with more.
	Followed bool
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
		if l.batch.Mode == Append {
			size.Appended += l.batch.Rows.Count
		}
		size.Bytes += l.batch.Rows.Read.Bytes
		size.Stored += l.receipt.Ledger.Rows
	}
	return compactor.PlanCompaction(ctx, size)
}
