package rewrite

import (
	"cmp"
	"math/big"
	"slices"

	"oath/store/internal/verify/logic"
)

// Term is a term of the logic.
type Term = logic.Term

// Filter returns the items that keep accepts, in a new slice.
func Filter[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Unique returns items without their repeats, in a new slice.
func Unique[T comparable](items []T) []T {
	seen := map[T]bool{}
	return Filter(items, func(item T) bool {
		repeat := seen[item]
		seen[item] = true
		return !repeat
	})
}

// Find lists the subterms of roots that keep accepts, inner ones first.
func Find(keep func(*Term) bool, roots ...*Term) []*Term {
	return Filter(logic.Subterms(roots...), keep)
}

// Has reports whether is accepts some subterm of roots.
func Has(is func(*Term) bool, roots ...*Term) bool {
	return slices.ContainsFunc(logic.Subterms(roots...), is)
}

// Contains reports whether part is t or lies in it.
func Contains(t, part *Term) bool {
	return t.ID >= part.ID && slices.Contains(logic.Subterms(t), part)
}

// IsVar reports whether t is a variable.
func IsVar(t *Term) bool { return t.Op == logic.Var }

// IsCall reports whether t calls a function that has a body.
func IsCall(t *Term) bool {
	return t.Op == logic.Call && t.Func.Kind != logic.Rank && t.Func.Kind != logic.Witness
}

// IsRecursive reports whether t calls a function that calls itself.
func IsRecursive(t *Term) bool { return IsCall(t) && len(t.Func.Sites) > 0 }

// IsRank reports whether t is the rank of a call.
func IsRank(t *Term) bool { return t.Op == logic.Call && t.Func.Kind == logic.Rank }

// IsNonlinear reports whether t multiplies or divides by an unknown.
func IsNonlinear(t *Term) bool {
	return t.Op == logic.Mul || t.Op == logic.Inv || (t.Op == logic.Quo || t.Op == logic.Rem) && t.Args[1].Op != logic.Number
}

// Vars lists the variables of roots.
func Vars(roots ...*Term) []*Term { return Find(IsVar, roots...) }

// Covers reports whether t holds every variable of the others.
func Covers(t *Term, others ...*Term) bool { return len(Vars(t)) == len(Vars(append(others, t)...)) }

// Atom strips the negation from a literal, and says whether it had none.
func Atom(literal *Term) (atom *Term, positive bool) {
	if literal.Op == logic.Not {
		return literal.Args[0], false
	}
	return literal, true
}

// Conjuncts lists what t is the conjunction of.
func Conjuncts(t *Term) (all []*Term) {
	seen := map[*Term]bool{}
	var visit func(*Term)
	visit = func(t *Term) {
		if seen[t] {
			return
		}
		if seen[t] = true; t.Op == logic.And {
			visit(t.Args[0])
			visit(t.Args[1])
		} else {
			all = append(all, t)
		}
	}
	visit(t)
	return all
}

// Replacer returns a function that puts with[s] in place of each subterm s that
// is a key of with, outermost first.
func Replacer(th *logic.Theory, with map[*Term]*Term) (replace func(*Term) *Term) {
	done := map[*Term]*Term{}
	replace = func(t *Term) *Term {
		if done[t] == nil {
			if done[t] = with[t]; done[t] == nil {
				done[t] = th.Rebuild(t, replace)
			}
		}
		return done[t]
	}
	return replace
}

// Replace puts to in place of from, throughout t.
func Replace(th *logic.Theory, t, from, to *Term) *Term {
	return Replacer(th, map[*Term]*Term{from: to})(t)
}

// Renumber makes the variables of t 0, 1, … in the order in which they occur.
// It returns the new variables, and the old ones that they stand for.
func Renumber(th *logic.Theory, t *Term) (renumbered *Term, vars, old []*Term) {
	old, with := Vars(t), map[*Term]*Term{}
	for i, v := range old {
		with[v] = th.Var(i, v.Sort)
		vars = append(vars, with[v])
	}
	return Replacer(th, with)(t), vars, old
}

// Compare orders terms by size and then from the left, which is the order that
// sorts the operands of an associative and commutative function.
func Compare(a, b *Term) int {
	switch {
	case a.Size != b.Size || a == b:
		return cmp.Compare(a.Size, b.Size)
	case a.Head == b.Head && len(a.Args) > 0:
		return slices.CompareFunc(a.Args, b.Args, Compare)
	case a.Func != nil && b.Func != nil:
		return cmp.Compare(a.Func.ID, b.Func.ID)
	}
	return cmp.Or(cmp.Compare(b.Op, a.Op), cmp.Compare(a.ID, b.ID))
}

// solve returns what the numeric equation eq says that a part of it equals, or
// nil if that would take a fraction.
func solve(th *logic.Theory, eq *Term, part logic.Part) *Term {
	parts := logic.Parts(th.Sub(eq.Args[1], eq.Args[0]))
	for i, p := range parts {
		if parts[i].Times = new(big.Rat).Quo(p.Times, part.Times); !parts[i].Times.IsInt() && part.Monomial.Sort == th.Int {
			return nil
		}
	}
	if rest := th.Add(part.Monomial, th.Sum(part.Monomial.Sort, parts)); !Contains(rest, part.Monomial) {
		return rest
	}
	return nil
}

// Sides lists the ways to read eq as "left is right", which are none unless it is an equation.
func Sides(th *logic.Theory, eq *Term) (sides [][2]*Term) {
	if eq.Op != logic.Eq {
		return nil
	} else if !eq.Args[0].Sort.Numeric() {
		return [][2]*Term{{eq.Args[0], eq.Args[1]}, {eq.Args[1], eq.Args[0]}}
	}
	for _, part := range logic.Parts(eq.Args[0]) {
		if rest := solve(th, eq, part); rest != nil && part.Monomial.Op != logic.Mul {
			sides = append(sides, [2]*Term{part.Monomial, rest})
		}
	}
	return sides
}

// WithArg returns t with another argument i.
func WithArg(th *logic.Theory, t *Term, i int, arg *Term) *Term {
	return th.Make(t.Head, slices.Replace(slices.Clone(t.Args), i, i+1, arg)...)
}

// OfSort returns those of the terms that have the sort.
func OfSort(sort *logic.Sort, terms []*Term) []*Term {
	return Filter(terms, func(t *Term) bool { return t.Sort == sort })
}

// First returns the first n items, or all if there are fewer.
func First[T any](n int, items []T) []T { return items[:min(n, len(items))] }
