// Package worker proves a store's pending puts, and binds or blocks each.
//
// [Run] does so in the process that has the store open. A worker on another machine takes a [Job] from
// [NextJob], calls [Attempt], and hands what it found to [Submit].
package worker

import (
	"context"
	"errors"
	"slices"

	"oath/policy/principal"
	"oath/store"
	"oath/store/internal/history"
	"oath/store/internal/queue"
	"oath/store/ledger"
)

// Options configure a worker.
type Options struct {
	store.ProveOptions
	// Once ends the worker when no entry is left that it could take.
	Once bool
	// Only, if not empty, limits the worker to these pending entries and the others for their names.
	Only []uint64
	// RoleOf, if not nil, says what a key may write now.
	RoleOf func(principal.Key) principal.Role
	// Settled, if not nil, is called with each outcome.
	Settled func(store.Report)
}

// Run proves pending entries, oldest first, and binds or blocks each. An entry
// whose search fails stays pending: with Once that is an error, and otherwise it
// is logged and tried again. Run returns nil when ctx ends, unless Once is set.
func Run(ctx context.Context, s *store.Store, opts Options) error {
	claims, _ := s.Queue()
	w := worker{store: s, opts: opts}
	only, err := withCompeting(s, opts.Only)
	if err != nil {
		return err
	}
	if opts.Once {
		return claims.Drain(ctx, only, w.work)
	}
	claims.Serve(ctx, only, w.work)
	return nil
}

// withCompeting adds to some entries the pending puts that compete with them for a
// name, since one outcome may wait for another.
func withCompeting(s *store.Store, seqs []uint64) ([]uint64, error) {
	if len(seqs) == 0 {
		return nil, nil
	}
	now, err := history.Tip(s.Journal())
	if err != nil {
		return nil, err
	}
	all := slices.Clone(seqs)
	for _, seq := range seqs {
		put, err := now.At(seq)
		if err != nil {
			return nil, err
		}
		name, err := now.Name(put.Name)
		if err != nil {
			return nil, err
		}
		if put.Schema >= 2 && (len(name.Waiting) == 0 || len(name.Waiting) == 1 && name.Waiting[0].Puts == 1) {
			continue // It has no rival, and the queue may be long.
		}
		byName, err := now.QueueByName()
		if err != nil {
			return nil, err
		}
		all = append(all, byName[put.Name]...)
	}
	return all, nil
}

// RunAhead keeps one author's hard proofs from delaying everyone else. It gives each author's oldest
// pending entry one short search if it is queued behind another author's, and settles it if that
// proves or falsifies it. It leaves the rest to Run, and returns when ctx ends.
func RunAhead(ctx context.Context, s *store.Store, opts Options) {
	claims, _ := s.Queue()
	claims.ServeAhead(ctx, worker{store: s, opts: opts, leavesUndecided: true}.work)
}

type worker struct {
	store *store.Store
	opts  Options
	// leavesUndecided keeps an entry pending that the search neither proves nor falsifies.
	leavesUndecided bool
}

// work is a queue.Worker.
func (w worker) work(ctx context.Context, claim *queue.Claim) (settled bool, err error) {
	put := claim.Put
	session := w.store.As(store.Caller{Principal: principal.Principal{Name: "prove-worker", Auth: principal.Local}})
	if err := session.CheckWrite(); err != nil {
		return false, err
	}
	name, err := claim.Now.Name(put.Name)
	if err != nil || name.WaitsFor(put.Entry) != nil {
		return false, err
	}
	if !name.WillBeBlocked(put.Entry) {
		w.opts.Author = put.By
		found, err := session.Prove(ctx, store.Selection{Refs: []string{"#" + put.Object.String()}}, w.opts.ProveOptions)
		if err != nil || w.leavesUndecided && !decided(found[0].Level) {
			return false, err
		}
	}
	report, err := session.Settle(ctx, put.Seq, w.opts.RoleOf)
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
