package compile

// This file turns terms into statements, in the evaluator's order.

import (
	"cmp"
	"math/big"
	"slices"
	"unicode/utf8"

	"oath/store/internal/check"
	"oath/store/lang/core"
	"oath/store/lang/prelude"
)

// Parsers bound nesting, and Python's allows 100 blocks and 200 brackets.
const (
	maxExprHeight = 12
	maxBlockDepth = 40
	// maxCallHeight bounds a chain of calls that does not count its depth.
	maxCallHeight = 16
)

// lowering is the state of lowering one definition.
type lowering struct {
	*program
	def   *Definition
	self  *function
	scope []*variable
	out   block
	depth int  // of blocks
	inner bool // whether out belongs to a lambda
	// locals has the author's names for variables, by how many others are bound around them.
	locals map[int][]string
}

func (p *program) function(def *Definition) *function {
	if f := p.lowered[def]; f != nil {
		return f
	}
	written := def.Written.(*core.Func)
	params, _ := written.Params()
	precondition, body := written.Precondition()
	f := &function{def: def, typeVars: written.TypeVars, result: p.recordTypes(def, written.Type)[0]}
	l := &lowering{program: p, def: def, self: f, locals: map[int][]string{}}
	for i, name := range def.Naming.Params {
		l.locals[i] = []string{name}
	}
	for _, local := range slices.Concat(def.Naming.RequiresLocals, def.Naming.Locals) {
		l.locals[local.Level] = append(l.locals[local.Level], local.Name)
	}
	for range params {
		fun := f.result.(*core.FunType)
		f.params, f.result = append(f.params, l.bind(fun.From)), fun.To
	}
	if precondition != nil {
		l.emit(&stmt{kind: sIf, e: prim(core.OpNot, core.Bool, l.value(precondition)), body: block{{kind: sBreach, callee: def.Naming.Name}}})
	}
	if def.Hash == prelude.Reverse {
		f.body, f.safe = reversal(f.params[0], p.datatype(def, f.result.(*core.DataType).Hash)), true
	} else {
		l.into(body, nil)
		f.body, f.safe = l.out.pruned(map[*variable]bool{}), precondition == nil
		f.body.roots(func(e *expr) { f.safe = f.safe && !e.effect })
		p.makeLoops(f)
	}
	p.add(f)
	p.lowered[def] = f
	return f
}

// add completes a function whose body is final.
func (p *program) add(f *function) {
	const nodesPerWeight = 64
	nodes := len(f.params)
	f.body.exprs(func(*expr) { nodes++ })
	f.weight = 1 + nodes/nodesPerWeight
	f.body.roots(func(e *expr) {
		f.deep = f.deep || e.deep()
		e.walk(func(e *expr) {
			if e.kind == eCall && !e.fn.deep {
				f.deep, f.height = f.deep || e.fn == f, max(f.height, e.fn.height+1)
			}
		})
	})
	f.deep = f.deep || f.height > maxCallHeight
	p.functions = append(p.functions, f)
}

func (l *lowering) emit(s *stmt) { l.out = append(l.out, s) }

func (l *lowering) bind(t core.Type) *variable {
	v := &variable{name: "x", typ: t}
	if names := l.locals[len(l.scope)]; len(names) > 0 {
		v.name, l.locals[len(l.scope)] = cmp.Or(names[0], v.name), names[1:]
	}
	l.scope = append(l.scope, v)
	return v
}

func (l *lowering) unbind(count int) { l.scope = l.scope[:len(l.scope)-count] }

// nested returns the statements that lower emits, as a block of their own.
func (l *lowering) nested(lower func()) block {
	outer := l.out
	l.out = nil
	l.depth++
	lower()
	l.depth--
	inner := l.out
	l.out = outer
	return inner
}

func let(e *expr) *stmt {
	name := "t"
	if e.kind == eCall {
		name = "r"
	}
	return &stmt{kind: sLet, v: &variable{name: name, typ: e.typ}, e: e}
}

