package induct

import (
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/rewrite"
)

// Steering is what an author has said about how to prove the goal. Its terms are
// in the goal's variables.
type Steering struct {
	// Induct is a variable, or a call whose recursion to follow.
	Induct *term
	// Measure is an Int that the induction lowers.
	Measure *term
	Uses    []Use
	Splits  []*term
	// Measures has, for functions that are not known to be total, an Int in their
	// parameters that their recursion lowers. It serves conjectured lemmas too.
	Measures map[*logic.Func]*term
	// Settle, if set, makes the search an outline. It is given each case that has no
	// obvious next step, as a claim, and returns a proof of it or nil.
	Settle func(claim *term, vars []*term) *lemma
}

// Use is a formula that holds because the lemmas that it calls do.
type Use struct {
	Formula *term
	// Calls has the lemma of each such call, or nil where that is the goal itself.
	Calls map[*term]*lemma
}

// steered tries the goal as the author has said, if they have.
func (s *Session) steered(claim *term, vars []*term, depth int) *lemma {
	if !s.onGoal() || s.Induct == nil && s.Measure == nil && s.Uses == nil && s.Splits == nil {
		return nil
	}
	if l := s.descends(claim, vars); l != nil {
		return l
	}
	simple, why := s.NewContext().Simplify(claim)
	for _, p := range s.steeredPlans(simple) {
		a := s.newAttempt(simple, vars, p)
		a.hinted = true
		if l := a.run(depth); l != nil {
			return &lemma{Claim: claim, Vars: vars, Why: rewrite.Join(why, &reason{Use: l, Args: vars})}
		}
	}
	return nil
}

// descends proves that a function returns, by the author's measure. It unfolds the
// claim just once: a recursion that rises at first could be unfolded for ever.
func (s *Session) descends(claim *term, vars []*term) *lemma {
	measure := s.Measure
	if measure == nil || !rewrite.IsRecursive(claim) || claim.Func.Kind != logic.Defined {
		return nil
	}
	folds := s.Folds
	defer func() { s.Folds = folds }()
	s.Folds = func(f *logic.Func) bool { return f == claim.Func || folds != nil && folds(f) }
	a := s.newAttempt(claim, vars, plan{measure: measure, call: claim, first: true})
	a.hinted = true
	return a.try(0, func(q *sequent) (*reason, bool) {
		q.facts = append(q.facts, fact{s.Unfold(claim), given, &reason{Unfold: claim}})
		return a.solve(q, 0)
	})
}

func (s *Session) steeredPlans(claim *term) []plan {
	on, measure := s.Induct, s.Measure
	switch {
	case measure != nil:
		p := plan{measure: measure, first: true}
		for _, call := range rewrite.Find(rewrite.IsRecursive, claim) {
			if rewrite.Covers(call, measure) && (p.call == nil || call.Func.Partial || call.Func.Kind == logic.Defined) {
				p.call = call
			}
		}
		return []plan{p}
	case on == nil:
	case rewrite.IsVar(on) && on.Sort.Recursive():
		return []plan{{measure: s.Size(on), variable: on, first: true}}
	case rewrite.IsVar(on) && on.Sort == s.Int:
		return []plan{{measure: on, first: true}}
	case rewrite.IsRecursive(on) && s.Measures[on.Func] != nil:
		return []plan{{measure: s.Subst(s.Measures[on.Func], on.Args), call: on, first: true}}
	case rewrite.IsRecursive(on) && !on.Func.Partial:
		return []plan{{measure: s.Rank(on.Func, on.Args...), call: on, first: true}}
	}
	plans := s.plans(claim)
	return append([]plan{{first: len(plans) == 0}}, plans[:min(len(plans), maxPlans)]...)
}

// named returns the facts that the author has named, if this attempt takes hints.
func (a *attempt) named() (facts []fact) {
	for i := 0; a.hinted && i < len(a.Uses); i++ {
		use, claims := a.Uses[i], map[*term]*term{}
		var why []*reason
		for _, call := range logic.Subterms(use.Formula) {
			l, isLemma := use.Calls[call]
			switch {
			case !isLemma:
				continue
			case l != nil:
				claims[call] = a.Subst(l.Claim, call.Args)
			case a.measure != nil:
				l = a.lemma
				claims[call] = a.Implies(a.Below([]*term{a.Subst(a.measure, call.Args)}, l.Measure), a.Subst(l.Claim, call.Args))
			default:
				claims[call] = a.True
				continue
			}
			why = append(why, &reason{Use: l, Args: call.Args})
		}
		facts = append(facts, fact{rewrite.Replacer(a.Theory, claims)(use.Formula), hypothesis, rewrite.Join(why...)})
	}
	return facts
}

// hintedCases returns the cases of the author's next split, or nil.
func (a *attempt) hintedCases(q *sequent) []*term {
	if !a.hinted || q.hints >= len(a.Splits) {
		return nil
	}
	t := a.Splits[q.hints]
	if q.hints++; t.Sort == a.Bool {
		return []*term{t, a.Not(t)}
	} else if len(t.Sort.Ctors) > 0 {
		return a.constructorCases(t)
	}
	return a.hintedCases(q)
}

// numberSeeds starts the hypotheses of an induction on a number alone.
func (a *attempt) numberSeeds() []rewrite.Binding {
	empty := make(rewrite.Binding, len(a.lemma.Vars))
	if !rewrite.IsVar(a.measure) {
		return []rewrite.Binding{empty}
	}
	previous := slices.Clone(empty)
	previous[a.measure.Index] = a.Sub(a.measure, a.Small(a.Int, 1))
	return []rewrite.Binding{previous, empty}
}

// outline ends a case of an outline. Its reason has all that led to the case.
func (a *attempt) outline(q *sequent) (*reason, bool) {
	facts := rewrite.Filter(q.terms(given, hypothesis, denied), func(f *term) bool { return !rewrite.Has(rewrite.IsRank, f) })
	claim, vars, args := rewrite.Renumber(a.Theory, a.Not(a.And(facts...)))
	if a.Stuck != nil {
		return nil, false
	} else if l := a.Settle(claim, vars); l != nil {
		return rewrite.Join(append(logic.Map(q.bindings, func(b binding) *reason { return b.why }), q.reasons(), &reason{Use: l, Args: args})...), true
	}
	a.Stuck, a.Origins = facts, map[*term]*term{}
	for _, v := range args {
		if whole := rewrite.Vars(rewrite.Replacer(a.Theory, a.places)(v))[0]; whole.Sort == v.Sort {
			a.Origins[v] = a.stands[whole.Index]
		}
	}
	return nil, false
}
