package store

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"oath/policy"
	"oath/policy/principal"
	"oath/store/internal/history"
	"oath/store/internal/queue"
	"oath/store/ledger"
)

// WorkOptions configure a worker.
type WorkOptions struct {
	ProveOptions
	// Once ends the worker when no entry is left that it could take.
	Once bool
	// Only, if not empty, limits the worker to these pending entries and the others for their names.
	Only []uint64
	// RoleOf, if not nil, says what a key may write now.
	RoleOf func(principal.Key) principal.Role
	// Settled, if not nil, is called with each outcome.
	Settled func(Report)
}

// Work proves pending entries, oldest first, and binds or blocks each. An entry
// whose search fails stays pending: with Once that is an error, and otherwise it
// is logged and tried again. Work returns nil when ctx ends, unless Once is set.
func (s *Store) Work(ctx context.Context, opts WorkOptions) error {
	w := worker{store: s, opts: opts}
	only, err := s.withCompeting(opts.Only)
	if err != nil {
		return err
	}
	if opts.Once {
		return s.queue.Drain(ctx, only, w.work)
	}
	s.queue.Serve(ctx, only, w.work)
	return nil
}

// withCompeting adds to some entries the pending puts that compete with them for a
// name, since one outcome may wait for another.
func (s *Store) withCompeting(seqs []uint64) ([]uint64, error) {
	if len(seqs) == 0 {
		return nil, nil
	}
	view, err := s.View()
	if err != nil {
		return nil, err
	}
	all := slices.Clone(seqs)
	for _, seq := range seqs {
		put, err := view.state.At(seq)
		if err != nil {
			return nil, err
		}
		name, err := view.state.Name(put.Name)
		if err != nil {
			return nil, err
		}
		if put.Schema >= 2 && (len(name.Waiting) == 0 || len(name.Waiting) == 1 && name.Waiting[0].Puts == 1) {
			continue // It has no rival, and the queue may be long.
		}
		byName, err := view.pendingByName()
		if err != nil {
			return nil, err
		}
		all = append(all, byName[put.Name]...)
	}
	return all, nil
}

// WorkAhead keeps one author's hard proofs from delaying everyone else. It gives each author's oldest
// pending entry one short search if it is queued behind another author's, and settles it if that
// proves or falsifies it. It leaves the rest to Work, and returns when ctx ends.
func (s *Store) WorkAhead(ctx context.Context, opts WorkOptions) {
	s.queue.ServeAhead(ctx, worker{store: s, opts: opts, leavesUndecided: true}.work)
}

type worker struct {
	store *Store
	opts  WorkOptions
	// leavesUndecided keeps an entry pending that the search neither proves nor falsifies.
	leavesUndecided bool
}

// work is a queue.Worker.
func (w worker) work(ctx context.Context, claim *queue.Claim) (settled bool, err error) {
	view, put := w.store.viewOf(claim.Now), claim.Put
	session := w.store.As(Caller{Principal: principal.Principal{Name: "prove-worker", Auth: principal.Local}})
	if _, err := view.nextPolicy(); err != nil {
		return false, err
	}
	name, err := view.state.Name(put.Name)
	if err != nil || name.WaitsFor(put.Entry) != nil {
		return false, err
	}
	if !name.WillBeBlocked(put.Entry) {
		w.opts.author = put.By
		found, err := session.prove(ctx, view, selectObject(put.Object), w.opts.ProveOptions)
		if err != nil || w.leavesUndecided && !decided(found[0].Level) {
			return false, err
		}
	}
	report, err := session.settle(ctx, put, w.opts.RoleOf)
	if errors.Is(err, ledger.ErrSettled) || errors.Is(err, ledger.ErrWaits) {
		return false, nil
	}
	if err == nil && w.opts.Settled != nil {
		w.opts.Settled(report)
	}
	return err == nil, err
}

// decided reports whether more search could not change a function's level.
func decided(level ledger.Level) bool { return level != ledger.Tested && level != ledger.Asserted }

// settle journals the outcome of a pending put, given what is proven by now.
func (s *Session) settle(ctx context.Context, put *history.Step, roleOf func(principal.Key) principal.Role) (report Report, err error) {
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