// named emits a statement that evaluates e now, and returns the variable that holds its value.
func (l *lowering) named(e *expr) *expr {
	if e.atom() {
		return e
	}
	s := let(e)
	l.emit(s)
	return use(s.v)
}

// into lowers t so that its value goes to dest, or is returned if dest is nil. It returns t's type.
func (l *lowering) into(t core.Term, dest *variable) (typ core.Type) {
	if l.depth > maxBlockDepth {
		body, typ := l.detached(t)
		return l.deliver(l.lift(body, typ), dest)
	}
	switch t := t.(type) {
	case *core.Let:
		l.let(t)
		defer l.unbind(1)
		return l.into(t.Body, dest)
	case *core.If:
		s := &stmt{kind: sIf, e: l.value(t.Cond)}
		s.body = l.nested(func() { typ = l.into(t.Then, dest) })
		if l.emit(s); dest == nil {
			return l.into(t.Else, nil)
		}
		s.other = l.nested(func() { l.into(t.Else, dest) })
		return typ
	case *core.Match:
		return l.match(t, dest)
	}
	return l.deliver(l.expression(t), dest)
}

func (l *lowering) deliver(e *expr, dest *variable) core.Type {
	if dest == nil {
		l.emit(&stmt{kind: sReturn, e: e})
	} else {
		l.emit(assign(dest, e))
	}
	return e.typ
}

func (l *lowering) let(t *core.Let) {
	bound := l.expression(t.Bound)
	l.emit(&stmt{kind: sLet, v: l.bind(bound.typ), e: bound})
}

func (l *lowering) match(t *core.Match, dest *variable) (typ core.Type) {
	subject := l.named(l.value(t.Scrutinee))
	of := subject.typ.(*core.DataType)
	data := l.datatype(l.def, t.Data)
	arm := func(ctor int) {
		fields := l.datatypes[of.Hash].def.Fields(of, ctor)
		for i, field := range fields {
			l.emit(&stmt{kind: sLet, v: l.bind(field), e: node(expr{kind: ePart, typ: field, args: []*expr{subject}, data: data, ctor: ctor, field: i})})
		}
		typ = l.into(t.Arms[ctor], dest)
		l.unbind(len(fields))
	}
	// The last arm needs no test. That is never the null one, which is tested first.
	last := len(t.Arms) - 1
	tests := make([]*stmt, len(t.Arms))
	for ctor := range t.Arms {
		tests[ctor] = &stmt{kind: sIf, e: is(subject, data, ctor)}
		if ctor == last && dest == nil && (ctor != data.shape.null || last == 0) {
			l.out = append(l.out, nullFirst(tests[:last], data.shape.null)...)
			arm(ctor)
			return typ
		}
		tests[ctor].body = l.nested(func() { arm(ctor) })
	}
	tests = nullFirst(tests, data.shape.null)
	if dest == nil {
		l.out = append(append(l.out, tests[:last]...), tests[last].body...)
		return typ
	}
	rest := tests[last].body
	for _, test := range slices.Backward(tests[:last]) {
		test.other, rest = rest, block{test}
	}
	l.out = append(l.out, rest...)
	return typ
}

func nullFirst[T any](byCtor []T, null int) []T {
	if null <= 0 {
		return byCtor
	}
	return slices.Concat(byCtor[null:null+1], byCtor[:null], byCtor[null+1:])
}

// is tests a value's constructor. Unless that is the null one, the value must not be null.
func is(subject *expr, data *datatype, ctor int) *expr {
	return node(expr{kind: eIs, typ: core.Bool, args: []*expr{subject}, data: data, ctor: ctor})
}

// value is expression for an operand. It puts a recursive call in a variable, as it may become a loop,
// and likewise a record that Go may pass as separate fields.
func (l *lowering) value(t core.Term) *expr { return l.operand(l.expression(t)) }

