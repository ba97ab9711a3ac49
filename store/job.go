package store

// A job takes a pending entry to a worker on another machine, which needs no
// trust: the store replays its proofs and runs its counterexamples.

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"oath/policy/principal"
	"oath/store/lang/core"
	"oath/store/ledger"
	"oath/store/verify/logic"
	"oath/store/verify/search"
)

// Job is all that it takes to prove one pending entry.
type Job struct {
	Seq  uint64    `json:"seq"`
	Name string    `json:"name"`
	Hash core.Hash `json:"hash"`
	// Objects are the canonical bytes of the function and its closure, dependencies first.
	Objects [][]byte `json:"objects"`
	// Known are their recorded proofs.
	Known []Evidence `json:"known"`
}

// maxLease bounds how long a silent worker keeps an entry from the others.
const maxLease = 10 * time.Minute

// NextJob returns the oldest free pending entry after the entry after that the
// caller may settle, or nil. A vouched caller has it to itself until it submits,
// or until a search of timeout for each property should have ended.
func (s *Session) NextJob(after uint64, timeout time.Duration) (*Job, error) {
	view, err := s.writableView()
	if err != nil {
		return nil, err
	}
	queue, err := view.queued()
	if err != nil {
		return nil, err
	}
	for _, seq := range queue {
		if seq <= after {
			continue
		}
		put, err := view.at(seq)
		if err != nil {
			return nil, err
		} else if !s.covers(put.Name) {
			continue
		}
		view, release, err := s.store.claim(seq)
		if err != nil {
			return nil, err
		} else if view == nil {
			continue
		}
		job, props, err := view.job(put)
		if err != nil || !s.caller.Vouched {
			release()
		} else {
			s.store.leases.hold(seq, min(min(timeout, maxLease)*time.Duration(props+1), maxLease), release)
		}
		return job, err
	}
	return nil, nil
}

// leases are the claims held for workers elsewhere.
type leases struct {
	mu   sync.Mutex
	held map[uint64]func()
}

func (l *leases) hold(seq uint64, term time.Duration, release func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.held == nil {
		l.held = map[uint64]func(){}
	}
	timer := time.AfterFunc(term, func() { l.end(seq) })
	l.held[seq] = func() { timer.Stop(); release() }
}

// end releases the given leases, or all if none is given.
func (l *leases) end(seqs ...uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for seq, release := range l.held {
		if len(seqs) == 0 || slices.Contains(seqs, seq) {
			release()
			delete(l.held, seq)
		}
	}
}

func (v *View) job(put *step) (job *Job, props int, err error) {
	job = &Job{Seq: put.Seq, Name: put.Name, Hash: put.Object}
	err = logic.Dependencies(v, []core.Hash{put.Object}, func(h core.Hash, def core.Def) error {
		known, err := v.storedProofs(h, def)
		job.Objects, job.Known = append(job.Objects, core.Encode(def)), append(job.Known, known...)
		if f, isFunc := def.(*core.Func); isFunc && h == put.Object {
			props = len(f.Props)
		}
		return err
	})
	return job, props, err
}

// Attempt searches for the evidence that a job asks for. The store need not
// hold the job's objects, and records nothing: Empty will do.
func (s *Store) Attempt(ctx context.Context, job *Job, timeout time.Duration) (found []Evidence, err error) {
	run, err := s.As(Caller{}).newRun(PutOptions{DryRun: true})
	if err != nil {
		return nil, err
	}
	defer run.close()
	lib := run.view.library()
	for _, object := range job.Objects {
		def, err := core.Decode(object)
		if err == nil {
			err = run.stage.admit(def)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := lib.offer(job.Known); err != nil {
		return nil, err
	}
	return run.searchStaged(ctx, lib, []core.Hash{job.Hash}, ProveOptions{Timeout: timeout})
}

// searchStaged returns what the prover finds of functions that may not be stored.
func (r *run) searchStaged(ctx context.Context, lib library, targets []core.Hash, opts ProveOptions) (found []Evidence, err error) {
	var failures error
	err = r.view.prover(nil).Prove(ctx, lib, targets, search.Options{Timeout: opts.Timeout}, func(result search.Result) {
		if result.Outcome != search.Unproven {
			evidence, err := evidenceOf(r.view, result)
			found, failures = append(found, evidence), errors.Join(failures, err)
		}
		if opts.Progress != nil {
			outcomes := map[search.Outcome]ledger.Level{search.Proven: ledger.Proven, search.Falsified: ledger.Falsified, search.Unproven: Unproven}
			opts.Progress(r.named[result.Hash].Name, ProofOutcome{Name: fmt.Sprintf("property %d", result.Prop+1), Outcome: outcomes[result.Outcome]})
		}
	})
	return found, errors.Join(err, failures)
}

// Submit checks and records a worker's evidence on the pending entry seq, and
// settles the entry if it is now proven or falsified. If it is neither, only a
// vouched caller ends it, as not proven; for another it stays pending.
func (s *Session) Submit(ctx context.Context, seq uint64, evidence []Evidence, registered func(principal.Key) bool) (Report, error) {
	view, err := s.writableView()
	if err != nil {
		return Report{}, err
	}
	if s.caller.Vouched {
		defer s.store.leases.end(seq)
	}
	put, err := view.at(seq)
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
	report, err := s.outcome(seq)
	decided := report.Level == ledger.Proven || report.Level == ledger.Falsified
	if err != nil || report.Status != ledger.StatusPending || !decided && !s.caller.Vouched {
		return report, err
	}
	if report, err = s.settle(ctx, put, registered); errors.Is(err, ledger.ErrSettled) {
		return s.outcome(seq)
	}
	return report, err
}

func (s *Session) outcome(seq uint64) (Report, error) {
	view, err := s.View()
	if err != nil {
		return Report{}, err
	}
	return view.Outcome(seq)
}
