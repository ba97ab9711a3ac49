package conjecture

import (
	"maps"
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/rewrite"
)

const (
	maxVariants   = 5
	maxCandidates = 16
	maxGoalSize   = 400
)

// draft is a goal on its way to being a lemma.
type draft struct {
	facts  []*term
	actual map[*term]*term // what each new variable stands for
}

// Generalisations returns claims that imply the goal: with facts left out,
// variables in place of subterms, and hypotheses rewritten into it.
//
//	before: reverse(reverse(xs) ++ [x]) = x : reverse(reverse xs)
//	after:  reverse(ys ++ [x]) = x : reverse(ys)
func (g *Generator) Generalisations(goal Goal) (conjectures []Conjecture) {
	end := g.Steps + maxProposalSteps
	for _, variant := range g.variants(goal) {
		if g.Steps > end {
			break
		}
		whole := draft{facts: variant.facts()}
		lean := g.drop(whole, variant.Given) // tests are more telling with fewer facts
		// The last is for a case that cannot arise, as where the premise of a hypothesis fails.
		for _, d := range []draft{g.abstract(lean), whole, g.drop(whole, variant.Denied)} {
			d = g.solved(g.abstract(g.prune(d, variant)))
			// Dropping only the hypotheses leaves a case of the claim being proven.
			kept := func(t *term) bool { return slices.Contains(d.facts, t) }
			same := len(d.actual) == 0 && len(rewrite.Filter(slices.Concat(goal.Given, goal.Denied), kept)) == len(goal.Given)+len(goal.Denied)
			if !same || len(goal.Hypotheses) == 0 {
				conjectures = append(conjectures, g.denial(d.facts, d.actual))
			}
		}
	}
	slices.SortStableFunc(conjectures, func(a, b Conjecture) int { return a.Claim.Size - b.Claim.Size })
	return distinct(conjectures)
}

// solved returns d without the premises that only give a new variable its value.
func (g *Generator) solved(d draft) draft {
	for i := range d.facts {
		for _, side := range rewrite.Sides(g.Theory, d.facts[i]) {
			if d.actual[side[0]] != nil && !rewrite.Contains(side[1], side[0]) {
				d = d.with(g, side[0], side[1])
				break
			}
		}
	}
	return d
}

// variants returns the goal, and the goal with one hypothesis used as a rewrite.
func (g *Generator) variants(goal Goal) []Goal {
	if g.And(goal.facts()...).Size > maxGoalSize {
		return nil
	}
	variants := []Goal{goal}
	for _, h := range rewrite.Filter(goal.Hypotheses, func(*term) bool { return len(goal.Denied) == 1 }) {
		for _, side := range rewrite.Sides(g.Theory, h) {
			for _, denied := range g.rewritings(goal.Denied[0], side[0], side[1]) {
				if denied != goal.Denied[0] && len(variants) < maxVariants {
					variants = append(variants, Goal{goal.Given, goal.Hypotheses, []*term{denied}})
				}
			}
		}
	}
	return variants
}

// rewritings puts to in place of from in a fact, or in either side of it.
func (g *Generator) rewritings(fact, from, to *term) []*term {
	replace := rewrite.Replacer(g.Theory, map[*term]*term{from: to})
	if eq, positive := rewrite.Atom(fact); eq.Op == logic.Eq && !positive && !eq.Args[0].Sort.Numeric() {
		return []*term{g.Not(g.Eq(replace(eq.Args[0]), eq.Args[1])), g.Not(g.Eq(eq.Args[0], replace(eq.Args[1])))}
	}
	return []*term{replace(fact)}
}

// prune drops the facts that the contradiction seems not to need, starting with
// those that the goal does not deny, and among them the largest.
func (g *Generator) prune(d draft, goal Goal) draft {
	order := slices.Clone(d.facts)
	premises := order[:max(len(order)-len(goal.Denied), 0)]
	slices.SortStableFunc(premises, func(a, b *term) int { return b.Size - a.Size })
	return g.drop(d, order)
}

func (g *Generator) drop(d draft, facts []*term) draft {
	for _, fact := range facts {
		if rest := rewrite.Filter(d.facts, func(t *term) bool { return t != fact }); !guards(fact, rest) && g.contradictory(rest) {
			d.facts = rest
		}
	}
	return d
}

// guards reports whether fact says which constructor a value has, and the others
// read its fields. Tests cannot miss it: without it those fields have no value.
func guards(fact *term, others []*term) bool {
	atom, _ := rewrite.Atom(fact)
	return atom.Op == logic.Is && rewrite.Has(func(t *term) bool { return t.Op == logic.Select && t.Args[0] == atom.Args[0] }, others...)
}

// abstract puts variables in place of subterms, the largest first, for as long
// as the facts still seem contradictory.
func (g *Generator) abstract(d draft) draft {
	candidates := abstractable(d.facts)
	for _, t := range candidates[:min(len(candidates), maxCandidates)] {
		if next := g.without(d, t); !slices.Equal(next.facts, d.facts) && g.contradictory(next.facts) {
			d = next
		}
	}
	return d
}

func abstractable(facts []*term) (candidates []*term) {
	for _, t := range logic.Subterms(facts...) {
		if t.Sort.Kind != logic.BoolSort && (rewrite.IsCall(t) || t.Op == logic.Select || t.Op == logic.Apply) {
			candidates = append(candidates, t)
		}
		if rewrite.IsCall(t) {
			candidates = append(candidates, rewrite.Filter(t.Args, func(arg *term) bool {
				return !rewrite.IsVar(arg) && arg.Op != logic.Number && arg.Op != logic.Closure && arg.Op != logic.Truth
			})...)
		}
	}
	slices.SortStableFunc(candidates, func(a, b *term) int { return b.Size - a.Size })
	return rewrite.Unique(candidates)
}

// without returns d with a new variable in place of t.
func (g *Generator) without(d draft, t *term) draft {
	v := g.fresh(t.Sort)
	return g.replacing(d, map[*term]*term{t: v}, v, t)
}

// replacing returns d after replacements that bring in the new variable v, which
// stands for value.
func (g *Generator) replacing(d draft, with map[*term]*term, v, value *term) draft {
	actual := map[*term]*term{v: rewrite.Replacer(g.Theory, d.actual)(value)}
	maps.Copy(actual, d.actual)
	return draft{logic.Map(d.facts, rewrite.Replacer(g.Theory, with)), actual}
}

// with returns d with one term in place of another.
func (d draft) with(g *Generator, from, to *term) draft {
	return draft{logic.Map(d.facts, rewrite.Replacer(g.Theory, map[*term]*term{from: to})), d.actual}
}

// Need returns the conjecture that a condition follows from as few of the goal's premises as it seems to need.
func (g *Generator) Need(goal Goal, condition *term) Conjecture {
	goal.Denied = []*term{g.Not(condition)}
	return g.denial(g.prune(draft{facts: goal.facts()}, goal).facts, nil)
}
