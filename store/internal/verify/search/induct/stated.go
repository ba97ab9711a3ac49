package induct

import (
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/rewrite"
)

const (
	statedSteps  = 100_000
	statedEffort = 20_000
	statedLevels = 2 // of nonrecursive calls that are unfolded
)

// ByInstances returns a proof of the claim from instances of the lemmas as they are
// stated, or nil. It simplifies nothing, so the bodies of the functions that the lemmas
// describe stay out of the query, however hard their arithmetic is.
//
//	lemmas: valid(decode n), encode(decode n) = n, and encode is injective on valid values
//	claim:  valid(t) ⇒ decode(encode t) = t
func (s *Session) ByInstances(claim *term, vars []*term, lemmas []*lemma) (proven *lemma) {
	a := s.newAttempt(claim, vars, plan{})
	facts, unfolded := []fact{{s.Not(claim), denied, nil}}, []*term{claim}
	s.tryWithin(statedSteps, func() {
		for level := 0; level <= statedLevels && proven == nil && len(lemmas) > 0; level++ {
			for range matchRounds {
				facts = s.withStatedInstances(facts, lemmas)
			}
			if slices.ContainsFunc(facts, func(f fact) bool { return f.why != nil && f.why.Use != nil }) && !rewrite.Has(isFloat, logic.Map(facts, termOf)...) {
				if why, ok := needed(facts, a.Ask(logic.Question{Optional: logic.Map(facts, termOf), OpaqueQuotients: true, OpaqueProducts: true, Effort: statedEffort})); ok {
					proven = a.conclude(why)
				}
			}
			calls := rewrite.Find(func(t *term) bool { return rewrite.IsCall(t) && !rewrite.IsRecursive(t) }, unfolded...)
			unfolded = nil
			for _, call := range calls {
				body, _ := s.Expand(call)
				facts, unfolded = append(facts, fact{s.Unfold(call), instance, &reason{Unfold: call}}), append(unfolded, body)
			}
		}
	})
	return proven
}

// withStatedInstances adds the instances of the lemmas, the latest first, whose calls
// match those in the facts.
func (s *Session) withStatedInstances(facts []fact, lemmas []*lemma) []fact {
	m := s.newMatcher(rewrite.Find(rewrite.IsCall, logic.Map(facts, termOf)...))
	for _, l := range slices.Backward(lemmas) {
		for _, b := range m.bindings(l, preferWhole(triggersOf(l.Claim), l.Claim)) {
			t := s.Subst(l.Claim, b)
			if len(facts) < maxInstances && !s.OutOfSteps() && !slices.ContainsFunc(facts, func(f fact) bool { return f.term == t }) {
				facts = append(facts, fact{t, instance, &reason{Use: l, Args: b}})
			}
		}
	}
	return facts
}
