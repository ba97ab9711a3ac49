package store

import (
	"context"
	"errors"
	"io/fs"

	"oath/gitjournal"
	"oath/policy"
	"oath/policy/principal"
	"oath/store/internal/defs"
	"oath/store/internal/describe"
	"oath/store/internal/history"
	"oath/store/ledger"
)

// A batch collects the entries of one write. They go to the journal, whose lock is then held, or in a
// dry run to a scratch copy of the state.
type batch struct {
	session *Session
	state   ledger.State
	policy  *policy.Policy
	// next is the number of the next entry. request is the digest of the caller's signed request, and is
	// cleared once an entry has recorded it.
	next    uint64
	request gitjournal.Digest
	// together is the first entry of the moves that await approval as one, once there is one.
	together uint64
	sink     func(gitjournal.Draft) error
	// tx is nil in a dry run.
	tx *gitjournal.Tx
}

// apply computes the change that an event makes, without adding it. The event's author defaults to the caller.
func (b *batch) apply(event ledger.Event) (*ledger.Change, error) {
	event.Seq, event.Request, event.OldDatatypes = b.next, b.request, b.session.store.defs.OldDatatypes
	if event.By.IsZero() {
		event.By = b.session.caller.Principal
	}
	if event.Settles == nil { // A deferred move is its author's, whoever completes it.
		event.Guest = b.session.caller.Guest
	}
	return ledger.Apply(b.state, b.policy, &event)
}

// keep adds a change to the batch. Only a request's first entry carries its digest.
func (b *batch) keep(change *ledger.Change) error {
	if b.tx != nil {
		if err := change.CheckVersions(); err != nil {
			return err
		}
	}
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

// submit computes the change that submitting text makes. If another author wrote the properties, they
// must keep that author's names, so it also returns the source with those names restored.
func (b *batch) submit(view *View, text *defs.Text, event func(*defs.Text) ledger.Event) (*ledger.Change, *defs.Text, error) {
	text, err := view.defs.Upgraded(text)
	if err != nil {
		return nil, nil, err
	}
	change, err := b.apply(event(text))
	if rename := new(ledger.PropNamesError); errors.As(err, &rename) {
		naming := text.Naming
		naming.Props = rename.Want
		if text, err = view.defs.Printed(text.Written, naming, text.Source.Pins, defs.WithBody); err == nil {
			change, err = b.apply(event(text))
		}
	}
	if err == nil && change.Kind != ledger.KindPropose {
		change.Note = describe.DecisionNote(change, text)
	}
	return change, text, err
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

// metered wraps add so that each entry first counts against the caller's quota.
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

// decide is commit for entries that depend on the policy. It first journals any edit of policy.json.
func (s *Session) decide(ctx context.Context, build func(*batch) error) error {
	return s.commit(ctx, func(b *batch) error {
		if err := b.syncPolicyFile(); err != nil {
			return err
		}
		return build(b)
	})
}

// syncPolicyFile sets the batch's policy, after journaling any edit of policy.json.
func (b *batch) syncPolicyFile() error {
	next, err := b.session.store.policy.Sync(history.Of(b.tx.Snapshot()))
	if b.policy = next.Policy; err != nil || !next.Edited() {
		return err
	}
	// The entry is the operator's, so it does not use up the caller's request.
	change, err := ledger.Apply(b.state, b.policy, &ledger.Event{Policy: next.Text,
		Entry: ledger.Entry{Seq: b.next, Kind: ledger.KindPolicy, By: principal.Anonymous(), Note: "policy.json was edited."}})
	if err != nil {
		return err
	}
	return b.keep(change)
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
