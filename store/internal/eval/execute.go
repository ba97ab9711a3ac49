package eval

import (
	"math"
	"slices"

	"oath/store/lang/core"
)

// cursor is the state of the call in progress.
type cursor struct {
	code  *Code
	pc    int // the next instruction
	base  int // where its registers start on the stack
	depth int32
}

// execute runs code to its end. The common instructions are in advance, which
// makes no calls so that its state stays in the processor's registers.
func (m *Machine) execute(at cursor) (Value, error) {
	for {
		in := m.advance(&at)
		if m.fuel < 0 || at.depth+in.reach > MaxDepth {
			if !m.unmetered {
				return Value{}, m.exhausted(&at)
			} else if err := m.refuel(&at, in); err != nil {
				return Value{}, err
			}
			continue
		}
		if deepest := at.depth + in.reach; deepest+m.headroom > MaxDepth {
			at.pc, m.fuel, m.headroom = at.pc-1, m.fuel+int64(in.fuel), max(MaxDepth-deepest-depthStep, 0)
			continue
		}
		regs := m.stack[at.base:]
		var err error
		switch in.op {
		case opReturn:
			if len(m.below) == 0 {
				return regs[in.a], nil
			}
			m.popSegment(&at, regs[in.a])
		case opCall, opApply:
			if in.tall && m.fuel < m.lookupBelow {
				err = m.callThroughMemo(&at, in)
			} else {
				err = m.prepareCall(&at, in)
			}
		case opBuild:
			if m.packs && in.b == 2 {
				if v, packed := m.prepend(in.k, regs[in.a], regs[in.a+1]); packed {
					regs[in.dst] = v
					continue
				}
			}
			v, fields := m.Build(Form{in.k}, int(in.b))
			copy(fields, regs[in.a:])
			regs[in.dst], err = v, m.spend(4*max(len(fields)-4, 0)) // captures cost no fuel
		case opUnless, opMatch:
			way := regs[in.a].n
			if m.tracer.Branched(in.site, int(way)); in.op == opMatch {
				at.pc = int(at.code.arms[int64(in.b)+way])
			} else if way == 0 {
				at.pc = int(in.b)
			}
		case opBreach:
			if err = ErrPrecondition; in.callee != nil {
				err = PreconditionError{in.callee.def}
			}
		case opReverse:
			if m.unmetered {
				regs[in.dst], err = m.reversed(regs[in.a], in.k)
			} else {
				at.pc++
			}
		case opGiveUp:
			err = ErrWork
		case opProject:
			record := regs[in.a].p
			i := slices.Index(record.class.(*recordClass).names, in.k.p.class.(*recordClass).names[0])
			regs[in.dst], err = record.fields[i], m.spend(i)
		case opEq:
			if m.unmetered {
				if same, sure := equalChains(regs[in.a], in.second(regs)); sure {
					regs[in.dst] = Bool(same)
					continue
				}
			}
			fallthrough
		default:
			regs[in.dst], err = m.primitive(in.prim, in, regs[in.a], in.second(regs))
		}
		if err != nil {
			return Value{}, err
		}
	}
}

// reversed returns the items of the list xs, last first, in front of done.
func (m *Machine) reversed(xs, done Value) (Value, error) {
	if xs.Ctor() == done.Ctor() {
		return done, nil
	}
	link := CtorForm(done.p.class.(*dataClass).hash, xs.Ctor())
	for cons := xs.Ctor(); xs.Ctor() == cons; {
		cell, fields := m.Build(link, 2)
		fields[0], xs = xs.Split()
		fields[1], done = done, cell
		if err := m.spend(1); err != nil {
			return Value{}, err
		}
	}
	return done, nil
}

func (in *instr) second(regs []Value) Value {
	if in.b == constant {
		return in.k
	}
	return regs[in.b]
}

