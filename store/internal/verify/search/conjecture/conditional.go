package conjecture

import (
	"math/big"
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/rewrite"
)

const (
	witnesses       = 10
	maxOffsets      = 24
	maxNumbers      = 4
	maxConditionals = 4
)

// Conditionals returns generalisations that are false without a new premise.
//
//	before: sorted(sort xs) ⇒ last(insert x (sort xs)) = max(x, last(sort xs))
//	after:  sorted(ys) ⇒ last(insert x ys) = max(x, last ys)
func (g *Generator) Conditionals(goal Goal) (conjectures []Conjecture) {
	for _, variant := range g.variants(goal) {
		d := draft{facts: variant.Denied}
		for _, call := range slices.Backward(rewrite.Find(rewrite.IsCall, d.facts...)) {
			if g.occurrences(d.facts, call) > 1 {
				d = g.without(d, call)
			}
		}
		if len(d.actual) > 0 {
			conjectures = append(conjectures, g.restrict(d, variant)...)
		}
	}
	return distinct(conjectures)
}

// Invariants returns the goal with a variable for an accumulator, under a
// premise that the accumulator's actual value meets.
//
//	before: sorted(insert-all(xs, Nil))
//	after:  sorted(acc) ⇒ sorted(insert-all(xs, acc))
func (g *Generator) Invariants(goal Goal) (conjectures []Conjecture) {
	goal.Hypotheses = nil
	if g.And(goal.facts()...).Size > maxGoalSize {
		return nil
	}
	for _, call := range rewrite.Find(rewrite.IsCall, goal.facts()...) {
		d := g.prune(draft{facts: goal.facts()}, goal)
		for _, i := range g.Rules.Recursion(call.Func).Accumulating {
			d = g.free(d, call, i)
		}
		if len(d.actual) == 0 {
			continue
		}
		drafts := append([]draft{d}, g.offset(d)...)
		i := slices.IndexFunc(drafts, func(d draft) bool { return g.contradictory(d.facts) })
		if i >= 0 {
			pruned := g.prune(drafts[i], goal)
			conjectures = append(conjectures, g.denial(pruned.facts, pruned.actual))
		}
		if i != 0 {
			conjectures = append(conjectures, g.restrict(d, goal)...)
		}
	}
	return distinct(conjectures)
}

// offset returns d with one comparison, or one number read from a result, moved
// either way by how far a freed number has risen. The others have risen no further.
//
//	before: count(xs, acc) ≤ length(xs), where acc was 0
//	after:  count(xs, acc) − acc ≤ length(xs)
func (g *Generator) offset(d draft) (drafts []draft) {
	freed := rewrite.Filter(rewrite.Vars(d.facts...), func(v *term) bool { return d.actual[v] != nil && v.Sort.Numeric() })
	for _, v := range freed {
		rise := g.Sub(v, d.actual[v])
		var premises []*term
		for _, w := range rewrite.Filter(freed, func(w *term) bool { return w.Sort == v.Sort }) {
			premises = append(premises, g.Le(d.actual[w], w), g.Le(g.Sub(w, d.actual[w]), rise))
		}
		for _, t := range logic.Subterms(d.facts...) {
			for _, by := range []*term{rise, g.Neg(rise)} {
				if moved := g.move(t, by, v); moved != nil {
					facts := logic.Map(d.facts, rewrite.Replacer(g.Theory, map[*term]*term{t: moved}))
					drafts = append(drafts, draft{slices.Concat(premises, facts), d.actual})
				}
			}
		}
	}
	return drafts[:min(len(drafts), maxOffsets)]
}

// move adds to a comparison, a dividend, or a number that is read from a call on
// v. It returns nil for any other term.
func (g *Generator) move(t, by, v *term) *term {
	switch {
	case (t.Op == logic.Le || t.Op == logic.Eq || t.Op == logic.Rem) && t.Args[0].Sort == by.Sort:
		return g.Make(t.Head, g.Add(t.Args[0], by), t.Args[1])
	case isResult(t) && t.Sort == by.Sort && rewrite.Contains(t, v):
		return g.Add(t, by)
	}
	return nil
}

