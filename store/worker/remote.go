package worker

// This file has the operations that let another machine prove a pending entry. That machine is not
// trusted: the store replays its proofs and runs its counterexamples.

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"oath/policy/principal"
	"oath/store"
	"oath/store/internal/analysis"
	"oath/store/internal/defs"
	"oath/store/internal/history"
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
// that the caller may settle, or nil. If the caller is [store.Caller.Vouched], the entry is reserved until
// it calls Submit, or until a search of timeout for each property should have ended.
func NextJob(s *store.Store, caller store.Caller, after uint64, timeout time.Duration) (*Job, error) {
	claims, cache := s.Queue()
	now, err := history.Tip(s.Journal())
	if err := cmp.Or(s.As(caller).CheckWrite(), err); err != nil {
		return nil, err
	}
	waiting, err := now.Queue()
	if err != nil {
		return nil, err
	}
	for _, seq := range waiting {
		if seq <= after {
			continue
		}
		put, err := now.At(seq)
		if err != nil {
			return nil, err
		}
		name, err := now.Name(put.Name)
		if err != nil {
			return nil, err
		} else if caller.Covers != nil && !caller.Covers(put.Name) || name.WaitsFor(put.Entry) != nil {
			continue
		}
		claim, err := claims.Claim(seq)
		if err != nil {
			return nil, err
		} else if claim == nil {
			continue
		}
		job, props, err := jobOf(cache.In(claim.Now), claim.Put)
		if err != nil || !caller.Vouched {
			claim.Release()
		} else {
			claims.Lease(claim, min(min(timeout, maxLease)*time.Duration(props+1), maxLease))
		}
		return job, err
	}
	return nil, nil
}

func jobOf(in *defs.Reader, put *history.Step) (job *Job, props int, err error) {
	job = &Job{Seq: put.Seq, Name: put.Name, Hash: put.Object}
	if job.Lemmas, err = analysis.LemmasFor(in, put.By, nil)(put.Object); err != nil {
		return nil, 0, err
	}
	err = analysis.WithCited(in, slices.Concat([]core.Hash{put.Object}, job.Lemmas.Own, job.Lemmas.Borrowed), func(h core.Hash, def core.Def, known []ledger.Evidence) {
		job.Objects, job.Known = append(job.Objects, core.Encode(def)), append(job.Known, known...)
		if f, isFunc := def.(*core.Func); isFunc && h == put.Object {
			props = len(f.Props)
		}
	})
	return job, props, err
}

// Attempt searches for the evidence that a job asks for. It needs no store.
func Attempt(ctx context.Context, job *Job, timeout time.Duration) (_ []ledger.Evidence, err error) {
	cache, empty := defs.NewCache(nil, history.Snapshot.SomeNames), history.Snapshot{}
	stage, lib, engine := cache.NewStage(), empty.Library(), analysis.New(cache)
	defer func() { err = errors.Join(err, engine.Close()) }()
	for _, object := range job.Objects {
		if _, err := stage.AdmitBytes(object); err != nil {
			return nil, err
		}
	}
	if err := lib.Offer(job.Known); err != nil {
		return nil, err
	}
	lemmas := func(core.Hash) (search.Lemmas, error) { return job.Lemmas, nil }
	return engine.Collect(ctx, cache.In(empty), lib, []core.Hash{job.Hash}, search.Options{Timeout: timeout, Lemmas: lemmas}, nil)
}

// Submit checks and records a worker's evidence on the pending entry seq. It settles the entry if that
// is now proven, falsified, superseded or stale. If proofs are still missing, the entry is blocked
// when the caller is [store.Caller.Vouched], and otherwise stays pending, so that a stranger cannot block it
// by giving up.
func Submit(ctx context.Context, s *store.Store, caller store.Caller, seq uint64, evidence []ledger.Evidence, roleOf func(principal.Key) principal.Role) (report store.Report, err error) {
	session := s.As(caller)
	if err := session.CheckWrite(); err != nil {
		return report, err
	}
	if claims, _ := s.Queue(); caller.Vouched {
		defer claims.EndLease(seq)
	}
	put, err := session.PendingPut(seq)
	if err != nil {
		return report, err
	}
	if err := session.Accept(ctx, evidence); err != nil {
		return report, err
	}
	now, err := history.Tip(s.Journal())
	if err != nil {
		return report, err
	}
	name, err := now.Name(put.Name)
	if err != nil {
		return report, err
	}
	report, err = outcome(s, seq)
	if err != nil || report.Status != ledger.StatusPending || !decided(report.Level) && !caller.Vouched && !name.WillBeBlocked(put.Entry) {
		return report, err
	}
	if report, err = session.Settle(ctx, seq, roleOf); errors.Is(err, ledger.ErrSettled) || errors.Is(err, ledger.ErrWaits) {
		return outcome(s, seq)
	}
	return report, err
}

func outcome(s *store.Store, seq uint64) (store.Report, error) {
	view, err := s.View()
	if err != nil {
		return store.Report{}, err
	}
	return view.Outcome(seq)
}
