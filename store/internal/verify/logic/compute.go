package logic

import (
	"context"
	"slices"

	"oath/store/lang/core"
)

// sharedSize is the size from which a term's value is cached within one call, as it may occur there many times.
const sharedSize = 24

// Evaluator computes the values of terms. It remembers those of calls.
type Evaluator struct {
	// Fuel is how many more terms may be visited.
	Fuel int

	th    *Theory
	calls map[*Term]*Term
	depth int
}

// NewEvaluator returns an evaluator with no fuel.
func (th *Theory) NewEvaluator() *Evaluator { return &Evaluator{th: th, calls: map[*Term]*Term{}} }

// Value returns the value of t when each variable i is env[i]. It returns nil
// if the fuel runs out or the value is arbitrary, as after a division by zero.
func (e *Evaluator) Value(t *Term, env []*Term) *Term {
	return (&frame{Evaluator: e, env: env}).value(t)
}

type frame struct {
	*Evaluator
	env    []*Term
	shared map[*Term]*Term
}

func (f *frame) value(t *Term) *Term {
	switch {
	case t.Value:
		return t
	case t.Op == Var && t.Index < int64(len(f.env)):
		return f.env[t.Index]
	case t.Op == Var || f.Fuel <= 0 || f.depth > maxDepth:
		return nil
	}
	f.Fuel--
	f.depth++
	defer func() { f.depth-- }()
	if t.Size < sharedSize {
		return f.compute(t)
	}
	if f.shared == nil {
		f.shared = map[*Term]*Term{}
	}
	if _, ok := f.shared[t]; !ok {
		f.shared[t] = f.compute(t)
	}
	return f.shared[t]
}

func (f *frame) compute(t *Term) *Term {
	th := f.th
	if t.Op == Ite || t.Op == And {
		switch first := f.value(t.Args[0]); {
		case first == th.True:
			return f.value(t.Args[1])
		case first == th.False && t.Op == Ite:
			return f.value(t.Args[2])
		default:
			return first
		}
	}
	args := make([]*Term, len(t.Args))
	for i, arg := range t.Args {
		if args[i] = f.value(arg); args[i] == nil {
			return nil
		}
	}
	if t.Op == Prim {
		return th.computePrim(core.Op(t.Index), args)
	}
	switch result := th.Make(t.Head, args...); {
	case t.Op == Call || t.Op == Apply:
		return f.call(result)
	case result.Value || t.Op == Construct || t.Op == Closure || t.Op == Select && args[0].Ctor == t.Ctor:
		return result
	}
	return nil
}

func (e *Evaluator) call(t *Term) (result *Term) {
	if result = e.calls[t]; result != nil {
		return result
	}
	switch callee := t.Func; {
	case t.Op == Apply && t.Args[0].Op == Closure && t.Index == returns:
		result = e.Value(t.Args[0].Func.Of.Body, append(slices.Clone(t.Args[0].Args), t.Args[1]))
	case t.Op == Apply && t.Args[0].Op == Closure:
		result = e.Value(t.Args[0].Func.Body, append(slices.Clone(t.Args[0].Args), t.Args[1]))
	case t.Op == Apply || callee.Kind == Rank || callee.Kind == Witness:
	case !callee.Partial || e.call(e.th.Defined(callee, t.Args...)) == e.th.True:
		result = e.Value(callee.Body, t.Args)
	}
	if result != nil {
		e.calls[t] = result
	}
	return result
}

// Compute returns the fact that gives the value of t, which has no variables.
func (e *Evaluator) Compute(t *Term) *Term {
	value := e.Value(t, nil)
	require(value != nil, ErrLimit, "a term cannot be computed")
	return e.th.Eq(t, value)
}

// returns is the Index of an Apply that asks whether the application is defined.
const returns = 1

// Holds reports whether a property with no variables evaluates to true within the fuel.
//
// It uses a theory of its own, which checks that each call and each application is defined as it comes
// to it. So no function need be total, and a lambda may fail at arguments to which it is never
// applied.
func Holds(ctx context.Context, src core.Source, h core.Hash, index, maxSteps, fuel int) (holds bool, err error) {
	th := NewTheory(ctx, src, func(core.Hash) (bool, error) { return false, nil }, maxSteps)
	th.evaluating = true
	err = Try(func() {
		claim, vars := th.Property(h, index)
		e := th.NewEvaluator()
		e.Fuel = fuel
		holds = len(vars) == 0 && e.Value(claim, nil) == th.True
	})
	return holds, err
}
