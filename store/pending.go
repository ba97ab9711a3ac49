package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"oath/policy"
	"oath/policy/principal"
	"oath/store/internal/defs"
	"oath/store/internal/history"
	"oath/store/internal/queue"
	"oath/store/ledger"
)

// This file has what package worker needs of a store, which is the writes that end a pending put.

// Queue returns the claims on pending entries, and the cache of definitions. It is for package worker.
func (s *Store) Queue() (*queue.Queue, *defs.Cache) { return s.queue, s.defs }

// PendingPut returns the entry seq, if that is a pending put of a name that the caller may write.
func (s *Session) PendingPut(seq uint64) (*history.Step, error) {
	view, err := s.writableView()
	if err != nil {
		return nil, err
	}
	put, err := view.state.At(seq)
	if err != nil {
		return nil, err
	} else if put.Status != ledger.StatusPending {
		return nil, fmt.Errorf("entry %d is not a pending put", seq)
	}
	return put, s.mayName(put.Name)
}

// Accept checks evidence from outside, and records it. If any piece is false, it records none.
func (s *Session) Accept(ctx context.Context, all []ledger.Evidence) error {
	view, err := s.View()
	if err != nil {
		return err
	}
	lib, found := view.state.Library(), view.newProverResults()
	if err := lib.Offer(all); err != nil {
		return err
	}
	replay := s.store.engine.Replayer(lib)
	for _, evidence := range all {
		if evidence.Proof != nil {
			evidence.Proof, err = replay(ctx, evidence)
		}
		if err == nil {
			err = found.note(ctx, evidence, searchEnd{}, nil)
		}
		if err != nil {
			return fmt.Errorf("the evidence on property %d of %s is refused: %w", evidence.Prop, evidence.Hash.Short(), err)
		}
	}
	return s.record(ctx, found.takeChanges())
}

// Settle binds or blocks the pending put seq, given what is proven by now. roleOf is as for Approve. The
// error matches ledger.ErrSettled if the put has its outcome, and ledger.ErrWaits if another must have one first.
func (s *Session) Settle(ctx context.Context, seq uint64, roleOf func(principal.Key) principal.Role) (report Report, err error) {
	put, err := s.PendingPut(seq)
	if err != nil {
		return report, err
	}
	build := func(b *batch) error {
		now := history.Of(b.tx.Snapshot())
		if queued, err := b.state.Queued(put.Seq); err != nil || !queued {
			return cmp.Or(err, ledger.ErrSettled)
		}
		corrected, err := supersededInVersion1(now, put.Entry)
		if err != nil {
			return err
		}
		var grounds []policy.Rule
		if corrected {
			grounds = append(grounds, ledger.Superseded)
		}
		report, err = b.completeDeferred(s.store.viewOf(now), put, roleOf, grounds...)
		return err
	}
	if put.Schema < ledger.SchemaVersion { // No decision may rest on an earlier release's analyses.
		if _, err := s.Verify(ctx, selectObject(put.Object)); err != nil {
			return report, err
		}
	}
	if err = s.decide(ctx, build); !errors.Is(err, ledger.ErrNeedsScore) {
		return report, err
	}
	// The policy has been changed since the put, and now needs a mutation score.
	if _, err := s.Mutate(ctx, selectObject(put.Object), BriefTimeout); err != nil {
		return report, err
	}
	err = s.decide(ctx, build)
	return report, err
}

// supersededInVersion1 reports whether the author of a pending put of version 1 has put another object
// since. It reads the name's history, because the name's record tracks this only for puts of version
// 2.
func supersededInVersion1(now history.Snapshot, put *ledger.Entry) (bool, error) {
	if put.Schema >= 2 {
		return false, nil
	}
	latest, err := now.Latest(put.Name, func(e *ledger.Entry) bool {
		return e.Kind == ledger.KindPut && (e.Binds() || e.Status == ledger.StatusPending) && ledger.SameAuthor(e.By, put.By)
	})
	return latest != nil && latest.Object != put.Object, err
}
