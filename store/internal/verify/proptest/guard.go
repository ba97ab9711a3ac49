package proptest

import (
	"cmp"
	"slices"

	"oath/store/internal/eval"
	"oath/store/lang/core"
)

// A guard is rare if fewer inputs than this reach its claim, not counting trivial ones.
const enoughGuarded = Cases / 20

// rareGuard counts the inputs that reach the claim, if they are few.
func (t *tester) rareGuard() (held int, rare bool) {
	reaches, guarded := reachesClaim(t.prop.Body)
	if !guarded || len(t.prop.Binders) == 0 {
		return 0, false
	}
	code, err := t.program.Code(t.self, len(t.prop.Binders), reaches)
	t.stop(err)
	held = t.guarded
	for c := 0; c < Cases && held < enoughGuarded && !t.stopped; c++ {
		input, err := t.standardInput(c)
		if err == nil && (t.version == 1 || !t.gen.trivial(input)) && t.evaluate(code, input, eval.MaxFuel).outcome != Falsified {
			held++
		}
	}
	return held % enoughGuarded, held < enoughGuarded
}

// trivial reports whether an input has lists or trees, and none of them has more than one node.
func (g *Generator) trivial(input []eval.Value) bool {
	recursive := false
	return g.walk(input, func(s slot) bool {
		recursive = recursive || s.shape.isRecursive()
		return !s.shape.isRecursive() || len(s.at.Fields()) == 0 || s.role.owner == nil || !s.role.owner.isRecursive()
	}) && recursive
}

// reachesClaim returns a term that is false where the property t is true
// merely because a guard sent it to a literal true, and whether t has a guard.
func reachesClaim(t core.Term) (reaches core.Term, guarded bool) {
	switch t := t.(type) {
	case *core.If, *core.Match, *core.Let:
		kids := append([]core.Term(nil), core.Children(t)...)
		for i, branch := range kids[1:] {
			if isTrue(branch) && !decides(t) {
				kids[i+1], guarded = &core.BoolLit{}, true
				continue
			}
			inner, innerGuarded := reachesClaim(branch)
			kids[i+1], guarded = inner, guarded || innerGuarded
		}
		return core.WithChildren(t, kids), guarded
	case *core.Prim:
		if not, ok := t.Args[0].(*core.Prim); ok && t.Op == core.OpOr && not.Op == core.OpNot {
			claim, _ := reachesClaim(t.Args[1])
			return &core.If{Cond: not.Args[0], Then: claim, Else: &core.BoolLit{}}, true
		}
	}
	return &core.BoolLit{Value: true}, false
}

// decides reports whether every branch of t is a literal, as in
// (match (f x) ((None) true) ((Some y) false)). Its test is then the claim.
func decides(t core.Term) bool {
	for _, branch := range core.Children(t)[1:] {
		if _, ok := branch.(*core.BoolLit); !ok {
			return false
		}
	}
	return true
}

func isTrue(t core.Term) bool {
	lit, ok := t.(*core.BoolLit)
	return ok && lit.Value
}

// maxExpanded bounds the calls of helpers that one property has written out.
const maxExpanded = 64

// asGuards rewrites the connectives of a claim, and the helpers that it ends in,
// to the forms that reachesClaim knows.
type asGuards struct {
	src      core.Source
	expanded int
	err      error
}

// claim rewrites the body of a property. If that mentions its function, each
// alternative of an or but the last becomes a guard.
func (g *asGuards) claim(t core.Term) core.Term {
	if t = g.rewrite(t, true); !core.MentionsSelf(t) {
		return t
	}
	return g.order(t, 0)
}

// order puts first the alternatives that do not depend on the function, since they
// only say where the others must hold. The innermost so many variables may depend on it.
func (g *asGuards) order(t core.Term, dependent int) core.Term {
	kids := slices.Clone(core.Children(t))
	if all := alternatives(t); len(all) > 1 {
		depends := func(t core.Term) bool { return g.depends(t, dependent) }
		all = append(slices.DeleteFunc(slices.Clone(all), depends), slices.DeleteFunc(all, func(t core.Term) bool { return !depends(t) })...)
		if !depends(all[len(all)-1]) {
			return t
		}
		t = g.order(all[len(all)-1], dependent)
		for _, first := range slices.Backward(all[:len(all)-1]) {
			t = &core.If{Cond: first, Then: &core.BoolLit{Value: true}, Else: t}
		}
		return t
	}
	switch t := t.(type) {
	case *core.If, *core.Match, *core.Let:
		bound, err := core.Bound(g.src, t)
		g.err = cmp.Or(g.err, err)
		for i, inner := 1, dependent > 0 || core.MentionsSelf(kids[0]); i < len(kids) && err == nil; i++ {
			if inner {
				kids[i] = g.order(kids[i], dependent+bound[i])
			} else {
				kids[i] = g.order(kids[i], 0)
			}
		}
	case *core.Prim:
		for i := 0; i < len(kids) && t.Op == core.OpAnd; i++ {
			kids[i] = g.order(g.rewrite(kids[i], true), dependent)
		}
	}
	return core.WithChildren(t, kids)
}

