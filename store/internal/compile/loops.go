package compile

// This file turns recursion into loops. A tail call always becomes the next iteration. If no path
// calls the function twice, so do the other calls, and the work that follows each is saved in one of
// three ways: in a running total, in a hole in the result that is filled later, or on a stack.

import (
	"math/big"
	"slices"

	"oath/store/lang/core"
)

// looper rewrites the body of one function.
type looper struct {
	*function
	// before returns the statements that save the work which follows a call. If it is nil, only tail calls
	// are rewritten.
	before func(result *variable, rest block) block
	// finish returns what takes the place of a return.
	finish func(*expr) block
	// state has the variable that carries each parameter from one round to the next.
	state   []*variable
	varying map[*variable]bool
}

// recurs reports whether e is a call of f at its own types.
func (f *function) recurs(e *expr) bool {
	return e != nil && e.kind == eCall && e.fn == f && slices.EqualFunc(e.typeArgs, core.OwnTypeVars(f.typeVars), core.EqualTypes)
}

func (f *function) callsIn(b block) (count int) {
	b.roots(func(e *expr) {
		e.evaluated(func(e *expr) {
			if e.kind == eCall && e.fn == f {
				count++
			}
		})
	})
	return count
}

// pending is a recursive call's result, and the statements that follow the call.
type pending struct {
	result *variable
	rest   block
}

// firstCalls finds the first recursive call on each path through b.
func (f *function) firstCalls(b block) (tails int, others []pending) {
	for i, s := range b {
		switch {
		case s.kind == sReturn && f.recurs(s.e):
			tails++
		case s.kind == sLet && f.recurs(s.e):
			return tails, append(others, pending{s.v, b[i+1:]})
		case s.kind == sIf && s.body.returns():
			moreTails, more := f.firstCalls(s.body)
			tails, others = tails+moreTails, append(others, more...)
		}
	}
	return tails, others
}

func (b block) returns() bool { return len(b) > 0 && b[len(b)-1].kind == sReturn }

func (p *program) makeLoops(f *function) {
	l := &looper{function: f, state: slices.Clone(f.params), varying: map[*variable]bool{}}
	l.finish = func(e *expr) block { return block{{kind: sReturn, e: e}} }
	var hasTail bool
	f.body.walk(func(s *stmt) { hasTail = hasTail || s.kind == sReturn && f.recurs(s.e) })
	tails, others := f.firstCalls(f.body)
	linear := len(others) > 0 && tails+len(others) == f.callsIn(f.body)
	if !linear && !hasTail {
		return
	}
	rebind := l.separateCaptured()
	var start, end block
	if linear {
		if start = l.total(others); start == nil && p.Target != Python {
			start = l.holes(others, p.Target == Go)
		}
		if start == nil {
			start, end = l.stack()
		}
	}
	loop := &stmt{kind: sLoop, body: append(rebind, l.rewrite(f.body)...)}
	if end != nil {
		start[0].sites = end[0].sites
		loop.body.walk(func(s *stmt) {
			if s.kind == sPush {
				s.sites = end[0].sites
			}
		})
	}
	f.body, f.params = slices.Concat(start, block{loop}, end), l.state
}

// separateCaptured gives each round its own copy of the parameters that change
// and that a lambda holds on to.
func (l *looper) separateCaptured() (rebind block) {
	captured := map[*variable]bool{}
	l.body.exprs(func(e *expr) {
		if l.recurs(e) {
			for i, arg := range e.args {
				l.varying[l.params[i]] = l.varying[l.params[i]] || arg.v != l.params[i]
			}
		} else if e.kind == eLambda {
			e.walk(func(e *expr) { captured[e.v] = true })
		}
	})
	for i, param := range l.params {
		if l.varying[param] && captured[param] {
			l.state[i] = &variable{name: "next " + param.name, typ: param.typ}
			rebind = append(rebind, &stmt{kind: sLet, v: param, e: use(l.state[i])})
		}
	}
	return rebind
}

func (l *looper) rewrite(b block) (out block) {
	for i, s := range b {
		switch {
		case s.kind == sReturn && l.recurs(s.e):
			return append(out, l.again(s.e)...)
		case s.kind == sReturn:
			return append(out, l.finish(s.e)...)
		case s.kind == sLet && l.recurs(s.e) && l.before != nil:
			return slices.Concat(out, l.before(s.v, b[i+1:]), l.again(s.e))
		case s.kind == sIf && s.body.returns():
			s.body = l.rewrite(s.body)
		}
		out = append(out, s)
	}
	return out
}

func (l *looper) again(call *expr) block {
	next := &stmt{kind: sAssign}
	for i, arg := range call.args {
		if arg.v != l.params[i] {
			next.vars, next.values = append(next.vars, l.state[i]), append(next.values, arg)
		}
	}
	if len(next.vars) == 0 {
		return block{{kind: sContinue}}
	}
	return block{next, {kind: sContinue}}
}

