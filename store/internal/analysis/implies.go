package analysis

import (
	"context"
	"slices"
	"time"

	"oath/store/internal/defs"
	"oath/store/internal/parallel"
	"oath/store/internal/verify/proptest"
	"oath/store/internal/verify/search"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// Implies checks whether stored functions satisfy the properties of spec. It tests them all first, and
// spends what is left of limit on proving those that pass. Even with an error it returns the level
// that each has reached, which is "" if it was not tested.
func (e *Engine) Implies(ctx context.Context, in *defs.Reader, spec *core.Func, candidates []core.Hash, limit time.Duration) ([]ledger.Level, error) {
	levels := make([]ledger.Level, len(candidates))
	err := parallel.Each(ctx, candidates, func(ctx context.Context, i int, h core.Hash) error {
		results, err := proptest.Run(ctx, e.program, withStoredSelf(spec, h), nil)
		if err == nil {
			levels[i] = (&ledger.Verdicts{Props: propVerdicts(results)}).Weakest()
		}
		return err
	})
	if err != nil {
		return levels, err
	}
	var passing []int
	for i, level := range levels {
		if level == ledger.Tested {
			passing = append(passing, i)
		}
	}
	prover := e.prover(in.Labeler(nil))
	return levels, parallel.Each(ctx, passing, func(ctx context.Context, _ int, i int) error {
		share := limit / time.Duration(min(len(passing), 10)*len(spec.Props))
		results, err := prover.ProveFunc(ctx, in.State.Library(), withStoredSelf(spec, candidates[i]), search.Options{Timeout: share})
		has := func(outcome search.Outcome) bool {
			return slices.ContainsFunc(results, func(r search.Result) bool { return r.Outcome == outcome })
		}
		if has(search.Falsified) {
			levels[i] = ledger.Falsified
		} else if err == nil && len(results) == len(spec.Props) && !has(search.Unproven) {
			levels[i] = ledger.Proven
		}
		return err
	})
}

// withStoredSelf returns spec's properties with a stored function in place of Self. They
// call it by its hash, so that its own proven properties can serve as lemmas.
func withStoredSelf(spec *core.Func, stored core.Hash) *core.Func {
	var redirect func(core.Term) core.Term
	redirect = func(t core.Term) core.Term {
		if self, isSelf := t.(*core.Self); isSelf {
			return &core.Ref{Hash: stored, TypeArgs: self.TypeArgs}
		}
		kids := slices.Clone(core.Children(t))
		for i, kid := range kids {
			kids[i] = redirect(kid)
		}
		return core.WithChildren(t, kids)
	}
	f := &core.Func{Type: core.Bool, Body: &core.BoolLit{Value: true}}
	for _, prop := range spec.Props {
		f.Props = append(f.Props, core.Prop{Binders: prop.Binders, Body: redirect(prop.Body)})
	}
	return f
}
