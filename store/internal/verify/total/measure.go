package total

import (
	"context"
	"errors"
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/smt"
	"oath/store/lang/core"
)

// The limits of one analysis. They count work, so that a verdict is the same
// on every machine.
const (
	maxSteps      = 2_000_000
	maxQueries    = 2000
	maxQuantities = 8
	queryEffort   = 1_000_000
)

// analysis is the search for one function's measure.
type analysis struct {
	*logic.Theory
	ctx     context.Context
	pool    *smt.Pool
	queries int
	bounds  map[*logic.Func][]*logic.Term
}

// measure looks for a measure that shows that a recursive function terminates. Its callees must be total.
func (a *Analyzer) measure(ctx context.Context, f *core.Func, known func(core.Hash) (Verdict, bool)) (Verdict, error) {
	src, self := logic.With(a.src, f)
	// A callee that is total by a lemma may itself call a function that is not, and whose definition is contradictory.
	others := func(h core.Hash) (bool, error) {
		if h == self {
			return false, nil
		}
		v, err := a.callee(ctx, h, known)
		return v.Total(), err
	}
	an := &analysis{
		Theory: logic.NewTheory(ctx, src, others, maxSteps),
		ctx:    ctx, pool: a.pool, bounds: map[*logic.Func][]*logic.Term{},
	}
	verdict := Unknown
	err := logic.Try(func() {
		fn := an.Definition(self, an.TypeVars(f.TypeVars))
		unconditional := func(site logic.Site) bool { return len(site.Path) == 0 }
		if !slices.ContainsFunc(fn.Sites, unconditional) && (an.hasMeasure(fn, an.isImmediate) || an.hasMeasure(fn, an.follows)) {
			verdict = Measure
		}
	})
	if errors.Is(err, logic.ErrUnsupported) || errors.Is(err, logic.ErrLimit) {
		err = nil
	}
	return verdict, err
}

// hasMeasure reports whether some tuple of measures falls, lexicographically, at every recursive call.
// Each round picks a measure that no remaining call raises, and removes the calls that lower it.
func (an *analysis) hasMeasure(f *logic.Func, holds func(path []*logic.Term, goal *logic.Term) bool) bool {
	measures, sites := an.measures(f), f.Sites
	for progress := true; progress && len(sites) > 0; {
		progress = false
		for _, m := range measures {
			mayRise := func(s logic.Site) bool { return !holds(s.Path, an.Le(an.Subst(m, s.Args), m)) }
			lowers := func(s logic.Site) bool {
				return holds(s.Path, an.Below([]*logic.Term{an.Subst(m, s.Args)}, []*logic.Term{m}))
			}
			if !slices.ContainsFunc(sites, mayRise) {
				rest := slices.DeleteFunc(slices.Clone(sites), lowers)
				sites, progress = rest, progress || len(rest) < len(sites)
			}
		}
	}
	return len(sites) == 0
}

// measures returns the integers to try as measures. They are the quantities of the parameters, their
// absolute values, sums and differences, and for each comparison that guards a call, the distance
// between its two sides.
func (an *analysis) measures(f *logic.Func) (measures []*logic.Term) {
	add := func(m *logic.Term) {
		// A measure cannot use a lambda's argument, which is new at every call, or f, which may not return.
		foreign := func(t *logic.Term) bool {
			return t.Op == logic.Var && t.Index >= int64(len(f.Params)) || t.Func == f || t.Op == logic.Closure
		}
		if !slices.Contains(measures, m) && !slices.ContainsFunc(logic.Subterms(m), foreign) {
			measures = append(measures, m)
		}
	}
	quantities := an.quantities(an.Vars(f.Params)...)
	for _, q := range quantities {
		add(q)
	}
	for _, site := range f.Sites {
		for _, t := range logic.Subterms(site.Path...) {
			if an.Step(); t.Op == logic.Le {
				for _, gap := range an.gaps(t) {
					add(gap)
				}
			}
		}
	}
	for i, p := range quantities {
		add(an.Abs(p))
		for _, q := range quantities[:i] {
			add(an.Add(p, q))
			add(an.Sub(p, q))
			add(an.Sub(q, p))
		}
	}
	return measures
}

// gaps returns two integers: one that is at least 0 wherever le is true, and one that is at least 0
// wherever it is false.
func (an *analysis) gaps(le *logic.Term) []*logic.Term {
	gap := an.Sub(le.Args[1], le.Args[0])
	if gap.Sort == an.Rat {
		floor := logic.Head{Op: logic.Floor}
		return []*logic.Term{an.Make(floor, gap), an.Make(floor, an.Neg(gap))}
	}
	return []*logic.Term{gap, an.Sub(an.Small(an.Int, -1), gap)}
}

// quantities returns the integers in values, and the sizes of the recursive
// data in them, looking inside records, options and the like.
func (an *analysis) quantities(values ...*logic.Term) (found []*logic.Term) {
	for _, v := range values {
		switch {
		case v.Sort == an.Int:
			found = append(found, v)
		case v.Sort.Recursive():
			found = append(found, an.Size(v))
		default:
			for _, c := range v.Sort.Ctors {
				for _, q := range an.quantities(an.Fields(c, v)...) {
					found = append(found, an.Ite(an.Is(c, v), q, an.Small(an.Int, 0)))
				}
			}
		}
	}
	return found[:min(len(found), maxQuantities)]
}

// isImmediate reports whether goal is true or is one of the conditions in path.
func (an *analysis) isImmediate(path []*logic.Term, goal *logic.Term) bool {
	an.Step()
	return goal == an.True || slices.ContainsFunc(path, func(condition *logic.Term) bool {
		return condition == goal || condition.Op == logic.And && an.isImmediate(condition.Args, goal)
	})
}

// follows asks the solver whether the premises imply goal.
func (an *analysis) follows(premises []*logic.Term, goal *logic.Term) bool {
	if goal.Op == logic.Truth && len(premises) == 0 || an.isImmediate(premises, goal) {
		return goal != an.False
	}
	if an.queries++; an.queries > maxQueries {
		logic.Must(logic.ErrLimit)
	}
	facts := an.withBackground(append(slices.Clip(premises), an.Not(goal)))
	answer, err := an.pool.Ask(an.ctx, an.Query(logic.Question{Facts: facts, OpaqueFloats: true, Effort: queryEffort}))
	logic.Must(err)
	return answer.Status == smt.Unsat
}
