package snowtest

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Kind is what a Fault does to a request.
type Kind int

// The kinds.
const (
	// Fail refuses the statement with the Fault's Code, without running it.
	Fail Kind = iota
	// LoseReply runs the statement and cuts the connection, also for the driver's retries of that request.
	LoseReply
	// Stall holds the statement back, unrun, until Release. It is dropped if the client gives up first.
	// Meanwhile its transaction is idle, and is aborted if it blocks another for too long.
	Stall
	// Delay keeps the statement on its way until Release, so no cancel finds it, and later ones overtake it.
	Delay
	// Pass changes nothing, and is useful for its Then.
	Pass
)

// The Match of a Fault on signing in, and of one that halves a chunk of a result, whatever its Kind.
const (
	Login    = "<login>"
	Download = "<download>"
)

// Fault is something that goes wrong.
type Fault struct {
	// Match is a substring of the statement, or a regular expression that matches it.
	Match string
	// Skip lets that many matching statements through first.
	Skip int
	// Times is how often the fault fires. Zero means once, and a negative number always.
	Times int
	Kind  Kind
	// Code is the error number of a Fail. The default is 604, which is transient.
	Code int
	// Then is called each time the fault fires, while the client waits: for LoseReply after the
	// statement has run, otherwise before.
	Then func()
}

// Injected is a Fault in force.
type Injected struct {
	fault   Fault
	pattern *regexp.Regexp
	// seen counts matching statements, under the lock of faults.
	seen int

	count    atomic.Int64
	fired    chan struct{}
	released chan struct{}
	release  sync.Once
	// arrived is sent to when a delayed statement has run.
	arrived chan struct{}
}

// Fired is closed once the fault has fired and its Then has returned.
func (f *Injected) Fired() <-chan struct{} { return f.fired }

// Count is how often the fault has fired.
func (f *Injected) Count() int { return int(f.count.Load()) }

// Release ends the fault, and lets the statements that it stalled run.
func (f *Injected) Release() { f.release.Do(func() { close(f.released) }) }

// Deliver releases a Delay that has fired once, and waits until its statement has run.
func (f *Injected) Deliver() {
	f.Release()
	<-f.arrived
}

// Inject puts a fault in force. A statement meets only the earliest fault that is due for it.
func (s *Server) Inject(fault Fault) *Injected {
	f := &Injected{fault: fault, fired: make(chan struct{}), released: make(chan struct{}), arrived: make(chan struct{}, 1)}
	f.pattern, _ = regexp.Compile(fault.Match) // a substring need not be a valid expression
	s.faults.mu.Lock()
	defer s.faults.mu.Unlock()
	s.faults.active = append(s.faults.active, f)
	return f
}

// ClearFaults releases every fault.
func (s *Server) ClearFaults() {
	s.faults.mu.Lock()
	defer s.faults.mu.Unlock()
	for _, f := range s.faults.active {
		f.Release()
	}
	s.faults.active = nil
}

type faults struct {
	mu     sync.Mutex
	active []*Injected
}

// due returns the fault that a statement meets, or nil.
func (fs *faults) due(statement string) *Injected {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	for _, f := range fs.active {
		if !f.matches(statement) {
			continue
		}
		f.seen++
		if nth := f.seen - f.fault.Skip; nth > 0 && (f.fault.Times < 0 || nth <= max(f.fault.Times, 1)) {
			return f
		}
	}
	return nil
}

func (f *Injected) matches(statement string) bool {
	select {
	case <-f.released:
		return false
	default:
	}
	if special := []string{Login, Download}; slices.Contains(special, statement) || slices.Contains(special, f.fault.Match) {
		return statement == f.fault.Match
	}
	return strings.Contains(statement, f.fault.Match) || (f.pattern != nil && f.pattern.MatchString(statement))
}

func (f *Injected) fire() {
	if f.fault.Then != nil {
		f.fault.Then()
	}
	if f.count.Add(1) == 1 {
		close(f.fired)
	}
}

// before plays the part of a fault that precedes the statement, and returns the error to answer with.
func (f *Injected) before(ctx context.Context) error {
	if f == nil || f.losesReply() {
		return nil
	}
	f.fire()
	switch {
	case f.fault.Kind == Fail && f.fault.Code == 0:
		return errCancelled
	case f.fault.Kind == Fail:
		return refusal(f.fault.Code, stateOf(f.fault.Code), "injected fault")
	case f.fault.Kind == Stall:
		select {
		case <-f.released:
		case <-ctx.Done():
			return errCancelled
		}
	}
	return nil
}

// delay runs a statement once it is released.
func (f *Injected) delay(run func()) {
	f.fire()
	<-f.released
	run()
	f.arrived <- struct{}{}
}

func (f *Injected) losesReply() bool { return f != nil && f.fault.Kind == LoseReply }
