package conjecture

import (
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/rewrite"
)

const (
	maxCuts     = 40 // of one term
	maxPatterns = 24
	maxVars     = 6
)

// cut is the outer part of a term, with variables in place of the subterms below it.
type cut struct {
	*term
	symbols int
}

// Patterns returns the outer parts of the calls in the goal that have between least and
// most function symbols, the smallest first.
//
//	before: length(reverse(xs ++ ys))
//	after:  length(v), length(reverse v), and length(reverse(v ++ w))
func (g *Generator) Patterns(goal Goal, least, most int) []*term {
	var cuts []cut
	for _, t := range slices.Backward(logic.Subterms(slices.Concat(goal.Hypotheses, goal.Given, goal.Denied)...)) {
		if !isResult(t) {
			continue
		}
		shared := map[*term]*term{}
		name := func(t *term) *term {
			if shared[t] == nil {
				shared[t] = g.fresh(t.Sort)
			}
			return shared[t]
		}
		cuts = append(cuts, g.cuts(t, min(most, 2), func(t *term) *term { return g.fresh(t.Sort) })...)
		cuts = append(cuts, g.cuts(t, most, name)...)
	}
	cuts = rewrite.Filter(cuts, func(c cut) bool { return c.symbols >= least && isResult(c.term) && c.Open })
	slices.SortStableFunc(cuts, func(a, b cut) int { return a.symbols - b.symbols })
	patterns := rewrite.Unique(logic.Map(cuts, func(c cut) *term { return g.canonical(c.term) }))
	patterns = rewrite.Filter(patterns, func(t *term) bool { return len(rewrite.Vars(t)) <= maxVars })
	return patterns[:min(len(patterns), maxPatterns)]
}

// PatternsOf returns the patterns that show the algebra of a function: a call on
// variables, on a constructor, and on a call of itself or of one that it calls.
func (g *Generator) PatternsOf(f *logic.Func) []*term {
	if len(f.Sites) == 0 || len(f.Params) > maxVars/2 {
		return nil
	}
	var ctors, calls []*term
	with := func(i int, h logic.Head, params []*logic.Sort) *term {
		args := logic.Map(f.Params, g.fresh)
		args[i] = g.Make(h, logic.Map(params, g.fresh)...)
		return g.canonical(g.Call(f, args...))
	}
	for i, sort := range f.Params {
		for _, c := range sort.Ctors {
			if sort.Recursive() {
				ctors = append(ctors, with(i, logic.Head{Op: logic.Construct, Ctor: c}, c.Fields))
			}
		}
		for _, inner := range slices.Backward(rewrite.Find(rewrite.IsCall, f.Body)) {
			if inner.Sort == sort && len(inner.Args) <= maxVars/2 {
				calls = append(calls, with(i, inner.Head, inner.Func.Params))
			}
		}
	}
	plain := g.canonical(g.Call(f, logic.Map(f.Params, g.fresh)...))
	return rewrite.Unique(slices.Concat(ctors, []*term{plain}, calls))
}

// isResult reports whether t is a call, or a field of the record or option that
// one returns.
func isResult(t *term) bool {
	for t.Op == logic.Select && !t.Ctor.Sort.Recursive() {
		t = t.Args[0]
	}
	return rewrite.IsCall(t)
}

// cuts lists the outer parts of t that have at most limit symbols. name gives the
// variable for a subterm that is left out.
func (g *Generator) cuts(t *term, limit int, name func(*term) *term) []cut {
	type partial struct {
		args    []*term
		symbols int
	}
	own := 1
	if t.Op == logic.Closure || t.Op == logic.Select {
		own = 0
	}
	if own > limit {
		return nil
	} else if len(t.Args) == 0 {
		return []cut{{t, own}}
	}
	partials := []partial{{nil, own}}
	for _, arg := range t.Args {
		var longer []partial
		for _, p := range partials {
			var options []cut
			if arg.Op != logic.Closure && (t.Op != logic.Select || !isResult(arg)) {
				options = []cut{{name(arg), 0}}
			}
			if isResult(arg) || arg.Op == logic.Construct || arg.Op == logic.Closure || arg.Value {
				options = append(options, g.cuts(arg, limit-p.symbols, name)...)
			}
			for _, o := range options {
				longer = append(longer, partial{append(slices.Clip(p.args), o.term), p.symbols + o.symbols})
			}
		}
		partials = longer[:min(len(longer), maxCuts)]
	}
	return logic.Map(partials, func(p partial) cut { return cut{g.Make(t.Head, p.args...), p.symbols} })
}

// canonical numbers the variables of t by sort, so that patterns with the same
// sorts share a bank.
func (g *Generator) canonical(t *term) *term {
	vars, with := rewrite.Vars(t), map[*term]*term{}
	slices.SortStableFunc(vars, func(a, b *term) int { return g.Var(0, a.Sort).ID - g.Var(0, b.Sort).ID })
	for i, v := range vars {
		with[v] = g.Var(i, v.Sort)
	}
	return rewrite.Replacer(g.Theory, with)(t)
}