// free puts a variable in place of argument i of call, and of the function's other calls
// on the same data. Constant numbers keep their distance from each other.
//
//	before: sum(xs, 0) < sum(xs, 1)
//	after:  sum(xs, v) < sum(xs, v + 1)
func (g *Generator) free(d draft, call *term, i int) draft {
	value, v, with := call.Args[i], g.fresh(call.Args[i].Sort), map[*term]*term{}
	if arbitrary(value) {
		return d
	}
	data := rewrite.Vars(call)
	if descending := g.Rules.Recursion(call.Func).Descending; len(descending) > 0 {
		data = rewrite.Vars(call.Args[descending[0]])
	}
	for _, other := range rewrite.Find(func(t *term) bool { return t.Head == call.Head }, d.facts...) {
		args := slices.Clone(other.Args)
		switch {
		case len(data) == 0 || !rewrite.Contains(other, data[0]):
			continue
		case args[i] == value:
			args[i] = v
		case v.Sort.Numeric() && args[i].Value && value.Value:
			args[i] = g.Add(v, g.Sub(args[i], value))
		}
		with[other] = g.Make(call.Head, args...)
	}
	return g.replacing(d, with, v, value)
}

// Bounds returns what the goal's premises seem to imply of the signs of its
// numbers, and of how they compare.
//
//	before: all-positive(xs) ⇒ 0 < x + sum(xs)
//	after:  all-positive(xs) ⇒ 0 ≤ sum(xs)
func (g *Generator) Bounds(goal Goal) (conjectures []Conjecture) {
	numbers := rewrite.Find(func(t *term) bool { return t.Sort.Numeric() && isResult(t) }, goal.facts()...)
	premises := rewrite.Filter(goal.Given, func(t *term) bool { return !rewrite.Has(rewrite.IsNonlinear, t) })
	if len(numbers) > maxNumbers || !rewrite.Has(rewrite.IsCall, premises...) || g.contradictory(premises) {
		return nil
	}
	factors := rewrite.Find(func(t *term) bool { return t.Op == logic.Number && t.Num.Cmp(big.NewRat(1, 1)) > 0 }, goal.Denied...)
	factors = factors[:min(len(factors), 1)]
	for _, n := range numbers {
		claims := []*term{g.Le(g.Small(n.Sort, 0), n), g.Le(n, g.Small(n.Sort, 0))}
		for _, other := range rewrite.Filter(numbers, func(t *term) bool { return t != n && t.Sort == n.Sort }) {
			claims = append(claims, g.Le(n, other))
			if len(factors) > 0 && factors[0].Sort == n.Sort {
				claims = append(claims, g.Le(n, g.Mul(factors[0], other)))
			}
		}
		for _, claim := range claims {
			denied := []*term{g.Not(claim)}
			// One that holds with no premise is a law, and one that needs no call is no lemma.
			if facts := slices.Concat(premises, denied); g.contradictory(facts) {
				if d := g.abstract(g.drop(draft{facts: facts}, premises)); len(d.facts) > 1 && rewrite.Has(rewrite.IsCall, d.facts...) {
					conjectures = append(conjectures, g.denial(d.facts, d.actual))
				}
			}
		}
	}
	return distinct(conjectures)
}

// occurrences counts the distinct terms that have t as an argument.
func (g *Generator) occurrences(facts []*term, t *term) int {
	return len(rewrite.Find(func(parent *term) bool { return slices.Contains(parent.Args, t) }, facts...))
}

// restrict looks for a premise that holds of what d's variables stand for, and
// under which d's facts do contradict each other.
func (g *Generator) restrict(d draft, goal Goal) (conjectures []Conjecture) {
	actual := rewrite.Replacer(g.Theory, d.actual)
	counterexamples, vars := g.models(d.facts)
	if len(counterexamples) == 0 {
		return nil
	}
	numbered := map[*term]*term{}
	for i, v := range vars {
		numbered[v] = g.Var(i, v.Sort)
	}
	for _, premise := range g.premises(d, vars) {
		test := rewrite.Replacer(g.Theory, numbered)(premise)
		admits := func(env []*term) bool { return g.Eval(test, env) == g.True }
		if len(conjectures) == maxConditionals || slices.ContainsFunc(counterexamples, admits) {
			continue
		}
		facts := append([]*term{premise}, d.facts...)
		if g.contradictory(append(g.premisesOf(goal), g.Not(actual(premise)))) && g.contradictory(facts) {
			general := g.abstract(draft{facts, d.actual})
			c := g.denial(general.facts, general.actual)
			c.Condition = actual(premise)
			conjectures = append(conjectures, c)
		}
	}
	return conjectures
}

