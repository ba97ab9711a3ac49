package conjecture

import (
	"iter"
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/rewrite"
)

const (
	loopRuns      = 30
	maxLoopStates = 12 // of one run
	maxInvariants = 16
)

// loop is a call with a new variable for each argument that its recursion changes.
type loop struct {
	call, general *term
	state         []*term
	actual        map[*term]*term // the first value of each variable of the state
}

// loopInvariants restates a goal about a loop for every state that the loop reaches.
// It runs the loop, and supposes those simple claims that hold all along.
//
//	before: 0 ≤ n ⇒ loop(n, 0, 1) = fib(n)
//	after:  0 ≤ i ≤ n ∧ a = fib(n−i) ∧ b = fib(n−i+1) ⇒ loop(i, a, b) = fib(n)
func (g *Generator) loopInvariants(goal Goal) (conjectures []Conjecture) {
	if g.And(goal.facts()...).Size > maxGoalSize {
		return nil
	}
	for _, call := range rewrite.Find(rewrite.IsRecursive, goal.facts()...) {
		l, ok := g.loopOf(call)
		if !ok {
			continue
		}
		about := func(fact *term) bool { return rewrite.Contains(fact, call) }
		premises := rewrite.Filter(goal.Given, func(fact *term) bool { return !about(fact) })
		failure := slices.Concat(rewrite.Filter(goal.Given, about), goal.Denied)
		invariants := g.preserved(l, premises, g.alwaysTrue(l, premises, failure, g.candidates(l, g.Not(g.And(failure...)))))
		facts := slices.Concat(premises, invariants, logic.Map(failure, rewrite.Replacer(g.Theory, map[*term]*term{call: l.general})))
		if len(invariants) > 0 && g.contradictory(facts) {
			conjectures = append(conjectures, g.denial(facts, l.actual))
		}
	}
	return conjectures
}

// loopOf reports whether call is of a loop that starts in a particular state.
func (g *Generator) loopOf(call *term) (l loop, ok bool) {
	l = loop{call: call, general: call, actual: map[*term]*term{}}
	recursion := g.Rules.Recursion(call.Func)
	for _, i := range slices.Concat(recursion.Accumulating, recursion.Descending) {
		v := g.fresh(call.Args[i].Sort)
		l.general, l.state, l.actual[v] = g.withArg(l.general, i, v), append(l.state, v), call.Args[i]
		ok = ok || call.Args[i].Value && slices.Contains(recursion.Accumulating, i)
	}
	tail := !rewrite.Has(func(t *term) bool {
		return t.Op != logic.Ite && slices.ContainsFunc(t.Args, func(arg *term) bool { return arg.Func == call.Func })
	}, call.Func.Body)
	return l, ok && (tail || call.Sort == g.Bool) && call.Func.Kind == logic.Definition && len(recursion.Descending) == 0
}

// candidates lists claims that may be invariants of a loop. They compare its numbers, or
// are a part of the conclusion with an accumulator for the result and a counter for an input.
//
//	before: loop(n, 0, 1) = fib(n), with the state i, a, b
//	after:  0 ≤ i, i ≤ n, a = fib(n − i), b = fib(n − i + 1), …
func (g *Generator) candidates(l loop, conclusion *term) (claims []*term) {
	isInt := func(t *term) bool { return t.Sort == g.Int }
	counters, one := rewrite.Filter(l.state, isInt), g.Small(g.Int, 1)
	near := func(t *term) []*term {
		if !isInt(t) {
			return []*term{t}
		}
		return []*term{t, g.Sub(t, one), g.Add(t, one)}
	}
	limits := rewrite.Filter(rewrite.Vars(l.call), isInt)
	for _, v := range rewrite.Filter(l.state, func(v *term) bool { return v.Sort == l.call.Sort }) {
		for _, part := range rewrite.Conjuncts(conclusion) {
			for _, result := range near(v) {
				claims = append(claims, rewrite.Replace(g.Theory, part, l.call, result))
			}
			for _, counter := range rewrite.Filter(counters, func(c *term) bool { return c != v }) {
				for _, limit := range limits {
					for _, done := range slices.Concat(near(counter), near(g.Sub(l.actual[counter], counter))) {
						claims = append(claims, rewrite.Replacer(g.Theory, map[*term]*term{l.call: v, limit: done})(part))
					}
				}
			}
		}
	}
	bounds := rewrite.Unique(slices.Concat([]*term{g.Small(g.Int, 0)}, rewrite.Filter(l.call.Args, isInt), counters))
	for _, v := range counters {
		for _, bound := range bounds {
			claims = append(claims, g.Lt(v, bound), g.Le(v, bound), g.Le(v, g.Add(bound, one)), g.Lt(bound, v), g.Le(bound, v))
		}
	}
	// A loop that is over at once may start outside the range that it otherwise keeps to.
	for _, v := range counters {
		claims = append(claims, g.Or(g.Le(g.Small(g.Int, 0), v), g.Eq(v, l.actual[v])))
	}
	return rewrite.Filter(rewrite.Unique(claims), func(t *term) bool {
		return slices.ContainsFunc(l.state, func(v *term) bool { return rewrite.Contains(t, v) })
	})
}

