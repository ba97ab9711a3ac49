package conjecture

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/rewrite"
)

const (
	loopRuns      = 24
	maxLoopStates = 12 // of one run
	maxDrafts     = 3
	maxBodySize   = 4000 // whose branches are listed
	maxOffsets    = 40
)

// loop is a goal with variables in place of the state from which some calls start.
type loop struct {
	draft
	state []*term // the new variables that the draft has
	calls []*term // from that state
	steps []step
}

// step is one call that a loop makes of itself: when it does so, and what each variable becomes.
type step struct {
	path *term
	next map[*term]*term
}

// Invariants restates a goal about a call that starts from a particular state, for every state
// that the call reaches. The rest of the goal either speaks of the work still to do, with an
// allowance for the state, or it stays with the first inputs.
//
//	before: size(add-all(xs, Tip)) ≤ length(xs)
//	after:  size(add-all(xs, t)) ≤ length(xs) + size(t)
//
//	before: 0 ≤ n ⇒ loop(n, 0, 1) = fib(n)
//	after:  0 ≤ i ∧ a = fib(n−i) ∧ b = fib(n−i+1) ⇒ loop(i, a, b) = fib(n)
func (g *Generator) Invariants(goal Goal) (conjectures []Conjecture) {
	if goal.Hypotheses = nil; g.And(goal.facts()...).Size > maxGoalSize {
		return nil
	}
	starts := func(call *term) bool {
		return rewrite.IsRecursive(call) && slices.ContainsFunc(g.Rules.Recursion(call.Func).Accumulating, func(i int) bool { return !arbitrary(call.Args[i]) })
	}
	facts, end := goal.facts(), g.Steps+2*maxProposalSteps
	if rewrite.Has(starts, facts...) {
		facts = g.prune(draft{facts: facts}, goal).facts
	}
	for _, call := range rewrite.Find(starts, facts...) {
		for _, fromStart := range []bool{false, true} {
			l := g.loopOf(facts, call, fromStart)
			t := g.run(l, rewrite.Filter(goal.Given, func(fact *term) bool { return slices.Contains(l.facts, fact) }), facts)
			candidates, drafts := sync.OnceValue(func() []*term { return g.candidates(l, t, facts) }), []draft{l.draft}
			if !fromStart {
				drafts = append(drafts, g.offsets(l)...)
			}
			for _, d := range rewrite.First(maxDrafts, rewrite.Filter(drafts, t.refutes)) {
				if g.Steps > end {
					return distinct(conjectures)
				} else if found := t.restrict(d, l.steps, candidates); found != nil {
					conjectures = append(conjectures, found...)
					break
				}
			}
		}
	}
	return distinct(conjectures)
}

// arbitrary reports whether t is a variable, or a record of them.
func arbitrary(t *term) bool {
	return rewrite.IsVar(t) || t.Op == logic.Construct && len(t.Sort.Ctors) == 1 && len(rewrite.Filter(t.Args, arbitrary)) == len(t.Args)
}

// loopOf frees the state of call, and of the calls that go through the same data beside it. If
// fromStart is set, the arguments that are variables already are part of the state too.
func (g *Generator) loopOf(facts []*term, call *term, fromStart bool) loop {
	l, with := loop{draft: draft{actual: map[*term]*term{}}}, map[*term]*term{}
	data := func(t *term) []*term {
		return logic.Map(g.Rules.Recursion(t.Func).Descending, func(i int) *term { return t.Args[i] })
	}
	names := map[*term]*term{} // of the arguments; the calls share one for their data
	for _, c := range rewrite.Unique(append([]*term{call}, rewrite.Find(rewrite.IsRecursive, facts...)...)) {
		recursion := g.Rules.Recursion(c.Func)
		if c != call && (len(data(c)) == 0 || !slices.Equal(data(c), data(call)) || len(recursion.Accumulating) == 0 || len(c.Func.Sites) != len(call.Func.Sites)) {
			continue
		}
		freed, running := c, c // as the draft has it, and with a variable for all that changes
		for _, i := range slices.Concat(recursion.Accumulating, recursion.Descending) {
			arg, descends := c.Args[i], slices.Contains(recursion.Descending, i)
			if arbitrary(arg) && !fromStart {
				continue
			} else if !descends || names[arg] == nil {
				names[arg] = g.spread(arg, l.actual)
			}
			if running = g.withArg(running, i, names[arg]); fromStart || !descends {
				freed, l.state = g.withArg(freed, i, names[arg]), append(l.state, rewrite.Vars(names[arg])...)
			}
		}
		with[c], l.calls = freed, append(l.calls, freed)
		for k, site := range c.Func.Sites {
			if c == call {
				l.steps = append(l.steps, step{g.Subst(g.And(rewrite.Filter(site.Path, func(*term) bool { return !site.InLambda })...), running.Args), map[*term]*term{}})
			}
			for i := 0; i < len(site.Args) && !site.InLambda; i++ {
				g.assign(l.steps[k].next, running.Args[i], g.Subst(site.Args[i], running.Args))
			}
		}
	}
	// Other calls on related data start from the same state, give or take a constant.
	for _, c := range rewrite.Find(func(t *term) bool { return t.Head == call.Head && with[t] == nil && !fromStart }, facts...) {
		for _, i := range g.Rules.Recursion(c.Func).Accumulating {
			start, v := call.Args[i], with[call].Args[i]
			if v.Sort.Numeric() && start.Value && c.Args[i].Value {
				v = g.Add(v, g.Sub(c.Args[i], start))
			} else if c.Args[i] != start {
				continue
			}
			if shared := rewrite.Vars(data(call)...); len(shared) > 0 && rewrite.Contains(c, shared[0]) {
				with[c] = g.withArg(cmp.Or(with[c], c), i, v)
			}
		}
	}
	l.facts, l.state = logic.Map(facts, rewrite.Replacer(g.Theory, with)), rewrite.Unique(l.state)
	return l
}

