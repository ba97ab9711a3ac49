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
	for _, variant := range g.variants(goal) {
		whole := draft{facts: variant.facts()}
		lean := g.drop(whole, variant.Given) // tests are more telling with fewer facts
		drafts := []draft{
			g.abstract(g.prune(g.abstract(lean), variant)),
			g.abstract(g.prune(whole, variant)),
			g.abstract(g.prune(g.separate(lean), variant)),
		}
		for _, d := range drafts {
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

// variants returns the goal, and the goal with one hypothesis used as a rewrite.
func (g *Generator) variants(goal Goal) []Goal {
	if g.And(goal.facts()...).Size > maxGoalSize {
		return nil
	}
	variants := []Goal{goal}
	for _, h := range goal.Hypotheses {
		if h.Op != logic.Eq || len(goal.Denied) != 1 {
			continue
		}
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

// separate gives a variable a new name where calls recurse on it, or where
// closures hold it, if the facts do not seem to need its other uses to be equal.
//
//	before: length(xs ++ xs) = length(xs) + length(xs)
//	after:  length(ys ++ xs) = length(ys) + length(xs)
func (g *Generator) separate(d draft) draft {
	for _, v := range rewrite.Filter(rewrite.Vars(d.facts...), func(v *term) bool { return v.Sort.Recursive() }) {
		twin, with := g.fresh(v.Sort), map[*term]*term{}
		for _, call := range rewrite.Find(rewrite.IsCall, d.facts...) {
			descending := g.Rules.Recursion(call.Func).Descending
			if len(descending) > 0 && call.Args[descending[0]] == v {
				with[call] = g.withArg(call, descending[0], twin)
			}
		}
		captured := map[*term]*term{}
		for _, closure := range closuresOf(g.And(d.facts...)) {
			captured[closure] = rewrite.Replace(g.Theory, closure, v, twin)
		}
		for _, with := range []map[*term]*term{with, captured} {
			next := g.replacing(d, with, twin, v)
			if left := rewrite.Vars(next.facts...); slices.Contains(left, twin) && slices.Contains(left, v) && g.contradictory(next.facts) {
				d = next
				break
			}
		}
	}
	return d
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
