// Package induct searches for a proof of one claim.
//
// A goal is a set of facts to refute. The search simplifies them, adds
// instances of lemmas and of the induction hypothesis that match their terms,
// and asks the solver. Failing that it splits into cases on whatever keeps a
// call from unfolding. Where it is stuck it conjectures lemmas, tests them, and
// proves them in the same way, to a depth that grows with each round.
package induct

import (
	"context"
	"errors"
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/conjecture"
	"oath/store/internal/verify/search/rewrite"
	"oath/store/internal/verify/smt"
)

type (
	term   = logic.Term
	reason = rewrite.Reason
	lemma  = rewrite.Lemma
)

const (
	firstFreshVar = 1 << 10
	goalNodes     = 600 // cases that one attempt at the goal may visit
	lemmaNodes    = 60  // and one at a conjectured lemma
	// A true lemma that needs no other is proven quickly, and a failure is slow. So a
	// speculative split in a lemma gets 1/splitsPerRound of the round's steps, and
	// the whole lemma gets splitsPerLemma times that.
	splitsPerRound  = 200
	splitsPerLemma  = 8
	firstSplitSteps = 40_000
	maxPlans        = 5
)

// Session holds what has been learnt on the way to one goal.
type Session struct {
	*rewrite.Rules
	Steering
	// Stuck is the first case that an outline could not settle: facts that should
	// contradict each other, the denied conclusion last.
	Stuck []*term
	// Origins has the variable of the goal that each in Stuck is, or is a part of with the same sort.
	Origins map[*term]*term
	// Proven holds the lemmas that it has proven, by their claims.
	Proven map[*term]*lemma
	// MaxEffort, if not zero, caps the solver's allowance for a query of the search.
	MaxEffort int

	ctx        context.Context
	solver     *smt.Lease
	generator  *conjecture.Generator
	learnt     []*lemma
	known      []*pattern // lemmas that rewriting does not exhaust
	failed     map[*term]effort
	splitSteps int     // for a split in a lemma that may not help
	active     []*term // the claims being proven, outermost first
	lastVar    int

	beyondAlgebra map[*term]bool // sequents on which all its means have failed
}

// effort says how hard a claim has been tried.
type effort struct{ depth, learnt, tries int }

// NewSession returns a session that knows no lemmas.
func NewSession(ctx context.Context, solver *smt.Lease, generator *conjecture.Generator) *Session {
	s := &Session{
		Rules: rewrite.NewRules(generator.Theory, generator.Rules.Fuel), ctx: ctx, solver: solver, generator: generator,
		Proven: map[*term]*lemma{}, failed: map[*term]effort{}, beyondAlgebra: map[*term]bool{},
		splitSteps: firstSplitSteps, lastVar: firstFreshVar,
	}
	s.Tolerate(func() { s.CutChains(generator.Functions()) })
	return s
}

// Learn makes a lemma available. Its simplified form is what gets used, as that
// is the form in which its instances turn up.
func (s *Session) Learn(l *lemma) {
	if p := s.prepare(l); p != nil {
		s.learnt = append(s.learnt, l)
		if !s.Adopt(p.lemma) || p.folded {
			s.known = append(s.known, p)
		}
	}
}

// prepare returns nil for a lemma that adds nothing to what is known.
func (s *Session) prepare(l *lemma) *pattern {
	if slices.ContainsFunc(s.learnt, func(old *lemma) bool { return old.Claim == l.Claim }) {
		return nil
	}
	var vars []*term
	args := logic.Map(l.Vars, func(v *term) *term {
		return s.spread(v.Sort, func(sort *logic.Sort) *term {
			vars = append(vars, s.Var(len(vars), sort))
			return vars[len(vars)-1]
		})
	})
	stated := s.Subst(l.Claim, args)
	claim, why := s.NewContext().Simplify(stated)
	if !rewrite.Has(rewrite.IsCall, claim) && !rewrite.Has(rewrite.IsNonlinear, claim) && !manyQuotients(claim) {
		return nil
	}
	if claim != l.Claim {
		l = &lemma{Claim: claim, Vars: vars, Why: rewrite.Join(why, &reason{Use: l, Args: args})}
	}
	return newPattern(l, stated)
}

// spread returns a value of the sort, with records written out down to leaves.
func (s *Session) spread(sort *logic.Sort, leaf func(*logic.Sort) *term) *term {
	if len(sort.Ctors) != 1 || sort.Recursive() {
		return leaf(sort)
	}
	s.Step()
	return s.Construct(sort.Ctors[0], logic.Map(sort.Ctors[0].Fields, func(field *logic.Sort) *term { return s.spread(field, leaf) })...)
}

