// Package rewrite simplifies terms under assumptions, by unfolding definitions
// and applying lemmas as rewrite rules.
//
// Nothing here is trusted. Each result comes with a Reason: the facts from
// which a solver can see that the result equals what it came from.
package rewrite

import (
	"slices"

	"oath/store/internal/verify/logic"
)

const (
	maxNesting      = 48 // of rule applications, and of unfoldings that need not end
	replacementCost = 8  // in nesting: assumed equations can easily grow a term for ever
	maxLiftedSize   = 400
)

type simplified struct {
	term *Term
	why  *Reason
}

// Simplify returns the normal form of t.
func (c *Context) Simplify(t *Term) (*Term, *Reason) {
	c.trail = c.trail[:0]
	t = c.simplify(t)
	return t, Join(c.trail...)
}

func (c *Context) note(why *Reason) {
	if why != nil {
		c.trail = append(c.trail, why)
	}
}

func (c *Context) simplify(t *Term) *Term {
	if t.Value {
		return t
	}
	known, ok := c.memo[t]
	if !ok {
		if c.Step(); c.OutOfSteps() {
			logic.Must(logic.ErrLimit)
		}
		c.memo[t] = simplified{term: t} // so that a cycle of rewrites ends
		mark := len(c.trail)
		known.term = c.step(t, nil)
		known.why, c.trail = Join(c.trail[mark:]...), c.trail[:mark]
		c.memo[t] = known
		if _, ok := c.memo[known.term]; !ok {
			c.memo[known.term] = simplified{term: known.term}
		}
	}
	c.note(known.why)
	return known.term
}

// step simplifies t, without the help of the assumption own at its root.
func (c *Context) step(t *Term, own *assumption) *Term {
	if t.Op == logic.Ite || t.Op == logic.And {
		switch first := c.simplify(t.Args[0]); {
		case first == c.True:
			return c.simplify(t.Args[1])
		case first == c.False && t.Op == logic.Ite:
			return c.simplify(t.Args[2])
		case first == c.False:
			return first
		}
	}
	if args := logic.Map(t.Args, c.simplify); !slices.Equal(args, t.Args) {
		c.noteProducts(t, args)
		return c.simplify(c.Make(t.Head, args...))
	}
	if next := c.lookUp(t, own); next != nil && (next.Value || IsVar(t)) {
		return c.simplify(next)
	} else if next != nil && c.nesting < maxNesting {
		c.nesting += replacementCost
		defer func() { c.nesting -= replacementCost }()
		return c.simplify(next)
	}
	if next := c.reduce(t); next != nil {
		return next
	}
	return t
}

// noteProducts explains to a solver that knows nothing of multiplication why a
// product, or the one implied by a division, equals that of the new arguments.
func (c *Context) noteProducts(t *Term, args []*Term) {
	times := func(from, to, factor *Term) {
		if from != to {
			c.note(&Reason{Product: [2]*Term{c.Sub(from, to), factor}})
		}
	}
	switch t.Op {
	case logic.Mul:
		for i := range args {
			times(t.Args[i], args[i], c.Make(t.Head, slices.Concat(args[:i], t.Args[i+1:])...))
		}
	case logic.Quo, logic.Rem:
		times(t.Args[1], args[1], c.Make(logic.Head{Op: logic.Quo}, t.Args...))
	case logic.Inv:
		times(t.Args[0], args[0], t)
	}
}

// reduce returns the normal form of t, whose arguments are normal, or nil if
// that is t.
func (c *Context) reduce(t *Term) *Term {
	switch t.Op {
	case logic.Call:
		return c.call(t)
	case logic.Prim:
		return c.compute(t)
	case logic.Apply:
		if t.Args[0].Op == logic.Closure {
			return c.unfold(t)
		}
		return c.lift(t, 0)
	case logic.Is, logic.Select:
		return c.lift(t, 0)
	case logic.Eq:
		return c.equation(t)
	case logic.Construct:
		return c.reassemble(t)
	case logic.Ite, logic.And:
		return c.decide(t)
	}
	return nil
}

// decide settles the test of a conditional where one of its branches asks it again.
func (c *Context) decide(t *Term) *Term {
	test, positive := Atom(t.Args[0])
	for i := 1; i < len(t.Args) && t.Size < maxLiftedSize; i++ {
		if Contains(t.Args[i], test) && !Has(IsNonlinear, t.Args[i]) { // a solver would not see that the products stay the same
			return c.simplify(WithArg(c.Theory, t, i, Replace(c.Theory, t.Args[i], test, c.Truth(positive == (i == 1)))))
		}
	}
	return nil
}