// depends reports whether t mentions the function, or one of the innermost so many variables.
func (g *asGuards) depends(t core.Term, variables int) (depends bool) {
	_, err := core.MapLeaves(g.src, t, 0, func(leaf core.Term, depth int) core.Term {
		v, ok := leaf.(*core.Var)
		depends = depends || isSelf(leaf) || ok && depth <= v.Index && v.Index < depth+variables
		return leaf
	})
	g.err = cmp.Or(g.err, err)
	return depends
}

// rewrite returns a term that is true where t has the wanted value.
func (g *asGuards) rewrite(t core.Term, want bool) core.Term {
	switch t := t.(type) {
	case *core.BoolLit:
		return &core.BoolLit{Value: t.Value == want}
	case *core.If, *core.Match, *core.Let:
		kids := slices.Clone(core.Children(t))
		for i := 1; i < len(kids); i++ {
			kids[i] = g.rewrite(kids[i], want)
		}
		return core.WithChildren(t, kids)
	case *core.Prim:
		if t.Op == core.OpNot {
			return g.rewrite(t.Args[0], !want)
		}
		for i, arg := range t.Args {
			if lit, ok := arg.(*core.BoolLit); ok && t.Op == core.OpEq {
				return g.rewrite(t.Args[1-i], lit.Value == want)
			}
		}
		if t.Op == core.OpOr && want || t.Op == core.OpAnd && !want {
			// The premises are the alternatives that are negated, and they go first.
			all := slices.Concat(alternatives(g.rewrite(t.Args[0], want)), alternatives(g.rewrite(t.Args[1], want)))
			premises := slices.DeleteFunc(slices.Clone(all), func(t core.Term) bool { return !negated(t) })
			all = append(premises, slices.DeleteFunc(all, negated)...)
			either := all[len(all)-1]
			for _, first := range slices.Backward(all[:len(all)-1]) {
				either = &core.Prim{Op: core.OpOr, Args: []core.Term{first, either}}
			}
			return either
		}
	case *core.App:
		if lets := g.expand(t); lets != nil {
			return g.rewrite(lets, want)
		}
	}
	if want {
		return t
	}
	return not(t)
}

// expand writes a call of a lambda, or of a helper that has a Bool among its
// parameters and does not recur, as lets around its body. It returns nil for any other.
func (g *asGuards) expand(call core.Term) core.Term {
	head, args := core.Spine(call)
	if ref, ok := head.(*core.Ref); ok && g.expanded < maxExpanded {
		g.expanded++
		f, err := core.Load[*core.Func](g.src, ref.Hash)
		if g.err = cmp.Or(g.err, err); err != nil {
			return nil
		}
		if params, _ := f.Params(); slices.Contains(params, core.Type(core.Bool)) && !core.MentionsSelf(f.Body) {
			head = f.Body
		}
	}
	params, body := (&core.Func{Body: head}).Params()
	if len(params) != len(args) {
		return nil
	}
	for i, arg := range slices.Backward(args) {
		shifted, err := core.Shift(g.src, arg, i)
		g.err, body = cmp.Or(g.err, err), &core.Let{Type: params[i], Bound: shifted, Body: body}
	}
	return body
}

// alternatives returns the operands of nested ors, whether or not those are strict.
func alternatives(t core.Term) []core.Term {
	if or, ok := t.(*core.Prim); ok && or.Op == core.OpOr {
		return append([]core.Term{or.Args[0]}, alternatives(or.Args[1])...)
	} else if or, ok := t.(*core.If); ok && isTrue(or.Then) && !decides(or) {
		return append([]core.Term{or.Cond}, alternatives(or.Else)...)
	}
	return []core.Term{t}
}

func not(t core.Term) core.Term { return &core.Prim{Op: core.OpNot, Args: []core.Term{t}} }

func negated(t core.Term) bool {
	prim, ok := t.(*core.Prim)
	return ok && prim.Op == core.OpNot
}
