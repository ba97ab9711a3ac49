// Package total decides whether functions terminate.
//
// A function is total if every function that it calls is total, and its own recursion ends. The
// recursion is first checked by syntax alone (structural.go): for some order of the parameters, each
// recursive call must be lexicographically smaller, where an argument is smaller if a match took it
// out of the parameter.
//
// If that fails, the package tries integers computed from the parameters, again in lexicographic order
// (measure.go). A plain counter needs no solver. Otherwise z3 is given the conditions that lead to
// each recursive call, the definitions of the other functions involved, and bounds on the size of
// their results (background.go). It is never given the function's own definition, which could be
// contradictory if the function does not terminate.
//
// A runtime error also ends a call, so a total function may still fail.
package total

import (
	"context"

	lru "github.com/hashicorp/golang-lru/v2"

	"oath/store/internal/verify/smt"
	"oath/store/lang/core"
)

const memoSize = 1 << 14

// Analyzer gives termination verdicts. It is safe for concurrent use.
type Analyzer struct {
	src  core.Source
	pool *smt.Pool
	memo *lru.Cache[core.Hash, Verdict]
}

// NewAnalyzer returns an analyzer of functions whose dependencies are in src.
func NewAnalyzer(src core.Source, pool *smt.Pool) *Analyzer {
	memo, _ := lru.New[core.Hash, Verdict](memoSize) // fails only for a size below one
	return &Analyzer{src, pool, memo}
}

// Verdict analyses f, which need not be in the source. known, if not nil,
// gives verdicts already recorded for the functions that f calls.
func (a *Analyzer) Verdict(ctx context.Context, f *core.Func, known func(core.Hash) (Verdict, bool)) (Verdict, error) {
	if l := core.LemmaOf(f); l != nil {
		f = l.Func() // Its hints never run.
	}
	var callees []core.Hash
	core.Walk(f.Body, func(t core.Term) {
		if ref, ok := t.(*core.Ref); ok {
			callees = append(callees, ref.Hash)
		}
	})
	for _, h := range callees {
		if v, err := a.callee(ctx, h, known); err != nil || !v.Total() {
			return Unknown, err
		}
	}
	calls, err := selfCalls(a.src, f)
	params, _ := f.Params()
	switch {
	case err != nil:
		return Unknown, err
	case len(calls) == 0:
		return Nonrecursive, nil
	case descends(calls, len(params)):
		return Structural, nil
	}
	return a.measure(ctx, f, known)
}

// Terminates reports whether the function h in the source is total.
func (a *Analyzer) Terminates(ctx context.Context, h core.Hash) (bool, error) {
	v, err := a.callee(ctx, h, nil)
	return v.Total(), err
}

func (a *Analyzer) callee(ctx context.Context, h core.Hash, known func(core.Hash) (Verdict, bool)) (Verdict, error) {
	if known != nil {
		if v, ok := known(h); ok {
			return v, nil
		}
	}
	if v, ok := a.memo.Get(h); ok {
		return v, nil
	}
	f, err := core.Load[*core.Func](a.src, h)
	if err != nil {
		return Unknown, err
	}
	v, err := a.Verdict(ctx, f, known)
	if err == nil {
		a.memo.Add(h, v)
	}
	return v, err
}