// spread returns a new variable that stands for value, or a record of them.
func (g *Generator) spread(value *term, actual map[*term]*term) *term {
	if ctors := value.Sort.Ctors; len(ctors) == 1 && !value.Sort.Recursive() {
		return g.Construct(ctors[0], logic.Map(g.Fields(ctors[0], value), func(field *term) *term { return g.spread(field, actual) })...)
	}
	v := g.fresh(value.Sort)
	actual[v] = value
	return v
}

// assign notes what each variable of a state is, if the whole is value.
func (g *Generator) assign(next map[*term]*term, state, value *term) {
	if rewrite.IsVar(state) && state != value {
		next[state] = value
	}
	for i := 0; state.Op == logic.Construct && len(state.Sort.Ctors) == 1 && i < len(state.Args); i++ {
		g.assign(next, state.Args[i], g.Fields(state.Ctor, value)[i])
	}
}

// atState returns t with the state in place of the results of the loop's calls, in each way that it
// can: as the state stands, or as the result is made from it where the loop ends.
func (g *Generator) atState(l loop, t *term) []*term {
	all := []*term{t}
	for _, call := range l.calls {
		results := rewrite.Unique(append(exits(g.Subst(call.Func.Body, call.Args), call.Func), rewrite.OfSort(call.Sort, call.Args)...))
		all = slices.Concat(logic.Map(rewrite.First(4, results), func(result *term) []*term {
			return logic.Map(rewrite.First(4, all), rewrite.Replacer(g.Theory, map[*term]*term{call: result}))
		})...)
	}
	return all
}

// exits lists the branches of a body that do not call f.
func exits(body *term, f *logic.Func) []*term {
	if body.Op == logic.Ite && body.Size < maxBodySize {
		return append(exits(body.Args[1], f), exits(body.Args[2], f)...)
	} else if rewrite.Has(func(t *term) bool { return t.Func == f }, body) {
		return nil
	}
	return []*term{body}
}

// run returns the states of some runs of the loop, from inputs to the facts that meet the premises.
func (g *Generator) run(l loop, premises, facts []*term) *table {
	t := &table{Generator: g, premises: premises}
	for i, env := range g.tableOf(loopRuns, premises, rewrite.Vars(facts...)).envs {
		if i%3 == 0 && len(l.calls) > 0 { // Few short inputs take a loop far.
			env = g.Enlarge(rewrite.Replacer(g.Theory, l.actual)(l.calls[0]), g.And(premises...), env)
		}
		for n, next := 0, l.actual; n < maxLoopStates && next != nil; n++ {
			before := env
			env = maps.Clone(env)
			for _, v := range slices.SortedFunc(maps.Keys(next), func(a, b *term) int { return a.ID - b.ID }) {
				env[v] = g.Eval(next[v], before)
			}
			taken := rewrite.Filter(l.steps, func(s step) bool { return len(s.next) > 0 && g.Eval(s.path, env) == g.True })
			if t.envs, next = append(t.envs, env), nil; len(taken) > 0 {
				next = taken[g.Random.IntN(len(taken))].next
			}
		}
	}
	return t
}

