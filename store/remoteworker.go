package store

// This file has the operations that let another machine prove a pending entry. That machine is not
// trusted: the store replays its proofs and runs its counterexamples.

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"oath/policy/principal"
	"oath/store/internal/history"
	"oath/store/internal/queue"
	"oath/store/internal/verify/search"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// Job is all that it takes to prove one pending entry.
type Job struct {
	Seq  uint64    `json:"seq"`
	Name string    `json:"name"`
	Hash core.Hash `json:"hash"`
	// Objects are the canonical bytes of the function and its closure, dependencies first.
	Objects [][]byte `json:"objects"`
	// Known are their recorded proofs.
	Known []ledger.Evidence `json:"known"`
	// Lemmas are the standalone lemmas that serve it, which are among the objects.
	Lemmas search.Lemmas `json:"lemmas,omitzero"`
}

// maxLease bounds how long a silent worker keeps an entry from the others.
const maxLease = 10 * time.Minute

// NextJob returns the oldest pending entry whose number is above after, that no other worker has and
// that the caller may settle, or nil. If the caller is [Caller.Vouched], the entry is reserved until
// it calls Submit, or until a search of timeout for each property should have ended.
func (s *Session) NextJob(after uint64, timeout time.Duration) (*Job, error) {
	view, err := s.writableView()
	if err != nil {
		return nil, err
	}
	waiting, err := view.state.Queue()
	if err != nil {
		return nil, err
	}
	for _, seq := range waiting {
		if seq <= after {
			continue
		}
		put, err := view.state.At(seq)
		if err != nil {
			return nil, err
		}
		name, err := view.state.Name(put.Name)
		if err != nil {
			return nil, err
		} else if !s.covers(put.Name) || name.WaitsFor(put.Entry) != nil {
			continue
		}
		claim, err := s.store.queue.Claim(seq)
		if err != nil {
			return nil, err
		} else if claim != nil {
			return s.assign(claim, timeout)
		}
	}
	return nil, nil
}

func (s *Session) assign(claim *queue.Claim, timeout time.Duration) (*Job, error) {
	job, props, err := s.store.viewOf(claim.Now).job(claim.Put)
	if err != nil || !s.caller.Vouched {
		claim.Release()
	} else {
		s.store.queue.Lease(claim, min(min(timeout, maxLease)*time.Duration(props+1), maxLease))
	}
	return job, err
}

func (v *View) job(put *history.Step) (job *Job, props int, err error) {
	job = &Job{Seq: put.Seq, Name: put.Name, Hash: put.Object}
	if job.Lemmas, err = v.lemmasFor(put.By, nil)(put.Object); err != nil {
		return nil, 0, err
	}
	err = v.withCited(slices.Concat([]core.Hash{put.Object}, job.Lemmas.Own, job.Lemmas.Borrowed), func(h core.Hash, def core.Def, known []ledger.Evidence) {
		job.Objects, job.Known = append(job.Objects, core.Encode(def)), append(job.Known, known...)
		if f, isFunc := def.(*core.Func); isFunc && h == put.Object {
			props = len(f.Props)
		}
	})
	return job, props, err
}

// Attempt searches for the evidence that a job asks for. The store need not
// hold the job's objects, and records nothing: Empty will do.
func (s *Store) Attempt(ctx context.Context, job *Job, timeout time.Duration) ([]ledger.Evidence, error) {
	view, err := s.View()
	if err != nil {
		return nil, err
	}
	stage, lib := s.defs.NewStage(), view.state.Library()
	defer stage.Close()
	for _, object := range job.Objects {
		if _, err := stage.AdmitBytes(object); err != nil {
			return nil, err
		}
	}
	if err := lib.Offer(job.Known); err != nil {
		return nil, err
	}
	lemmas := func(core.Hash) (search.Lemmas, error) { return job.Lemmas, nil }
	return view.searchWith(ctx, lib, []core.Hash{job.Hash}, search.Options{Timeout: timeout, Lemmas: lemmas}, nil)
}

// Submit checks and records a worker's evidence on the pending entry seq. It settles the entry if that
// is now proven, falsified, superseded or stale. If proofs are still missing, the entry is blocked
// when the caller is [Caller.Vouched], and otherwise stays pending, so that a stranger cannot block it
// by giving up.
func (s *Session) Submit(ctx context.Context, seq uint64, evidence []ledger.Evidence, roleOf func(principal.Key) principal.Role) (Report, error) {
	view, err := s.writableView()
	if err != nil {
		return Report{}, err
	}
	if s.caller.Vouched {
		defer s.store.queue.EndLease(seq)
	}
	put, err := view.state.At(seq)
	if err != nil {
		return Report{}, err
	}
	if put.Status != ledger.StatusPending {
		return Report{}, fmt.Errorf("entry %d is not a pending put", seq)
	}
	if err := s.mayName(put.Name); err != nil {
		return Report{}, err
	}
	if err := s.accept(ctx, evidence); err != nil {
		return Report{}, err
	}
	name, err := view.state.Name(put.Name)
	if err != nil {
		return Report{}, err
	}
	report, err := s.outcome(seq)
	if err != nil || report.Status != ledger.StatusPending || !decided(report.Level) && !s.caller.Vouched && !name.WillBeBlocked(put.Entry) {
		return report, err
	}
	if report, err = s.settle(ctx, put, roleOf); errors.Is(err, ledger.ErrSettled) || errors.Is(err, ledger.ErrWaits) {
		return s.outcome(seq)
	}
	return report, err
}

// accept checks evidence from outside, and records it. If any piece is false, it records none.
func (s *Session) accept(ctx context.Context, all []ledger.Evidence) error {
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
