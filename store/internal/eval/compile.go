package eval

import (
	"errors"
	"unique"

	"oath/store/lang/core"
)

// place says where a variable is: in a register, or in a field of its value.
type place struct{ register, field int32 }

const (
	whole    = -1 // as a field: the register itself
	returned = -1 // as a destination: the term is in tail position
	constant = -1 // as the operand b
)

// maxCaptures bounds the variables that the lambdas of one term capture in all,
// which can be the product of its size and its nesting.
const maxCaptures = 1 << 17

// unit is the state of compiling one term with all the lambdas in it.
type unit struct {
	program     *Program
	self        *Function
	site        Site // of the last primitive
	allCaptures int
	err         error
}

// compiler translates one lambda, or the term around them all.
type compiler struct {
	*unit
	code  *Code
	scope []place // the last is Var 0
	paid  int     // how much of code.trail the instructions so far pay for
	reach int32   // the greatest depth in the rest

	captures []int // the variables of the enclosing scope, as its indices
	captured map[int]int32
}

func compile(u *unit, vars int, t core.Term) (*Code, error) {
	c := newCompiler(u, vars)
	for i := range vars {
		c.scope = append(c.scope, place{int32(i), whole})
	}
	c.term(t, 1, returned, int32(vars))
	if len(c.captures) > 0 {
		return nil, errors.New("cannot evaluate a term with an unbound variable")
	}
	return c.code, c.err
}

func newCompiler(u *unit, registers int) *compiler {
	code := &Code{instrs: make([]instr, 0, 8), fuelDepths: make([]int32, 0, 32), registers: registers}
	return &compiler{unit: u, code: code}
}

// tick charges one unit of fuel, for a node at that depth, to the next instruction.
func (c *compiler) tick(depth int32) {
	c.code.fuelDepths, c.reach = append(c.code.fuelDepths, depth), max(c.reach, depth)
}

// emit adds an instruction that pays for the ticks since the last one.
func (c *compiler) emit(in instr) int {
	in.fuel, in.reach = int32(len(c.code.fuelDepths)-c.paid), c.reach
	c.paid, c.reach = len(c.code.fuelDepths), 0
	c.code.registers = max(c.code.registers, int(in.dst)+1)
	c.code.instrs = append(c.code.instrs, in)
	return len(c.code.instrs) - 1
}

// yield emits an instruction that computes a term's value.
func (c *compiler) yield(in instr, dst, free int32) {
	if dst != returned {
		in.dst = dst
		c.emit(in)
		return
	}
	if in.op != opMove {
		in.dst, in.tail = free, true
		c.emit(in)
		in.a = free
	}
	c.emit(instr{op: opReturn, a: in.a})
}

// patchJump makes the jump at that index go to the next instruction.
func (c *compiler) patchJump(jump int) { c.code.instrs[jump].b = int32(len(c.code.instrs)) }

// term compiles t, whose root is at the given depth, to leave its value in
// dst. It may use the registers from free on.
func (c *compiler) term(t core.Term, depth, dst, free int32) {
	if k, ok := c.literal(t, depth); ok {
		c.yield(instr{op: opConst, k: k}, dst, free)
		return
	}
	switch t.(type) {
	case *core.App, *core.Ref, *core.Self:
		c.application(t, depth, dst, free)
		return
	}
	c.tick(depth)
	switch t := t.(type) {
	case *core.Var:
		c.yield(c.read(t.Index), dst, free)
	case *core.Lam:
		c.lambda(t, dst, free)
	case *core.Let:
		c.scope = append(c.scope, place{c.operand(t.Bound, depth+1, &free), whole})
		c.term(t.Body, depth+1, dst, free)
		c.scope = c.scope[:len(c.scope)-1]
	case *core.If:
		c.conditional(t, depth, dst, free)
	case *core.Match:
		c.match(t, depth, dst, free)
	case *core.Prim:
		c.primitive(t, depth, dst, free)
	case *core.Ctor:
		c.build(CtorForm(t.Data, t.Index), t.Args, depth, dst, free)
	case *core.Record:
		c.build(RecordForm(t.Names), t.Values, depth, dst, free)
	case *core.Field:
		name := &object{class: &recordClass{[]unique.Handle[string]{unique.Make(t.Name)}}}
		scratch := free
		c.yield(instr{op: opProject, a: c.operand(t.Record, depth+1, &scratch), k: Value{p: name}}, dst, free)
	}
}

// literal returns the value of a number or a Bool, and ticks for it.
func (c *compiler) literal(t core.Term, depth int32) (Value, bool) {
	v, ok := Scalar(t)
	if ok {
		c.tick(depth)
	}
	return v, ok
}

