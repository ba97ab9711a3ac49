package conjecture

import (
	"slices"
	"sync"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/rewrite"
)

const (
	maxPremised     = 6 // patterns of one goal
	premisedSymbols = 3
	maxNumbers      = 4
	maxPremises     = 6
)

// Conditionals returns the goal with variables in place of calls, under new premises that the calls
// meet. It takes all the calls that occur twice, or one that builds a tree.
//
//	before: sorted(drain(heapify xs))
//	after:  is-heap(h) ⇒ sorted(drain h)
func (g *Generator) Conditionals(goal Goal) (conjectures []Conjecture) {
	for _, variant := range g.variants(goal) {
		repeated := draft{facts: variant.facts()}
		var drafts []draft
		for _, call := range slices.Backward(rewrite.Find(rewrite.IsRecursive, variant.Denied...)) {
			if len(rewrite.Find(func(parent *term) bool { return slices.Contains(parent.Args, call) }, repeated.facts...)) > 1 && call.Sort.Recursive() {
				repeated = g.without(repeated, call)
			} else if branches(call.Sort) && len(goal.Hypotheses) == 0 {
				drafts = append(drafts, g.without(draft{facts: variant.facts()}, call))
			}
		}
		for _, d := range rewrite.Filter(append(drafts, repeated), func(d draft) bool { return len(d.actual) > 0 }) {
			l := loop{draft: d, state: rewrite.Filter(rewrite.Vars(d.facts...), func(v *term) bool { return d.actual[v] != nil })}
			t := g.run(l, g.premisesOf(goal), variant.facts())
			others := slices.Concat(rewrite.Vars(d.facts...), closuresOf(g.And(variant.facts()...)))
			candidates := sync.OnceValue(func() []*term { return t.relations(g.readings(l.state, others), g.readings(others, nil), false) })
			if t.refutes(d) {
				conjectures = append(conjectures, t.restrict(d, nil, candidates)...)
			}
		}
	}
	return distinct(conjectures)
}

// Corollaries returns the goal said of any value in place of a result, under what is known of that result.
//
//	before: 0 ≤ cash(run cs), where cash(run cs) = sum(rows(run cs)) and all-positive(rows(run cs))
//	after:  cash(s) = sum(rows s) ∧ all-positive(rows s) ⇒ 0 ≤ cash(s)
func (g *Generator) Corollaries(goal Goal, known []*term) (conjectures []Conjecture) {
	for _, call := range rewrite.Find(rewrite.IsRecursive, goal.Denied...) {
		about := rewrite.First(maxPremises, rewrite.Filter(known, func(fact *term) bool { return rewrite.Contains(fact, call) }))
		d := draft{append(about, goal.facts()...), map[*term]*term{}}
		if d = d.with(g, call, g.spread(call, d.actual)); about != nil && len(call.Sort.Ctors) > 0 && !rewrite.Has(rewrite.IsRecursive, call.Args...) && g.contradictory(d.facts) {
			d = g.prune(d, goal)
			conjectures = append(conjectures, g.denial(d.facts, d.actual))
		}
	}
	return distinct(conjectures)
}

// premisesOf returns the given facts, unless they leave nothing to test on.
func (g *Generator) premisesOf(goal Goal) []*term {
	if g.contradictory(goal.Given) {
		return nil
	}
	return slices.Clip(goal.Given)
}

// Bounds returns what the goal's premises seem to imply of how its numbers compare.
//
//	before: all-positive(xs) ⇒ 0 < x + sum(xs)
//	after:  all-positive(xs) ⇒ 0 ≤ sum(xs)
func (g *Generator) Bounds(goal Goal) (conjectures []Conjecture) {
	numbers := rewrite.Find(func(t *term) bool { return t.Sort.Numeric() && isResult(t) }, goal.facts()...)
	premises := rewrite.Filter(g.premisesOf(goal), func(t *term) bool { return !rewrite.Has(rewrite.IsNonlinear, t) })
	if len(numbers) == 0 || len(numbers) > maxNumbers || !rewrite.Has(rewrite.IsCall, premises...) {
		return nil
	}
	multiples := rewrite.Find(func(t *term) bool { return t.Op == logic.Scale && slices.Contains(numbers, t.Args[1]) }, goal.Denied...)
	t := g.tableOf(2*samples, premises, rewrite.Vars(numbers...))
	for _, claim := range t.relations(numbers, append(multiples, logic.Map(multiples, g.Neg)...), false) {
		// One that holds with no premise is a law, and one that needs no call is no lemma.
		if facts := append(slices.Clip(premises), g.Not(claim)); g.contradictory(facts) {
			if d := g.abstract(g.drop(draft{facts: facts}, premises)); len(d.facts) > 1 && rewrite.Has(rewrite.IsCall, d.facts...) {
				conjectures = append(conjectures, g.denial(d.facts, d.actual))
			}
		}
	}
	return distinct(conjectures)
}

