package syntax

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"oath/store/lang/core"
)

// emitAll emits a whole body, and leaves its variables' names in e.locals.
func (e *elaborator) emitAll(x expr) core.Term {
	e.locals = nil
	return e.emit(x)
}

// nest counts the nesting that a flat form such as cond stands for. Past the
// limit, the definition could not be printed.
func (e *elaborator) nest(pos int) (back func()) {
	if e.depth++; e.depth > MaxNesting {
		e.fail(pos, splitHint, "the clauses, bindings and operands here nest deeper than the limit of %d", MaxNesting)
	}
	return func() { e.depth-- }
}

func (e *elaborator) emit(x expr) core.Term {
	switch x.(type) {
	case *let, *conditional, *primitive:
		defer e.nest(x.position())()
	}
	switch x := x.(type) {
	case *lambda:
		return e.emitLambda(x.params, x.body)
	case *application:
		return e.emitArgs(e.emit(x.fn), x.args)
	case *match:
		return e.emitMatch(x)
	case *update:
		return e.emit(x.result)
	case *call:
		if x.value != nil {
			return e.emit(x.value)
		}
	}
	e.grow(1, 0)
	switch x := x.(type) {
	case *literal:
		e.grow(0, literalBytes(x.term))
		return x.term
	case *variable:
		return e.variable(x.binder)
	case *let:
		term := &core.Let{Type: e.solved(x.binder.typ), Bound: e.emit(x.bound)}
		term.Body = e.under([]*binder{x.binder}, func() core.Term { return e.emit(x.body) })
		return term
	case *conditional:
		return &core.If{Cond: e.emit(x.cond), Then: e.emit(x.then), Else: e.emit(x.otherwise)}
	case *primitive:
		return e.emitPrimitive(x)
	case *record:
		e.growNames(x.names...)
		return &core.Record{Names: x.names, Values: each(x.values, e.emit)}
	case *projection:
		e.growNames(x.name)
		return &core.Field{Record: e.emit(x.record), Name: x.name}
	default:
		return e.emitCall(x.(*call))
	}
}

func (e *elaborator) variable(b *binder) core.Term {
	return &core.Var{Index: e.level - 1 - b.level}
}

// under emits a term in the scope of binders, and records their names.
func (e *elaborator) under(binders []*binder, emit func() core.Term) core.Term {
	first := len(e.locals)
	for _, b := range binders {
		b.level = e.level
		e.locals = append(e.locals, Local{Name: b.name, Level: b.level})
		e.level++
	}
	term := emit()
	e.level -= len(binders)
	for i := range binders {
		e.locals[first+i].Size = e.sizes.of(term)
	}
	return term
}

func (e *elaborator) emitLambda(params []*binder, body expr) core.Term {
	if len(params) == 0 {
		e.spend(1)
		return e.emit(body)
	}
	e.grow(1, 0)
	param := e.solved(params[0].typ)
	if b := params[0]; b.untyped != nil && hasUnknown(param) {
		e.fail(b.untyped.pos, "write a fn that gives it, as in (fn [(x Int)] ...)", "nothing here decides the type of %s", cmp.Or(b.name, "this function's parameter"))
	}
	return &core.Lam{
		Param: param,
		Body:  e.under(params[:1], func() core.Term { return e.emitLambda(params[1:], body) }),
	}
}

func (e *elaborator) emitArgs(fn core.Term, args []expr) core.Term {
	e.spend(1)
	e.grow(len(args), 0)
	for _, arg := range args {
		fn = &core.App{Fn: fn, Arg: e.emit(arg)}
	}
	return fn
}

func (e *elaborator) emitPrimitive(x *primitive) core.Term {
	args := x.args
	if x.swapped {
		args = []expr{args[1], args[0]}
	}
	term := &core.Prim{Op: x.op, Args: each(args, e.emit)}
	// The operands' type is checked, but is no part of the result.
	nodes, textBytes := e.nodes, e.textBytes
	e.nodes, e.textBytes = 0, 0
	e.requireOperand(x, e.solved(x.operand))
	e.nodes, e.textBytes = nodes, textBytes
	return term
}

func (e *elaborator) emitCall(x *call) core.Term {
	typeArgs := each(x.typeArgs, e.solved)
	if slices.ContainsFunc(typeArgs, hasUnknown) {
		e.cannotInfer(x, typeArgs)
	}
	switch {
	case x.ctor.of != nil:
		return &core.Ctor{Data: x.ctor.of.id, Index: x.ctor.index, TypeArgs: typeArgs, Args: each(x.args, e.emit)}
	case x.self:
		return e.emitArgs(&core.Self{TypeArgs: typeArgs}, x.args)
	}
	return e.emitArgs(&core.Ref{Hash: x.function.id, TypeArgs: typeArgs}, x.args)
}

func (e *elaborator) cannotInfer(x *call, typeArgs []core.Type) {
	var anyInt func(core.Type) core.Type
	anyInt = func(t core.Type) core.Type {
		if isUnknown(t) {
			return core.Int
		}
		return core.MapType(t, anyInt)
	}
	example := each(each(typeArgs, anyInt), e.show)
	rest := ""
	if len(x.args) > 0 {
		rest = " ..."
	}
	e.fail(x.pos, fmt.Sprintf("write them out, for example (%s [%s]%s)", x.name, clip(strings.Join(example, " "), 400), rest),
		"nothing here decides the type arguments of %s", x.name)
}
