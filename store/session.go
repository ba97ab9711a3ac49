package store

import (
	"cmp"
	"errors"
	"fmt"

	"oath/gitjournal"
	"oath/policy/principal"
)

// ErrReadOnly refuses a write by a caller that may only read.
var ErrReadOnly = errors.New("this caller may only read")

// Caller is who asks, and what they may do. Authentication is the server's job:
// the store takes a Caller at its word.
type Caller struct {
	Principal principal.Principal
	// ReadOnly, if not nil, is why the caller may not write. Such a caller can
	// verify, mutate and prove, and never causes a commit.
	ReadOnly error
	// Unrecorded, if not nil, hears why a result of Verify, Mutate or Prove stays out of the journal.
	Unrecorded func(cause error)
	// Covers, if not nil, limits the names that the caller may write.
	Covers func(name string) bool
	// Vouched says that the operator knows this caller. Such a caller may block a pending entry as not
	// proven, and may propose for a name that already has many proposals.
	Vouched bool
	// Guest limits the caller to free names, its own, and those that the policy opens to it.
	Guest bool
	// Request is the digest of the caller's signed request, which writes at most once.
	Request gitjournal.Digest
	// Signer, if not nil, signs an envelope for each put and proposal.
	Signer principal.Signer
	// Spend, if not nil, is told the size of each entry before it is added, and may refuse it.
	Spend func(bytes int) error
}

// Session is one request by one caller. It is not safe for concurrent use.
type Session struct {
	store  *Store
	caller Caller
}

// As returns a session for one request by caller. A caller with no principal is recorded as unattributed.
func (s *Store) As(caller Caller) *Session {
	caller.Principal = cmp.Or(caller.Principal, principal.Anonymous())
	return &Session{s, caller}
}

// View returns the store as it stands now.
func (s *Session) View() (*View, error) { return s.store.View() }

// CheckWrite returns the error that any write by the caller would meet now.
func (s *Session) CheckWrite() error {
	_, err := s.writableView()
	return err
}

// mayWrite returns the error that a write would meet, so that a request can fail before its slow work.
func (s *Session) mayWrite(view *View) error {
	if s.caller.ReadOnly != nil {
		return s.caller.ReadOnly
	}
	return view.state.CheckRequest(s.caller.Request)
}

// writableView is View for a caller who may write, under a policy that is not broken.
func (s *Session) writableView() (*View, error) {
	view, err := s.View()
	if err == nil {
		err = s.mayWrite(view)
	}
	if err == nil {
		_, err = view.nextPolicy()
	}
	return view, err
}

// recordingSession returns the session with which verify, mutate and prove record their results. They
// should still answer while policy.json is broken, so the session is then a read-only one.
func (s *Session) recordingSession(view *View) *Session {
	if s.caller.ReadOnly != nil {
		return s
	}
	reader := s.caller
	if _, reader.ReadOnly = view.nextPolicy(); reader.ReadOnly == nil {
		return s
	}
	return s.store.As(reader)
}

func (s *Session) covers(name string) bool { return s.caller.Covers == nil || s.caller.Covers(name) }

func (s *Session) mayName(name string) error {
	if !s.covers(name) {
		return fmt.Errorf("the token's scope does not include the name %.140q", name)
	}
	return nil
}
