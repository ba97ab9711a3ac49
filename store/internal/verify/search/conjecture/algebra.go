package conjecture

import (
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/rewrite"
)

// The laws here have a common form, and are too large to find by enumeration.

// sequences conjectures that a call which can fail works through two joined pieces of
// data in turn: it fails as the first does, or else goes on from its result.
//
//	before: run(xs ++ ys, s)
//	after:  … = if run(xs, s) is Ok(t) then run(ys, t) else run(xs, s)
func (g *Generator) sequences(pattern *term) (claims []*term) {
	if !rewrite.IsCall(pattern) || len(pattern.Sort.Ctors) < 2 || pattern.Sort.Recursive() {
		return nil
	}
	recursion := g.Rules.Recursion(pattern.Func)
	if len(recursion.Descending) != 1 || len(recursion.Accumulating) != 1 {
		return nil
	}
	joined, state := pattern.Args[recursion.Descending[0]], pattern.Args[recursion.Accumulating[0]]
	if !rewrite.IsCall(joined) || !rewrite.IsVar(state) || !joins(joined.Func) {
		return nil
	}
	first, second := rewrite.Replace(g.Theory, pattern, joined, joined.Args[0]), rewrite.Replace(g.Theory, pattern, joined, joined.Args[1])
	for _, c := range pattern.Sort.Ctors {
		if slices.Equal(c.Fields, []*logic.Sort{state.Sort}) {
			next := rewrite.Replace(g.Theory, second, state, g.Fields(c, first)[0])
			claims = append(claims, g.Eq(pattern, g.Ite(g.Is(c, first), next, first)))
		}
	}
	return claims
}

// joins reports whether f recurses to make one value of two like it.
func joins(f *logic.Func) bool {
	return len(f.Sites) > 0 && f.Result.Recursive() && slices.Equal(f.Params, []*logic.Sort{f.Result, f.Result})
}

// BasicLaws proposes the laws that most proofs need, the simplest first.
//
//	(xs ++ ys) ++ zs = xs ++ (ys ++ zs), and xs ++ Nil = xs
//	0 ≤ count(x, xs)
//	a ≤ b ∧ below(a, t) ⇒ below(b, t)
//	balanced(t) ⇒ 0 ≤ height(t)
//	length(xs ++ ys) = length(xs) + length(ys)
func (g *Generator) BasicLaws() []Conjecture {
	var claims []*term
	joiners := rewrite.Filter(g.Functions(), joins)
	for _, f := range joiners {
		x, y, z := g.Var(0, f.Result), g.Var(1, f.Result), g.Var(2, f.Result)
		claims = append(claims, g.Eq(g.Call(f, g.Call(f, x, y), z), g.Call(f, x, g.Call(f, y, z))))
		if empty := g.zero(f.Result); empty != nil {
			claims = append(claims, g.Eq(g.Call(f, x, empty), x))
		}
	}
	for _, call := range rewrite.Filter(g.recursions(), func(call *term) bool { return !joins(call.Func) }) {
		f := call.Func
		if f.Result == g.Int {
			claims = append(claims, g.Le(g.Small(g.Int, 0), call))
		}
		if i := slices.Index(f.Params, g.Int); i >= 0 && f.Result == g.Bool && call.Args[i].Open && slices.ContainsFunc(f.Params, (*logic.Sort).Recursive) {
			other := g.withArg(call, i, g.Var(len(f.Params), g.Int))
			for _, order := range []*term{g.Le(call.Args[i], other.Args[i]), g.Le(other.Args[i], call.Args[i])} {
				claims = append(claims, g.Implies(g.And(order, call), other))
			}
		}
		for _, reader := range g.Functions() {
			if f.Result == g.Bool && reader.Result == g.Int && len(f.Params) == 1 && slices.Equal(reader.Params, f.Params) && len(reader.Sites) == 0 {
				claims = append(claims, g.Implies(call, g.Le(g.Small(g.Int, 0), g.Call(reader, call.Args...))))
			}
		}
		for _, join := range joiners {
			claims = append(claims, g.homomorphisms(call, join, joiners)...)
		}
	}
	return g.plausible(claims)
}

