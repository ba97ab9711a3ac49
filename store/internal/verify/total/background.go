package total

import (
	"slices"

	"oath/store/internal/verify/logic"
)

const (
	unfoldDepth = 3 // of recursive definitions
	maxFacts    = 400
)

// withBackground adds to facts the definitions, bounds and signs of the terms that they mention.
func (an *analysis) withBackground(facts []*logic.Term) []*logic.Term {
	depths, seen := make([]int, len(facts)), map[*logic.Term]bool{}
	add := func(depth int, more ...*logic.Term) {
		facts, depths = append(facts, more...), append(depths, slices.Repeat([]int{depth}, len(more))...)
	}
	for i := 0; i < len(facts) && len(facts) < maxFacts; i++ {
		for _, t := range logic.Subterms(facts[i]) {
			if an.Step(); seen[t] {
				continue
			}
			seen[t] = true
			switch depth := depths[i]; {
			case t.Op == logic.Apply && t.Args[0].Op == logic.Closure, t.Op == logic.Call && len(t.Func.Sites) == 0:
				add(depth, an.Unfold(t))
			case t.Op == logic.Call && !t.Func.Partial:
				add(depth, logic.Map(an.boundsOf(t.Func), func(b *logic.Term) *logic.Term { return an.Subst(b, t.Args) })...)
				if depth < unfoldDepth {
					add(depth+1, an.Unfold(t))
				}
			case t.Op == logic.Mul && len(t.Args) == 2:
				add(depth, an.signs(t.Args[0], t.Args[1])...)
			case t.Op == logic.Quo && t.Args[1].Op != logic.Number:
				add(depth, an.signs(t, t.Args[1])...)
			}
		}
	}
	return facts
}

// signs returns facts that bound a × b in terms of a and b. Each is the sign of (a+i) × (b+j) for
// small i and j, multiplied out.
func (an *analysis) signs(a, b *logic.Term) (facts []*logic.Term) {
	for _, i := range []int64{0, -1, -2, 2} {
		for _, j := range []int64{0, -1, -2, 2} {
			facts = append(facts, an.Product(an.Add(a, an.Small(a.Sort, i)), an.Add(b, an.Small(b.Sort, j))))
		}
	}
	return facts
}

// boundsOf returns true bounds on the result of the total function f, in terms of its parameters. An
// example is that filter's result is no longer than its input.
//
// It starts from many guesses. It assumes them all at f's recursive calls, drops each that does not
// then follow for f itself, and repeats. When a round drops none, the rest hold by induction.
func (an *analysis) boundsOf(f *logic.Func) []*logic.Term {
	if known, ok := an.bounds[f]; ok || f.Kind != logic.Definition {
		return known
	}
	an.bounds[f] = nil
	for guesses := an.guessBounds(f); ; {
		var hypotheses []*logic.Term
		for _, site := range f.Sites {
			hypotheses = append(hypotheses, an.Implies(an.And(site.Path...), an.Subst(an.And(guesses...), site.Args)))
		}
		kept := slices.DeleteFunc(slices.Clone(guesses), func(g *logic.Term) bool { return !an.follows(hypotheses, g) })
		if len(kept) == len(guesses) {
			an.bounds[f] = kept
			return kept
		}
		guesses = kept
	}
}

func (an *analysis) guessBounds(f *logic.Func) (guesses []*logic.Term) {
	params := an.Vars(f.Params)
	zero, one, inputs := an.Small(an.Int, 0), an.Small(an.Int, 1), an.quantities(params...)
	for _, result := range an.quantities(an.Call(f, params...)) {
		atMost := func(limit *logic.Term) {
			guesses = append(guesses, an.Or(an.Le(result, limit), an.Le(result, zero)))
		}
		guesses = append(guesses, an.Le(zero, result))
		for i, p := range inputs {
			guesses = append(guesses, an.Le(p, result))
			atMost(p)
			atMost(an.Sub(p, one))
			atMost(an.Add(p, one))
			for _, q := range inputs[:i] {
				atMost(an.Add(p, q))
				atMost(an.Sub(p, q))
				atMost(an.Sub(q, p))
			}
		}
	}
	return guesses
}
