package store

// This file chooses the standalone lemmas that a proof may use, and lets a proven lemma show that a
// function terminates.

import (
	"context"
	"errors"
	"maps"
	"slices"

	"oath/policy/principal"
	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search"
	"oath/store/internal/verify/smt"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// lemmasFor returns the search.Options.Lemmas for proofs that author asks for. The search prefers
// lemmas that are marked Own, so that strangers cannot crowd out the useful ones. A lemma is Own if it
// was put by author, or by the first author of the function being proven or of the function that it
// mentions. staged, if not nil, adds lemmas that are not stored yet.
func (v *View) lemmasFor(author principal.Principal, staged func(h, f core.Hash) []search.Offer) func(core.Hash) (search.Lemmas, error) {
	indexes := map[core.Hash][]ledger.IndexedLemma{}
	return func(h core.Hash) (search.Lemmas, error) {
		return search.Select(v.defs, h, func(f core.Hash) (offers []search.Offer, err error) {
			listed, known := indexes[f]
			if !known {
				listed, err = v.state.Lemmas(f)
				indexes[f] = listed
			}
			if staged != nil {
				offers = staged(h, f)
			}
			if len(listed) == 0 {
				return offers, err
			}
			owner, ownerErr := v.firstAuthor(h)
			mentioned, err := v.firstAuthor(f)
			for i := 0; i < len(listed) && ownerErr == nil && err == nil; i++ {
				offers, err = v.offer(offers, listed[i], author, owner, mentioned)
			}
			return offers, errors.Join(ownerErr, err)
		})
	}
}

func (v *View) firstAuthor(h core.Hash) (by principal.Principal, err error) {
	record, err := v.state.Object(h)
	if record == nil { // It is only staged.
		return by, err
	}
	first, err := v.state.At(record.Seq)
	if err != nil {
		return by, err
	}
	return first.By, nil
}

// offer adds a lemma to offers, unless it is falsified.
func (v *View) offer(offers []search.Offer, l ledger.IndexedLemma, author, owner, mentioned principal.Principal) ([]search.Offer, error) {
	record, err := v.state.Record(l.Hash)
	if err != nil || record.Verdicts.Weakest() == ledger.Falsified {
		return offers, err
	}
	by := func(p principal.Principal) bool { return p.ActsFor(l.By) || l.By.ActsFor(p) }
	direct := by(author) || by(owner)
	return append(offers, search.Offer{Hash: l.Hash, Order: record.Seq, Home: l.Home, Own: direct || by(mentioned), Direct: direct,
		Proven: record.Verdicts.Weakest() == ledger.Proven}), nil
}

// withCited visits the roots, their dependencies, and every lemma that a verdict on any of those
// relies on. It visits each definition after its dependencies.
func (v *View) withCited(roots []core.Hash, visit func(core.Hash, core.Def, []ledger.Evidence)) error {
	seen := map[core.Hash]bool{}
	for len(roots) > 0 {
		var cited []core.Hash
		err := logic.Dependencies(v.defs, roots, func(h core.Hash, def core.Def) error {
			if seen[h] {
				return nil
			}
			seen[h] = true
			record, err := v.state.Record(h)
			if err != nil {
				return err
			} else if record.Verdicts != nil && !record.Verdicts.Returns.IsZero() {
				cited = append(cited, record.Verdicts.Returns)
			}
			proofs, err := v.state.Proofs(h, def)
			for _, evidence := range proofs {
				cited = append(cited, evidence.Cited()...)
			}
			visit(h, def, proofs)
			return err
		})
		if err != nil {
			return err
		}
		roots = slices.DeleteFunc(cited, func(h core.Hash) bool { return seen[h] })
	}
	return nil
}

// judgeTermination revisits the termination of the searched functions and their dependencies. A
// function becomes total if a proven lemma says that it returns, and so may the functions that call
// it.
func (r *proverResults) judgeTermination(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.queueChanges() // The lemmas' proofs come first.
	affected := map[core.Hash]bool{}
	roots := slices.SortedFunc(maps.Keys(r.functions), core.Hash.Compare)
	return logic.Dependencies(r.view.defs, roots, func(h core.Hash, def core.Def) error {
		known := r.verdicts(h)
		if known == nil {
			return nil
		}
		affected[h] = !known.Returns.IsZero() || slices.ContainsFunc(core.Deps(def), func(dep core.Hash) bool { return affected[dep] })
		if known.Termination.Total() {
			return nil
		}
		lemma, err := r.returnsLemma(h)
		if affected[h] = affected[h] || !lemma.IsZero(); err != nil || !affected[h] {
			return err
		}
		verdict, err := r.view.store.engine.TerminationWith(ctx, h, lemma, r.verdicts)
		if errors.Is(err, smt.ErrNoSolver) || err == nil && !verdict.Total() {
			return nil
		} else if err != nil {
			return err
		}
		fn, err := r.function(h)
		if err == nil {
			fn.verdicts = fn.verdicts.Merge(fn.verdicts)
			fn.verdicts.Termination, fn.verdicts.NoSolver, fn.verdicts.Returns = verdict, false, lemma
			r.unrecorded = append(r.unrecorded, fn)
		}
		return err
	})
}

// verdicts returns what is known of an object, or nil. The lock must be held.
func (r *proverResults) verdicts(h core.Hash) *ledger.Verdicts {
	if fn := r.functions[h]; fn != nil {
		return fn.verdicts
	}
	return r.view.state.Verdicts(h)
}

// returnsLemma returns a proven lemma that says that h returns, or the zero hash.
func (r *proverResults) returnsLemma(h core.Hash) (core.Hash, error) {
	listed, err := r.view.state.Lemmas(h)
	for _, l := range listed {
		if r.verdicts(l.Hash).Weakest() != ledger.Proven {
			continue
		}
		if returns, err := r.view.store.engine.SaysReturns(l.Hash, h); returns || err != nil {
			return l.Hash, err
		}
	}
	return core.Hash{}, err
}
