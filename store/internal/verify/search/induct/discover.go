package induct

import (
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/conjecture"
	"oath/store/internal/verify/search/rewrite"
)

// discover conjectures lemmas that may refute q, and proves them.
func (a *attempt) discover(q *sequent, depth int) (*reason, bool) {
	goal := conjecture.Goal{Given: q.terms(given), Denied: q.terms(denied), Hypotheses: rewrite.Filter(q.terms(hypothesis), func(t *term) bool {
		return !rewrite.Has(rewrite.IsRank, t)
	})}
	if a.generator.Possible(goal) {
		a.nodes = 0 // the claim is false
		return nil, false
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

// promising reports whether a generalisation is worth an induction of its own. One that
// is only a larger case of the claim being proven would get stuck at a still larger one.
func (a *attempt) promising(g conjecture.Conjecture, goal conjecture.Goal, whole bool) bool {
	abstracts := rewrite.Has(rewrite.IsCall, g.Args...) || len(rewrite.Unique(g.Args)) < len(g.Args)
	if whole {
		return abstracts || g.Claim.Size < a.Not(a.And(slices.Concat(goal.Given, goal.Denied)...)).Size
	}
	lacks := func(call *term) bool {
		return rewrite.IsRecursive(call) && !rewrite.Has(func(t *term) bool { return t.Func == call.Func }, g.Claim)
	}
	return g.Claim.Size <= a.lemma.Claim.Size || len(goal.Hypotheses) == 0 || rewrite.Has(lacks, a.lemma.Claim) ||
		abstracts && (a.onGoal() || g.Claim.Size <= 2*a.lemma.Claim.Size)
}

// tryGeneralisations tries the promising ones, and the smallest of all if it has
// an easy proof.
func (a *attempt) tryGeneralisations(q *sequent, goal conjecture.Goal, depth int) (*reason, verdict) {
	all := a.generator.Fuzzed(a.generator.Generalisations, goal)
	promising := rewrite.Filter(all, func(g conjecture.Conjecture) bool { return a.promising(g, goal, q.whole) })
	if len(all) > 0 && !q.whole && !a.promising(all[0], goal, false) {
		if why, v := a.tryConjectures(q, all[:1], 1); v == refuted {
			return why, v
		}
	}
	return a.tryConjectures(q, promising, depth)
}

// stages lists the kinds of lemma to try for q, in order. General laws usually
// come first, as they also serve other cases.
func (a *attempt) stages(q *sequent, goal conjecture.Goal, depth int) []stage {
	laws := func(least, most int) stage {
		return func() (*reason, verdict) { return a.tryLaws(q, a.generator.Patterns(goal, least, most), depth) }
	}
	conjectures := func(propose func(conjecture.Goal) []conjecture.Conjecture) stage {
		return func() (*reason, verdict) { return a.tryConjectures(q, a.generator.Fuzzed(propose, goal), depth) }
	}
	general := func() (*reason, verdict) { return a.tryGeneralisations(q, goal, depth) }
	bound, invariant, conditional := conjectures(a.generator.Bounds), conjectures(a.generator.Invariants), conjectures(a.generator.Conditionals)
	premised := conjectures(a.generator.PremisedLaws)
	cheap, costly := []stage{laws(1, 2), bound, general, invariant}, []stage{premised, laws(3, 4), conditional}
	if a.Narrow {
		cheap, costly = []stage{general, invariant, laws(1, 2), bound}, []stage{conditional, premised, laws(3, 4)}
	}
	switch {
	case !q.whole:
		return slices.Concat([]stage{func() (*reason, verdict) { return a.tryPremises(q, goal, depth) }}, cheap, costly)
	case dividesInArgument(goal.Denied...): // perhaps only since a call was unfolded, so the claim is taken as it was stated
		stated := conjecture.Goal{Denied: []*term{a.Not(a.lemma.Claim)}}
		return []stage{laws(1, 2), func() (*reason, verdict) { return a.tryStronger(q, stated, 8, a.generator.Strengthenings) }}
	}
	// A restatement of the claim is seldom easier, so it gets the claim's own depth.
	restated := func() (*reason, verdict) {
		return a.tryConjectures(q, a.generator.Fuzzed(a.generator.Restatements, goal), depth+1)
	}
	strengthened := func() (*reason, verdict) { return a.tryStronger(q, goal, 8, a.generator.Strengthenings) }
	restatedSimply := func() (*reason, verdict) { return a.tryStronger(q, goal, 4, a.generator.Restatements) }
	return append([]stage{strengthened, restatedSimply, restated}, cheap...)
}

// tryStronger tries claims that have as many cases as the goal, with some times the steps of a lemma.
func (a *attempt) tryStronger(q *sequent, goal conjecture.Goal, times int, propose func(conjecture.Goal) []conjecture.Conjecture) (*reason, verdict) {
	if !a.onGoal() {
		return nil, unchanged
	}
	defer a.allowing(times)()
	return a.tryConjectures(q, a.generator.Fuzzed(propose, goal), 1)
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

// tryPremises works backward from a lemma that would give the conclusion: the premises
// of the lemma that q does not meet become the goal.
//
//	before: sorted(insert(x, f(xs))), with the lemma sorted(ys) ⇒ sorted(insert(x, ys))
//	after:  sorted(f(xs))
func (a *attempt) tryPremises(q *sequent, goal conjecture.Goal, depth int) (*reason, verdict) {
	known := slices.Concat(goal.Given, goal.Hypotheses)
	for _, f := range q.facts {
		atom, _ := rewrite.Atom(f.term)
		if f.role != instance || q.cuts > 0 || !rewrite.IsCall(atom) && atom.Op != logic.And || rewrite.Has(rewrite.IsRank, atom) {
			continue
		}
		if a.generator.Implied(known, a.Not(f.term)) {
			if why, ok := a.solve(q.denying(fact{f.term, denied, f.why}), depth); ok {
				return why, refuted
			}
		}
	}
	return nil, unchanged
}

// tryLaws proves laws about patterns of calls in q, until one refutes or rewrites it.
func (a *attempt) tryLaws(q *sequent, patterns []*term, depth int) (*reason, verdict) {
	for _, pattern := range patterns {
		for _, law := range a.lawsOf(pattern) {
			if a.proven[law.Claim] != nil {
				continue
			}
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
	if atom, _ := rewrite.Atom(law.Claim); atom.Op == logic.Le && a.follows(law) {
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

// follows reports whether the known lemmas give a law at once. Learning it would
// only add instances to every case.
func (s *Session) follows(law conjecture.Conjecture) bool {
	defer s.enterLemma()()
	direct := s.newAttempt(law.Claim, law.Vars, plan{})
	return direct.try(0, direct.withoutSplitting) != nil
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
			known := a.proven[g.Claim] != nil
			if g.Condition != nil && q.cuts > 0 {
				continue
			}
			l := a.Prove(g.Claim, g.Vars, d)
			if l == nil {
				continue
			}
			why, ok := a.apply(q, l, g, depth)
			if !known {
				a.Learn(l)
			}
			if ok {
				return why, refuted
			}
		}
	}
	return nil, unchanged
}

func (a *attempt) apply(q *sequent, l *lemma, g conjecture.Conjecture, depth int) (*reason, bool) {
	use := fact{a.Subst(l.Claim, g.Args), instance, &reason{Use: l, Args: g.Args}}
	if g.Condition == nil {
		if why, ok := a.refute(q.with(use)); ok {
			return why, true
		}
		return a.retry(q, use)
	}
	granted, ok := a.retry(q, use, fact{g.Condition, given, nil})
	if !ok {
		return nil, false
	}
	why, ok := a.solve(q.denying(fact{a.Not(g.Condition), denied, nil}), depth)
	return rewrite.Join(granted, why), ok
}