// homomorphisms lists the common ways in which a call on joined data follows
// from the calls on its two pieces.
//
//	before: length(xs)
//	after:  length(xs ++ ys) = length(xs) + length(ys)
func (g *Generator) homomorphisms(call *term, join *logic.Func, joiners []*logic.Func) []*term {
	recursion := g.Rules.Recursion(call.Func)
	if len(recursion.Descending) != 1 || call.Args[recursion.Descending[0]].Sort != join.Result {
		return nil
	}
	i, more := recursion.Descending[0], g.Var(len(call.Args), join.Result)
	second := g.withArg(call, i, more)
	var values []*term
	for _, j := range rewrite.Filter(recursion.Accumulating, func(j int) bool { return call.Args[j].Sort == call.Sort }) {
		values = append(values, g.withArg(second, j, call))
	}
	if call.Sort.Numeric() {
		values = append(values, g.Add(call, second))
	} else if call.Sort == g.Bool {
		values = append(values, g.And(call, second), g.Or(call, second))
	}
	for _, other := range rewrite.Filter(joiners, func(f *logic.Func) bool { return f.Result == call.Sort }) {
		values = append(values, g.Call(other, call, second), g.Call(other, second, call))
	}
	whole := g.withArg(call, i, g.Call(join, call.Args[i], more))
	return logic.Map(values, func(value *term) *term { return g.Eq(whole, value) })
}

// plausible returns the claims that pass tests.
func (g *Generator) plausible(claims []*term) (conjectures []Conjecture) {
	for _, claim := range claims {
		if g.seemsTrue(claim) {
			conjectures = append(conjectures, g.denial([]*term{g.Not(claim)}, nil))
		}
	}
	return conjectures
}

// frames conjectures that an inner call makes a difference only where two variables
// are equal, as when a key is looked up after another was set.
//
//	before: get(j, set(k, v, m))
//	after:  … = if j = k then Some(v) else get(j, m)
func (g *Generator) frames(b *bank, pattern *term, vars []*term) (claims []*term) {
	for _, piece := range g.withoutInnerCall(pattern) {
		for i, x := range vars {
			for _, y := range vars[:i] {
				if x.Sort != y.Sort || !x.Sort.Comparable() || rewrite.Contains(piece, x) == rewrite.Contains(piece, y) {
					continue
				}
				frame := g.Or(g.Eq(x, y), g.Eq(pattern, piece))
				if !b.holds(frame) || g.contradictory(b.deny(g.Eq(pattern, piece))) || !g.contradictory(b.deny(frame)) {
					continue
				}
				same := rewrite.Replace(g.Theory, pattern, x, y)
				for _, t := range b.equals(b.entry(same), nil, same.Size+maxGrowth, func(t *term) bool { return g.simpler(t, same) }) {
					return []*term{g.Eq(pattern, g.Ite(g.Eq(x, y), t, piece))}
				}
				claims = append(claims, frame)
			}
		}
	}
	return claims
}

// withArg returns call with another argument i.
func (g *Generator) withArg(call *term, i int, arg *term) *term {
	return g.Make(call.Head, slices.Replace(slices.Clone(call.Args), i, i+1, arg)...)
}

// orders conjectures that a relation, or its opposite, is transitive.
//
//	before: less(x, y)
//	after:  less(x, y) ∧ less(y, z) ⇒ less(x, z)
func (g *Generator) orders(pattern *term, vars []*term) []*term {
	if pattern.Sort != g.Bool || len(vars) != 2 || vars[0].Sort != vars[1].Sort || !slices.Equal(pattern.Args, vars) {
		return nil
	}
	x, y, z := vars[0], vars[1], g.Var(2, vars[0].Sort)
	xy, yz, xz := pattern, g.Make(pattern.Head, y, z), g.Make(pattern.Head, x, z)
	return []*term{g.Implies(g.And(xy, yz), xz), g.Implies(xz, g.Or(xy, yz))}
}
