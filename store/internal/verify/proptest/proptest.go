// Package proptest tests the properties of a function on generated inputs.
//
// Each property meets the language's standard cases, whose inputs follow from
// the function's hash. Those inputs are small, so a second pass then looks
// where they cannot reach: it draws inputs from the constants of the code and
// from extremes (explore.go), solves for the inputs at which a comparison
// changes sides (steer.go), varies those that came nearest to doing so
// (climb.go), and grows inputs that meet the premise and take new branches
// (guided.go). A failing input is shrunk. The same search measures how much a
// property that holds says of its function (scope.go), and serves the prover (refute.go).
//
// Every choice is seeded and every bound is a count, never a time, so a result
// is the same on any computer and with any number of cores.
package proptest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"oath/store/internal/check"
	"oath/store/internal/eval"
	"oath/store/internal/verify/internal/batch"
	"oath/store/lang/core"
	"oath/store/lang/prelude"
)

const (
	// Version is that of the tests. Version 1 has no guided search, and counts trivial inputs as meeting a guard.
	Version = 2

	// Cases is the number of standard cases of a property.
	Cases = 200

	// Budget bounds the cost of testing one definition, in the units of
	// eval.Machine.Cost. It is that of five properties which use all their fuel
	// in every case.
	Budget = 1 << 31

	mutantCases, mutantFuel = 60, 500_000
)

// suite is some properties and the function that they are to hold of.
type suite struct {
	program      *eval.Program
	props        []core.Prop
	seed         core.Hash
	body         *core.Func
	self         *eval.Function
	label        core.Labeler
	budget       int64
	version      int            // of the analyses
	height       int            // see eval.Program.Height; 0 except in run
	inLibrary    bool           // so its properties have proofs, and a second pass could find nothing
	guidedWork   int64          // if not 0, the work of the guided search, whatever it finds
	mostEdges    int64          // if not 0, further edges do not add to that work
	suggested    [][]eval.Value // inputs from which to seek witnesses
	bodyLiterals func() (*literals, error)
}

func newSuite(p *eval.Program, props []core.Prop, seed core.Hash, body *core.Func, label core.Labeler) *suite {
	s := &suite{program: p, props: props, seed: seed, body: body, self: p.Compile(body), label: label, budget: Budget, version: Version}
	s.bodyLiterals = sync.OnceValues(func() (*literals, error) { return collectLiterals(p, body.Body) })
	return s
}

// Run tests each property of f, which need not be in p's Source, and measures
// its scope. The error is that of the context or the Source. The label may be
// called concurrently.
func Run(ctx context.Context, p *eval.Program, f *core.Func, label core.Labeler) ([]Result, error) {
	return RunVersion(ctx, p, f, label, Version)
}

// RunVersion is Run under the rules of some version, for an audit.
func RunVersion(ctx context.Context, p *eval.Program, f *core.Func, label core.Labeler, version int) ([]Result, error) {
	s := newSuite(p, f.Props, core.HashOf(f), f, label)
	_, s.inLibrary = prelude.Functions()[s.seed]
	results, err := s.run(ctx, version)
	if err != nil {
		return nil, err
	}
	return results, s.measureScopes(ctx, results)
}

// Cross tests the properties of spec, on their own standard cases, against the
// body of another function with the same signature.
func Cross(ctx context.Context, p *eval.Program, spec, body *core.Func, label core.Labeler, version int) ([]Result, error) {
	if spec.TypeVars != body.TypeVars || !core.EqualTypes(spec.Type, body.Type) {
		return nil, errors.New("cannot cross-check functions whose signatures differ")
	}
	s := newSuite(p, spec.Props, core.HashOf(spec), body, label)
	return s.run(ctx, version)
}

func (s *suite) run(ctx context.Context, version int) (_ []Result, err error) {
	if s.height, err = s.program.Height(s.body); err != nil {
		return nil, err
	}
	s.version = version
	results := make([]Result, len(s.props))
	done, err := batch.Run(len(results), s.budget, func(i int, meter *batch.Meter) error {
		t := s.open(ctx, i, meter.Spend)
		defer t.close()
		results[i] = t.test()
		return t.err
	})
	if err != nil {
		return nil, err
	}
	for i := done; i < len(results); i++ {
		results[i] = Result{Error: "the tests of this definition need more work than one definition is allowed"}
	}
	for i, prop := range s.props {
		results[i].Kind = prop.Kind()
	}
	return results, nil
}

