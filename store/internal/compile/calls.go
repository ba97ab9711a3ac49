package compile

// This file lowers calls and lambdas. A closure takes one argument, and one that
// does nothing until it has two can also take both at once.

import (
	"slices"

	"oath/store/lang/core"
)

func (l *lowering) application(t core.Term) *expr {
	head, args := core.Spine(t)
	var fn *function
	var typeArgs []core.Type
	switch head := head.(type) {
	case *core.Ref:
		fn, typeArgs = l.callee(l.def, head.Hash), head.TypeArgs
	case *core.Self:
		fn, typeArgs = l.self, head.TypeArgs
		fn.deep = fn.deep || l.inner || len(args) < len(fn.params)
	default:
		return l.apply(l.expression(head), args)
	}
	given := min(len(args), len(fn.params))
	return l.apply(l.partial(fn, l.recordTypes(l.def, typeArgs...), l.values(args[:given])), args[given:])
}

func call(fn *function, typeArgs []core.Type, args []*expr) *expr {
	return node(expr{kind: eCall, typ: core.Subst(fn.result, typeArgs), fn: fn, typeArgs: typeArgs, args: args, effect: !fn.safe})
}

// partial calls fn, or returns a closure that waits for the rest of its arguments.
func (l *lowering) partial(fn *function, typeArgs []core.Type, args []*expr) *expr {
	if len(args) == len(fn.params) {
		return call(fn, typeArgs, args)
	}
	rest := mapped(fn.params[len(args):], func(v *variable) *variable {
		return &variable{name: v.name, typ: core.Subst(v.typ, typeArgs)}
	})
	return l.closure(rest, call(fn, typeArgs, append(mapped(args, l.named), uses(rest)...)))
}

// closure returns the function of params, two at a time.
func (l *lowering) closure(params []*variable, body *expr) *expr {
	if len(params) > 2 {
		body, params = l.closure(params[2:], body), params[:2]
	}
	if body.height > 2*maxExprHeight {
		body = l.lift(block{{kind: sReturn, e: body}}, body.typ)
	}
	typ := body.typ
	for _, param := range slices.Backward(params) {
		typ = &core.FunType{From: param.typ, To: typ}
	}
	return node(expr{kind: eLambda, typ: typ, params: params, args: []*expr{body}})
}

func (l *lowering) apply(f *expr, args []core.Term) *expr {
	applied := func(f *expr, args ...*expr) *expr {
		typ := f.typ
		for range args {
			typ = typ.(*core.FunType).To
		}
		return node(expr{kind: eApply, typ: typ, args: append([]*expr{f}, args...), effect: true})
	}
	for ; len(args) >= 2; args = args[2:] {
		// The first application must run before the second argument is evaluated, so that the right error is
		// reported if both fail.
		f = l.named(f)
		first := l.named(l.value(args[0]))
		ready := &variable{name: "ready", typ: f.typ}
		l.emit(&stmt{kind: sDeclare, v: ready, e: f})
		l.emit(&stmt{
			kind: sIf, e: prim(core.OpNot, core.Bool, node(expr{kind: eTakesTwo, typ: core.Bool, args: []*expr{f}})),
			body: block{assign(ready, node(expr{kind: eSkipFirst, typ: f.typ, args: []*expr{applied(f, first)}}))},
		})
		f = applied(use(ready), first, l.value(args[1]))
	}
	if len(args) == 1 {
		operands := l.values(args, l.operand(f))
		return applied(operands[0], operands[1])
	}
	return f
}

func (l *lowering) lambda(t core.Term) *expr {
	var params []*variable
	for lam, ok := t.(*core.Lam); ok; lam, ok = t.(*core.Lam) {
		params, t = append(params, l.bind(l.recordTypes(l.def, lam.Param)[0])), lam.Body
	}
	body, typ := l.detached(t)
	l.unbind(len(params))

	e := body[len(body)-1].e
	if len(body) == 2 && body[0].kind == sIf && len(body[0].body) == 1 {
		e = l.choice(body[0].e, body[0].body[0].e, e)
	} else if len(body) > 1 {
		e = nil
	}
	// A lambda does not count depth. Its body can stay inline only if it makes at most one call that does,
	// as its last step.
	if e == nil || e.deep() && (e.kind != eCall || slices.ContainsFunc(e.args, (*expr).deep)) {
		e = l.lift(body, typ)
	}
	return l.closure(params, e)
}

// detached lowers t as the body of another function.
func (l *lowering) detached(t core.Term) (body block, typ core.Type) {
	inner, depth := l.inner, l.depth
	l.inner, l.depth = true, 0
	body = l.nested(func() { typ = l.into(t, nil) })
	l.inner, l.depth = inner, depth
	return body.pruned(map[*variable]bool{}), typ
}

// lift makes body a function of the variables that it reads, and returns a call of that.
func (l *lowering) lift(body block, result core.Type) *expr {
	f := &function{def: l.def, lifted: true, typeVars: l.def.Def.(*core.Func).TypeVars, result: result, body: body}
	free := body.free()
	own := map[*variable]*variable{}
	for _, v := range free {
		own[v] = &variable{name: v.name, typ: v.typ}
		f.params = append(f.params, own[v])
	}
	body.exprs(func(e *expr) {
		if param := own[e.v]; param != nil {
			e.v = param
		}
	})
	l.add(f)
	return call(f, core.OwnTypeVars(f.typeVars), uses(free))
}
