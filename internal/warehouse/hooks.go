package warehouse

import "context"

// lender is a Target that admits one process at a time.
type lender interface {
	Lend(ctx context.Context) (takeBack func(), err error)
}

// Lend leaves the target to another process until takeBack is called, if it admits only one. Sessions wait meanwhile.
func (s *Store) Lend(ctx context.Context) (takeBack func(), err error) {
	if target, ok := s.target.(lender); ok {
		return target.Lend(ctx)
	}
	return func() {}, nil
}

// UseOnce runs work on a session that sees every commit so far. It discards the session, whose settings a user's
// statement may have changed.
func (s *Store) UseOnce(ctx context.Context, work func(Session) error) error {
	s.target.Renew()
	session, err := s.target.Session(ctx)
	if err != nil {
		return err
	}
	defer session.Close(true)
	return work(session)
}
