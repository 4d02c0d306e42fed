package warehouse

import "context"

type followedKey struct{}

// Followed marks a context's commits as ones that their job follows with more, so a target may put off its upkeep.
func Followed(ctx context.Context) context.Context {
	return context.WithValue(ctx, followedKey{}, true)
}

// IsFollowed reports whether Followed has marked a context.
func IsFollowed(ctx context.Context) bool { return ctx.Value(followedKey{}) != nil }