func (l *lowering) operand(e *expr) *expr {
	spread := l.Target == Go && spreadable(e.typ) != nil && e.kind != eRecord
	if spread || e.height >= maxExprHeight || e.kind == eCall && e.fn == l.self && !l.inner {
		return l.named(e)
	}
	return e
}

// values lowers terms that follow some operands which are already lowered, and returns them all. If a
// term needs statements, each earlier operand that has an effect becomes a statement before them, to
// keep the order of evaluation.
func (l *lowering) values(terms []core.Term, operands ...*expr) []*expr {
	ordered := 0
	for _, t := range terms {
		start := len(l.out)
		e := l.value(t)
		if len(l.out) > start {
			var earlier block
			for ; ordered < len(operands); ordered++ {
				if operands[ordered].effect {
					s := let(operands[ordered])
					earlier, operands[ordered] = append(earlier, s), use(s.v)
				}
			}
			l.out = slices.Insert(l.out, start, earlier...)
		}
		operands = append(operands, e)
	}
	return operands
}

func (l *lowering) expression(t core.Term) *expr {
	switch t := t.(type) {
	case *core.Var:
		return use(l.scope[len(l.scope)-1-t.Index])
	case *core.IntLit:
		if e := integer(t.Value); t.Value.IsInt64() {
			return e
		}
		return l.constant(integer(t.Value))
	case *core.RatLit:
		return l.constant(&expr{kind: eLiteral, typ: core.Rat, literal: t})
	case *core.FloatLit:
		return &expr{kind: eLiteral, typ: core.Float, literal: t}
	case *core.BoolLit:
		return &expr{kind: eLiteral, typ: core.Bool, literal: t}
	case *core.Let:
		l.let(t)
		defer l.unbind(1)
		return l.expression(t.Body)
	case *core.If, *core.Match:
		return l.branches(t)
	case *core.Lam:
		return l.lambda(t)
	case *core.Prim:
		return l.prim(t)
	case *core.Ctor:
		return l.construct(t)
	case *core.Record:
		args := l.values(t.Values)
		return node(expr{kind: eRecord, args: args, typ: &core.RecordType{Names: t.Names, Types: mapped(args, func(e *expr) core.Type { return e.typ })}})
	case *core.Field:
		record := l.value(t.Record)
		of := record.typ.(*core.RecordType)
		i, _ := slices.BinarySearch(of.Names, t.Name)
		return node(expr{kind: eField, typ: of.Types[i], args: []*expr{record}, field: i})
	}
	return l.application(t)
}

func integer(n *big.Int) *expr {
	return &expr{kind: eLiteral, typ: core.Int, literal: &core.IntLit{Value: n}}
}

// constant has e built once, when the library is loaded.
func (l *lowering) constant(e *expr) *expr {
	v := &variable{name: l.def.Naming.Name + " constant", typ: e.typ}
	l.constants = append(l.constants, &stmt{kind: sLet, v: v, e: e})
	return &expr{kind: eConstant, typ: e.typ, v: v}
}

func (l *lowering) branches(t core.Term) *expr {
	v, start := &variable{name: "t"}, len(l.out)
	l.emit(&stmt{kind: sDeclare, v: v})
	v.typ = l.into(t, v)
	if s := l.out[len(l.out)-1]; len(l.out) == start+2 && s.kind == sIf && len(s.body) == 1 && len(s.other) == 1 && s.body[0].kind == sAssign && s.other[0].kind == sAssign {
		if e := l.choice(s.e, s.body[0].values[0], s.other[0].values[0]); e != nil {
			l.out = l.out[:start]
			return e
		}
	}
	return use(v)
}

// choice returns a conditional expression, or nil if the target has none.
func (l *lowering) choice(cond, then, otherwise *expr) *expr {
	if l.Target == Go {
		return nil
	}
	return node(expr{kind: eChoose, typ: then.typ, args: []*expr{cond, then, otherwise}})
}

