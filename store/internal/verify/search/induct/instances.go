package induct

import (
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/rewrite"
)

const (
	maxBindings    = 12  // of one lemma at a time
	maxInstances   = 100 // in one sequent
	largeLemma     = 50  // the size from which an unfolded lemma is too costly to try on chance
	maxParentCalls = 30
	maxMatches     = 2000
)

// pattern is a lemma with the calls whose presence makes it worth instantiating.
type pattern struct {
	*lemma
	triggers []*term
	// folded is set if some are calls that simplifying the lemma unfolded.
	folded bool
}

func triggersOf(claims ...*term) []*term {
	triggers := rewrite.Find(func(t *term) bool { return rewrite.IsCall(t) && t.Open }, claims...)
	slices.Reverse(triggers)
	return triggers
}

func newPattern(l *lemma, stated *term) *pattern {
	folded := rewrite.Filter(triggersOf(stated), func(t *term) bool { return !rewrite.IsRecursive(t) })
	p := &pattern{l, append(triggersOf(l.Claim), folded...), len(folded) > 0}
	if p.folded && l.Claim.Size > largeLemma {
		nested := rewrite.Filter(triggersOf(l.Claim), func(t *term) bool { return slices.ContainsFunc(t.Args, rewrite.IsRecursive) })
		p.triggers = append(rewrite.Filter(nested, func(t *term) bool { return rewrite.Covers(t, l.Claim) }), folded...)
		if len(rewrite.Vars(p.triggers...)) < len(rewrite.Vars(l.Claim)) { // Those alone could never give an instance.
			p.triggers = append(nested, folded...)
		}
	}
	p.triggers = preferWhole(p.triggers, l.Claim)
	return p
}

// preferWhole returns the triggers that hold every variable of the claim, if there are
// any. Such a call is a surer sign than several that share the variables.
func preferWhole(triggers []*term, claim *term) []*term {
	if whole := rewrite.Filter(triggers, func(t *term) bool { return rewrite.Covers(t, claim) }); len(whole) > 0 {
		return whole
	}
	return triggers
}

// matcher extends bindings by matching triggers against the calls at hand.
type matcher struct {
	rewrite.Matcher
	calls map[*logic.Func][]*term
	left  int
}

func (s *Session) newMatcher(calls []*term) *matcher {
	m := &matcher{Matcher: rewrite.Matcher{Theory: s.Theory}, calls: map[*logic.Func][]*term{}, left: maxMatches}
	for _, call := range calls {
		m.calls[call.Func] = append(m.calls[call.Func], call)
	}
	return m
}

// bindings returns values for all of l's variables at which its triggers match.
func (m *matcher) bindings(l *lemma, triggers []*term) (all []rewrite.Binding) {
	m.left = maxMatches
	for _, b := range m.extend(make(rewrite.Binding, len(l.Vars)), triggers) {
		if b.Binds(l.Claim) {
			all = append(all, complete(b, l.Vars, func(v *term) *term { return v }))
		}
	}
	return all
}

// extend returns the ways to bind more variables than start does, as far as
// each goes, or just start if there are none.
func (m *matcher) extend(start rewrite.Binding, triggers []*term) (found []rewrite.Binding) {
	for i, trigger := range triggers {
		if start.Binds(trigger) {
			continue
		}
		for _, call := range m.calls[trigger.Func] {
			if m.left--; m.left < 0 || len(found) >= maxBindings {
				break
			}
			if b := m.Match(trigger, call, start); b != nil && !slices.Equal(b, start) {
				found = addBindings(found, m.extend(b, triggers[i+1:]))
			}
		}
	}
	if found == nil {
		return []rewrite.Binding{start}
	}
	return found
}

// addBindings adds those of more that no earlier binding extends.
func addBindings(found, more []rewrite.Binding) []rewrite.Binding {
	for _, b := range more {
		extends := func(other rewrite.Binding) bool {
			return slices.EqualFunc(b, other, func(x, y *term) bool { return x == nil || x == y })
		}
		if !slices.ContainsFunc(found, extends) {
			found = append(found, b)
		}
	}
	return found
}

