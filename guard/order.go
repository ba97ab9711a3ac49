package guard

import "sync"

// A turn is a call's place in the queue of one client's calls. Calls are shown to a person,
// and sent to the server, in the order that they came.
type turn struct {
	asked step // passed once the call has been put to a person, or needs no person
	sent  step // passed once it has been sent, or never will be
}

// A step is a point that calls pass strictly in order. The zero step counts as passed.
type step struct {
	before <-chan struct{} // closed once all earlier calls have passed it
	done   chan struct{}   // closed once this one has too
	pass   func()
}

// next returns the turn after t.
func (t turn) next() turn { return turn{t.asked.next(), t.sent.next()} }

// end lets the later calls go on.
func (t turn) end() {
	t.sent.pass()
	t.asked.pass()
}

func (s step) next() step {
	before, done := s.done, make(chan struct{})
	if before == nil {
		before = make(chan struct{})
		close(before)
	}
	return step{before, done, sync.OnceFunc(func() {
		if isClosed(before) {
			close(done)
			return
		}
		go func() {
			<-before
			close(done)
		}()
	})}
}

func (s step) passed() bool { return s.done == nil || isClosed(s.done) }

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