// premisesOf returns the given facts, unless they leave nothing to test on.
func (g *Generator) premisesOf(goal Goal) []*term {
	if g.contradictory(goal.Given) {
		return nil
	}
	return slices.Clip(goal.Given)
}

// models returns some values, for the variables it returns, that meet the facts.
func (g *Generator) models(facts []*term) (envs [][]*term, vars []*term) {
	all, numbered, vars := rewrite.Renumber(g.Theory, g.And(facts...))
	for range witnesses {
		if env := g.Model(rewrite.Conjuncts(all), numbered, tests/5); env != nil {
			envs = append(envs, env)
		}
	}
	return envs, vars
}

// premises lists simple conditions on vars, weaker ones first.
func (g *Generator) premises(d draft, vars []*term) (premises []*term) {
	// An invariant: the conclusion, said of the accumulator in place of the result.
	for _, call := range rewrite.Find(rewrite.IsCall, d.facts...) {
		for _, i := range g.Rules.Recursion(call.Func).Accumulating {
			if call.Args[i].Sort == call.Sort {
				premises = append(premises, g.Not(rewrite.Replace(g.Theory, g.And(d.facts...), call, call.Args[i])))
			}
		}
	}
	numbers := []*term{g.Small(g.Int, 0)}
	for _, v := range g.leaves(vars) {
		if v.Sort == g.Int {
			numbers = append(numbers, v)
		} else if v.Sort.Recursive() {
			numbers = append(numbers, g.Size(v))
		}
	}
	for _, relation := range []func(a, b *term) *term{g.Le, g.Lt, g.Eq} {
		for _, a := range numbers {
			for _, b := range numbers {
				premises = append(premises, relation(a, b))
			}
		}
	}
	_, numbered, _ := rewrite.Renumber(g.Theory, g.And(d.facts...))
	for _, e := range g.bank(numbered, nil).small(g.Bool) {
		premises = append(premises, g.Subst(e.term, vars), g.Not(g.Subst(e.term, vars)))
	}
	for _, check := range g.checks {
		for _, v := range rewrite.Filter(vars, func(v *term) bool { return v.Sort == check.Params[0] }) {
			premises = append(premises, g.Call(check, v))
		}
	}
	// One part of a state may keep its first value for as long as another does.
	started := rewrite.Filter(vars, func(v *term) bool { return d.actual[v] != nil && d.actual[v].Value && v.Sort.Comparable() })
	for _, v := range rewrite.Filter(started, func(v *term) bool { return !v.Sort.Numeric() }) {
		for _, w := range started {
			premises = append(premises, g.Implies(g.Eq(v, d.actual[v]), g.Eq(w, d.actual[w])))
		}
	}
	return rewrite.Filter(rewrite.Unique(premises), func(t *term) bool { return t.Op != logic.Truth && !g.fixesVariable(t) })
}

// fixesVariable reports whether a premise allows a variable only one value, which would
// undo the generalisation.
func (g *Generator) fixesVariable(premise *term) bool {
	if ctor := rewrite.ConstructorOf(premise); ctor != nil {
		return len(ctor.Fields) == 0
	}
	if premise.Op == logic.Eq && slices.ContainsFunc(rewrite.Sides(g.Theory, premise), func(s [2]*term) bool { return !rewrite.Has(rewrite.IsCall, s[0]) }) {
		return true
	}
	return (premise.Op == logic.Le || premise.Op == logic.Eq) && premise.Args[0].Op == logic.Call && premise.Args[0].Func.Kind == logic.Size
}

// leaves lists values, each followed by its fields if it is a record.
func (g *Generator) leaves(values []*term) (leaves []*term) {
	for _, v := range values {
		if leaves = append(leaves, v); len(v.Sort.Ctors) == 1 && !v.Sort.Recursive() {
			leaves = append(leaves, g.leaves(g.Fields(v.Sort.Ctors[0], v))...)
		}
	}
	return leaves
}
