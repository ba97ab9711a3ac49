package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"oath/gitjournal"
	"oath/policy"
	"oath/policy/principal"
	"oath/store/ledger"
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
	// Covers, if not nil, limits the names that the caller may write.
	Covers func(name string) bool
	// Vouched says that the operator knows this caller, who may then end a pending
	// entry as not proven, and propose for a name that strangers have crowded.
	Vouched bool
	// Request is the digest of the caller's signed request, which writes at most once.
	Request gitjournal.Digest
	// Signer, if not nil, leaves an envelope on each put and proposal.
	Signer principal.Signer
	// Spend, if not nil, is told the size of each entry before it is added, and may refuse it.
	Spend func(bytes int) error
}

// Session is one request by one caller. It is not safe for concurrent use.
type Session struct {
	store  *Store
	caller Caller
}

// As starts a request. A caller with no principal is unattributed.
func (s *Store) As(caller Caller) *Session {
	caller.Principal = cmp.Or(caller.Principal, principal.Anonymous())
	return &Session{s, caller}
}

// View returns the store as it stands now.
func (s *Session) View() (*View, error) { return s.store.View() }

// mayWrite refuses early what would be refused after the slow work.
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

// learner returns the session for a call that answers whether or not it can
// record. While the policy is broken, that is one which may only read.
func (s *Session) learner(view *View) *Session {
	if s.caller.ReadOnly != nil {
		return s
	}
	reader := s.caller
	if _, reader.ReadOnly = view.nextPolicy(); reader.ReadOnly == nil {
		return s
	}
	s.store.logger.Warn("the results are not recorded", "cause", reader.ReadOnly)
	return s.store.As(reader)
}

func (s *Session) covers(name string) bool { return s.caller.Covers == nil || s.caller.Covers(name) }

func (s *Session) mayName(name string) error {
	if !s.covers(name) {
		return fmt.Errorf("the token's scope does not include the name %.140q", name)
	}
	return nil
}

// batch adds entries to one state: the journal's under its lock, or a scratch
// copy for a dry run.
type batch struct {
	session *Session
	state   ledger.State
	policy  *policy.Policy
	next    uint64
	request gitjournal.Digest
	sink    func(gitjournal.Draft) error
	// tx is nil in a dry run.
	tx *gitjournal.Tx
}

// apply works out an event's change, by the caller unless it names an author.
func (b *batch) apply(event ledger.Event) (*ledger.Change, error) {
	event.Seq, event.Request = b.next, b.request
	if event.By.IsZero() {
		event.By = b.session.caller.Principal
	}
	return ledger.Apply(b.state, b.policy, &event)
}

func (b *batch) keep(change *ledger.Change) error {
	if err := b.sink(change.Draft()); err != nil {
		return err
	}
	b.next++
	if change.Request == b.request {
		b.request = gitjournal.Digest{}
	}
	return nil
}

func (b *batch) add(event ledger.Event) (*ledger.Change, error) {
	change, err := b.apply(event)
	if err != nil {
		return nil, err
	}
	return change, b.keep(change)
}

// commit runs build under the journal's lock, and returns once its entries are
// on disk. All of them land or none does. build may run more than once.
func (s *Session) commit(ctx context.Context, build func(*batch) error) error {
	if s.caller.ReadOnly != nil {
		return s.caller.ReadOnly
	}
	if s.store.journal == nil {
		return errors.New("there is no store to write to")
	}
	var b *batch
	_, err := s.store.journal.Append(ctx, func(tx *gitjournal.Tx) error {
		b = &batch{session: s, state: ledger.State{Tree: tx}, next: tx.NextSeq(), request: s.caller.Request, sink: s.metered(tx.Add), tx: tx}
		return build(b)
	})
	if err == nil {
		s.caller.Request = b.request
	}
	return err
}

func (s *Session) metered(add func(gitjournal.Draft) error) func(gitjournal.Draft) error {
	if s.caller.Spend == nil {
		return add
	}
	return func(draft gitjournal.Draft) error {
		size := len(draft.Subject) + len(draft.Body)
		for _, file := range draft.Files {
			size += len(file.Data)
		}
		if err := s.caller.Spend(size); err != nil {
			return err
		}
		return add(draft)
	}
}

// decide is commit for entries that the policy has a say in.
func (s *Session) decide(ctx context.Context, build func(*batch) error) error {
	return s.commit(ctx, func(b *batch) error {
		if err := b.adoptPolicyFile(); err != nil {
			return err
		}
		return build(b)
	})
}

// write journals one event.
func (s *Session) write(ctx context.Context, event ledger.Event) (entry *ledger.Entry, err error) {
	err = s.decide(ctx, func(b *batch) error {
		change, err := b.add(event)
		if err == nil {
			entry = &change.Entry
		}
		return err
	})
	return entry, err
}

// scratch returns a batch whose entries are never recorded.
func (s *Session) scratch(view *View, inForce *policy.Policy) *batch {
	changed := overlay{view.state.Tree, map[string][]byte{}}
	return &batch{session: s, state: ledger.State{Tree: changed}, policy: inForce, next: view.Checkpoint().Seq + 1,
		sink: func(draft gitjournal.Draft) error {
			for _, file := range draft.Files {
				changed.files[file.Path] = file.Data
			}
			return nil
		}}
}

// overlay is a tree with some files changed. base may be nil.
type overlay struct {
	base  ledger.Tree
	files map[string][]byte
}

func (o overlay) Read(path string) ([]byte, error) {
	data, changed := o.files[path]
	switch {
	case data != nil:
		return data, nil
	case changed || o.base == nil:
		return nil, fs.ErrNotExist
	}
	return o.base.Read(path)
}

// Revoke ends a delegated token that the caller's key issued, and returns the entry's number.
func (s *Session) Revoke(ctx context.Context, tokenID string) (seq uint64, err error) {
	// A leaked token must be revocable even while policy.json is broken.
	err = s.commit(ctx, func(b *batch) error {
		seq = b.next
		_, err := b.add(ledger.Event{Entry: ledger.Entry{Kind: ledger.KindRevoke, Token: tokenID}})
		return err
	})
	return seq, err
}