// Killer returns the first property that fails or does not finish on the short
// run of cases that a mutant with this hash meets, or -1. It reports each cost
// to spend, and its answer means nothing once spend has returned false.
func Killer(ctx context.Context, p *eval.Program, f *core.Func, hash core.Hash, spend func(int64) bool) (int, error) {
	s := newSuite(p, f.Props, hash, f, nil)
	for i := range f.Props {
		t := s.open(ctx, i, spend)
		kills := t.kills()
		t.close()
		if kills || t.stopped {
			return i, t.err
		}
	}
	return -1, nil
}

// Check evaluates one property of f at one input: a closed term per binder,
// which calls no definition and uses no primitive that can fail.
func Check(ctx context.Context, p *eval.Program, f *core.Func, prop int, args []core.Term) (Outcome, error) {
	result, err := atInput(ctx, p, f, prop, args, nil, func(_ *tester, _ []eval.Value, v verdict) Result {
		return Result{Outcome: v.outcome}
	})
	return result.Outcome, err
}

// Describe is Check with the full Result, in which no standard case is counted.
func Describe(ctx context.Context, p *eval.Program, f *core.Func, prop int, args []core.Term, label core.Labeler) (Result, error) {
	return atInput(ctx, p, f, prop, args, label, (*tester).report)
}

func atInput(ctx context.Context, p *eval.Program, f *core.Func, prop int, args []core.Term, label core.Labeler,
	report func(*tester, []eval.Value, verdict) Result,
) (Result, error) {
	if prop < 0 || prop >= len(f.Props) {
		return Result{}, fmt.Errorf("there is no property %d: the function has %d", prop, len(f.Props))
	}
	input, err := evaluateInput(ctx, p, f.Props[prop].Binders, args)
	if eval.IsLimit(err) {
		return Result{Error: err.Error()}, nil
	}
	if err != nil {
		return Result{}, err
	}
	t := newSuite(p, f.Props, core.Hash{}, f, label).open(ctx, prop, func(int64) bool { return true })
	defer t.close()
	result := report(t, input, t.try(input, eval.MaxFuel))
	result.Kind = f.Props[prop].Kind()
	return result, t.err
}

func evaluateInput(ctx context.Context, p *eval.Program, binders []core.Type, args []core.Term) ([]eval.Value, error) {
	if len(args) != len(binders) {
		return nil, fmt.Errorf("the property has %d binders, but the input has %d values", len(binders), len(args))
	}
	for i, arg := range args {
		if arg == nil {
			return nil, fmt.Errorf("value %d of the input is missing", i+1)
		}
		typ, err := check.TypeOf(p, nil, nil, arg)
		if err != nil {
			return nil, fmt.Errorf("value %d of the input: %w", i+1, err)
		}
		if !core.EqualTypes(typ, binders[i]) {
			return nil, fmt.Errorf("value %d of the input does not have its binder's type", i+1)
		}
		if core.AnyPart(arg, canFail) {
			return nil, fmt.Errorf("value %d of the input calls a definition or a primitive that can fail", i+1)
		}
	}
	all, err := p.Eval(ctx, &core.Ctor{Args: args}) // as a tuple, so that they share one fuel limit
	return slices.Clone(all.Fields()), err
}

// canFail reports whether this node might raise a runtime error. A property
// speaks only of functions that return, and one that fails would be taken for a
// counterexample to whatever calls it.
func canFail(t core.Term) bool {
	switch t := t.(type) {
	case *core.Ref:
		return true
	case *core.Prim:
		if t.Op == core.OpEq { // it cannot meet a function if either side holds none
			return core.AnyPart(t.Args[0], mayBeFunction) && core.AnyPart(t.Args[1], mayBeFunction)
		}
		return slices.Contains([]core.Op{core.OpDiv, core.OpRem, core.OpFloor, core.OpToRat, core.OpHMAC, core.OpBytesEq}, t.Op)
	}
	return false
}

// mayBeFunction is false of the nodes that literals are made of.
func mayBeFunction(t core.Term) bool {
	switch t.(type) {
	case *core.IntLit, *core.RatLit, *core.FloatLit, *core.BoolLit, *core.Ctor, *core.Record:
		return false
	}
	return true
}
