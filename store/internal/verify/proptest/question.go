package proptest

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"oath/store/internal/eval"
	"oath/store/lang/core"
)

// A solver can meet premises that no search would, such as several equations at
// once. This file words the question for it, and tries its answers.

// MaxSuggested bounds the inputs that ScopeWith takes.
const MaxSuggested = 2 * GeneralWitnesses

// WitnessQuestion returns a property that is false at inputs that are likely
// witnesses to a property of f: they pass its guards, and some results in place
// of its calls make it false. Those results are the first binders, and the
// property's own follow. It returns false if the property has no premise on its variables.
func WitnessQuestion(src core.Source, f *core.Func, index int) (question core.Prop, useful bool, err error) {
	prop, guards := f.Props[index], asGuards{src: src}
	prop.Body = prop.Claim()
	reaches, _ := reachesClaim(guards.claim(prop.Body))
	params, _ := core.Signature(f.Type, -1)
	question.Binders = prop.Binders
	freed, err := core.MapLeaves(src, prop.Body, 0, func(leaf core.Term, depth int) core.Term {
		self, ok := leaf.(*core.Self)
		if !ok {
			return leaf
		}
		own, result := core.Signature(core.Subst(f.Type, self.TypeArgs), len(params))
		var constant core.Term = &core.Var{Index: depth + len(own) + len(question.Binders)}
		for _, param := range slices.Backward(own) {
			constant = &core.Lam{Param: param, Body: constant}
		}
		question.Binders = append([]core.Type{result}, question.Binders...)
		return constant
	})
	if len(question.Binders) == len(prop.Binders) {
		freed = &core.BoolLit{} // a lemma has only its guards to pass
	}
	question.Body = &core.If{Cond: reaches, Then: freed, Else: &core.BoolLit{Value: true}}
	return question, usesVariable(src, prop) && !isEquation(prop.Body), cmp.Or(err, guards.err)
}

// ScopeWith measures the scope of a property that is not falsified, and starts
// from the suggested inputs, which are as for Check. None is taken on trust.
func ScopeWith(ctx context.Context, p *eval.Program, f *core.Func, index int, suggested [][]core.Term) (Scope, error) {
	if len(suggested) > MaxSuggested {
		return Vacuous, fmt.Errorf("%d inputs are suggested, and the limit is %d", len(suggested), MaxSuggested)
	}
	s := newSuite(p, f.Props, core.HashOf(f), f, nil)
	for _, args := range suggested {
		input, err := evaluateInput(ctx, p, f.Props[index].Binders, args)
		if err != nil {
			return Vacuous, err
		}
		s.suggested = append(s.suggested, input)
	}
	return s.scope(ctx, index, Passed, allow(s.budget/8))
}

// allow returns a spend function that is true until so much has been spent.
func allow(left int64) func(int64) bool {
	return func(cost int64) bool {
		left -= cost
		return left >= 0
	}
}