// offsets returns the loop's draft with one comparison, dividend or result moved by how far some
// reading of the state has risen since the start.
//
//	before: count(xs, acc) ≤ length(xs), where acc was 0
//	after:  count(xs, acc) − acc ≤ length(xs)
func (g *Generator) offsets(l loop) (drafts []draft) {
	numbers := rewrite.Filter(g.readings(l.state, nil), func(t *term) bool { return t.Sort == g.Int && t.Op != logic.Select })
	for i, x := range slices.Clone(rewrite.First(maxSummands, numbers)) {
		numbers = append(numbers, logic.Map(numbers[:i], func(y *term) *term { return g.Add(x, y) })...)
	}
	places := rewrite.Find(func(t *term) bool { return compares(t) || isResult(t) && t.Sort.Numeric() && l.mentions(t) }, l.facts...)
	own := slices.Concat(logic.Map(rewrite.Filter(places, compares), func(t *term) []*term { return g.atState(l, t.Args[0]) })...)
	for _, n := range rewrite.First(maxOffsets, rewrite.Filter(rewrite.Unique(append(own, numbers...)), l.mentions)) {
		first, _ := g.Rules.NewContext().Simplify(rewrite.Replacer(g.Theory, l.actual)(n))
		now, _ := g.Rules.NewContext().Simplify(n)
		for _, t := range places {
			for _, by := range []*term{g.Sub(first, now), g.Sub(now, first)} {
				if compares(t) && t.Args[0].Sort == by.Sort {
					drafts = append(drafts, l.with(g, t, g.withArg(t, 0, g.Add(t.Args[0], by))))
				} else if !compares(t) && t.Sort == by.Sort {
					drafts = append(drafts, l.with(g, t, g.Add(t, by)))
				}
			}
		}
	}
	// Or the goal holds unless all that it reads from the result is as it was in the state.
	read := rewrite.Find(func(t *term) bool { return t.Op == logic.Select && slices.Contains(l.calls, t.Args[0]) }, l.facts...)
	same := logic.Map(read, func(t *term) *term { return g.Eq(t, append(g.atState(l, t), t)[0]) })
	return append(drafts, draft{append([]*term{g.Not(g.And(same...))}, l.facts...), l.actual})
}

func compares(t *term) bool {
	return t.Op == logic.Le || t.Op == logic.Eq && t.Args[0].Sort.Numeric() || t.Op == logic.Rem
}

func (l loop) mentions(t *term) bool {
	return rewrite.Has(func(v *term) bool { return slices.Contains(l.state, v) }, t)
}

// candidates lists claims that hold in all states of the table, the likeliest invariants first:
// the goal said of the state, and how the readings of the state relate to those in the goal.
func (g *Generator) candidates(l loop, t *table, facts []*term) []*term {
	conclusion, inputs, toState := g.Not(g.And(rewrite.Filter(l.facts, l.mentions)...)), rewrite.Vars(facts...), map[*term]*term{}
	terms := g.readings(l.state, slices.Concat(inputs, l.state, closuresOf(g.And(facts...)), g.closures, g.criteria))
	for _, v := range l.state {
		if start := l.actual[v]; rewrite.IsVar(start) {
			toState[start] = v
		}
		if v.Sort.Comparable() {
			terms = append(terms, g.Eq(v, l.actual[v]), l.actual[v])
		}
		if v.Sort == g.Int && l.actual[v].Open {
			terms = append(terms, g.Le(g.Small(g.Int, 0), v))
		}
	}
	said := g.atState(l, conclusion)
	terms = slices.Concat(rewrite.Find(func(t *term) bool {
		runs := func(t *term) bool {
			return slices.ContainsFunc(l.calls, func(call *term) bool { return call.Func == t.Func })
		}
		return isScalar(t) && (isResult(t) || t.Op == logic.Le || t.Op == logic.Eq || t.Op == logic.Is) && !rewrite.Has(runs, t)
	}, slices.Concat(said, l.facts, logic.Map(facts, rewrite.Replacer(g.Theory, toState)))...), terms, inputs)
	likely := rewrite.Filter(append(said, g.ofProgress(l, conclusion, inputs)...), t.holds)
	return rewrite.Filter(rewrite.Unique(append(likely, t.relations(rewrite.Filter(terms, l.mentions), terms, true)...)), l.mentions)
}

// ofProgress says each part of the conclusion of the work done so far. It has the state, give or take
// one, for the result, and in an equation perhaps a counter for an input.
//
//	before: loop(n, 0, 1) = fib(n), with the state i, a, b
//	after:  a = fib(n − i), b = fib(n − i + 1), …
func (g *Generator) ofProgress(l loop, conclusion *term, inputs []*term) (claims []*term) {
	near := func(t *term) []*term { return []*term{t, g.Sub(t, g.Small(g.Int, 1)), g.Add(t, g.Small(g.Int, 1))} }
	counters := rewrite.OfSort(g.Int, l.state)
	for _, part := range slices.Concat(logic.Map(g.atState(l, conclusion), rewrite.Conjuncts)...) {
		for _, counter := range counters {
			claims = append(claims, logic.Map(near(counter), func(to *term) *term { return rewrite.Replace(g.Theory, part, counter, to) })...)
			for _, limit := range rewrite.Filter(inputs, func(v *term) bool { return v.Sort == g.Int && part.Op == logic.Eq }) {
				for _, done := range slices.Concat(near(counter), near(g.Sub(l.actual[counter], counter))) {
					claims = append(claims, rewrite.Replace(g.Theory, part, limit, done))
				}
			}
		}
	}
	return claims
}