// steps returns, for each call that the loop makes of itself, when it does so and in what state.
func (g *Generator) steps(l loop) (paths []*term, next []map[*term]*term) {
	for _, site := range rewrite.Filter(l.call.Func.Sites, func(site logic.Site) bool { return !site.InLambda }) {
		with := map[*term]*term{}
		for _, v := range l.state {
			with[v] = g.Subst(site.Args[slices.Index(l.general.Args, v)], l.general.Args)
		}
		paths, next = append(paths, g.Subst(g.And(site.Path...), l.general.Args)), append(next, with)
	}
	return paths, next
}

// alwaysTrue returns the claims that hold in every state of some runs of the loop.
func (g *Generator) alwaysTrue(l loop, premises, failure, claims []*term) []*term {
	inputs, with := rewrite.Vars(slices.Concat(premises, failure)...), map[*term]*term{}
	for i, v := range slices.Concat(inputs, l.state) {
		with[v] = g.Var(i, v.Sort)
	}
	number := rewrite.Replacer(g.Theory, with)
	paths, next := g.steps(l)
	for range loopRuns {
		start := g.Env(logic.Map(premises, number), logic.Map(inputs, number))
		if start == nil {
			return nil
		}
		env, step := start, l.actual
		for range maxLoopStates {
			env = slices.Concat(start, logic.Map(l.state, func(v *term) *term { return g.Eval(number(step[v]), env) }))
			claims = rewrite.Filter(claims, func(claim *term) bool { return g.Eval(number(claim), env) != g.False })
			taken := slices.IndexFunc(paths, func(path *term) bool { return g.Eval(number(path), env) == g.True })
			if taken < 0 {
				break
			}
			step = next[taken]
		}
	}
	return claims
}

// preserved returns those of the claims that each step seems to keep true, given the
// others. It leaves out a comparison that a stricter one implies.
func (g *Generator) preserved(l loop, premises, claims []*term) []*term {
	paths, next := g.steps(l)
	for before := -1; before != len(claims) && len(claims) <= 3*maxInvariants; {
		before = len(claims)
		for i, path := range paths {
			known, step := slices.Concat(premises, claims, []*term{path}), rewrite.Replacer(g.Theory, next[i])
			if !g.contradictory(append(slices.Clip(known), g.Not(step(g.And(claims...))))) {
				claims = rewrite.Filter(claims, func(claim *term) bool { return g.contradictory(append(slices.Clip(known), g.Not(step(claim)))) })
			}
		}
	}
	for _, claim := range slices.Backward(claims) {
		if rest := rewrite.Filter(claims, func(t *term) bool { return t != claim }); slices.ContainsFunc(rest, func(other *term) bool { return g.implies(other, claim) }) {
			claims = rest
		}
	}
	return claims[:min(len(claims), maxInvariants)]
}

// implies reports whether the simplifier alone gets from one formula to another.
func (g *Generator) implies(premise, conclusion *term) bool {
	c := g.Rules.NewContext()
	c.Assume(premise, nil, false)
	simple, _ := c.Simplify(conclusion)
	return simple == g.True
}

// underChecks restates a goal about a result for any value that passes the same check.
//
//	before: sorted(drain(heapify xs))
//	after:  is-heap(h) ⇒ sorted(drain h)
func (g *Generator) underChecks(goal Goal) (conjectures []Conjecture) {
	for _, call := range rewrite.Find(rewrite.IsRecursive, goal.Denied...) {
		for _, check := range rewrite.Filter(g.checks, func(f *logic.Func) bool { return f.Params[0] == call.Sort && branches(call.Sort) }) {
			d, condition := g.without(draft{facts: goal.Denied}, call), g.Call(check, call)
			for v := range d.actual {
				facts := append([]*term{g.Call(check, v)}, d.facts...)
				if g.And(facts...) != g.False && g.Implied(goal.Given, condition) && g.contradictory(facts) {
					c := g.denial(facts, d.actual)
					c.Condition = condition
					conjectures = append(conjectures, c)
				}
			}
		}
	}
	return conjectures
}