// advance runs instructions until it meets one that it cannot finish without a call. It returns that
// one, with its fuel charged, for execute to carry out.
func (m *Machine) advance(at *cursor) *instr {
	instrs, regs, pc, fuel := at.code.instrs, m.stack[at.base:], at.pc, m.fuel
	for {
		in := &instrs[pc]
		pc++
		if fuel -= int64(in.fuel); fuel < 0 || at.depth+in.reach+m.headroom > MaxDepth {
			at.pc, m.fuel = pc, fuel
			return in
		}
		switch in.op {
		case opConst:
			regs[in.dst] = in.k
			continue
		case opMove:
			regs[in.dst] = regs[in.a]
			continue
		case opLoad:
			if v := regs[in.a]; uint(in.b) < uint(len(v.p.fields)) {
				regs[in.dst] = v.p.fields[in.b]
			} else {
				regs[in.dst] = v.p.class.(*packedChain).field(v, in.b)
			}
			continue
		case opJump:
			pc = int(in.b)
			continue
		case opUnless:
			if m.tracer != nil {
				break
			}
			if regs[in.a].n == 0 {
				pc = int(in.b)
			}
			continue
		case opMatch:
			if m.tracer != nil {
				break
			}
			pc = int(at.code.arms[int(in.b)+regs[in.a].Ctor()])
			continue
		case opCall, opApply:
			code, args := in.target(regs)
			base := at.base
			if !in.tail {
				base += int(in.a)
			}
			if code == nil || base+code.registers > len(m.stack) || len(m.frames) == cap(m.frames) || in.tall && fuel < m.lookupBelow ||
				in.prepends && m.defers && len(m.frames) == 0 {
				break
			}
			if in.tail {
				for i := range args {
					regs[i] = regs[in.a+i]
				}
			} else {
				m.frames = m.frames[:len(m.frames)+1]
				m.frames[len(m.frames)-1] = frame{at.code, int32(pc), int32(at.base), at.depth}
			}
			at.code, at.base, at.depth = code, base, at.depth+in.depth
			instrs, regs, pc = code.instrs, m.stack[base:], 0
			continue
		case opReturn:
			if len(m.frames) == 0 {
				break
			}
			v, caller := regs[in.a], &m.frames[len(m.frames)-1]
			m.frames = m.frames[:len(m.frames)-1]
			at.code, at.base, at.depth = caller.code, int(caller.base), caller.depth
			instrs, regs, pc = caller.code.instrs, m.stack[caller.base:], int(caller.pc)
			regs[instrs[pc-1].dst] = v
			continue
		case opAdd:
			x, y := regs[in.a], in.second(regs)
			if sum := x.n + y.n; x.p == nil && y.p == nil && (sum^x.n)&(sum^y.n) >= 0 {
				regs[in.dst] = Int(sum)
				continue
			}
		case opSub:
			x, y := regs[in.a], in.second(regs)
			if diff := x.n - y.n; x.p == nil && y.p == nil && (x.n^y.n)&(x.n^diff) >= 0 {
				regs[in.dst] = Int(diff)
				continue
			}
		case opMul:
			x, y := regs[in.a], in.second(regs)
			if x.p == nil && y.p == nil && x.n == int64(int32(x.n)) && y.n == int64(int32(y.n)) {
				regs[in.dst] = Int(x.n * y.n)
				continue
			}
		case opDivide:
			x, y := regs[in.a], in.second(regs)
			if x.p == nil && y.p == nil && y.n != 0 && x.n != math.MinInt64 && !m.watching {
				if in.prim == core.OpDiv {
					regs[in.dst] = Int(x.n / y.n)
				} else {
					regs[in.dst] = Int(x.n % y.n)
				}
				continue
			}
		case opEq:
			if x, y := regs[in.a], in.second(regs); x.p == y.p && (x.p == boolTag || x.p == nil && !m.watching) {
				regs[in.dst] = Bool(x.n == y.n)
				continue
			}
		case opLess:
			if x, y := regs[in.a], in.second(regs); x.p == nil && y.p == nil && !m.watching {
				regs[in.dst] = Bool(x.n < y.n)
				continue
			}
		case opLessEq:
			if x, y := regs[in.a], in.second(regs); x.p == nil && y.p == nil && !m.watching {
				regs[in.dst] = Bool(x.n <= y.n)
				continue
			}
		case opAnd:
			regs[in.dst] = Value{regs[in.a].n & in.second(regs).n, boolTag}
			continue
		case opOr:
			regs[in.dst] = Value{regs[in.a].n | in.second(regs).n, boolTag}
			continue
		case opNot:
			regs[in.dst] = Value{regs[in.a].n ^ 1, boolTag}
			continue
		}
		at.pc, m.fuel = pc, fuel
		return in
	}
}

