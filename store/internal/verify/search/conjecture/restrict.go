package conjecture

import (
	"cmp"
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/rewrite"
	"oath/store/internal/verify/search/sample"
)

const (
	witnesses      = 8  // counterexamples by which a premise is chosen
	maxChoices     = 20 // of a premise, for one draft
	maxRivals      = 3  // for one place among the premises
	maxConditions  = 2  // premises, where there is no loop
	maxPlainBounds = 4
)

// choice is a set of premises, with values which show that they are not enough.
type choice struct {
	premises []*term
	failures []sample.Env
}

// refutes reports whether no sample meets d's facts, though they are not plainly false.
func (t *table) refutes(d draft) bool {
	return t.And(d.facts...) != t.False && t.holds(t.Not(t.And(d.facts...)))
}

// restrict returns d as a conjecture, under premises that make its facts seem contradictory and that each
// step seems to keep, or nil. The candidates hold on the table's samples. It adds one at a time, and
// always goes on from the choice that has the fewest failures.
func (t *table) restrict(d draft, steps []step, candidates func() []*term) []Conjecture {
	atStart := rewrite.Replacer(t.Theory, d.actual)
	plain := t.plainBounds(steps, atStart, candidates)
	best, open := t.check(d, steps, plain), []choice{}
	for left := maxChoices; best.failures != nil; best, open = open[0], open[1:] {
		for _, c := range rewrite.First(min(maxRivals, left), t.rank(candidates(), best.failures, steps != nil)) {
			if left--; (steps != nil || len(best.premises) < maxConditions) && t.seemsTrue(t.Implies(t.And(t.premises...), atStart(c))) {
				if open = append(open, t.check(d, steps, append(slices.Clip(best.premises), c))); open[len(open)-1].failures == nil {
					break
				}
			}
		}
		if len(open) == 0 {
			return nil
		}
		slices.SortStableFunc(open, func(a, b choice) int { return cmp.Or(len(a.failures)-len(b.failures), len(b.premises)-len(a.premises)) })
	}
	premises := best.premises
	for _, p := range premises[len(plain):max(len(premises)-1, len(plain))] { // A later one may do the work of an earlier one.
		if rest := rewrite.Filter(premises, func(other *term) bool { return other != p }); t.check(d, steps, rest).failures == nil {
			premises = rest
		}
	}
	general := draft{slices.Concat(premises, d.facts), d.actual}
	if steps == nil {
		general = t.abstract(t.drop(general, d.facts))
	}
	c := t.denial(general.facts, general.actual)
	if condition, _ := t.Rules.NewContext().Simplify(atStart(t.And(premises...))); rewrite.Has(rewrite.IsRecursive, condition) {
		c.Condition = condition
	}
	return []Conjecture{c}
}

// rank returns the candidates that rule out some of the failures, those that rule out most first.
func (t *table) rank(candidates []*term, failures []sample.Env, loops bool) []*term {
	score := map[*term]int{}
	ranked := rewrite.Filter(candidates, func(c *term) bool {
		excluded := len(rewrite.Filter(failures, func(env sample.Env) bool { return t.Eval(c, env) == t.False }))
		score[c] = excluded
		if atom, _ := rewrite.Atom(c); loops && c == candidates[0] {
			score[c] = witnesses // It is the conclusion, which few invariants go without.
		} else if atom.Op == logic.Le && rewrite.Has(rewrite.IsRecursive, c) {
			score[c] /= 2 // Such a bound often holds only by a lemma of its own.
		}
		return excluded > 0
	})
	slices.SortStableFunc(ranked, func(a, b *term) int { return score[b] - score[a] })
	return ranked
}

// plainBounds returns, for a loop that counts, the candidates that compare variables and that each step
// keeps by arithmetic alone. They cost a proof nothing, and often let its calls unfold.
func (t *table) plainBounds(steps []step, atStart func(*term) *term, candidates func() []*term) []*term {
	if !slices.ContainsFunc(steps, func(s step) bool { return rewrite.Has(compares, rewrite.Conjuncts(s.path)[0]) }) {
		return nil
	}
	return rewrite.First(maxPlainBounds, rewrite.Filter(candidates(), func(c *term) bool {
		atom, _ := rewrite.Atom(c)
		kept := atStart(c)
		for _, s := range steps {
			kept = t.And(kept, t.Implies(t.And(c, s.path), rewrite.Replacer(t.Theory, s.next)(c)))
		}
		return atom.Op == logic.Le && len(rewrite.Vars(c)) <= 2 && !rewrite.Has(rewrite.IsCall, kept) && t.seemsTrue(t.Implies(t.And(t.premises...), kept))
	}))
}

// check looks for values that meet the premises, and either all of d's facts or a step that breaks a premise.
func (t *table) check(d draft, steps []step, premises []*term) choice {
	c, needs := choice{premises: premises}, [][]*term{d.facts}
	for _, s := range steps {
		needs = append(needs, append(slices.Clone(t.premises), s.path, t.Not(rewrite.Replacer(t.Theory, s.next)(t.And(premises...)))))
	}
	for _, need := range rewrite.Filter(needs, func(need []*term) bool { return t.And(need...) != t.False && !t.NoTesting }) {
		for len(c.failures) < witnesses {
			tries := tests
			if c.failures == nil {
				tries += hardTests
			}
			env := t.Model(slices.Concat(premises, need), tries, t.envs...)
			if env == nil {
				break
			}
			c.failures = append(c.failures, env)
		}
	}
	return c
}
