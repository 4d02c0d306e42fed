package snowtest

import "slices"

// Usage counts what Snowflake would bill or limit, since the start or the last ResetUsage.
type Usage struct {
	// Requests counts those of every kind, such as sign-ins.
	Requests   int
	Statements int
	// WarehouseStatements are those that need a running warehouse.
	WarehouseStatements int
	// Transactions counts the explicit ones.
	Transactions int
	Logins       int
	// StagedFiles and StagedBytes count what PUT was asked to upload.
	StagedFiles int
	StagedBytes int64
	// LargestUpload is the most bytes that the bucket has received in one request.
	LargestUpload int64
	// RowsFetched counts the rows that SELECTs returned.
	RowsFetched int64
}

// Usage returns the counts so far.
func (s *Server) Usage() Usage {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.usage
}

// ResetUsage zeroes Usage and empties Statements.
func (s *Server) ResetUsage() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.usage, s.statements = Usage{}, nil
}

// Statements returns the SQL received, in order and without binds. A retried request appears once.
func (s *Server) Statements() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.statements)
}

// OpenTransactions counts the sessions that are between BEGIN and its end.
func (s *Server) OpenTransactions() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	open := 0
	for _, session := range s.sessions {
		if session.explicit.Load() {
			open++
		}
	}
	return open
}

func (s *Server) count(change func(*Usage)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.usage)
}

func (s *Server) record(statement string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.usage.Statements++
	s.statements = append(s.statements, statement)
}
