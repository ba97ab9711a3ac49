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
	return rewrite.First(maxPatterns, patterns)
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

// Laws returns what seems to hold of a pattern: what it equals, that two of its variables can trade
// places, what limits it, and that it or its opposite is transitive.
//
//	length(reverse xs) = length(xs)
//	insert(x, insert(y, xs)) = insert(y, insert(x, xs))
//	length(filter(p, xs)) ≤ length(xs)
//	less(x, y) ∧ less(y, z) ⇒ less(x, z)
func (g *Generator) Laws(pattern *term) []Conjecture {
	if laws, ok := g.laws[pattern]; ok {
		return laws
	}
	vars := slices.SortedFunc(slices.Values(rewrite.Vars(pattern)), func(a, b *term) int { return int(a.Index - b.Index) })
	b := g.bank(g.shapes(pattern), vars, closuresOf(pattern))
	var laws []Conjecture
	var frames, swaps, orders []*term
	for i, x := range vars {
		for _, y := range rewrite.OfSort(x.Sort, vars[:i]) {
			frames, swaps = append(frames, b.frames(pattern, x, y)...), append(swaps, g.Eq(pattern, rewrite.Replacer(g.Theory, map[*term]*term{x: y, y: x})(pattern)))
			if z := g.Var(2, x.Sort); pattern.Sort == g.Bool && slices.Equal(pattern.Args, []*term{y, x}) {
				second, both := g.Make(pattern.Head, x, z), g.Make(pattern.Head, y, z)
				orders = []*term{g.Implies(g.And(pattern, second), both), g.Implies(both, g.Or(pattern, second))}
			}
		}
	}
	for _, family := range [][]*term{b.equations(pattern), frames, swaps, b.limits(pattern)} {
		for _, claim := range rewrite.First(maxLaws, rewrite.Filter(family, b.valid)) {
			laws = append(laws, g.denial(b.deny(claim), nil))
		}
	}
	g.laws[pattern] = distinct(append(laws, g.plausible(orders)...))
	return g.laws[pattern]
}

// frames conjectures that an inner call makes a difference only where x and y
// are equal, as when a key is looked up after another was set.
//
//	before: get(j, set(k, v, m))
//	after:  … = if j = k then Some(v) else get(j, m)
func (b *bank) frames(pattern, x, y *term) (claims []*term) {
	for _, piece := range b.withoutInnerCall(pattern) {
		if !x.Sort.Comparable() || rewrite.Contains(piece, x) == rewrite.Contains(piece, y) {
			continue
		}
		if frame := b.Or(b.Eq(x, y), b.Eq(pattern, piece)); b.valid(frame) && !b.valid(b.Eq(pattern, piece)) {
			same := rewrite.Replace(b.Theory, pattern, x, y)
			if values := b.equals(same, same.Size+maxGrowth); len(values) > 0 {
				frame = b.Eq(pattern, b.Ite(b.Eq(x, y), values[0], piece))
			}
			claims = append(claims, frame)
		}
	}
	return claims
}

// limits proposes how a number compares with simpler ones, or which constructors a value never has.
func (b *bank) limits(t *term) []*term {
	if !t.Sort.Numeric() {
		plain := len(t.Sort.Ctors) > 1 && !slices.ContainsFunc(t.Args, func(arg *term) bool { return len(arg.Args) > 0 })
		return logic.Map(rewrite.Filter(t.Sort.Ctors, func(*logic.Ctor) bool { return plain }), func(c *logic.Ctor) *term { return b.Not(b.Is(c, t)) })
	}
	simple := rewrite.Filter(b.numbers(t, smallSize), func(n *term) bool {
		return n.Size <= max(t.Size, smallSize) && !rewrite.Has(func(c *term) bool { return c.Head == t.Head && slices.ContainsFunc(c.Args, isConstant) }, n)
	})
	others := logic.Map(append(b.withoutInnerCall(t), rewrite.Filter(simple, func(n *term) bool { return n.Size <= t.Size })...), b.column)
	summands := logic.Map(rewrite.Filter(simple, func(n *term) bool { return n.Func != t.Func }), b.column)
	return b.bounds(b.column(t), others, b.sums(summands, rewrite.Filter(summands, func(c column) bool { return rewrite.IsRecursive(c.term) })), b.valid)
}

// shapes lists what must hold for the fields that a pattern reads to be there.
func (g *Generator) shapes(pattern *term) []*term {
	fields := rewrite.Find(func(t *term) bool { return t.Op == logic.Select && len(t.Ctor.Sort.Ctors) > 1 }, pattern)
	return rewrite.Unique(logic.Map(fields, func(t *term) *term { return g.Is(t.Ctor, t.Args[0]) }))
}

func isConstant(t *term) bool { return t.Value && t.Op != logic.Closure }

func closuresOf(t *term) []*term {
	return rewrite.Find(func(t *term) bool { return t.Op == logic.Closure }, t)
}

const maxLaws = 4 // of each kind, for one pattern

// equations conjectures what the target equals. A call on variables alone is as
// simple as can be, unless it has an accumulator.
func (b *bank) equations(target *term) []*term {
	calls := rewrite.Find(rewrite.IsCall, target)
	plain := len(calls) == 1 && len(rewrite.Filter(rewrite.Unique(calls[0].Args), func(t *term) bool { return rewrite.IsVar(t) || t.Op == logic.Closure })) == len(calls[0].Args)
	limit := target.Size + maxGrowth
	if plain && len(b.Rules.Recursion(calls[0].Func).Accumulating) == 0 {
		limit = target.Size
	}
	return logic.Map(b.equals(target, limit), func(t *term) *term { return b.Eq(target, t) })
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
			return call.Op == logic.Eq && call.Args[0].Sort.Recursive() && rewrite.Has(rewrite.IsCall, call) // which no proof could take apart
		} else if call.Func == outer.Func {
			return slices.Compare(weight(call), weight(outer)) >= 0
		}
		other := g.Rules.Recursion(call.Func)
		return other.Structural && len(other.Accumulating) > 0 && call.Sort == call.Args[other.Accumulating[0]].Sort &&
			!slices.ContainsFunc(calls, func(c *term) bool { return c.Func == call.Func })
	}, t)
}

const maxGrowth = 7