// Strengthenings adds to a conclusion about a call other claims that seem to hold of it,
// as each of them may need the others for its induction.
func (g *Generator) Strengthenings(goal Goal) (conjectures []Conjecture) {
	conclusion := g.Not(g.And(goal.Denied...))
	for _, call := range rewrite.Find(rewrite.IsRecursive, goal.Denied...) {
		if call.Func.Kind != logic.Definition || len(rewrite.Filter(call.Args, rewrite.IsVar)) < len(call.Args) {
			continue
		}
		kept := []*term{conclusion}
		for _, claims := range append(g.keptByChange(call, goal), g.ofMovedArguments(call, conclusion)...) {
			if i := slices.IndexFunc(claims, func(claim *term) bool { return g.contradictory(append(slices.Clip(goal.Given), g.Not(claim))) }); i >= 0 {
				kept = append(kept, claims[i])
			}
		}
		if kept = rewrite.Unique(kept); len(kept) > 1 {
			conjectures = append(conjectures, g.denial(append(slices.Clip(goal.Given), g.Not(g.And(kept...))), nil))
		}
	}
	return conjectures
}

// keptByChange lists what a change to a tree may keep, in families with the strongest claim first.
//
//	before: balanced(t) ⇒ balanced(add k t)
//	after:  height(t) ≤ height(add k t), and height(add k t) ≤ height(t) + 1
func (g *Generator) keptByChange(call *term, goal Goal) (families [][]*term) {
	for _, f := range g.functions {
		if len(goal.Given) == 0 || !slices.Contains(g.Makers, call.Func) || !slices.Equal(f.Params, []*logic.Sort{call.Sort}) {
			continue
		}
		before, after := g.Call(f, call.Args[slices.Index(call.Func.Params, call.Sort)]), g.Call(f, call)
		if one := g.Small(g.Int, 1); f.Result == g.Int {
			families = append(families, []*term{g.Le(before, after), g.Le(before, g.Add(after, one))}, []*term{g.Le(after, before), g.Le(after, g.Add(before, one))})
		} else if slices.Contains(goal.Given, before) {
			families = append(families, []*term{after})
		}
	}
	return families
}

// ofMovedArguments says the conclusion of each argument that the recursion moves to another's place.
//
//	before: a % gcd(a, b) = 0, where gcd(a, b) calls gcd(b, a % b)
//	after:  b % gcd(a, b) = 0
func (g *Generator) ofMovedArguments(call, conclusion *term) (families [][]*term) {
	for _, site := range call.Func.Sites {
		for i, arg := range site.Args {
			if from := slices.Index(g.Vars(call.Func.Params), arg); from >= 0 && from != i {
				swapped := map[*term]*term{call.Args[i]: call.Args[from], call.Args[from]: call.Args[i]}
				swapped[call], swapped[g.Defined(call.Func, call.Args...)] = call, g.Defined(call.Func, call.Args...)
				families = append(families, []*term{rewrite.Replacer(g.Theory, swapped)(conclusion)})
			}
		}
	}
	return families
}

// UpdateLaws yields equations for what a function reads from data that another has
// changed, though the claim may hide such calls in helpers.
//
//	below(b, add(k, t)) = (k < b ∧ below(b, t))
//	0 ≤ n ⇒ parse(print(n, rest), 0) = parse(rest, n)
func (g *Generator) UpdateLaws() iter.Seq[Conjecture] {
	return func(yield func(Conjecture) bool) {
		for _, f := range g.Functions() {
			if len(f.Sites) == 0 || !f.Result.Recursive() || !slices.Contains(f.Params, f.Result) || slices.ContainsFunc(f.Params, isFunction) || joins(f) {
				continue
			}
			for _, reader := range g.Functions() {
				for _, law := range g.updateLaws(reader, f) {
					if !yield(law) {
						return
					}
				}
			}
		}
	}
}

func (g *Generator) updateLaws(reader, f *logic.Func) []Conjecture {
	i := slices.Index(reader.Params, f.Result)
	if i < 0 || len(reader.Params) != 2 || reader.Params[1-i].Recursive() || isFunction(reader.Params[1-i]) || reader.Result.Recursive() {
		return nil
	}
	changed := g.Call(f, logic.Map(f.Params, g.fresh)...)
	pattern := g.withArg(g.Call(reader, logic.Map(reader.Params, g.fresh)...), i, changed)
	counts := rewrite.Filter(changed.Args, func(v *term) bool { return v.Sort == g.Int })
	if g.Rules.Recursion(f).Structural {
		return rewrite.Filter(g.Laws(g.canonical(pattern)), func(law Conjecture) bool { return law.Claim.Op == logic.Eq })
	} else if zero := g.zero(reader.Params[1-i]); zero != nil && len(counts) > 0 && slices.Contains(g.Rules.Recursion(reader).Accumulating, 1-i) {
		same := map[*term]*term{}
		for _, v := range changed.Args {
			same[v] = v
		}
		return g.lawsUnder(g.withArg(pattern, 1-i, zero), logic.Map(counts, func(n *term) *term { return g.Le(g.Small(g.Int, 0), n) }), same)
	}
	return nil
}

func isFunction(sort *logic.Sort) bool { return sort.Kind == logic.FunSort }
