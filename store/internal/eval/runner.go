package eval

// This file runs code without the limits of a test. Fuel and work only decide when to check the
// context. The stack grows by segments, so that it is never copied.

import (
	"context"
	"math"
	"sync"
	"unicode/utf8"
	"weak"

	"oath/store/lang/core"
)

const (
	// checkInterval is the fuel, or the work, between two checks of the context.
	checkInterval = 1 << 16

	segmentRegisters = 1 << 18 // 4 MiB
	segmentFrames    = 1 << 16 // 1.5 MiB
	// These end an endless recursion before it takes the computer's memory.
	maxWaiting  = 25_000_000
	maxSegments = 1500
)

// segment is a full stack, and the call that waits at its top.
type segment struct {
	stack  []Value
	frames []frame
	at     cursor
	// waiting counts the calls in it and in those below.
	waiting int
	// items are to be put in front of the result that it waits for, in cells of the form link.
	items []int32
	link  Value
}

// Runner is a Machine for one call whose result is wanted, however long it takes.
type Runner struct{ Machine }

var idleRunners = sync.Pool{New: func() any { return &Runner{Machine{unmetered: true, packs: true, heap: heap{bounded: true}}} }}

// NewRunner returns a Runner that stops when ctx ends.
func NewRunner(ctx context.Context) *Runner {
	r := idleRunners.Get().(*Runner)
	r.ctx = ctx
	return r
}

// Close gives up r and every value that it has built or returned.
func (r *Runner) Close() {
	r.ctx = nil
	// After a large run the registers would keep large values alive.
	if len(r.heap.objects) < maxSlab && len(r.stack) < segmentRegisters && cap(r.frames) < segmentFrames && cap(r.pairs) < maxSlab && r.below == nil {
		r.heap.objects, r.heap.fields = r.heap.objects[:0], r.heap.fields[:0]
		idleRunners.Put(r)
	}
}

// Arguments returns the n free variables of code, which the caller sets before Call.
func (r *Runner) Arguments(code *Code, n int) []Value {
	r.reserve(code.registers)
	return r.stack[:n]
}

// Call evaluates code. The error is a Fault, ErrStack, ErrNumber, or that of the
// context, of the Source or of an Effect.
func (r *Runner) Call(code *Code) (Value, error) {
	if err := r.ctx.Err(); err != nil {
		return Value{}, err
	}
	r.reserve(code.registers)
	r.fuel, r.work, r.frames, r.defers = checkInterval, checkInterval, r.frames[:0], false
	return r.execute(cursor{code: code})
}

// ASCII is a fast path that builds a Str from its two constructors' forms. It reports false if the
// text is not ASCII, or does not fit in the current slabs.
func (r *Runner) ASCII(end, link Form, text string) (Value, bool) {
	h := &r.heap
	i, j := len(h.objects), len(h.fields)
	if i+len(text) > cap(h.objects) || j+2*len(text) > cap(h.fields) {
		return Value{}, false
	}
	objects, fields := h.objects[i:i+len(text)], h.fields[j:j+2*len(text)]
	rest, class := end.empty, link.empty.p.class
	for k := len(text) - 1; k >= 0; k-- {
		if text[k] >= utf8.RuneSelf {
			return Value{}, false
		}
		cell := fields[2*k : 2*k+2 : 2*k+2]
		cell[0], cell[1] = Value{n: int64(text[k])}, rest
		objects[k].class, objects[k].fields = class, cell
		rest = Value{link.empty.n, &objects[k]}
	}
	h.objects, h.fields = h.objects[:i+len(text)], h.fields[:j+2*len(text)]
	return rest, true
}

// equalChains is a fast path that compares two short strings, or short lists of small integers. For
// any other values, sure is false.
func equalChains(x, y Value) (same, sure bool) {
	for range 64 {
		if x.p == nil || y.p == nil {
			break
		}
		if _, isData := x.p.class.(*dataClass); !isData || y.isPacked() {
			break
		}
		left, right := x.p.fields, y.p.fields
		if x.n != y.n || len(left) == 0 {
			return x.n == y.n, true
		}
		if len(left) != 2 || left[0].p != nil || right[0].p != nil {
			break
		}
		if left[0].n != right[0].n {
			return false, true
		}
		x, y = left[1], right[1]
	}
	return false, false
}

// Err returns the error of r's context.
func (r *Runner) Err() error { return r.ctx.Err() }

// Compute is Eval with no bound on fuel or depth.
func (p *Program) Compute(ctx context.Context, t core.Term) (Value, error) {
	code, err := p.Code(nil, 0, t)
	if err != nil {
		return Value{}, err
	}
	r := NewRunner(ctx)
	r.packs = false     // The value may be formatted.
	return r.Call(code) // It is not closed, as the value outlives it.
}

// Admit returns ErrNumber if a number of so many bits is too large for m. A Runner has this limit only
// if its context has a deadline, since one step of arithmetic cannot be interrupted.
func (m *Machine) Admit(bits int) error {
	if bits <= maxBits {
		return nil
	}
	if _, timed := m.ctx.Deadline(); timed || !m.unmetered {
		return ErrNumber
	}
	return m.ctx.Err()
}

// refuel gives a Runner more fuel, and steps back so that advance runs the instruction again.
func (m *Machine) refuel(at *cursor, in *instr) error {
	at.pc--
	at.depth, m.fuel = math.MinInt32/2, checkInterval+int64(in.fuel)
	return m.ctx.Err()
}

// outOfWork is called when the allowance of work is used up.
func (m *Machine) outOfWork() error {
	if !m.unmetered {
		return ErrWork
	}
	m.work = checkInterval
	return m.ctx.Err()
}

// pushSegment starts a call at the bottom of a new stack.
func (m *Machine) pushSegment(at *cursor, code *Code, args []Value) error {
	waiting := len(m.frames) + 1
	if n := len(m.below); n > 0 {
		waiting += m.below[n-1].waiting
	}
	if waiting > maxWaiting || len(m.below) == maxSegments {
		return ErrStack
	}
	m.below = append(m.below, segment{stack: m.stack, frames: m.frames, at: *at, waiting: waiting})
	m.defers = m.packs
	m.stack, m.frames, m.spare = m.spare.stack, m.spare.frames, segment{}
	for ; m.stack == nil && len(m.emptied) > 0; m.emptied = m.emptied[:len(m.emptied)-1] {
		if old := m.emptied[len(m.emptied)-1].Value(); old != nil {
			m.stack, m.frames = old.stack, old.frames
			clear(m.stack)
		}
	}
	if m.stack == nil {
		m.stack, m.frames = make([]Value, segmentRegisters), make([]frame, 0, segmentFrames)
	}
	m.reserve(code.registers)
	copy(m.stack, args)
	*at = cursor{code: code, depth: at.depth}
	return nil
}

// popSegment gives a result to the call that waits on the stack below. It keeps the
// emptied stack, as a loop may cross the border again and again.
func (m *Machine) popSegment(at *cursor, result Value) {
	top := &m.below[len(m.below)-1]
	if m.leftSegment, m.defers = true, m.packs && len(m.below) > 1; len(top.items) > 0 {
		result = Packed(Form{result}, Form{top.link}, top.items)
	}
	if m.spare.stack != nil {
		m.emptied = append(m.emptied, weak.Make(new(m.spare)))
	}
	m.spare = segment{stack: m.stack, frames: m.frames}
	m.stack, m.frames, *at = top.stack, top.frames, top.at
	*top, m.below = segment{}, m.below[:len(m.below)-1]
	m.stack[at.base+int(at.code.instrs[at.pc-1].dst)] = result
}
