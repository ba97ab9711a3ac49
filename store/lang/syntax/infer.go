package syntax

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"oath/policy/plaintext"
	"oath/store/internal/check"
	"oath/store/lang/core"
)

// inferAll checks a whole body or claim, and leaves no constructor undecided.
func (e *elaborator) inferAll(x expr, want core.Type) {
	e.infer(x, want)
	e.decideFrom(0)
	if e.decideLiteralsFrom(0); len(e.undecided) > 0 {
		x := e.undecided[0]
		e.ambiguous(x.pos, x.name, e.candidates(x.name, e.fits(x, x.want)))
	}
}

// infer checks x against want, which may be unknown in part or in whole.
func (e *elaborator) infer(x expr, want core.Type) {
	switch x := x.(type) {
	case *hole:
		panic(failure{followOnError{x.pos}})
	case *literal:
		e.expect(x, x.typ, want)
	case *variable:
		e.expect(x, x.binder.typ, want)
	case *lambda:
		result := e.fresh()
		e.expect(x, arrows(x.params, result), want)
		e.infer(x.body, result)
	case *let:
		e.infer(x.bound, x.binder.typ)
		e.infer(x.body, want)
	case *conditional:
		if x.connective != "" {
			e.expect(x, core.Bool, want)
		}
		e.infer(x.cond, core.Bool)
		e.infer(x.then, want)
		e.infer(x.otherwise, want)
	case *primitive:
		e.inferPrimitive(x, want)
	case *application:
		if !needsContext(x.fn) {
			e.apply(x, e.typeOf(x.fn), x.args, want)
			break
		}
		fn := e.fresh()
		e.apply(x, fn, x.args, want)
		e.infer(x.fn, fn)
	case *update:
		e.inferUpdate(x, want)
	case *call:
		e.inferCall(x, want)
	case *match:
		e.inferMatch(x, want)
	case *record:
		types := e.freshTypes(len(x.values))
		e.expect(x, &core.RecordType{Names: x.names, Types: types}, want)
		e.inferEach(x.values, types)
	case *projection:
		e.expect(x, e.fieldType(x), want)
	}
}

func (e *elaborator) inferEach(all []expr, want []core.Type) {
	for i, x := range all {
		e.infer(x, want[i])
	}
}

// typeOf infers x where its place expects nothing of it.
func (e *elaborator) typeOf(x expr) core.Type {
	t, before := e.fresh(), len(e.undecided)
	e.infer(x, t)
	if e.decideFrom(before); isUnknown(e.head(t)) {
		e.decideLiteralsFrom(before)
	}
	return e.head(t)
}

func (e *elaborator) expect(x expr, got, want core.Type) {
	if !e.unify(got, want) {
		e.fail(x.position(), e.mismatchHint(x, got, want), "expected %s, but %s has type %s", e.show(want), subject(x), e.show(got))
	}
}

// apply checks a call. It checks the result type first, so that the expected type reaches the
// arguments, and a mistake is reported at the argument that has it.
func (e *elaborator) apply(x expr, fn core.Type, args []expr, want core.Type) {
	params, rest := make([]core.Type, len(args)), fn
	for i, arg := range args {
		if isUnknown(e.head(rest)) {
			e.unify(rest, &core.FunType{From: e.fresh(), To: e.fresh()})
		}
		fun, ok := e.head(rest).(*core.FunType)
		switch {
		case !ok && i == 0 && e.hidesFunction(callee(x)):
			e.fail(x.position(), "the variable hides the function of that name: rename it", "%s has type %s, so it cannot be called", callee(x), e.show(fn))
		case !ok && i == 0:
			e.fail(x.position(), "a call starts with its function or operator, as in (+ x 1)", "%s has type %s, so it cannot be called", callee(x), e.show(fn))
		case !ok:
			e.fail(arg.position(), "its type is "+e.show(fn), "%s takes %s, not %d", callee(x), plaintext.Count(i, "argument"), len(args))
		}
		params[i], rest = fun.From, fun.To
	}
	e.expect(x, rest, want)
	outer := e.argument
	for _, late := range [...]bool{false, true} {
		for i, arg := range args {
			if needsContext(arg) == late {
				e.argument = argument{arg, i, x, fn}
				e.infer(arg, params[i])
			}
		}
	}
	e.argument = outer
}

