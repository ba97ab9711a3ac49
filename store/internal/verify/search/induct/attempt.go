package induct

import (
	"cmp"
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/rewrite"
)

const (
	maxForced                = 3 // splits that an induction calls for
	maxSpeculative           = 4 // splits on the chance that they help, one inside another
	maxSpeculativeWithLemmas = 2 // of those, below which lemmas are still conjectured
	stepsPerNode             = 5000
	matchRounds              = 3
)

// attempt is one try at a claim, by one induction or by none.
type attempt struct {
	*Session
	plan
	lemma      *lemma
	triggers   []*term
	places     map[*term]*term // the field that each new variable names
	generation map[*term]int   // how many splits each lies below the claim's
	nodes      int             // how many more cases may be visited
	hinted     bool            // it follows the Steering
	stands     []*term         // what the claim's variables stand for in the one it was simplified from
}

func (s *Session) newAttempt(claim *term, vars []*term, p plan) *attempt {
	a := &attempt{
		Session: s, plan: p, lemma: &lemma{Claim: claim, Vars: vars}, triggers: triggersOf(claim),
		places: map[*term]*term{}, generation: map[*term]int{}, stands: vars,
	}
	if p.measure != nil {
		a.lemma.Measure = []*term{p.measure}
	}
	return a
}

func (a *attempt) root() *sequent {
	q := &sequent{facts: []fact{{a.Not(a.lemma.Claim), denied, nil}}}
	q.facts = append(q.facts, a.named()...)
	for _, v := range a.lemma.Vars {
		if len(v.Sort.Ctors) == 1 && !v.Sort.Recursive() {
			q.bindings = append(q.bindings, binding{v, a.instantiate(v.Sort.Ctors[0], v), nil})
		}
	}
	if a.measure != nil && rewrite.IsRank(a.measure) {
		q.facts = append(q.facts, fact{a.Unfold(a.measure), instance, &reason{Unfold: a.measure}})
	}
	return q
}

// run returns the proven lemma, or nil.
func (a *attempt) run(depth int) *lemma {
	return a.try(depth, func(q *sequent) (*reason, bool) { return a.solve(q, depth) })
}

func (a *attempt) withoutSplitting(q *sequent) (*reason, bool) {
	if why, ok := a.normalise(q); ok {
		return why, true
	}
	if tables := a.tabulated(q); tables != nil {
		// A lemma that states the goal saves all that arithmetic.
		if why, ok := a.normalise(q.with(a.instances(q, q.terms(given, denied))...)); ok {
			return why, true
		}
		if why, ok := a.refute(tables); ok {
			return why, true
		}
	}
	if why, ok := a.saturate(q); ok {
		return why, true
	}
	return a.refuteByProducts(q)
}

// discoverWhole looks for lemmas about the claim as a whole, before it is split.
func (a *attempt) discoverWhole(q *sequent, depth int) (*reason, bool) {
	q.whole = true
	if why, ok := a.normalise(q); ok {
		return why, true
	}
	if a.nodes--; a.nodes < 0 {
		return nil, false
	}
	return a.discover(q, depth)
}

// try runs refute on the claim with half of the work that is left, or three quarters if
// the plan is the likeliest.
func (a *attempt) try(depth int, refute func(*sequent) (*reason, bool)) (proven *lemma) {
	if a.nodes = lemmaNodes * (1 + 2*depth); a.onGoal() {
		a.nodes = goalNodes * (1 + 2*depth)
	}
	share := a.Left() / 2
	if a.first {
		share += share / 2
	}
	if a.Settle == nil { // the cases of an outline are whole proofs
		share = min(share, a.nodes*stepsPerNode<<(3*depth))
	}
	a.tryWithin(share, func() {
		if why, ok := refute(a.root()); ok {
			proven = a.conclude(why)
		}
	})
	return proven
}

// conclude records why the claim holds, in terms of its own variables.
func (a *attempt) conclude(why *reason) *lemma {
	place := rewrite.Replacer(a.Theory, a.places)
	a.lemma.Why = rewrite.Join(logic.Map(why.Leaves(), func(r *reason) *reason {
		switch {
		case r.Unfold != nil:
			return &reason{Unfold: place(r.Unfold)}
		case r.Product[0] != nil:
			return &reason{Product: [2]*term{place(r.Product[0]), place(r.Product[1])}}
		case r.Use != nil:
			return &reason{Use: r.Use, Args: logic.Map(r.Args, place)}
		}
		return r
	})...)
	return a.lemma
}

