package induct

import (
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/conjecture"
	"oath/store/internal/verify/search/rewrite"
)

// maxFreeDepth is how many claims may be open when a smaller task gets more depth than is left.
const maxFreeDepth = 2

func (q *sequent) goal() conjecture.Goal {
	hypotheses := rewrite.Filter(q.terms(hypothesis), func(t *term) bool { return !rewrite.Has(rewrite.IsRank, t) })
	return conjecture.Goal{Given: q.terms(given), Hypotheses: hypotheses, Denied: q.terms(denied)}
}

// discover conjectures lemmas that may refute q, and proves them.
func (a *attempt) discover(q *sequent, depth int) (*reason, bool) {
	goal := q.goal()
	if a.generator.Possible(goal) {
		a.nodes = 0 // the claim is false
		return nil, false
	}
	if last := len(goal.Hypotheses) - 1; last >= 0 && a.generator.Implied(goal.Given, a.Not(a.And(goal.Hypotheses...))) {
		// The case is one in which the premise of a hypothesis fails, so that premise is the task.
		goal.Hypotheses, goal.Denied = goal.Hypotheses[:last], goal.Hypotheses[last:]
	}
	for _, try := range a.stages(q, goal, depth) {
		switch why, v := try(); {
		case v == refuted:
			return why, true
		case v == rewritten && q.whole:
			return a.discoverWhole(q.with(), depth)
		case v == rewritten:
			return a.solve(q.with(), depth)
		}
	}
	return nil, false
}

// promising returns the generalisations of q that are worth an induction of their own. One that
// is only a larger case of the claim being proven would get stuck at a still larger one.
func (a *attempt) promising(q *sequent, all []conjecture.Conjecture) []conjecture.Conjecture {
	return rewrite.Filter(all, func(g conjecture.Conjecture) bool {
		abstracts := rewrite.Has(rewrite.IsCall, g.Args...) || len(rewrite.Unique(g.Args)) < len(g.Args)
		if q.whole {
			return abstracts || g.Claim.Size < a.Not(a.And(q.terms(given, denied)...)).Size
		}
		return g.Claim.Size <= a.lemma.Claim.Size || len(q.goal().Hypotheses) == 0 || a.lacksFunction(g) ||
			abstracts && (a.onGoal() || g.Claim.Size <= 2*a.lemma.Claim.Size)
	})
}

// lacksFunction reports whether a conjecture does without a recursive function of the claim being proven.
func (a *attempt) lacksFunction(g conjecture.Conjecture) bool {
	return rewrite.Has(func(call *term) bool {
		return rewrite.IsRecursive(call) && !rewrite.Has(func(t *term) bool { return t.Func == call.Func }, g.Claim)
	}, a.active[len(a.active)-1])
}

// generaliseStep tries the step of an induction as a lemma, before its cases hide that, unless they are easy.
func (a *attempt) generaliseStep(q *sequent) (*reason, bool) {
	if len(q.terms(hypothesis)) == 0 {
		return nil, false
	} else if why, ok := a.retry(q); ok {
		return why, true
	}
	promising := a.promising(q, a.generator.Fuzzed(a.generator.Generalisations, q.goal()))
	short := rewrite.Filter(promising, func(g conjecture.Conjecture) bool { return g.Claim.Size <= 4*a.lemma.Claim.Size })
	why, v := a.tryConjectures(q, rewrite.First(2, short), 1)
	return why, v == refuted
}

// stages lists the kinds of lemma to try for q, in order. General laws come
// early, as they also serve other cases.
func (a *attempt) stages(q *sequent, goal conjecture.Goal, depth int) []stage {
	g := a.generator
	laws := func(least, most int) stage {
		return func() (*reason, verdict) { return a.tryLaws(q, g.Patterns(goal, least, most), depth) }
	}
	// try gives each conjecture of the goal itself so many times the steps of a lemma.
	try := func(depth, times int, propose func(conjecture.Goal) []conjecture.Conjecture) stage {
		return func() (*reason, verdict) {
			if a.onGoal() {
				defer a.allowing(times)()
			}
			return a.tryConjectures(q, g.Fuzzed(propose, goal), depth)
		}
	}
	all := g.Fuzzed(g.Generalisations, goal)
	general := try(depth, 1, func(conjecture.Goal) []conjecture.Conjecture { return a.promising(q, all) })
	if q.whole {
		// A restatement has as many cases as the claim and is seldom easier, so it gets the claim's own depth.
		corollary := func(goal conjecture.Goal) []conjecture.Conjecture {
			return g.Corollaries(goal, logic.Map(a.instances(q, q.all()), termOf))
		}
		stages := []stage{try(depth+1, 1, corollary), try(1, 8, g.Strengthenings), try(depth+1, 4, g.Invariants), try(depth+1, 4, g.Conditionals), laws(1, 2), general}
		if len(goal.Given) == 0 && rewrite.Has(countsFromConstant, goal.Denied...) { // Its law may need a count that is not negative.
			stages = append(stages, try(depth+1, 1, g.PremisedLaws))
		}
		return stages
	}
	easy := 1 // A smaller task may have a lemma of its own at any depth.
	if len(all) > 0 && a.lacksFunction(all[0]) && len(a.active) <= maxFreeDepth {
		easy++
	}
	early := []stage{
		try(depth+1, 1, func(conjecture.Goal) []conjecture.Conjecture { return a.unmetPremises(q, goal) }),
		try(easy, 1, func(conjecture.Goal) []conjecture.Conjecture { return rewrite.First(1, all) }),
		laws(1, 2), general, try(depth, 1, g.Bounds),
	}
	late, conditional := []stage{try(depth, 1, g.Invariants), try(depth, 1, g.PremisedLaws), laws(3, 4)}, []stage{try(depth, 1, g.Conditionals)}
	if a.onGoal() {
		return slices.Concat(early, conditional, late)
	}
	return slices.Concat(early, late, conditional) // Its new premises are tasks of their own, for which a lemma has few steps.
}

