package proptest

// A claim behind a premise about the function's own result may be reached only
// once that result is changed. It then yields witnesses, though it says nothing
// of the real function. This file takes such claims out of a property.

import (
	"slices"

	"oath/store/lang/core"
)

// maxSought bounds the claims of one property that are searched for. Later ones count as unmet.
const maxSought = 32

// pruner replaces with true each claim that no input reaches.
type pruner struct {
	guards asGuards
	// holds reports whether some input makes a term over the property's variables true.
	holds          func(core.Term) bool
	sought, pruned int
}

// prune takes a term that guards has rewritten. within puts a term in its place,
// and is false wherever that place is not reached. onResult says that the way
// there may depend on the function.
func (p *pruner) prune(t core.Term, within func(core.Term) core.Term, onResult bool) core.Term {
	if inner, ok := t.(*core.Prim); ok && negated(t) {
		if either, ok := inner.Args[0].(*core.Prim); ok && either.Op == core.OpOr {
			t = &core.Prim{Op: core.OpAnd, Args: []core.Term{not(either.Args[0]), not(either.Args[1])}}
		}
	}
	switch t := t.(type) {
	case *core.BoolLit:
		return t
	case *core.If, *core.Match, *core.Let:
		kids := slices.Clone(core.Children(t))
		onResult = onResult || core.MentionsSelf(kids[0])
		for i := 1; i < len(kids); i++ {
			kids[i] = p.prune(kids[i], func(inner core.Term) core.Term {
				only := slices.Repeat([]core.Term{&core.BoolLit{}}, len(kids))
				only[0], only[i] = kids[0], inner
				return within(core.WithChildren(t, only))
			}, onResult)
		}
		return core.WithChildren(t, kids)
	case *core.Prim:
		if t.Op == core.OpAnd {
			return core.WithChildren(t, []core.Term{
				p.prune(p.guards.rewrite(t.Args[0], true), within, onResult), p.prune(p.guards.rewrite(t.Args[1], true), within, onResult)})
		}
		if premise, ok := t.Args[0].(*core.Prim); ok && t.Op == core.OpOr && negated(premise) {
			return p.prune(&core.If{Cond: premise.Args[0], Then: t.Args[1], Else: &core.BoolLit{Value: true}}, within, onResult)
		}
	}
	if !onResult {
		return t
	}
	if p.sought++; p.sought <= maxSought && p.holds(within(&core.BoolLit{Value: true})) {
		return t
	}
	p.pruned++
	return &core.BoolLit{Value: true}
}
