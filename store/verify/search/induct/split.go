package induct

import (
	"slices"

	"oath/store/verify/logic"
	"oath/store/verify/search/rewrite"
)

// casesOf returns the ways in which an atom can turn out.
func (a *attempt) casesOf(atom *term) []*term {
	if atom.Op != logic.Is {
		return []*term{atom, a.Not(atom)}
	}
	return a.constructorCases(atom.Args[0])
}

func (a *attempt) constructorCases(t *term) []*term {
	return logic.Map(t.Sort.Ctors, func(c *logic.Ctor) *term { return a.Is(c, t) })
}

// inductionCases returns the next split that the plan calls for, or nil.
func (a *attempt) inductionCases(q *sequent) []*term {
	switch {
	case q.forced >= maxForced:
	case a.variable != nil && len(a.variable.Sort.Ctors) > 1:
		if v, _ := q.context.Simplify(a.variable); rewrite.IsVar(v) && q.forced == 0 {
			return a.constructorCases(v)
		}
	case a.call != nil:
		if atom, _ := innermostBlocker(q.context, a.Rebuild(a.call, q.current)); atom != nil {
			return a.casesOf(atom)
		}
	}
	return nil
}

// current returns what t comes to in q.
func (q *sequent) current(t *term) *term {
	t, _ = q.context.Simplify(t)
	return t
}

func isCompound(t *term) bool {
	return t.Op == logic.Not || t.Op == logic.And || t.Op == logic.Ite ||
		t.Op == logic.Eq && t.Args[0].Sort.Kind == logic.BoolSort
}

// firstAtom returns the first thing that a formula asks.
func firstAtom(t *term) *term {
	if isCompound(t) {
		return firstAtom(t.Args[0])
	}
	if inner := rewrite.Find(isIte, t); len(inner) > 0 {
		return firstAtom(inner[0].Args[0])
	}
	return t
}

// matters reports whether the solver alone may not see through t.
func matters(t *term) bool { return rewrite.IsCall(t) || rewrite.IsNonlinear(t) }

// condition returns an atom that a fact's shape hangs on, or nil. Deciding it
// may let calls unfold, or leave facts plain enough to guess a lemma from.
func (a *attempt) condition(q *sequent) *term {
	facts := q.terms(denied, given, hypothesis)
	for _, t := range logic.Subterms(facts...) {
		if i := slices.IndexFunc(t.Args, isIte); i >= 0 && matters(t) {
			return firstAtom(t.Args[i].Args[0])
		}
	}
	for _, f := range facts {
		if atom := openAtom(f); atom != nil && !rewrite.Has(rewrite.IsRank, atom) {
			return atom
		}
	}
	return nil
}

func openAtom(formula *term) *term {
	atom, _ := rewrite.Atom(formula)
	if !rewrite.Has(matters, atom) {
		return nil
	}
	if atom.Op == logic.Eq && isCompound(atom) {
		for _, side := range atom.Args {
			if inner := openAtom(side); inner != nil {
				return inner
			}
		}
		return nil
	}
	if first := firstAtom(atom); first != atom {
		return first
	}
	return nil
}

// unblock returns cases in which some call would unfold, or nil. It prefers
// variables that have been split least. begun says that the call is halfway
// through its matches and waits for one of the claim's own variables.
func (a *attempt) unblock(q *sequent) (cases []*term, begun bool) {
	var best *term
	var bestRank []int
	for _, call := range rewrite.Find(isRecursive, q.terms(denied, given)...) {
		atom, halfway := innermostBlocker(q.context, call)
		if atom == nil {
			continue
		}
		rank := []int{0, 1}
		for _, v := range rewrite.Vars(atom) {
			rank[0] = max(rank[0], a.generation[v])
		}
		if atom.Op != logic.Is || !rewrite.IsVar(atom.Args[0]) {
			rank[0], halfway = rank[0]+1+q.guessed/2, false
		}
		if halfway || slices.ContainsFunc(call.Args, func(t *term) bool { return t.Op == logic.Construct }) {
			rank[1] = 0
		}
		if best == nil || slices.Compare(rank, bestRank) < 0 {
			best, bestRank, begun = atom, rank, halfway && rank[0] == 0
		}
	}
	if best == nil {
		return nil, false
	}
	return a.casesOf(best), begun
}