func countsFromConstant(t *term) bool {
	return rewrite.IsRecursive(t) && slices.ContainsFunc(t.Args, func(arg *term) bool { return arg.Op == logic.Number })
}

// stage tries one kind of lemma.
type stage func() (*reason, verdict)

// verdict is what a stage did to a sequent.
type verdict uint8

const (
	unchanged verdict = iota
	rewritten
	refuted
)

// rewrites reports whether the rules known now simplify q's own facts.
func (a *attempt) rewrites(q *sequent) bool {
	again := q.with()
	a.normalise(again)
	return !slices.Equal(q.terms(given, hypothesis, denied), again.terms(given, hypothesis, denied))
}

// retry refutes q with the lemmas known now. Its cases do not count against the attempt.
func (a *attempt) retry(q *sequent, more ...fact) (why *reason, ok bool) {
	defer func(nodes int) { a.nodes = nodes }(a.nodes)
	a.nodes = lemmaNodes
	again := q.with(more...)
	again.speculative, again.whole = max(again.speculative, maxSpeculative-2), false
	a.tryWithin(4*a.splitSteps, func() { why, ok = a.solve(again, 0) })
	return why, ok
}

// unmetPremises works backward from the lemmas that would refute q, but for a premise.
//
//	before: sorted(insert(x, f(xs))), with the lemma sorted(ys) ⇒ sorted(insert(x, ys))
//	after:  sorted(f(xs))
func (a *attempt) unmetPremises(q *sequent, goal conjecture.Goal) (needs []conjecture.Conjecture) {
	for _, t := range q.terms(instance) {
		atom, _ := rewrite.Atom(t)
		if (rewrite.IsCall(atom) || atom.Op == logic.And) && a.generator.Implied(slices.Concat(goal.Given, goal.Hypotheses), a.Not(t)) {
			needs = append(needs, a.generator.Need(goal, a.Not(t)))
		}
	}
	return needs
}

// tryLaws proves laws about patterns of calls in q, until one refutes or rewrites it.
func (a *attempt) tryLaws(q *sequent, patterns []*term, depth int) (*reason, verdict) {
	for _, pattern := range patterns {
		for _, law := range a.lawsOf(pattern) {
			if l := a.proveLaw(q, law, depth-1); l != nil {
				a.Learn(l)
				if why, ok := a.retry(q); ok {
					return why, refuted
				} else if a.rewrites(q) {
					return nil, rewritten
				}
			}
		}
	}
	return nil, unchanged
}

// proveLaw goes to the full depth only for a law that would refute q.
func (a *attempt) proveLaw(q *sequent, law conjecture.Conjecture, depth int) *lemma {
	p := a.prepare(&lemma{Claim: law.Claim, Vars: law.Vars})
	if p == nil || !a.generator.PassesFuzzing(law) {
		return nil
	}
	if l := a.Prove(law.Claim, law.Vars, 0); l != nil || depth == 0 {
		return l
	}
	helps, known := false, a.known
	a.Suppose(p.lemma, func() {
		defer func() { a.known = known }()
		a.known = append(slices.Clip(known), p)
		_, helps = a.retry(q)
	})
	if !helps {
		depth--
	}
	return a.proveByDepth(law, depth)
}

func (a *attempt) proveByDepth(g conjecture.Conjecture, depth int) (l *lemma) {
	for d := 0; d <= depth && l == nil; d++ {
		l = a.Prove(g.Claim, g.Vars, d)
	}
	return l
}

// tryConjectures proves one of the conjectures and uses it at its intended values.
func (a *attempt) tryConjectures(q *sequent, conjectures []conjecture.Conjecture, depth int) (*reason, verdict) {
	for d := range depth {
		for _, g := range conjectures {
			l := a.Prove(g.Claim, g.Vars, d)
			if l == nil {
				continue
			}
			why, ok := a.apply(q, l, g, depth)
			if a.Learn(l); ok {
				return why, refuted
			}
		}
	}
	return nil, unchanged
}

// apply refutes q by a lemma at its intended values, once its premises there are proven as lemmas too.
func (a *attempt) apply(q *sequent, l *lemma, g conjecture.Conjecture, depth int) (*reason, bool) {
	use := func(l *lemma, args []*term) fact {
		return fact{a.Subst(l.Claim, args), instance, &reason{Use: l, Args: args}}
	}
	uses := []fact{use(l, g.Args)}
	if why, ok := a.refute(q.with(uses...)); ok {
		return why, true
	} else if why, ok := a.retry(q, uses...); ok || g.Condition == nil {
		return why, ok
	} else if _, helps := a.retry(q, uses[0], fact{g.Condition, given, nil}); !helps {
		return nil, false
	}
	for _, part := range rewrite.Conjuncts(g.Condition) {
		need := a.generator.Need(q.goal(), part)
		if l = a.proveByDepth(need, depth); l == nil {
			return nil, false
		}
		uses = append(uses, use(l, need.Args))
	}
	return a.retry(q, uses...)
}