// instances returns new facts, simplified, that bear on the calls in terms.
func (a *attempt) instances(q *sequent, terms []*term) (fresh []fact) {
	calls := rewrite.Unique(append(rewrite.Find(rewrite.IsCall, terms...), q.context.Folded...))
	m := a.newMatcher(calls)
	m.Context, m.Loose = q.context, true
	add := func(t *term, r role, why *reason) {
		if len(q.facts)+len(fresh) >= maxInstances {
			return
		}
		if t, how := q.context.Simplify(t); t != a.True && !slices.ContainsFunc(q.facts, func(f fact) bool { return f.term == t }) {
			fresh = append(fresh, fact{t, r, rewrite.Join(why, how)})
		}
	}
	hypotheses := a.hypotheses(q, m, calls)
	likely := rewrite.Filter(hypotheses, func(b rewrite.Binding) bool { return a.likely(q, b, calls) })
	for _, b := range hypotheses {
		r := spare
		if len(likely) == 0 || slices.ContainsFunc(likely, func(other rewrite.Binding) bool { return slices.Equal(b, other) }) {
			r = hypothesis
		}
		falls := a.Below([]*term{a.Subst(a.measure, b)}, a.lemma.Measure)
		if now := q.current(falls); now == a.True || now != a.False && a.variable == nil {
			add(a.Implies(falls, a.Subst(a.lemma.Claim, b)), r, &reason{Use: a.lemma, Args: b})
		}
	}
	for _, call := range calls {
		if !call.Func.Partial {
			continue
		}
		// Such a call unfolds only where it is known to be defined.
		if blocker, _ := q.context.Blocker(call); blocker == nil {
			add(a.Unfold(call), instance, &reason{Unfold: call})
		}
	}
	// The solver knows that a digest is bytes, and a conjectured lemma may need to.
	for _, digest := range rewrite.Find(func(t *term) bool { return t.Op == logic.Prim && !isFloat(t) }, terms...) {
		add(a.Bytes(digest), given, nil)
	}
	for _, f := range a.parentCalls(terms) {
		add(f.term, f.role, nil)
	}
	for _, p := range slices.Backward(a.known) {
		for _, b := range m.bindings(p.lemma, p.triggers) {
			if claim := a.Subst(p.Claim, b); !tooNested(q, claim) {
				add(claim, instance, &reason{Use: p.lemma, Args: b})
			}
		}
	}
	return fresh
}

// parentCalls ties a call on a part of a value to the same call on the whole, where the facts
// read parts under a condition, as a rotation of a tree does. From g(left x) it makes
// "if x is a Node, g(x) = g(Node (left x) (right x))", whose right side unfolds.
func (a *attempt) parentCalls(terms []*term) (facts []fact) {
	calls := rewrite.Find(rewrite.IsRecursive, terms...)
	inner := logic.Subterms(slices.Concat(logic.Map(calls, func(call *term) []*term { return call.Args })...)...)
	calls = rewrite.Filter(calls, func(call *term) bool { return !slices.Contains(inner, call) })
	for i := 0; i < len(calls) && len(facts) < maxParentCalls; i++ {
		part := calls[i]
		for rewrite.IsRecursive(part) && len(a.Recursion(part.Func).Descending) > 0 {
			part = part.Args[a.Recursion(part.Func).Descending[0]]
		}
		if part.Op != logic.Select || part.Args[0].Sort != part.Sort {
			continue
		}
		x := part.Args[0]
		whole := rewrite.Replace(a.Theory, calls[i], part, x)
		spelt := rewrite.Replace(a.Theory, calls[i], part, a.Construct(part.Ctor, a.Fields(part.Ctor, x)...))
		facts = rewrite.Unique(append(facts, fact{a.Implies(a.Is(part.Ctor, x), a.Eq(whole, spelt)), spare, nil}))
		calls = rewrite.Unique(append(calls, whole))
	}
	return facts
}