// equation compares values with a known constructor field by field.
func (c *Context) equation(t *Term) *Term {
	for i, side := range t.Args {
		if other := t.Args[1-i]; side.Op == logic.Construct {
			if lifted := c.lift(t, 1-i); lifted != nil {
				return lifted
			}
			if shape := c.shapes[other]; shape.ctor != nil && shape.ctor != side.Ctor {
				c.note(shape.why)
				return c.False
			}
		}
	}
	return nil
}

// reassemble turns the fields of a value, put together again, into that value.
func (c *Context) reassemble(t *Term) *Term {
	if len(t.Args) == 0 || t.Args[0].Op != logic.Select || t.Args[0].Ctor != t.Ctor {
		return nil
	}
	whole := t.Args[0].Args[0]
	if !slices.Equal(t.Args, c.Fields(t.Ctor, whole)) || c.simplify(c.Is(t.Ctor, whole)) != c.True {
		return nil
	}
	return whole
}

// lift moves t into the branches of its argument i, if that is a conditional.
func (c *Context) lift(t *Term, i int) *Term {
	ite := t.Args[i]
	if ite.Op != logic.Ite || ite.Size > maxLiftedSize && t.Op == logic.Call {
		return nil
	}
	return c.simplify(c.Ite(ite.Args[0], WithArg(c.Theory, t, i, ite.Args[1]), WithArg(c.Theory, t, i, ite.Args[2])))
}

func (c *Context) compute(t *Term) *Term {
	if t.Open || c.uncomputable[t] {
		return nil
	}
	c.Evaluator.Fuel = c.Fuel
	value := c.Evaluator.Value(t, nil)
	if c.uncomputable[t] = value == nil; value != nil {
		c.note(&Reason{Compute: t})
	}
	return value
}

func (c *Context) call(t *Term) *Term {
	if !IsCall(t) {
		return nil
	}
	if value := c.compute(t); value != nil {
		return value
	}
	if c.Folds != nil && c.Folds(t.Func) {
		return c.leaveFolded(t)
	}
	if t.Func.Kind == logic.Defined {
		if result := c.applyRules(t); result != nil {
			return result
		}
	}
	if result := c.shortcut(t); result != nil {
		return result
	}
	if len(t.Func.Sites) == 0 {
		result := c.unfold(t)
		if c.Brief && t.Func.Kind == logic.Definition && Has(func(part *Term) bool { return branches(part) && !Contains(t, part) }, result) {
			return c.leaveFolded(t)
		}
		c.Folded, c.aliases[result] = append(c.Folded, t), append(c.aliases[result], t)
		return result
	}
	recursion := c.Recursion(t.Func)
	for _, i := range recursion.Descending {
		if lifted := c.lift(t, i); lifted != nil {
			return lifted
		}
	}
	if blocker, _ := c.Blocker(t); blocker == nil && (recursion.Structural || c.nesting < maxNesting) {
		if !recursion.Structural {
			defer c.nest()()
		}
		if result := c.unfold(t); result != nil {
			return result
		}
	}
	return c.applyRules(t)
}

// branches reports whether t is a conditional, or reads a field that only a match can reach.
func branches(t *Term) bool {
	return t.Op == logic.Ite || t.Op == logic.Select && len(t.Ctor.Sort.Ctors) > 1
}

// leaveFolded moves a call into the branches of its arguments, where rules can match it.
func (c *Context) leaveFolded(t *Term) *Term {
	for i := range t.Args {
		if lifted := c.lift(t, i); lifted != nil {
			return lifted
		}
	}
	return c.applyRules(t)
}

func (c *Context) nest() (leave func()) {
	c.nesting++
	return func() { c.nesting-- }
}

func (c *Context) unfold(t *Term) *Term {
	body, guard := c.Expand(t)
	if c.simplify(guard) != c.True {
		return nil
	}
	c.note(&Reason{Unfold: t})
	return c.simplify(body)
}

func (c *Context) applyRules(t *Term) *Term {
	if c.nesting >= maxNesting {
		return nil
	}
	defer c.nest()()
	mark := len(c.trail)
	for _, r := range c.byFunc[t.Func] {
		b := (&Matcher{Theory: c.Theory}).Match(r.left, t, make(Binding, len(r.lemma.Vars)))
		if b == nil || !b.Complete() {
			continue
		}
		right := c.Subst(r.right, b)
		unmet := func(condition *Term) bool { return c.simplify(c.Subst(condition, b)) != c.True }
		if r.permutes && Compare(right, t) >= 0 || Contains(right, t) || slices.ContainsFunc(r.conditions, unmet) {
			c.trail = c.trail[:mark]
			continue
		}
		c.note(&Reason{Use: r.lemma, Args: b})
		return c.simplify(right)
	}
	return nil
}