// place returns where the call's result stands in the one expression that is then
// returned, if nothing else there has an effect or reads it. Otherwise it returns -1.
func (c pending) place() int {
	if len(c.rest) != 1 || c.rest[0].e.effect {
		return -1
	}
	args := c.rest[0].e.args
	at := slices.IndexFunc(args, func(arg *expr) bool { return arg.v == c.result })
	for i, arg := range args {
		if i != at && slices.Contains(arg.free(), c.result) {
			return -1
		}
	}
	return at
}

// total keeps a running sum or product, if that is all that follows each call.
func (l *looper) total(calls []pending) block {
	for op, unit := range map[core.Op]int64{core.OpAdd: 0, core.OpMul: 1} {
		if l.result != core.Int || slices.ContainsFunc(calls, func(c pending) bool { return c.place() < 0 || c.rest[0].e.kind != ePrim || c.rest[0].e.op != op }) {
			continue
		}
		total := &variable{name: "total", typ: core.Int}
		l.before = func(result *variable, rest block) block {
			return block{assign(total, prim(op, core.Int, use(total), rest[0].e.args[1-pending{result, rest}.place()]))}
		}
		l.finish = func(e *expr) block { return block{{kind: sReturn, e: prim(op, core.Int, use(total), e)}} }
		return block{{kind: sDeclare, v: total, e: integer(big.NewInt(unit))}}
	}
	return nil
}

// holes builds the result from the outside in, if each call only fills a field of it.
// A target that has no pointer to a field needs that to be the same one each time.
func (l *looper) holes(calls []pending, pointers bool) block {
	if slices.ContainsFunc(calls, func(c pending) bool {
		return c.place() < 0 || c.rest[0].e.kind != eConstruct || !c.rest[0].e.data.shape.recursive || !pointers && c.place() != calls[0].place()
	}) {
		return nil
	}
	hole := calls[0].place()
	l.before = func(result *variable, rest block) block {
		return block{{kind: sExtend, e: rest[0].e, index: pending{result, rest}.place()}}
	}
	l.finish = func(e *expr) block { return block{{kind: sClose, e: e, index: hole}} }
	return block{{kind: sOpen, v: &variable{typ: l.result}}}
}

// stack pushes the variables that are needed after each call, and runs what follows the calls once the
// recursion has ended.
func (l *looper) stack() (start, end block) {
	result := &variable{name: "result", typ: l.result}
	unwind := &stmt{kind: sUnwind}
	leave := func(kind stmtKind) func(*expr) block {
		return func(e *expr) block {
			if e.v == result {
				return block{{kind: kind}}
			}
			return block{assign(result, e), {kind: kind}}
		}
	}
	l.before = func(got *variable, rest block) block {
		rest = resumed(rest, got, result)
		saved := slices.DeleteFunc(rest.free(), func(v *variable) bool {
			return v == result || slices.Contains(l.params, v) && !l.varying[v]
		})
		continuation := &looper{function: l.function, finish: leave(sContinue)}
		unwind.sites = append(unwind.sites, &site{saved, continuation.rewrite(rest)})
		return block{{kind: sPush, index: len(unwind.sites) - 1}}
	}
	l.finish = leave(sBreak)
	return block{{kind: sStack}, {kind: sDeclare, v: result}}, block{unwind, {kind: sReturn, e: use(result)}}
}

// resumed returns rest, reading result where it read got. A lambda needs a copy, as result changes.
func resumed(rest block, got, result *variable) block {
	captured := false
	rest.exprs(func(e *expr) { captured = captured || e.kind == eLambda && slices.Contains(e.free(), got) })
	if captured {
		return append(block{{kind: sLet, v: got, e: use(result)}}, rest...)
	}
	rest.exprs(func(e *expr) {
		if e.v == got {
			e.v = result
		}
	})
	return rest
}

// reversal returns a body that reverses the list xs in one pass. It stands in for that of [prelude.Reverse].
func reversal(xs *variable, list *datatype) block {
	const empty, cons = 0, 1
	of, done := xs.typ.(*core.DataType), &variable{name: "done", typ: xs.typ}
	part := func(field int, t core.Type) *expr {
		return node(expr{kind: ePart, typ: t, args: []*expr{use(xs)}, data: list, ctor: cons, field: field})
	}
	longer := node(expr{kind: eConstruct, typ: of, data: list, ctor: cons, args: []*expr{part(0, of.Args[0]), use(done)}})
	return block{
		{kind: sDeclare, v: done, e: node(expr{kind: eConstruct, typ: of, data: list, ctor: empty})},
		{kind: sLoop, body: block{
			{kind: sIf, e: is(use(xs), list, empty), body: block{{kind: sReturn, e: use(done)}}},
			{kind: sAssign, vars: []*variable{done, xs}, values: []*expr{longer, part(1, of)}},
			{kind: sContinue},
		}},
	}
}
