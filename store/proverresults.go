package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"oath/store/internal/analysis"
	"oath/store/internal/defs"
	"oath/store/internal/describe"
	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search"
	"oath/store/internal/verify/smt"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// proverResults gathers the results of a search, function by function.
type proverResults struct {
	view *View

	mu        sync.Mutex
	functions map[core.Hash]*functionResults
	// unrecorded lists the functions whose verdicts have changed.
	unrecorded []*functionResults
	// queued are changes that must be journaled before those of unrecorded.
	queued []verdictChange
}

type functionResults struct {
	text *defs.Text
	// stored is the entry that stored the function.
	stored   uint64
	verdicts *ledger.Verdicts
	proofs   map[int][]byte
	stuck    map[int]searchEnd
}

func (v *View) newProverResults(funcs ...storedFunc) *proverResults {
	found := &proverResults{view: v, functions: map[core.Hash]*functionResults{}}
	for _, stored := range funcs {
		found.open(stored.text, stored.Record)
	}
	return found
}

func (r *proverResults) open(text *defs.Text, record *ledger.Object) *functionResults {
	if r.functions[text.Hash] == nil {
		r.functions[text.Hash] = &functionResults{text, record.Seq, record.Verdicts, map[int][]byte{}, map[int]searchEnd{}}
	}
	return r.functions[text.Hash]
}

// function must be called with the lock held.
func (r *proverResults) function(h core.Hash) (*functionResults, error) {
	if known := r.functions[h]; known != nil {
		return known, nil
	}
	ver, err := r.view.state.ByHash(h)
	if err != nil {
		return nil, err
	}
	if ver.Record.Verdicts == nil {
		return nil, fmt.Errorf("%s is not a function with a body", h.Short())
	}
	text, err := r.view.defs.Read(ver)
	if err != nil {
		return nil, err
	}
	return r.open(text, ver.Record), nil
}

// measureScopes analyses again the functions from a release that did not look for vacuous properties.
// Otherwise the proof of a vacuous property could be reported as a guarantee.
func (r *proverResults) measureScopes(ctx context.Context) (err error) {
	for _, fn := range r.functions {
		if !fn.verdicts.Unscoped() {
			continue
		}
		if fn.verdicts, err = r.view.store.engine.Complete(ctx, r.view.defs, fn.text, false); err != nil {
			return err
		}
		r.unrecorded = append(r.unrecorded, fn)
	}
	return nil
}

func (r *proverResults) search(ctx context.Context, funcs []storedFunc, opts ProveOptions) error {
	targets := make([]core.Hash, len(funcs))
	var pins []ledger.Pin
	for i, stored := range funcs {
		targets[i], pins = stored.Hash, append(pins, stored.text.Source.Pins...)
	}
	variables := func(h core.Hash, prop int) []string {
		r.mu.Lock()
		defer r.mu.Unlock()
		if fn, err := r.function(h); err == nil {
			return fn.text.Naming.PropVars[prop]
		}
		return nil
	}
	labels := func(h core.Hash) core.Labeler {
		if i := slices.Index(targets, h); i >= 0 {
			text := funcs[i].text
			return r.view.defs.Labeler(append(defs.PinsOf(text.Binding()), text.Source.Pins...))
		}
		return r.view.defs.Labeler(pins)
	}
	view := r.view
	options := search.Options{Timeout: opts.Timeout, ParamNames: variables, Labels: labels, Lemmas: analysis.LemmasFor(view.defs, opts.Author, nil)}
	err := view.store.engine.Search(ctx, view.defs.Labeler(pins), view.state.Library(), targets, options, func(result search.Result, evidence ledger.Evidence) error {
		return r.note(context.WithoutCancel(ctx), evidence, searchEnd{result.Stuck, result.Reason}, opts.Progress)
	})
	if err != nil {
		return err
	}
	return r.judgeTermination(ctx)
}

// note adds one result. If it is a proof, the checker must already have accepted it.
func (r *proverResults) note(ctx context.Context, evidence ledger.Evidence, stuck searchEnd, progress func(string, ProofOutcome)) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	fn, err := r.function(evidence.Hash)
	if err != nil {
		return err
	}
	prop := evidence.Prop
	if prop < 0 || prop >= len(fn.verdicts.Props) {
		return fmt.Errorf("%s has no property %d", fn.text.Naming.Name, prop)
	}
	updated := fn.verdicts.Merge(fn.verdicts)
	switch {
	case evidence.Proof == nil && evidence.Input == nil:
		stuck.stuck = r.view.subgoal(fn.text, prop, stuck.stuck)
	case evidence.Proof != nil:
		if slices.ContainsFunc(evidence.Cited(), func(h core.Hash) bool { return r.functions[h] != nil && r.functions[h].stored > fn.stored }) {
			r.queueChanges()
		}
		fn.proofs[prop], updated.Props[prop].Proven = append(evidence.Proof.Clone(), '\n'), true
		updated.Props[prop].Obsolete = false
	case evidence.Input != nil && updated.Props[prop].Level() != ledger.Falsified:
		passed := updated.Props[prop].Passed
		if updated.Props[prop], err = r.view.store.engine.Refute(ctx, r.view.defs, fn.text, prop, *evidence.Input); err != nil {
			return err
		}
		updated.Props[prop].Passed = passed
	}
	if !updated.Equal(fn.verdicts) && !slices.Contains(r.unrecorded, fn) {
		r.unrecorded = append(r.unrecorded, fn)
	}
	fn.verdicts, fn.stuck[prop] = updated, stuck
	if progress != nil {
		progress(fn.text.Naming.Name, proofOutcome(fn.text, prop, updated, stuck))
	}
	return nil
}

// takeChanges returns the changes made since it was last called.
func (r *proverResults) takeChanges() (changes []verdictChange) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.queueChanges()
	changes, r.queued = r.queued, nil
	return changes
}

// queueChanges queues a change for each function in unrecorded, oldest function first. A proof must be
// journaled after those that it cites, and this order ensures that unless it cites a newer lemma. So
// note calls queueChanges before it adds such a proof.
func (r *proverResults) queueChanges() {
	slices.SortFunc(r.unrecorded, func(a, b *functionResults) int { return cmp.Compare(a.stored, b.stored) })
	for _, fn := range r.unrecorded {
		r.queued = append(r.queued, verdictChange{fn.text.Naming.Name, fn.text.Hash, fn.verdicts, maps.Clone(fn.proofs), describe.VerdictNote(fn.text, fn.verdicts)})
	}
	r.unrecorded = nil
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
