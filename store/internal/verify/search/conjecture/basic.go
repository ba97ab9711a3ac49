package conjecture

import (
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/rewrite"
)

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
	for _, f := range rewrite.Filter(g.Functions(), func(f *logic.Func) bool { return len(f.Sites) > 0 && !joins(f) }) {
		call := g.Call(f, g.Vars(f.Params)...)
		if f.Result == g.Int {
			claims = append(claims, g.Le(g.Small(g.Int, 0), call))
		}
		if i := slices.Index(f.Params, g.Int); i >= 0 && f.Result == g.Bool && slices.ContainsFunc(f.Params, (*logic.Sort).Recursive) {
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

// joins reports whether f recurses to make one value of two like it.
func joins(f *logic.Func) bool {
	return len(f.Sites) > 0 && f.Result.Recursive() && slices.Equal(f.Params, []*logic.Sort{f.Result, f.Result})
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
	for _, j := range recursion.Accumulating {
		if call.Args[j].Sort == call.Sort {
			values = append(values, g.withArg(second, j, call))
		}
		for _, c := range rewrite.Filter(call.Sort.Ctors, func(c *logic.Ctor) bool { return slices.Equal(c.Fields, call.Func.Params[j:j+1]) }) {
			values = append(values, g.Ite(g.Is(c, call), g.withArg(second, j, g.Fields(c, call)[0]), call)) // it goes on unless it has failed
		}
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
func (g *Generator) plausible(claims []*term) []Conjecture {
	return logic.Map(rewrite.Filter(claims, g.seemsTrue), func(claim *term) Conjecture { return g.denial([]*term{g.Not(claim)}, nil) })
}

// Updates lists patterns in which a function reads from data that another has changed,
// though the claim may hide such calls in helpers.
//
//	below(b, add(k, t))
//	parse(print(n, rest), acc)
func (g *Generator) Updates() (patterns []*term) {
	isFunction := func(sort *logic.Sort) bool { return sort.Kind == logic.FunSort }
	for _, f := range g.Functions() {
		if len(f.Sites) == 0 || !f.Result.Recursive() || !slices.Contains(f.Params, f.Result) || slices.ContainsFunc(f.Params, isFunction) || joins(f) {
			continue
		}
		for _, reader := range g.Functions() {
			i := slices.Index(reader.Params, f.Result)
			if i >= 0 && len(reader.Params) == 2 && !reader.Params[1-i].Recursive() && !isFunction(reader.Params[1-i]) && !reader.Result.Recursive() {
				patterns = append(patterns, g.nested(reader, i, logic.Head{Op: logic.Call, Func: f}, f.Params))
			}
		}
	}
	return patterns
}

// UpdateLaws returns the equations of one of the Updates. Where the change counts down, they
// are for counts that are not negative, and for a reader that starts from nothing.
//
//	below(b, add(k, t)) = (k < b ∧ below(b, t))
//	0 ≤ n ⇒ parse(print(n, rest), 0) = parse(rest, n)
func (g *Generator) UpdateLaws(pattern *term) []Conjecture {
	i := slices.IndexFunc(pattern.Args, rewrite.IsCall)
	if g.Rules.Recursion(pattern.Args[i].Func).Structural {
		return rewrite.Filter(g.Laws(pattern), func(law Conjecture) bool { return law.Claim.Op == logic.Eq && g.PassesFuzzing(law) })
	} else if zero := g.zero(pattern.Args[1-i].Sort); zero != nil && slices.Contains(g.Rules.Recursion(pattern.Func).Accumulating, 1-i) {
		signs := logic.Map(rewrite.OfSort(g.Int, pattern.Args[i].Args), func(n *term) *term { return g.Le(g.Small(g.Int, 0), n) })
		return g.lawsUnder(g.withArg(pattern, 1-i, zero), signs, nil)
	}
	return nil
}

// nested returns a call of f on variables, but with head applied to variables as argument i.
func (g *Generator) nested(f *logic.Func, i int, head logic.Head, params []*logic.Sort) *term {
	return g.canonical(g.withArg(g.Call(f, logic.Map(f.Params, g.fresh)...), i, g.Make(head, logic.Map(params, g.fresh)...)))
}

// PatternsOf returns the patterns that show the algebra of a function: a call on
// a constructor, on variables, and on a call of itself or of one that it calls.
func (g *Generator) PatternsOf(f *logic.Func) []*term {
	var ctors, calls []*term
	for i, sort := range f.Params {
		for _, c := range rewrite.Filter(sort.Ctors, func(*logic.Ctor) bool { return sort.Recursive() }) {
			ctors = append(ctors, g.nested(f, i, logic.Head{Op: logic.Construct, Ctor: c}, c.Fields))
		}
		for _, inner := range slices.Backward(rewrite.OfSort(sort, rewrite.Find(rewrite.IsCall, f.Body))) {
			calls = append(calls, g.nested(f, i, inner.Head, inner.Func.Params))
		}
	}
	all := slices.Concat(ctors, []*term{g.canonical(g.Call(f, logic.Map(f.Params, g.fresh)...))}, calls)
	return rewrite.Filter(rewrite.Unique(all), func(t *term) bool { return len(f.Sites) > 0 && len(rewrite.Vars(t)) < maxVars })
}