// likely reports whether the claim at b has a call at hand that holds all of its
// variables.
func (a *attempt) likely(q *sequent, b rewrite.Binding, calls []*term) bool {
	return slices.ContainsFunc(a.triggers, func(t *term) bool {
		return rewrite.Covers(t, a.lemma.Claim) && slices.Contains(calls, q.current(a.Subst(t, b)))
	})
}

func complete(b rewrite.Binding, vars []*term, fallback func(*term) *term) rewrite.Binding {
	b = slices.Clone(b)
	for i, v := range vars {
		if b[i] == nil {
			b[i] = fallback(v)
		}
	}
	return b
}

// hypotheses returns the values at which the claim is worth assuming. It starts
// from those that lower the measure, and matches to find the other variables.
// One that no match settles keeps its value.
func (a *attempt) hypotheses(q *sequent, m *matcher, calls []*term) (all []rewrite.Binding) {
	if a.measure == nil {
		return nil
	}
	measured := rewrite.Vars(a.measure)
	moving := rewrite.Filter(a.triggers, func(t *term) bool {
		return slices.ContainsFunc(measured, func(v *term) bool { return rewrite.Contains(t, v) })
	})
	others := rewrite.Filter(a.triggers, func(t *term) bool { return !slices.Contains(moving, t) })
	for _, seed := range a.seeds(q, m) {
		// In a subgoal that is to be read, further instances would bury the plain one.
		if plain := complete(seed, a.lemma.Vars, q.current); a.Settle != nil && a.likely(q, plain, calls) {
			all = append(all, plain)
			continue
		}
		for _, b := range m.extend(seed, moving) {
			all = append(all, complete(b, a.lemma.Vars, q.current))
			for i, further := range m.extend(b, others) {
				if i == 0 && !slices.Equal(b, seed) || a.withinCurrent(q, b, further) {
					all = append(all, complete(further, a.lemma.Vars, q.current))
				}
			}
		}
	}
	return addBindings(nil, all)
}

// withinCurrent reports whether each variable that further binds beyond b gets a
// part or a quotient of its present value.
func (a *attempt) withinCurrent(q *sequent, b, further rewrite.Binding) bool {
	return !slices.ContainsFunc(a.lemma.Vars, func(v *term) bool {
		value, now := further[v.Index], q.current(v)
		return value != b[v.Index] && !rewrite.Contains(now, value) && (value.Op != logic.Quo || value.Args[0] != now)
	})
}

func (a *attempt) seeds(q *sequent, m *matcher) (seeds []rewrite.Binding) {
	empty := make(rewrite.Binding, len(a.lemma.Vars))
	if a.variable != nil {
		whole := q.current(a.variable)
		parts := append(logic.Subterms(whole), rewrite.Find(isSelect, q.terms(denied, given)...)...)
		for _, part := range slices.Backward(parts) {
			if part != whole && part.Sort == whole.Sort {
				seed := slices.Clone(empty)
				seed[a.variable.Index] = part
				seeds = append(seeds, seed)
			}
		}
		return seeds
	}
	if a.call == nil {
		return a.numberSeeds()
	}
	args := logic.Map(a.call.Args, q.current)
	for _, site := range a.call.Func.Sites {
		// Where the recursion has ended, an induction on sizes may go on with what is left.
		ended := a.bySizes && !rewrite.Has(isSelect, logic.Map(site.Args, func(arg *term) *term { return q.current(a.Subst(arg, args)) })...)
		if site.InLambda || !ended && q.current(a.Subst(a.And(site.Path...), args)) == a.False {
			continue
		}
		seed := empty
		for i, arg := range site.Args {
			if b := m.Match(a.call.Args[i], q.current(a.Subst(arg, args)), seed); b != nil {
				seed = b
			}
		}
		// Variables outside the measure may also take other values than this call's.
		free := slices.Clone(empty)
		for _, v := range rewrite.Vars(a.measure) {
			free[v.Index] = seed[v.Index]
		}
		seeds = append(seeds, seed, free)
	}
	return seeds
}

func isSelect(t *term) bool { return t.Op == logic.Select }