// Laws returns what seems to hold of a pattern.
//
//	before: length(reverse xs)
//	after:  length(reverse xs) = length(xs)
func (g *Generator) Laws(pattern *term) []Conjecture {
	if laws, ok := g.laws[pattern]; ok {
		return laws
	}
	vars := rewrite.Vars(pattern)
	slices.SortFunc(vars, func(a, b *term) int { return int(a.Index - b.Index) })
	b := g.bankUnder(g.shapes(pattern), vars, closuresOf(pattern))
	target := b.entry(pattern)
	var laws []Conjecture
	for _, family := range [][]*term{g.equations(b, target), g.frames(b, pattern, vars), g.sequences(pattern), g.swaps(pattern, vars), g.bounds(b, target)} {
		found := 0
		for _, claim := range family {
			if found < maxLaws && claim != g.True && b.holds(claim) && g.contradictory(b.deny(claim)) {
				laws, found = append(laws, g.denial(b.deny(claim), nil)), found+1
			}
		}
	}
	g.laws[pattern] = distinct(append(laws, g.plausible(g.orders(pattern, vars))...))
	return g.laws[pattern]
}

// shapes lists what must hold for the fields that a pattern reads to be there.
func (g *Generator) shapes(pattern *term) []*term {
	fields := rewrite.Find(func(t *term) bool { return t.Op == logic.Select && len(t.Ctor.Sort.Ctors) > 1 }, pattern)
	return rewrite.Unique(logic.Map(fields, func(t *term) *term { return g.Is(t.Ctor, t.Args[0]) }))
}

func closuresOf(t *term) []*term {
	return rewrite.Find(func(t *term) bool { return t.Op == logic.Closure }, t)
}

const maxLaws = 4 // of each kind, for one pattern

// equations conjectures what the target equals. A call on variables alone is as
// simple as can be, unless it has an accumulator.
func (g *Generator) equations(b *bank, target entry) []*term {
	calls := rewrite.Find(rewrite.IsCall, target.term)
	plain := len(calls) == 1 && len(rewrite.Filter(rewrite.Unique(calls[0].Args), rewrite.IsVar)) == len(calls[0].Args)
	limit := target.Size + maxGrowth
	if plain && len(g.Rules.Recursion(calls[0].Func).Accumulating) == 0 {
		limit = target.Size
	}
	simpler := func(t *term) bool { return g.simpler(t, target.term) }
	return logic.Map(b.equals(target, g.pieces(target.term), limit, simpler), func(t *term) *term { return g.Eq(target.term, t) })
}

// pieces returns simpler forms of a pattern, from which its value may be put together. Each
// has an argument in place of an inner call, or a constant in place of a variable.
//
//	before: sum(xs ++ ys, acc)
//	after:  sum(xs, acc), sum(ys, acc), sum(Nil ++ ys, acc), sum(xs ++ ys, 0), …
func (g *Generator) pieces(pattern *term) (pieces []*term) {
	pieces = g.withoutInnerCall(pattern)
	for _, v := range rewrite.Vars(rewrite.Find(rewrite.IsCall, pattern.Args...)...) {
		for _, c := range rewrite.Filter(v.Sort.Ctors, func(c *logic.Ctor) bool { return len(c.Fields) == 0 && v.Sort.Recursive() }) {
			pieces = append(pieces, rewrite.Replace(g.Theory, pattern, v, g.Construct(c)))
		}
	}
	for _, call := range rewrite.Find(rewrite.IsCall, pattern) {
		for _, i := range g.Rules.Recursion(call.Func).Accumulating {
			if zero := g.zero(call.Args[i].Sort); zero != nil && rewrite.IsVar(call.Args[i]) {
				pieces = append(pieces, rewrite.Replace(g.Theory, pattern, call.Args[i], zero))
			}
		}
	}
	return pieces
}

func (g *Generator) withoutInnerCall(pattern *term) (pieces []*term) {
	for _, call := range rewrite.Find(rewrite.IsCall, pattern.Args...) {
		for _, arg := range rewrite.Filter(call.Args, func(arg *term) bool { return arg.Sort == call.Sort }) {
			pieces = append(pieces, rewrite.Replace(g.Theory, pattern, call, arg))
		}
	}
	return pieces
}

// zero returns the value at which an accumulator of this sort may start, or nil.
func (g *Generator) zero(sort *logic.Sort) *term {
	switch {
	case sort.Numeric():
		return g.Small(sort, 0)
	case sort == g.Bool:
		return g.False
	}
	for _, c := range sort.Ctors {
		if g.Step(); len(c.Fields) == 0 || !sort.Recursive() {
			if fields := logic.Map(c.Fields, g.zero); !slices.Contains(fields, nil) {
				return g.Construct(c, fields...)
			}
		}
	}
	return nil
}