// needsContext reports whether x is a function that is best inferred after the
// arguments beside it, which may decide the types of its parameters.
func needsContext(x expr) bool {
	f, isLambda := x.(*lambda)
	return isLambda && (slices.ContainsFunc(f.params, func(b *binder) bool { return b.untyped != nil }) || needsContext(f.body))
}

// argument is an expression, and the call of a function of type fn that it is given to.
type argument struct {
	value expr
	index int
	call  expr
	fn    core.Type
}

func (e *elaborator) inferCall(x *call, want core.Type) {
	if x.value = e.constructorValue(x, want); x.value != nil {
		e.infer(x.value, want)
		return
	}
	f := e.self
	if !x.self {
		if x.function == nil || len(e.nearCandidates(x.name, e.fits(x, want))) > 0 {
			e.inferConstructor(x, want)
			return
		}
		if f = x.function.def.(*core.Func); x.function.Name != "" {
			e.uses[x.function.Name] = x.function
		}
	}
	e.instantiate(x, f.TypeVars)
	e.spendOnTypes(f.Type)
	e.apply(x, core.Subst(f.Type, x.typeArgs), x.args, want)
}

// instantiate gives x its type arguments, as unknowns if the source omits them.
func (e *elaborator) instantiate(x *call, count int) {
	if !x.explicit {
		x.typeArgs = e.freshTypes(count)
	} else if len(x.typeArgs) != count {
		e.fail(x.pos, "leave out the square brackets to have them inferred", "%s takes %s, not %d", x.name, plaintext.Count(count, "type argument"), len(x.typeArgs))
	}
}

func (e *elaborator) inferPrimitive(x *primitive, want core.Type) {
	if allowed := check.Operands(x.op); len(allowed) == 1 {
		x.operand = allowed[0]
	} else {
		x.operand = e.fresh()
	}
	for _, arg := range x.args {
		e.infer(arg, x.operand)
		if t := e.head(x.operand); x.op != core.OpEq && !isUnknown(t) {
			e.requireOperand(x, t)
		}
	}
	result := core.Type(core.Bool)
	if x.op != core.OpEq {
		result, _ = check.PrimResult(x.op, x.operand)
	}
	e.expect(x, result, want)
}

func (e *elaborator) requireOperand(x *primitive, operand core.Type) {
	if _, defined := check.PrimResult(x.op, operand); defined {
		return
	}
	if x.op == core.OpEq {
		e.fail(x.pos, "compare their results on an argument instead", "%s cannot compare functions, and these operands have type %s", x.word, e.show(operand))
	}
	allowed := each(check.Operands(x.op), e.show)
	e.fail(x.args[0].position(), operandHint(x.op, e.show(operand)), "%s works on %s, not on %s", x.word, strings.Join(allowed, " or "), e.show(operand))
}

func (e *elaborator) fieldType(x *projection) core.Type {
	of := e.recordType(x.record, e.typeOf(x.record))
	return of.Types[e.fieldIndex(of, x.name, x.pos)]
}

// subject names x in a message.
func subject(x expr) string {
	switch x := x.(type) {
	case *variable:
		if x.binder.standsFor != nil {
			return subject(x.binder.standsFor)
		}
		return cmp.Or(x.binder.name, "this")
	case *conditional:
		if x.connective != "" {
			return "(" + x.connective + " ...)"
		}
	case *primitive:
		return fmt.Sprintf("(%s ...)", x.word)
	case *call:
		switch {
		case x.sugar != nil:
			return "this " + x.sugar.what
		case len(x.args) == 0:
			return x.name
		}
		return "(" + x.name + " ...)"
	}
	return "this"
}

// callee names the function that a call or an application uses.
func callee(x expr) string {
	if named, ok := x.(*call); ok {
		return named.name
	}
	return subject(x.(*application).fn)
}