// Scalar returns the value of t if it is a literal number or Bool.
func Scalar(t core.Term) (Value, bool) {
	switch t := t.(type) {
	case *core.IntLit:
		return BigInt(t.Value), true
	case *core.BoolLit:
		return Bool(t.Value), true
	case *core.RatLit:
		return BigRat(t.Value), true
	case *core.FloatLit:
		return Float(t.Value), true
	}
	return Value{}, false
}

// operand returns a register that holds t's value: a variable's own, or else
// *free, which it takes.
func (c *compiler) operand(t core.Term, depth int32, free *int32) int32 {
	if v, ok := t.(*core.Var); ok {
		if in := c.read(v.Index); in.op == opMove {
			c.tick(depth)
			return in.a
		}
	}
	c.term(t, depth, *free, *free)
	*free++
	return *free - 1
}

// read returns the instruction that fetches a variable. A lambda has its own
// closure in register 0, and captures a variable when it first reads it.
func (c *compiler) read(index int) instr {
	if index < len(c.scope) {
		at := c.scope[len(c.scope)-1-index]
		if at.field == whole {
			return instr{op: opMove, a: at.register}
		}
		return instr{op: opLoad, a: at.register, b: at.field}
	}
	outer := index - len(c.scope)
	field, ok := c.captured[outer]
	if !ok {
		if c.captured == nil {
			c.captured = map[int]int32{}
		}
		field = int32(len(c.captures))
		c.captured[outer], c.captures = field, append(c.captures, outer)
	}
	return instr{op: opLoad, a: 0, b: field}
}

func (c *compiler) lambda(t *core.Lam, dst, free int32) {
	inner := newCompiler(c.unit, 2)
	inner.scope = []place{{1, whole}}
	inner.term(t.Body, 1, returned, 2)
	if c.allCaptures += len(inner.captures); c.allCaptures > maxCaptures {
		c.yield(instr{op: opGiveUp}, dst, free)
		return
	}
	closure := Value{p: &object{class: inner.code}}
	if len(inner.captures) == 0 {
		inner.code.closed = t
		c.yield(instr{op: opConst, k: closure}, dst, free)
		return
	}
	for i, index := range inner.captures {
		in := c.read(index)
		in.dst = free + int32(i)
		c.emit(in)
	}
	c.yield(instr{op: opBuild, a: free, b: int32(len(inner.captures)), k: closure}, dst, free)
}

func (c *compiler) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

// branchSite returns a Site for the next instruction, without changing those of later primitives.
func (c *compiler) branchSite() Site { return c.site + Site(len(c.code.instrs)+1)*0x85EBCA6B }

func (c *compiler) conditional(t *core.If, depth, dst, free int32) {
	scratch := free
	otherwise := c.emit(instr{op: opUnless, a: c.operand(t.Cond, depth+1, &scratch), site: c.branchSite()})
	c.term(t.Then, depth+1, dst, free)
	exits := c.exit(nil, dst)
	c.patchJump(otherwise)
	c.term(t.Else, depth+1, dst, free)
	c.join(exits)
}

// exit ends a branch that is not the last.
func (c *compiler) exit(exits []int, dst int32) []int {
	if dst == returned {
		return exits
	}
	return append(exits, c.emit(instr{op: opJump}))
}

func (c *compiler) join(exits []int) {
	for _, jump := range exits {
		c.patchJump(jump)
	}
}

// match compiles a match. It copies no field: an arm's variables refer to the fields of the scrutinee.
func (c *compiler) match(t *core.Match, depth, dst, free int32) {
	data, err := core.Load[*core.Data](c.program, t.Data)
	if err != nil {
		c.fail(err)
		return
	}
	scrutinee := c.operand(t.Scrutinee, depth+1, &free)
	table, outside := len(c.code.arms), len(c.scope)
	c.code.arms = append(c.code.arms, make([]int32, len(t.Arms))...)
	site := c.branchSite()
	if c.self != nil && c.self.reverses && dst == returned {
		c.yield(instr{op: opReverse, a: scrutinee, k: CtorForm(t.Data, 0).empty}, dst, free)
	}
	c.emit(instr{op: opMatch, a: scrutinee, b: int32(table), site: site})
	var exits []int
	for i, arm := range t.Arms {
		if i > 0 {
			exits = c.exit(exits, dst)
		}
		c.code.arms[table+i] = int32(len(c.code.instrs))
		for field := range data.Ctors[i] {
			c.scope = append(c.scope, place{scrutinee, int32(field)})
		}
		c.term(arm, depth+1, dst, free)
		c.scope = c.scope[:outside]
	}
	c.join(exits)
}

