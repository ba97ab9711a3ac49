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

// This file ends pending puts for package worker, and reports what has become of them.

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

// Outcome reports on the submission in entry seq: for a pending put, what has
// become of it by now.
func (v *View) Outcome(seq uint64) (Report, error) {
	entry, err := v.state.At(seq)
	if err != nil {
		return Report{}, err
	}
	if entry.Kind == ledger.KindUnbind {
		if entry.Status != ledger.StatusAwaiting {
			return unbindReport(entry.Entry), nil
		}
		last, err := v.lastOutcome(entry.Entry)
		if err != nil {
			return Report{}, err
		}
		return unbindReport(last), nil
	} else if !entry.HasSource() {
		return Report{}, fmt.Errorf("entry %d submitted no definition", seq)
	}
	text, err := v.defs.ReadStep(entry)
	if err != nil {
		return Report{}, err
	}
	last := entry.Entry
	if queued, err := v.state.Queued(seq); err != nil {
		return Report{}, err
	} else if (entry.Status == ledger.StatusPending || entry.Status == ledger.StatusAwaiting) && !queued {
		if last, err = v.lastOutcome(last); err != nil {
			return Report{}, err
		}
	}
	record, err := v.state.Record(entry.Object)
	if err == nil {
		err = record.Fits(text.Def)
	}
	if err != nil {
		return Report{}, err
	}
	return reportOf(last, text, record.Verdicts), nil
}

// Await waits until entry seq is no longer pending, and returns its outcome. If ctx ends first, it
// returns the pending report. It proves nothing itself, so a worker must be running.
func (s *Store) Await(ctx context.Context, seq uint64) (Report, error) {
	state, err := s.queue.Await(ctx, seq)
	if err != nil {
		return Report{}, err
	}
	return s.viewOf(state).Outcome(seq)
}
