package mutate

import (
	"cmp"
	"fmt"
	"iter"
	"math/big"
	"slices"

	"oath/store/internal/check"
	"oath/store/lang/core"
)

// edit replaces one node of a body. It may not typecheck.
type edit struct {
	site        *site
	with        core.Term
	description string
}

// site is a node, and the way back up from it.
type site struct {
	term   core.Term
	parent *site
	index  int // among the children of the parent
	// literal is the string that the node is a link or a character of, if any.
	literal *core.Ctor
}

// child returns the site of a node's i'th child.
func (at *site) child(i int, kid core.Term) *site {
	below := &site{term: kid, parent: at, index: i}
	if link, ok := at.term.(*core.Ctor); ok && link.Data == check.Str() {
		switch kid.(type) {
		case *core.IntLit, *core.Ctor:
			below.literal = cmp.Or(at.literal, link)
		}
	}
	return below
}

// bodyOf returns what lies under f's parameters and its precondition, which belongs to the spec.
func bodyOf(f *core.Func) *site {
	at := &site{term: f.Body}
	for lam, ok := at.term.(*core.Lam); ok; lam, ok = at.term.(*core.Lam) {
		at = at.child(0, lam.Body)
	}
	if precondition, body := f.Precondition(); precondition != nil {
		return at.child(1, body)
	}
	return at
}

// apply returns the edited body, which shares all that is off the path.
func (e edit) apply() core.Term {
	t := e.with
	for at := e.site; at.parent != nil; at = at.parent {
		kids := slices.Clone(core.Children(at.parent.term))
		kids[at.index] = t
		t = core.WithChildren(at.parent.term, kids)
	}
	return t
}

// offer takes a replacement for a node, and reports whether more are wanted.
type offer func(with core.Term, description string) bool

// standardEdits yields the language's edits of a body, in its order.
func (b *builder) standardEdits(body *site) iter.Seq[edit] {
	return func(yield func(edit) bool) {
		var visit func(*site) bool
		visit = func(at *site) bool {
			more := true
			b.editNode(at.term, func(with core.Term, description string) bool {
				more = more && yield(edit{at, with, description})
				return more
			})
			for i, kid := range core.Children(at.term) {
				more = more && visit(at.child(i, kid))
			}
			return more
		}
		visit(body)
	}
}

func (b *builder) editNode(t core.Term, offer offer) {
	switch t := t.(type) {
	case *core.Prim:
		editPrim(t, offer)
	case *core.IntLit:
		one := big.NewInt(1)
		for _, n := range []*big.Int{new(big.Int).Add(t.Value, one), new(big.Int).Sub(t.Value, one), new(big.Int)} {
			if n.Cmp(t.Value) != 0 {
				offer(&core.IntLit{Value: n}, fmt.Sprintf("literal %s → %s", brief(t.Value), brief(n)))
			}
		}
	case *core.If:
		offer(&core.If{Cond: t.Cond, Then: t.Else, Else: t.Then}, "swapped if branches")
	case *core.App:
		editCall(t, offer)
	case *core.Ctor:
		for i := 1; i < len(t.Args); i++ {
			if !offer(swapped(t, i-1, i), fmt.Sprintf("swapped constructor fields %d,%d", i-1, i)) {
				return
			}
		}
	case *core.Match:
		b.editMatch(t, offer)
	}
}

func brief(n *big.Int) string {
	if n.BitLen() > 256 {
		return fmt.Sprintf("of %d bits", n.BitLen())
	}
	return n.String()
}

var replacements = [...]struct{ from, to core.Op }{
	{core.OpAdd, core.OpSub}, {core.OpSub, core.OpAdd}, {core.OpMul, core.OpAdd}, {core.OpDiv, core.OpMul},
	{core.OpRem, core.OpDiv}, {core.OpLess, core.OpLessEq}, {core.OpLessEq, core.OpLess},
	{core.OpAnd, core.OpOr}, {core.OpOr, core.OpAnd},
}

func editPrim(t *core.Prim, offer offer) {
	for _, r := range replacements {
		if r.from == t.Op {
			offer(&core.Prim{Op: r.to, Args: t.Args}, r.from.String()+" → "+r.to.String())
		}
	}
	switch t.Op {
	case core.OpSub, core.OpDiv, core.OpRem, core.OpLess, core.OpLessEq:
		offer(swapped(t, 0, 1), "swapped operands of "+t.Op.String())
	}
}

func editCall(t *core.App, offer offer) {
	if inner, ok := t.Fn.(*core.App); ok {
		offer(&core.App{Fn: &core.App{Fn: inner.Fn, Arg: t.Arg}, Arg: inner.Arg}, "swapped call arguments")
	}
	head, args := core.Spine(t)
	if _, recursive := head.(*core.Self); recursive {
		for i, arg := range args {
			offer(arg, fmt.Sprintf("recursive call replaced by its argument %d", i))
		}
	}
}

// In a match with more arms than this, only neighbours are swapped. The pairs grow with the
// square of the arms, and those of a table of 200 would not fit in the budget.
const widestFullMatch = 32

func (b *builder) editMatch(t *core.Match, offer offer) {
	reach := len(t.Arms)
	if reach > widestFullMatch && !b.allSwaps {
		reach, b.fewerSwaps = 1, true
	}
	for i := range t.Arms {
		for j := i + 1; j <= i+reach && j < len(t.Arms); j++ {
			if !offer(swapped(t, 1+i, 1+j), fmt.Sprintf("swapped match arms %d,%d", i, j)) {
				return
			}
		}
	}
	for i, fields := range b.ctorsOf(t.Data) {
		if len(fields) == 0 {
			offer(t.Arms[i], fmt.Sprintf("match collapsed to arm %d", i))
		}
	}
}

func swapped(t core.Term, i, j int) core.Term {
	kids := slices.Clone(core.Children(t))
	kids[i], kids[j] = kids[j], kids[i]
	return core.WithChildren(t, kids)
}