// target returns the code that a call runs, if that is compiled, and how many
// registers it takes from the caller.
func (in *instr) target(regs []Value) (code *Code, args int32) {
	if in.op == opApply {
		code, _ = regs[in.a].p.class.(*Code)
		return code, 2
	}
	if int(in.b) == in.callee.arity {
		return in.callee.saturated.Load(), in.b
	}
	return in.callee.curried.Load(), 0
}

// prepareCall applies a generated function. For any other, it compiles the
// callee, makes room for it, and steps back so that advance makes the call.
func (m *Machine) prepareCall(at *cursor, in *instr) (err error) {
	regs := m.stack[at.base:]
	code, args := in.target(regs)
	if code == nil && in.op == opApply {
		regs[in.dst], err = m.applyGenerated(regs[in.a], regs[in.a+1])
		return err
	}
	if code == nil {
		if code, err = in.callee.codeFor(int(in.b)); err != nil {
			return err
		}
	}
	if in.prepends && m.defers && len(m.frames) == 0 {
		if deferred, err := m.deferCell(at, code, regs[in.a-1:in.a+args]); deferred {
			return err
		}
	}
	if m.unmetered && (len(m.frames) >= segmentFrames || at.base+int(in.a)+code.registers > segmentRegisters) {
		return m.pushSegment(at, code, regs[in.a:in.a+args])
	}
	if n := len(m.frames); n == cap(m.frames) {
		m.frames = append(make([]frame, 0, min(growth(n), MaxDepth+1)), m.frames...)
	}
	at.pc--
	m.fuel += int64(in.fuel)
	m.reserve(at.base + int(in.a) + code.registers)
	return nil
}

// exhausted returns ErrFuel or ErrDepth. One instruction may pass both limits, so it goes through that
// instruction's fuel unit by unit to see which the language's interpreter would have met first.
func (m *Machine) exhausted(at *cursor) error {
	start := int32(0)
	for i := range at.pc - 1 {
		start += at.code.instrs[i].fuel
	}
	units := at.code.instrs[at.pc-1].fuel
	m.fuel += int64(units)
	for _, depth := range at.code.fuelDepths[start : start+units] {
		if m.fuel--; m.fuel >= 0 && at.depth+depth > MaxDepth {
			return ErrDepth
		}
	}
	return ErrFuel
}

func (m *Machine) applyGenerated(f, arg Value) (Value, error) {
	fields := f.Fields()
	switch f.Kind() {
	case KindClosure:
		return f.p.class.(*host).apply(arg)
	case KindIdentity:
		return arg, nil
	case KindAffine:
		scaled, err := m.arithmetic(core.OpMul, fields[0], arg)
		if err != nil {
			return Value{}, err
		}
		return m.arithmetic(core.OpAdd, scaled, fields[1])
	}
	for ; len(fields) > 1; fields = fields[2:] {
		same, err := m.equal(nil, fields[0], arg)
		if same {
			return fields[1], nil
		}
		if err != nil && !IsFault(err) { // a key that holds a function matches nothing
			return Value{}, err
		}
	}
	return fields[0], nil
}