// Strengthenings adds to a conclusion about a call other claims that seem to hold of it, as each
// may need the others for its induction. They say how a changed tree relates to the first one,
// or say the conclusion of an argument that the recursion moves to another's place.
//
//	before: balanced(t) ⇒ balanced(add k t)
//	after:  … ∧ height(t) ≤ height(add k t) ≤ height(t) + 1
//
//	before: a % gcd(a, b) = 0, where gcd(a, b) calls gcd(b, a % b)
//	after:  … ∧ b % gcd(a, b) = 0
func (g *Generator) Strengthenings(goal Goal) (conjectures []Conjecture) {
	conclusion := g.Not(g.And(goal.Denied...))
	for _, call := range rewrite.Find(rewrite.IsRecursive, goal.Denied...) {
		if call.Func.Kind != logic.Definition || len(rewrite.Filter(call.Args, rewrite.IsVar)) < len(call.Args) {
			continue
		}
		claims := []*term{conclusion}
		if len(goal.Given) > 0 && slices.Contains(g.Makers, call.Func) {
			readings := func(values ...*term) []*term {
				return rewrite.Filter(g.readings(values, nil), func(t *term) bool { return slices.Contains(g.functions, t.Func) })
			}
			t := g.tableOf(3*samples, goal.Given, rewrite.Vars(goal.facts()...))
			claims = append(claims, t.relations(readings(call), readings(rewrite.OfSort(call.Sort, call.Args)...), false)...)
		}
		for _, site := range call.Func.Sites {
			for i, arg := range site.Args {
				if from := slices.Index(g.Vars(call.Func.Params), arg); from >= 0 && from != i {
					defined := g.Defined(call.Func, call.Args...)
					swapped := map[*term]*term{call.Args[i]: call.Args[from], call.Args[from]: call.Args[i], call: call, defined: defined}
					claims = append(claims, rewrite.Replacer(g.Theory, swapped)(conclusion))
				}
			}
		}
		claims = rewrite.Filter(rewrite.Unique(claims), func(claim *term) bool { return g.seemsTrue(g.Implies(g.And(goal.Given...), claim)) })
		if len(claims) > 1 {
			conjectures = append(conjectures, g.denial(append(slices.Clip(goal.Given), g.Not(g.And(claims...))), nil))
		}
	}
	return conjectures
}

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
		return (fact.Open || len(rewrite.Vars(premise)) == 1) && g.contradictory(append(given, g.Not(fact)))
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
	return rewrite.First(maxPremises, premises)
}

// lawsUnder returns the laws of a pattern that need at least one of the premises.
func (g *Generator) lawsUnder(pattern *term, premises []*term, actual map[*term]*term) (conjectures []Conjecture) {
	if premises = rewrite.Unique(append(g.shapes(pattern), premises...)); g.contradictory(premises) {
		return nil
	}
	b := g.bank(premises, rewrite.Vars(pattern), closuresOf(pattern))
	// That a number is not negative is easily shown, and can make a proof far easier.
	optional := rewrite.Filter(premises, func(t *term) bool { return rewrite.Has(rewrite.IsCall, t) || len(rewrite.Vars(t)) > 1 })
	claims := rewrite.First(maxLaws, rewrite.Filter(slices.Concat(b.equations(pattern), b.limits(pattern)), func(claim *term) bool {
		return !slices.Contains(premises, claim) && b.valid(claim) && !g.contradictory(append(g.shapes(pattern), g.Not(claim)))
	}))
	if len(claims) > 1 { // each may need the others as its induction hypothesis
		claims = append(claims, g.And(claims...))
	}
	for _, claim := range claims {
		facts := g.drop(draft{facts: b.deny(claim)}, optional).facts
		c := g.denial(facts, actual)
		// A comparison of calls may take a lemma of its own to show.
		if sizes := rewrite.Filter(facts[:len(facts)-1], func(premise *term) bool {
			atom, _ := rewrite.Atom(premise)
			return atom.Op == logic.Le && rewrite.Has(rewrite.IsCall, atom)
		}); len(sizes) > 0 {
			c.Condition = rewrite.Replacer(g.Theory, actual)(g.And(sizes...))
		}
		conjectures = append(conjectures, c)
	}
	return conjectures
}
