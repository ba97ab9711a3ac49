package conjecture

import (
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/rewrite"
)

const (
	maxPremised     = 6 // patterns of one goal
	premisedSymbols = 3
	maxPremises     = 6
)

// PremisedLaws returns laws about patterns of calls in the goal that hold only
// under some of what the goal supposes of their variables.
//
//	before: 0 ≤ i < length(xs) ⇒ P(nth(i, set(i, v, xs)))
//	after:  0 ≤ i < length(xs) ⇒ nth(i, set(i, v, xs)) = Some(v)
func (g *Generator) PremisedLaws(goal Goal) (conjectures []Conjecture) {
	given, left := g.premisesOf(goal), maxPremised
	for _, call := range slices.Backward(rewrite.Find(isResult, goal.Denied...)) {
		names, actual := map[*term]*term{}, map[*term]*term{}
		cuts := g.cuts(call, premisedSymbols, func(t *term) *term {
			if names[t] == nil || t.Value {
				names[t] = g.fresh(t.Sort)
				actual[names[t]] = t
			}
			return names[t]
		})
		slices.SortStableFunc(cuts, func(a, b cut) int { return a.symbols - b.symbols })
		for _, c := range cuts {
			vars := rewrite.Vars(c.term)
			if left == 0 || !isResult(c.term) || len(vars) == 0 || len(vars) > maxVars {
				continue
			}
			if premises := g.supposed(given, vars, actual); len(premises) > 0 {
				left--
				conjectures = append(conjectures, g.lawsUnder(c.term, premises, actual)...)
			}
		}
	}
	return distinct(conjectures)
}

// supposed lists what the given facts say of the terms that vars stand for: the
// facts that speak of nothing else, and how the integers and sizes seem to compare.
func (g *Generator) supposed(given, vars []*term, actual map[*term]*term) (premises []*term) {
	names, numbers := map[*term]*term{}, []*term{g.Small(g.Int, 0)}
	for _, v := range vars {
		if !actual[v].Value {
			names[actual[v]] = v
		}
		if v.Sort == g.Int {
			numbers = append(numbers, v)
		} else if v.Sort.Recursive() && !actual[v].Value {
			numbers = append(numbers, g.length(v))
		}
	}
	foreign := func(t *term) bool { return rewrite.IsVar(t) && !slices.Contains(vars, t) }
	premises = rewrite.Filter(logic.Map(given, rewrite.Replacer(g.Theory, names)), func(t *term) bool {
		atom, _ := rewrite.Atom(t)
		return !rewrite.Has(foreign, t) && !rewrite.Has(rewrite.IsNonlinear, t) && (atom.Op == logic.Eq || rewrite.Has(rewrite.IsCall, t))
	})
	implied := func(premise *term) bool {
		fact := rewrite.Replacer(g.Theory, actual)(premise)
		return fact.Open && g.contradictory(append(given, g.Not(fact)))
	}
	for _, a := range numbers {
		for _, b := range numbers[1:] {
			orders := []*term{g.Le(a, b)}
			if rewrite.IsCall(b) && !a.Value { // an index within data
				orders = []*term{g.Lt(a, b), g.Le(a, b)}
			}
			if i := slices.IndexFunc(orders, implied); i >= 0 && !g.seemsTrue(orders[i]) {
				premises = append(premises, orders[i])
			}
		}
	}
	return premises[:min(len(premises), maxPremises)]
}

// lawsUnder returns the laws of a pattern that need at least one of the premises.
func (g *Generator) lawsUnder(pattern *term, premises []*term, actual map[*term]*term) (conjectures []Conjecture) {
	numbered, vars, old := rewrite.Renumber(g.Theory, pattern)
	with := map[*term]*term{}
	for i, v := range old {
		with[v] = vars[i]
	}
	premises = rewrite.Unique(append(g.shapes(numbered), logic.Map(premises, rewrite.Replacer(g.Theory, with))...))
	if !g.Possible(Goal{Given: premises}) {
		return nil
	}
	b := g.bankUnder(premises, vars, closuresOf(numbered))
	target := b.entry(numbered)
	// That a number is not negative is easily shown, and can make a proof far easier.
	optional := rewrite.Filter(premises, func(t *term) bool { return rewrite.Has(rewrite.IsCall, t) || len(rewrite.Vars(t)) > 1 })
	claims := rewrite.Filter(slices.Concat(g.equations(b, target), g.bounds(b, target)), func(claim *term) bool {
		return b.holds(claim) && g.contradictory(b.deny(claim)) && !g.contradictory(append(g.shapes(numbered), g.Not(claim)))
	})
	claims = claims[:min(len(claims), maxLaws)]
	if len(claims) > 1 { // each may need the others as its induction hypothesis
		claims = append(claims, g.And(claims...))
	}
	for _, claim := range claims {
		facts, values := g.drop(draft{facts: b.deny(claim)}, optional).facts, logic.Map(old, func(v *term) *term { return actual[v] })
		c := g.denial(facts, nil)
		c.Args = logic.Map(c.Args, func(v *term) *term { return values[v.Index] })
		if sizes := rewrite.Filter(facts[:len(facts)-1], comparesCalls); len(sizes) > 0 {
			c.Condition = g.Subst(g.And(sizes...), values)
		}
		conjectures = append(conjectures, c)
	}
	return conjectures
}

// comparesCalls reports whether a premise may take a lemma of its own to show.
func comparesCalls(premise *term) bool {
	atom, _ := rewrite.Atom(premise)
	return atom.Op == logic.Le && rewrite.Has(rewrite.IsCall, atom)
}

// length returns the size of v, by the claim's own function for it if it has one.
func (g *Generator) length(v *term) *term {
	for _, f := range g.functions {
		if f.Result == g.Int && slices.Equal(f.Params, []*logic.Sort{v.Sort}) && g.seemsTrue(g.Eq(g.Call(f, v), g.Size(v))) {
			return g.Call(f, v)
		}
	}
	return g.Size(v)
}
