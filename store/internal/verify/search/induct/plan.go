package induct

import (
	"cmp"
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/rewrite"
)

// plan is an induction: on the size of a variable, or along the recursion of a
// call. The zero plan is no induction.
type plan struct {
	measure  *term
	variable *term
	call     *term
	bySizes  bool // the measure is the total size of what the call takes apart
	first    bool // it is the likeliest to succeed
}

// plans lists the inductions that would let calls in the claim unfold, those
// that serve the most calls first.
func (s *Session) plans(claim *term) (plans []plan) {
	votes, c := map[*term]int{}, s.NewContext()
	add := func(p plan, weight int) {
		if votes[p.measure] == 0 {
			plans = append(plans, p)
		}
		votes[p.measure] += weight
	}
	for _, call := range rewrite.Find(rewrite.IsRecursive, claim) {
		recursion := s.Recursion(call.Func)
		if v := blockingVar(c, call); v != nil {
			add(plan{measure: s.Size(v), variable: v}, 4)
		}
		for _, i := range recursion.Descending {
			if v := call.Args[i]; rewrite.IsVar(v) && v.Sort.Recursive() {
				add(plan{measure: s.Size(v), variable: v}, 1)
			}
		}
		if f := call.Func; f.Kind == logic.Definition && !f.Partial && !s.descendsAlike(f) {
			weight := 2
			if len(rewrite.Filter(rewrite.Unique(call.Args), rewrite.IsVar)) == len(call.Args) {
				weight = 20
			}
			add(s.along(call), weight)
		}
		if m := cmp.Or(s.Measures[call.Func], s.rebuilding(call.Func)); m != nil {
			add(plan{measure: s.Subst(m, call.Args), call: call}, 20)
		}
		for _, m := range s.counters(call) {
			add(plan{measure: m, call: call}, 3)
		}
	}
	// Cases of what a call accumulates in do not carry over to its next step.
	for _, p := range plans {
		vars := rewrite.Vars(p.measure)
		if p.call != nil {
			vars = rewrite.Vars(s.Subst(s.And(s.Recursion(p.call.Func).Exits()...), p.call.Args))
		}
		if len(vars) == 1 && s.accumulates(claim, vars[0]) {
			votes[p.measure] /= 5
		}
	}
	slices.SortStableFunc(plans, func(a, b plan) int { return votes[b.measure] - votes[a.measure] })
	if len(plans) > 0 {
		plans[0].first = true
	}
	return plans
}

// along returns the induction that follows the recursion of a call. Where that takes turns at taking
// variables apart, as a merge does, their total size is the measure: it still falls once one has run out.
func (s *Session) along(call *term) plan {
	recursion := s.Recursion(call.Func)
	unfit := func(i int) bool {
		v := call.Args[i]
		rebuilds := func(site logic.Site) bool { return !isSelect(site.Args[i]) && site.Args[i] != s.Var(i, v.Sort) }
		return !rewrite.IsVar(v) || !v.Sort.Recursive() || slices.ContainsFunc(call.Func.Sites, rebuilds)
	}
	if !recursion.Structural || slices.ContainsFunc(recursion.Descending, unfit) {
		return plan{measure: s.Rank(call.Func, call.Args...), call: call}
	}
	sizes := s.Small(s.Int, 0)
	for _, i := range recursion.Descending {
		sizes = s.Add(sizes, s.Size(call.Args[i]))
	}
	return plan{measure: sizes, call: call, bySizes: true}
}

// rebuilding returns a measure for a function that is not known to be total and calls
// itself on a value that it builds, or nil. For f(Implies(a, b)) = f(Not(a)) + f(b) it
// is 2·size(x), plus 1 unless x is a Not.
func (s *Session) rebuilding(f *logic.Func) *term {
	for _, site := range f.Sites {
		for i, arg := range site.Args {
			if cmp.Or(f.Of, f).Partial && arg.Op == logic.Construct && arg.Sort.Recursive() && slices.Contains(s.Recursion(f).Descending, i) {
				v := s.Var(i, arg.Sort)
				return s.Add(s.Add(s.Size(v), s.Size(v)), s.Ite(s.Is(arg.Ctor, v), s.Small(s.Int, 0), s.Small(s.Int, 1)))
			}
		}
	}
	return nil
}

// accumulates reports whether a call in claim has v in an accumulator, and in
// nothing that decides when it ends.
func (s *Session) accumulates(claim, v *term) bool {
	return slices.ContainsFunc(rewrite.Find(rewrite.IsRecursive, claim), func(call *term) bool {
		recursion := s.Recursion(call.Func)
		return !rewrite.Contains(s.Subst(s.And(recursion.Exits()...), call.Args), v) &&
			slices.ContainsFunc(recursion.Accumulating, func(i int) bool {
				return rewrite.Contains(call.Args[i], v) && !rewrite.Has(rewrite.IsRecursive, call.Args[i])
			})
	})
}

// descendsAlike reports whether one parameter of f shrinks at every call.
func (s *Session) descendsAlike(f *logic.Func) bool {
	return slices.ContainsFunc(s.Recursion(f).Descending, func(i int) bool {
		return !slices.ContainsFunc(f.Sites, func(site logic.Site) bool { return site.Args[i].Op != logic.Select })
	})
}

// counters returns the distances from call's exits that its recursion may shorten.
func (s *Session) counters(call *term) (counters []*term) {
	for _, exit := range s.Recursion(call.Func).Exits() {
		atom, _ := rewrite.Atom(exit)
		if atom.Op != logic.Le && atom.Op != logic.Eq || atom.Args[0].Sort != s.Int {
			continue
		}
		gap := s.Sub(atom.Args[0], atom.Args[1])
		if s.Lt(gap, s.Subst(gap, call.Func.Sites[0].Args)) == s.True {
			gap = s.Neg(gap)
		}
		if gap = s.Subst(gap, call.Args); gap.Open && !rewrite.Has(rewrite.IsCall, gap) {
			counters = append(counters, gap)
		}
	}
	return counters
}

// blockingVar returns the variable whose constructor call is waiting for, or nil.
func blockingVar(c *rewrite.Context, call *term) *term {
	if condition, _ := innermostBlocker(c, call); condition != nil && condition.Op == logic.Is {
		v := condition.Args[0]
		for v.Op == logic.Select {
			v = v.Args[0]
		}
		if rewrite.IsVar(v) && v.Sort.Recursive() {
			return v
		}
	}
	return nil
}

// innermostBlocker returns the atom that call is waiting for, or if that asks
// what another call returns, the atom that this one is waiting for.
func innermostBlocker(c *rewrite.Context, call *term) (atom *term, begun bool) {
	condition, begun := c.Blocker(call)
	if condition == nil {
		return nil, false
	}
	atom = firstAtom(condition)
	if atom.Op == logic.Is && rewrite.IsRecursive(atom.Args[0]) && atom.Args[0] != call {
		if inner, _ := innermostBlocker(c, atom.Args[0]); inner != nil {
			return inner, false
		}
	}
	return atom, begun
}
