package induct

import (
	"cmp"
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/rewrite"
)

// casesOf returns the ways in which an atom can turn out. If it reads a field that a variable may
// not have, as one command among several, it returns the variable's constructors.
func (a *attempt) casesOf(atom *term) []*term {
	for _, field := range rewrite.Find(isSelect, atom) {
		if v := field.Args[0]; rewrite.IsVar(v) && len(v.Sort.Ctors) > 1 && !v.Sort.Recursive() {
			return a.constructorCases(v)
		}
	}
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
		call := a.Rebuild(a.call, q.current)
		if atom, _ := innermostBlocker(q.context, call); atom != nil {
			// Data that the recursion only passes on, as a binary search does its list, stays whole.
			recursion := a.Recursion(call.Func)
			if i := slices.IndexFunc(call.Args, func(arg *term) bool { return atom.Op == logic.Is && arg == atom.Args[0] }); i >= 0 && !slices.Contains(slices.Concat(recursion.Descending, recursion.Accumulating), i) {
				outer, _ := q.context.Blocker(call)
				atom = firstAtom(outer)
			}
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
	if ite := exposedIte(t, map[*term]bool{}); ite != nil {
		return firstAtom(ite.Args[0])
	}
	return t
}

// exposedIte returns a conditional in t that lies in no call's argument, or nil.
func exposedIte(t *term, seen map[*term]bool) (ite *term) {
	if isIte(t) {
		return t
	}
	for i := 0; i < len(t.Args) && ite == nil && t.Op != logic.Call && !seen[t]; i++ {
		ite = exposedIte(t.Args[i], seen)
	}
	seen[t] = true
	return ite
}

// matters reports whether the solver alone may not see through t.
func matters(t *term) bool { return rewrite.IsCall(t) || rewrite.IsNonlinear(t) }

// condition returns a test on which an argument or a fact depends, or nil. In each of its
// cases more calls may unfold, and the facts are plainer to generalise.
func (a *attempt) condition(q *sequent) *term {
	facts := q.terms(denied, given, hypothesis)
	var atoms []*term
	for _, t := range rewrite.Find(matters, facts...) {
		for i, arg := range t.Args {
			ite := arg
			if arg.Op == logic.Add {
				ite = cmp.Or(exposedIte(arg, map[*term]bool{}), arg)
			}
			// Splitting an accumulator can spoil a generalisation, which neither an outline nor a lemma with hints relies on.
			if isIte(ite) && (t.Op != logic.Call || a.Settle != nil || a.hinted || !a.Recursion(t.Func).Structural || arg.Sort.Recursive() && !slices.Contains(a.Recursion(t.Func).Accumulating, i)) {
				atoms = append(atoms, firstAtom(ite.Args[0]))
			}
		}
	}
	// Taking recursive data apart raises the same question of its parts, so it
	// waits for the other questions, and stops after a few levels.
	depth := func(atom *term) int {
		if atom.Op != logic.Is || !atom.Args[0].Sort.Recursive() {
			return 0
		}
		return a.depthOf(atom.Args[0])
	}
	atoms = rewrite.Filter(append(atoms, logic.Map(facts, openAtom)...), func(atom *term) bool {
		return atom != nil && !rewrite.Has(rewrite.IsRank, atom) && depth(atom) <= maxDepth && a.depthOf(atom) <= 2*maxDepth
	})
	if len(atoms) == 0 {
		return nil
	}
	return slices.MinFunc(atoms, func(x, y *term) int { return depth(x) - depth(y) })
}

const maxDepth = 2

// depthOf says how far t lies below the claim's variables and the calls on them.
func (a *attempt) depthOf(t *term) int {
	if t.Op == logic.Select {
		return 1 + a.depthOf(t.Args[0])
	}
	depth := 0
	for _, v := range rewrite.Vars(t) {
		depth = max(depth, a.generation[v])
	}
	return depth
}

func openAtom(formula *term) *term {
	atom, _ := rewrite.Atom(formula)
	if !rewrite.Has(matters, atom) && formula.Op != logic.Eq { // an equation may come to give a variable its value
		return nil
	}
	if atom.Op == logic.Eq && isCompound(atom) {
		return cmp.Or(openAtom(atom.Args[0]), openAtom(atom.Args[1]))
	}
	if first := firstAtom(atom); first != atom {
		return first
	}
	return nil
}

// remainder returns an equation that seems to give a simple value to a remainder in a
// call's argument, or nil. Once that is proven as a case, the call can match others.
//
//	before: 0 ≤ i < n, and rotate(i % n, xs)
//	after:  i % n = i
func (a *attempt) remainder(q *sequent) *term {
	isRemainder := func(t *term) bool { return t.Op == logic.Rem && rewrite.IsNonlinear(t) }
	known := q.terms(given)
	adjusted := func(t *term) bool {
		return isRemainder(t) || isIte(t) && t.Sort == a.Int && rewrite.Has(isRemainder, t)
	}
	all := rewrite.Find(adjusted, q.recursiveCalls()...)
	for i, r := range slices.Backward(all) {
		inner := rewrite.Find(isRemainder, r)
		x, y, one := inner[len(inner)-1].Args[0], inner[len(inner)-1].Args[1], a.Small(a.Int, 1)
		others := rewrite.Filter(all[:i], func(t *term) bool { return t.Op == r.Op && !rewrite.Contains(r, t) })
		for _, value := range append([]*term{a.Small(a.Int, 0), x, a.Sub(x, y), a.Sub(y, one)}, others...) {
			equation := a.Eq(r, value)
			if q.current(equation) == equation && a.generator.Implied(known, equation) {
				return equation
			}
		}
	}
	return nil
}

func (q *sequent) recursiveCalls() []*term {
	return rewrite.Find(rewrite.IsRecursive, q.terms(denied, given)...)
}

// partlyMatched returns the cases that a call needs in order to unfold, if it has passed some of
// its matches already, or nil. In zip(Cons(x, xs), ys) they are the constructors of ys.
func (a *attempt) partlyMatched(q *sequent) []*term {
	for _, call := range q.recursiveCalls() {
		atom, begun := innermostBlocker(q.context, call)
		if begun && atom.Op == logic.Is && rewrite.IsVar(atom.Args[0]) && a.depthOf(atom) == 0 {
			return a.casesOf(atom)
		}
	}
	return nil
}

// unblock returns cases in which some call would unfold, or nil. It prefers
// variables that have been split least, and calls that have a constructor already.
func (a *attempt) unblock(q *sequent) []*term {
	var best *term
	var bestRank []int
	for _, call := range q.recursiveCalls() {
		atom, _ := innermostBlocker(q.context, call)
		if inner := rewrite.Find(isIte, call); len(inner) > 0 && a.depthOf(inner[0]) <= 1 {
			atom = firstAtom(inner[0])
		}
		if atom == nil {
			continue
		}
		rank := []int{a.depthOf(atom), 1}
		if atom.Op == logic.Le && rewrite.Has(isSelect, atom) && rewrite.Has(rewrite.IsCall, atom) {
			rank[0] = -1 // it is about a number in another call's result, and a lemma often rules out one case
		} else if atom.Op != logic.Is || !rewrite.IsVar(atom.Args[0]) {
			rank[0] += 1 + q.speculative/2
		}
		if slices.ContainsFunc(call.Args, func(t *term) bool { return t.Op == logic.Construct }) {
			rank[1] = 0
		}
		if best == nil || slices.Compare(rank, bestRank) < 0 {
			best, bestRank = atom, rank
		}
	}
	if best == nil {
		return nil
	}
	return a.casesOf(best)
}
