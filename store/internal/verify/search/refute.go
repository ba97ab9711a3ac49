package search

import (
	"context"
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/proptest"
	"oath/store/internal/verify/smt"
	"oath/store/lang/core"
)

const (
	briefSteps  = 4000
	costPerStep = 40 // units of the evaluator that take as long as a step
	shapeSteps  = 100_000
	shapeEffort = 300_000
)

// refutation returns a counterexample, or nil.
type refutation func(*trial, context.Context) []core.Term

// testInputs makes a brief search for an input.
func (t *trial) testInputs(ctx context.Context) []core.Term { return t.seek(ctx, briefSteps) }

// solveAndFuzz returns a refutation that looks harder. It fixes the shape of the data, at
// each of the sizes, and leaves the numbers in it to the solver. Then it tests
// inputs for about this many steps.
func solveAndFuzz(steps int, sizes ...int) refutation {
	return func(t *trial, ctx context.Context) (args []core.Term) {
		hasShape := slices.ContainsFunc(t.vars, func(v *logic.Term) bool { return len(v.Sort.Ctors) > 0 })
		for i := 0; i < len(sizes) && args == nil && (hasShape || i == 0 && sizes[i] == 0); i++ {
			t.Tolerate(func() { args = t.confirm(ctx, t.solveShape(sizes[i])) })
		}
		if args == nil && steps > 0 {
			args = t.seek(ctx, steps)
		}
		return args
	}
}

// seek runs the search that a put makes, with other inputs and for about this many steps.
func (t *trial) seek(ctx context.Context, steps int) []core.Term {
	args, cost, err := proptest.Seek(ctx, t.program, t.def, t.Hash, t.Index, costPerStep*int64(min(steps, t.left)))
	logic.Must(err)
	t.left -= min(int(cost/costPerStep), steps)
	return t.confirmed(ctx, args)
}

// solveShape returns values of about this size that the solver takes to falsify
// the claim, or nil.
func (t *trial) solveShape(size int) []*logic.Term {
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
	return logic.Map(env, func(shape *logic.Term) *logic.Term { return t.Subst(shape, values) })
}

// confirm returns env as Oath terms if the evaluator finds that the property
// fails there, and otherwise nil.
func (t *trial) confirm(ctx context.Context, env []*logic.Term) []core.Term {
	if env == nil {
		return nil
	}
	return t.confirmed(ctx, logic.Map(env, t.generator.Source))
}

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