// simpler reports whether rewriting a pattern to t would be progress: its outer
// function comes back only with less to work through, or with a constant
// accumulator, and no other function with an accumulator comes in.
func (g *Generator) simpler(t, pattern *term) bool {
	calls := rewrite.Find(rewrite.IsCall, pattern)
	outer := calls[len(calls)-1]
	recursion := g.Rules.Recursion(outer.Func)
	weight := func(call *term) []int {
		weight := []int{0, 0, call.Size}
		for _, i := range recursion.Descending {
			weight[0] += call.Args[i].Size + len(rewrite.Vars(call.Args[i]))
		}
		for _, i := range recursion.Accumulating {
			weight[1] += len(rewrite.Vars(call.Args[i]))
		}
		return weight
	}
	return !rewrite.Has(func(call *term) bool {
		if !rewrite.IsCall(call) {
			return false
		} else if call.Func == outer.Func {
			return slices.Compare(weight(call), weight(outer)) >= 0
		}
		other := g.Rules.Recursion(call.Func)
		return other.Structural && len(other.Accumulating) > 0 && call.Sort == call.Args[other.Accumulating[0]].Sort &&
			!slices.ContainsFunc(calls, func(c *term) bool { return c.Func == call.Func })
	}, t)
}

const maxGrowth = 7

// callsOnConstant reports whether t makes a recursive call on a constant, unless that is the
// first value of another function's accumulator. Bounds by such calls are many, and of little use.
func (g *Generator) callsOnConstant(t, pattern *term) bool {
	for _, call := range rewrite.Find(rewrite.IsRecursive, t) {
		for i, arg := range call.Args {
			starts := call.Head != pattern.Head && slices.Contains(g.Rules.Recursion(call.Func).Accumulating, i)
			if arg.Value && arg.Op != logic.Closure && !starts {
				return true
			}
		}
	}
	return false
}

// swaps proposes that two variables can trade places.
//
//	before: insert(x, insert(y, xs))
//	after:  … = insert(y, insert(x, xs))
func (g *Generator) swaps(pattern *term, vars []*term) (claims []*term) {
	for i, x := range vars {
		for _, y := range vars[:i] {
			if x.Sort == y.Sort {
				claims = append(claims, g.Eq(pattern, rewrite.Replacer(g.Theory, map[*term]*term{x: y, y: x})(pattern)))
			}
		}
	}
	return claims
}

// bounds proposes how a number compares with simpler ones, or which constructors a
// value never has.
//
//	before: length(filter(p, xs)), or insert(x, xs)
//	after:  length(filter(p, xs)) ≤ length(xs), or insert(x, xs) ≠ Nil
func (g *Generator) bounds(b *bank, target entry) (claims []*term) {
	t := target.term
	if t.Sort.Numeric() {
		claims = append(g.tightest(b, t), b.sumBounds(target)...)
	}
	if len(t.Sort.Ctors) > 1 && !slices.ContainsFunc(t.Args, func(arg *term) bool { return len(arg.Args) > 0 }) {
		claims = logic.Map(t.Sort.Ctors, func(c *logic.Ctor) *term { return g.Not(g.Is(c, t)) })
	}
	return claims
}

// tightest compares a number with zero, with itself less an inner call, give or
// take one, and with simpler numbers. It leaves out what an earlier bound implies.
func (g *Generator) tightest(b *bank, t *term) (claims []*term) {
	others, one := []*term{g.Small(t.Sort, 0)}, g.Small(t.Sort, 1)
	if b.holds(g.Positive(t)) {
		claims = append(claims, g.Positive(t))
	}
	for _, piece := range g.withoutInnerCall(t) {
		others = append(others, piece, g.Add(piece, one), g.Sub(piece, one))
	}
	for _, e := range b.small(t.Sort) {
		if e.Open && e.Size <= t.Size && !g.callsOnConstant(e.term, t) && e.Op != logic.Add && e.Op != logic.Scale {
			others = append(others, e.term)
		}
	}
	var known [2][]*term // upper bounds, and lower ones
	for _, other := range rewrite.Filter(others, func(other *term) bool { return !b.holds(g.Eq(t, other)) }) {
		for side, le := range []func(x, y *term) *term{g.Le, func(x, y *term) *term { return g.Le(y, x) }} {
			tighter := func(earlier *term) bool { return b.holds(le(earlier, other)) }
			if b.holds(le(t, other)) && !slices.ContainsFunc(known[side], tighter) && g.contradictory(b.deny(le(t, other))) {
				claims, known[side] = append(claims, le(t, other)), append(known[side], other)
			}
		}
	}
	return claims
}