func (l *lowering) prim(t *core.Prim) *expr {
	args := l.values(t.Args)
	if (t.Op == core.OpAnd || t.Op == core.OpOr) && args[1].effect {
		args = []*expr{l.named(args[0]), l.named(args[1])}
	}
	operand := args[0].typ
	typ, _ := check.PrimResult(t.Op, operand)
	e := prim(t.Op, typ, args...)
	switch t.Op {
	case core.OpDiv, core.OpRem:
		divisor, literal := args[1].literal.(*core.IntLit)
		e.effect = e.effect || operand != core.Float && (!literal || divisor.Value.Sign() == 0)
	case core.OpToRat, core.OpFloor:
		e.effect = e.effect || operand == core.Float
	case core.OpHMAC, core.OpBytesEq:
		e.effect = true
	case core.OpEq:
		for i, arg := range args {
			if arg.kind == eConstruct && arg.ctor == arg.data.shape.null && len(arg.data.def.Ctors) > 1 && args[1-i].kind != eConstruct && args[1-i].kind != eChoose {
				return is(args[1-i], arg.data, arg.ctor)
			}
		}
		e.effect = e.effect || core.TypeHas[core.TypeVar](operand) || anyType([]core.Type{operand}, l.holdsFunction)
	}
	return e
}

func (l *lowering) construct(t *core.Ctor) *expr {
	data := l.datatype(l.def, t.Data)
	typ := &core.DataType{Hash: t.Data, Args: l.recordTypes(l.def, t.TypeArgs...)}
	build := func(args []*expr) *expr {
		return node(expr{kind: eConstruct, typ: typ, data: data, ctor: t.Index, args: args})
	}
	if !data.shape.isList() && !data.shape.isStr() || len(t.Args) == 0 {
		return build(l.values(t.Args))
	}
	items, end := chain(t)
	_, ends := end.(*core.Ctor)
	if text, ok := textOf(items); ok && ends && data.shape.isStr() {
		e := &expr{kind: eText, typ: typ, text: text}
		if l.Target == Go {
			return e
		}
		return l.constant(e)
	}
	args := l.values(append(items, end))
	e, args := args[len(items)], args[:len(items)]
	if ends && data.shape.isList() {
		e = node(expr{kind: eList, typ: typ, args: args})
		if !e.effect && !e.deep() && !core.TypeHas[core.TypeVar](typ) && len(e.free()) == 0 && !e.mayNameTypeVars() {
			return l.constant(e)
		} else if len(args) > 2 {
			return e
		}
		e = node(expr{kind: eConstruct, typ: typ, data: data})
	}
	if len(args) > 1 {
		// The chain is built from its end, so its effects come first.
		for i, arg := range args {
			if arg.effect {
				args[i] = l.named(arg)
			}
		}
	}
	for _, arg := range slices.Backward(args) {
		e = build([]*expr{arg, l.operand(e)})
	}
	return e
}

// mayNameTypeVars reports whether e needs the type variables of its function.
func (e *expr) mayNameTypeVars() (found bool) {
	e.walk(func(e *expr) {
		found = found || core.TypeHas[core.TypeVar](e.typ) || e.kind == eCall || e.kind == eLambda
	})
	return found
}

// chain splits nested constructors of a list or a string into the items and what follows them.
func chain(t core.Term) (items []core.Term, end core.Term) {
	for cell, ok := t.(*core.Ctor); ok && len(cell.Args) > 0; cell, ok = t.(*core.Ctor) {
		items, t = append(items, cell.Args[0]), cell.Args[1]
	}
	return items, t
}

// textOf returns the string that has these code points, if one does.
func textOf(items []core.Term) (string, bool) {
	var text []byte
	for _, item := range items {
		n, ok := item.(*core.IntLit)
		if !ok || n.Value.BitLen() > 21 || !utf8.ValidRune(rune(n.Value.Int64())) {
			return "", false
		}
		text = utf8.AppendRune(text, rune(n.Value.Int64()))
	}
	return string(text), true
}
