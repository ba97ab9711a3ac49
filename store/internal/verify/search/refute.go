package search

import (
	"context"
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/proof"
	"oath/store/internal/verify/proptest"
	"oath/store/internal/verify/smt"
	"oath/store/lang/core"
)

const (
	costPerStep = 40 // units of the evaluator that take as long as a step
	shapeSteps  = 100_000
	shapeEffort = 300_000
)

// refute looks for a counterexample. It fixes the shape of the data, at each of the pace's sizes, and
// leaves the numbers in it to the solver. Then it tests inputs.
func (t *trial) refute(ctx context.Context, p *pace) (args []core.Term) {
	hasShape := slices.ContainsFunc(t.vars, func(v *logic.Term) bool { return len(v.Sort.Ctors) > 0 })
	for i, size := range p.shapes {
		if args == nil && (hasShape || i == 0 && size == 0) {
			t.Tolerate(func() { args = t.confirmed(ctx, t.solveShape(size)) })
		}
	}
	if args != nil || p.testSteps == 0 {
		return args
	}
	// This is the search that a put makes, with other inputs.
	args, cost, err := proptest.Seek(ctx, t.program, t.def, t.Hash, t.Index, costPerStep*int64(min(p.testSteps, t.left)))
	logic.Must(err)
	t.left -= min(int(cost/costPerStep), p.testSteps)
	return t.confirmed(ctx, args)
}

// solveShape returns values of about this size that the solver takes to falsify
// the claim, or nil.
func (t *trial) solveShape(size int) []core.Term {
	var unknowns []*logic.Term
	leaf := func(sort *logic.Sort) *logic.Term {
		if !sort.Numeric() && sort != t.Bool {
			return nil
		}
		unknowns = append(unknowns, t.Var(len(unknowns), sort))
		return unknowns[len(unknowns)-1]
	}
	env := logic.Map(t.vars, func(v *logic.Term) *logic.Term {
		return t.generator.Shape(v.Sort, size+t.generator.Random.IntN(2), leaf)
	})
	failing := t.False
	t.Within(shapeSteps, func() { failing, _ = t.NewContext().Simplify(t.Not(t.Subst(t.claim, env))) })
	if failing == t.False {
		return nil
	}
	question := logic.Question{Facts: []*logic.Term{failing}, Show: unknowns, Nonlinear: true, Effort: shapeEffort}
	answer := t.Ask(question)
	if answer.Status != smt.Sat || slices.Contains(answer.Values, nil) {
		return nil
	}
	values := logic.Map(unknowns, func(v *logic.Term) *logic.Term {
		if x := answer.Values[v.Index]; v.Sort != t.Bool {
			return t.Number(v.Sort, x)
		}
		return t.Truth(answer.Values[v.Index].Sign() != 0)
	})
	return logic.Map(env, func(shape *logic.Term) core.Term { return t.generator.Source(t.Subst(shape, values)) })
}

// confirmed returns args if the evaluator finds that the property fails there, and otherwise nil.
func (t *trial) confirmed(ctx context.Context, args []core.Term) []core.Term {
	if args == nil {
		return nil
	}
	outcome, err := proptest.Check(ctx, t.program, t.def, t.Index, args)
	if logic.Must(err); outcome != proptest.Falsified {
		return nil
	}
	return args
}

// Counterexample asks the solver for a small input at which the first property
// of f fails, and seeks no proof. It returns nil if it finds none, for whatever
// reason. f need not be in the source.
func (p *Prover) Counterexample(ctx context.Context, f *core.Func) []core.Term {
	src, h := logic.With(p.src, f)
	r := &run{Prover: NewProver(src, p.program, p.pool, p.label)}
	t := r.newTrial(&job{Property: proof.Property{Hash: h}, def: f}, stepsPerSecond)
	defer t.lease.Close()
	_ = t.attempt(ctx, nil, &pace{shapes: []int{0, 0, 1, 2, 4}}) // A fault only means that none is found.
	return t.result.Args
}