var primOpcodes = [...]opcode{
	core.OpAdd: opAdd, core.OpSub: opSub, core.OpMul: opMul, core.OpDiv: opDivide, core.OpRem: opDivide,
	core.OpEq: opEq, core.OpLess: opLess, core.OpLessEq: opLessEq,
	core.OpAnd: opAnd, core.OpOr: opOr, core.OpNot: opNot,
	core.OpNeg: opPrim, core.OpFloatEq: opPrim, core.OpToRat: opPrim, core.OpToFloat: opPrim,
	core.OpFloor: opPrim, core.OpHMAC: opPrim, core.OpBytesEq: opPrim,
}

func (c *compiler) primitive(t *core.Prim, depth, dst, free int32) {
	if core.IsBreach(t) {
		c.yield(instr{op: opBreach, callee: c.self}, dst, free)
		return
	}
	scratch := free
	in := instr{op: primOpcodes[t.Op], prim: t.Op, a: c.operand(t.Args[0], depth+1, &scratch), b: constant}
	if len(t.Args) > 1 {
		var known bool
		if in.k, known = c.literal(t.Args[1], depth+1); !known {
			in.b = c.operand(t.Args[1], depth+1, &scratch)
		}
	}
	c.site++
	in.site = c.site
	c.yield(in, dst, free)
}

// build compiles a constructor or a record. One whose fields are all
// constants, as a string's are, becomes a constant that costs the same fuel.
func (c *compiler) build(form Form, fields []core.Term, depth, dst, free int32) {
	start, paid := len(c.code.instrs), c.paid
	for i, field := range fields {
		c.term(field, depth+1, free+int32(i), free+int32(i))
	}
	emitted := c.code.instrs[start:]
	folds := len(emitted) == len(fields)
	for i := 0; folds && i < len(emitted); i++ {
		folds = emitted[i].op == opConst
	}
	if !folds {
		if last := &emitted[len(emitted)-1]; len(fields) == 2 && dst == returned && form.empty.Kind() == KindData {
			last.prepends = last.op == opCall && last.callee == c.self && last.a == free+1
		}
		c.yield(instr{op: opBuild, a: free, b: int32(len(fields)), k: form.empty}, dst, free)
		return
	}
	values := make([]Value, len(fields))
	for i := range values {
		values[i], c.reach = emitted[i].k, max(c.reach, emitted[i].reach)
	}
	c.code.instrs, c.paid = c.code.instrs[:start], paid
	c.yield(instr{op: opConst, k: form.With(values...)}, dst, free)
}

// application compiles a head and its arguments, of which there may be none.
// The innermost application is the deepest node, and takes the first argument.
func (c *compiler) application(t core.Term, depth, dst, free int32) {
	head, args := core.Spine(t)
	for range args {
		c.tick(depth)
		depth++
	}
	target := func(taken int) int32 {
		if taken == len(args) {
			return dst
		}
		return free
	}
	taken := 0
	if callee := c.callee(head); callee == nil {
		c.term(head, depth, free, free)
	} else {
		if len(args) >= callee.arity {
			taken = callee.arity
		}
		c.call(callee, args[:taken], depth, target(taken), free)
	}
	for i := taken; i < len(args); i++ {
		at := depth - int32(i) - 1
		c.term(args[i], at+1, free+1, free+1)
		c.tick(at)
		c.yield(instr{op: opApply, a: free, depth: at}, target(i+1), free)
	}
}

// call compiles a call of a named function, at the given depth, with all of its arguments or none. It
// charges fuel for the function's lambdas, as the language requires, although it builds none.
func (c *compiler) call(callee *Function, args []core.Term, depth, dst, free int32) {
	c.tick(depth)
	for i, arg := range args {
		c.tick(depth + 1)
		c.term(arg, depth, free+int32(i), free+int32(i))
		depth--
		c.tick(depth)
	}
	tall := len(args) == callee.arity && callee != c.self && callee.levels.Load() > Tall
	c.yield(instr{op: opCall, tall: tall, a: free, b: int32(len(args)), depth: depth, callee: callee}, dst, free)
}

// callee returns the function that t names, or nil if t is not a name.
func (c *compiler) callee(t core.Term) *Function {
	var f *Function
	var err error
	switch t := t.(type) {
	case *core.Ref:
		f, err = c.program.Function(t.Hash)
	case *core.Self:
		if f = c.self; f == nil {
			err = errors.New("cannot evaluate self outside a definition")
		}
	}
	if err != nil {
		c.fail(err)
		return &Function{} // never called, as compilation fails
	}
	return f
}