// solve refutes q. It may conjecture lemmas if depth is positive.
func (a *attempt) solve(q *sequent, depth int) (*reason, bool) {
	if a.nodes--; a.nodes < 0 {
		return nil, false
	}
	if why, ok := a.normalise(q); ok {
		return why, true
	}
	if cases := a.inductionCases(q); cases != nil {
		q.forced++
		return a.split(q, cases, depth)
	}
	q.forced = maxForced
	if cases := a.hintedCases(q); cases != nil {
		return a.split(q, cases, depth)
	}
	if cases := a.partlyMatched(q); cases != nil {
		return a.split(q, cases, depth)
	}
	if why, ok := a.saturate(q); ok {
		return why, true
	}
	if equation := a.remainder(q); equation != nil {
		return a.split(q, []*term{a.Not(equation), equation}, depth)
	}
	condition := cmp.Or(a.condition(q), dividendCondition(q))
	if condition == nil || !q.multiplied {
		if why, ok := a.refuteByProducts(q); ok {
			return why, true
		}
	}
	if condition != nil && !q.multiplied && depth > 0 {
		if why, ok := a.generaliseStep(q); ok {
			return why, true
		}
	}
	if q.multiplied = true; condition != nil {
		if condition.Op == logic.Is && rewrite.IsRecursive(condition.Args[0]) { // which other constructor it has may not matter
			return a.split(q, []*term{condition, a.Not(condition)}, depth)
		}
		return a.split(q, a.casesOf(condition), depth)
	}
	if a.Settle != nil {
		return a.outline(q)
	}
	return a.solveStuck(q, a.unblock(q), depth)
}

// solveStuck goes on from a sequent that has no obvious next step. It tries the cases with
// no new lemma, then algebra, then new lemmas, and last the cases with new lemmas.
func (a *attempt) solveStuck(q *sequent, cases []*term, depth int) (*reason, bool) {
	further := q.with()
	further.speculative++
	if cases != nil && q.speculative < maxSpeculative {
		cheaply := further.with()
		if depth > 0 {
			cheaply.speculative = max(cheaply.speculative, maxSpeculative-1)
		}
		if why, ok := a.speculate(cheaply, cases, depth); ok {
			return why, true
		}
	}
	if q.speculative == 0 && a.onGoal() {
		if why, ok := a.refuteByAlgebra(q); ok {
			return why, true
		}
	}
	if depth == 0 || a.nodes <= 0 {
		return nil, false
	}
	if why, ok := a.discover(q, depth); ok || cases == nil || q.speculative >= maxSpeculativeWithLemmas {
		return why, ok
	}
	return a.split(further, cases, depth)
}

// speculate splits q on the chance that it helps. A lemma gets few steps for that.
func (a *attempt) speculate(q *sequent, cases []*term, depth int) (why *reason, ok bool) {
	steps := a.splitSteps
	if a.onGoal() {
		steps = a.Left() / (1 + 2*min(depth, 1))
	}
	a.tryWithin(steps, func() { why, ok = a.split(q, cases, 0) })
	return why, ok
}

// split refutes q in each case. One that is refuted without using its case
// settles them all.
func (a *attempt) split(q *sequent, cases []*term, depth int) (*reason, bool) {
	var all []*reason
	for _, assumed := range cases {
		mark := &reason{}
		why, ok := a.solve(q.with(fact{assumed, given, mark}), depth)
		if !ok || !slices.Contains(why.Leaves(), mark) {
			return why, ok
		}
		all = append(all, why)
	}
	return rewrite.Join(all...), true
}

// saturate adds the instances that match q's terms, then those that match the
// new terms, and asks the solver each time.
func (a *attempt) saturate(q *sequent) (*reason, bool) {
	terms := q.terms(given, hypothesis, denied)
	for round := range matchRounds {
		fresh := a.instances(q, terms)
		if round > 0 && len(fresh) == 0 {
			break
		}
		if len(fresh) > 0 {
			q.facts = append(q.facts, fresh...)
			if why, ok := a.normalise(q); ok {
				return why, true
			}
		}
		if why, ok := a.refute(q); ok || len(fresh) == 0 {
			return why, ok
		}
		// After the first round only equations with cases go on, as other instances would multiply.
		terms = q.terms(given, hypothesis, denied)
		for _, t := range (&sequent{facts: fresh}).terms(hypothesis, instance) {
			if round == 0 || t.Op == logic.Eq && rewrite.Has(isIte, t) {
				terms = append(terms, t)
			}
		}
	}
	return nil, false
}