// Prove returns a proof of the claim whose conjectured lemmas nest at most depth
// deep, or nil.
func (s *Session) Prove(claim *term, vars []*term, depth int) *lemma {
	// Each time that a lemma fails, it waits for more new ones before it is tried again.
	before := s.failed[claim]
	triedAlready := before.depth >= depth && len(s.learnt)-before.learnt < before.tries*before.tries
	now := effort{depth, len(s.learnt), 1 + before.tries*min(len(s.active), 1)}
	if s.Proven[claim] == nil && !triedAlready && !s.OutOfSteps() && !slices.Contains(s.active, claim) {
		defer s.enter(claim)()
		steps := s.Left()
		if depth == 0 && !s.onGoal() {
			steps = splitsPerLemma * s.splitSteps
		}
		s.tryWithin(steps, func() {
			if l := s.prove(claim, vars, depth); l != nil {
				s.Proven[claim] = l
			}
		})
		s.failed[claim] = now
	}
	return s.Proven[claim]
}

// ProveWithin tries the claim at this depth for about this many steps, and again for
// as long as that turns up lemmas.
func (s *Session) ProveWithin(claim *term, vars []*term, depth, steps int) (l *lemma) {
	// A claim that failed for lack of steps deserves another try with more.
	clear(s.failed)
	s.splitSteps = steps / splitsPerRound
	s.Within(steps, func() {
		for learnt := -1; l == nil && learnt != len(s.learnt); {
			if learnt = len(s.learnt); depth > 0 {
				l = s.Prove(claim, vars, depth)
			}
			if l == nil && (depth == 0 || learnt != len(s.learnt)) {
				l = s.Prove(claim, vars, 0)
			}
		}
	})
	return l
}

// prove tries the claim directly, and by each induction on its simplified form.
func (s *Session) prove(claim *term, vars []*term, depth int) *lemma {
	if l := s.steered(claim, vars, depth); l != nil {
		return l
	}
	direct := s.newAttempt(claim, vars, plan{})
	root := direct.root()
	root.whole = true
	if why, ok := direct.normalise(root); ok {
		return direct.conclude(why)
	}
	simple, simpleVars, args := rewrite.Renumber(s.Theory, s.Not(s.And(root.terms(given, denied)...)))
	last := len(s.active) - 1
	if s.active[last] = simple; slices.Contains(s.active[:last], simple) {
		return nil // It is a claim that is being proven, in other words.
	}
	plans := s.plans(simple)
	if len(plans) == 0 {
		return direct.run(depth)
	}
	// Where helpers have unfolded into many cases, each case needs an induction of its own.
	if (depth > 0 || !s.onGoal()) && simple.Size > 2*claim.Size && exposedIte(simple, map[*term]bool{}) != nil && direct.run(depth) != nil {
		return direct.lemma
	}
	first := direct.try(depth, func(q *sequent) (*reason, bool) {
		if depth == 0 {
			return direct.withoutSplitting(q)
		}
		return direct.discoverWhole(q, depth)
	})
	if first != nil {
		return first
	}
	for _, p := range rewrite.First(maxPlans, plans) {
		a := s.newAttempt(simple, simpleVars, p)
		a.stands = args
		if l := a.run(depth); l != nil {
			return direct.conclude(rewrite.Join(root.reasons(), &reason{Use: l, Args: args}))
		}
	}
	return direct.run(depth)
}

// enterLemma marks the claims proven until it ends as lemmas, not as the goal.
func (s *Session) enterLemma() (end func()) { return s.enter(nil) }

// allowing multiplies the steps for each conjectured lemma, until it ends.
func (s *Session) allowing(times int) (end func()) {
	usual := s.splitSteps
	s.splitSteps *= times
	return func() { s.splitSteps = usual }
}

// onGoal reports whether the claim being proven is the goal, and not a lemma.
func (s *Session) onGoal() bool { return len(s.active) == 1 }

func (s *Session) enter(claim *term) (leave func()) {
	s.active = append(s.active, claim)
	return func() { s.active = s.active[:len(s.active)-1] }
}

// tryWithin gives about this many steps to work that may come to nothing.
func (s *Session) tryWithin(steps int, work func()) { s.Tolerate(func() { s.Within(steps, work) }) }

// Tolerate runs work, and carries on if it only met a term that is too large or
// has no translation.
func (s *Session) Tolerate(work func()) {
	if err := logic.Try(work); s.Spent() || !errors.Is(err, logic.ErrLimit) && !errors.Is(err, logic.ErrUnsupported) {
		logic.Must(err)
	}
}
