package eval

// The tests of each link in a long chain of functions would run all the links below it again. So a
// Machine keeps what the calls of tall functions returned and cost. No result or count
// depends on what is kept, since a kept call is charged exactly as if it ran.

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"sync"

	"oath/store/lang/core"
)

const (
	// Tall is the greatest height of a function whose calls are never kept.
	Tall = 16

	freeLookups = 8    // of one run; each further one must be earned by
	lookupFuel  = 1000 // spending this much fuel, and a unit for each byte of its key
	maxKeyBytes = 1 << 16
	depthStep   = 512     // by which headroom falls, so that it seldom must
	fuelPerCopy = 32      // that each value took by which a kept result is larger than its arguments
	maxReplayed = 8       // comparisons of a call, beyond which keeping it costs more than it saves
	maxKept     = 1 << 17 // calls, values and comparisons, of about 100 bytes each
)

// memo holds the calls of a Program's functions that returned.
type memo struct {
	sync.Mutex
	newer, older map[callKey]*keptCall
	size         int // of newer
}

type callKey struct {
	callee   *Function
	args     [sha256.Size]byte
	watching bool
}

type keptCall struct {
	result      Value
	fuel, work  int64
	depth       int32        // no less than it needs
	comparisons []Comparison // those that a run of it alone records
}

// Height returns the most functions with properties that lie on one path of calls from the body of f.
// Code that is compiled afterwards uses the memo for those that are tall.
func (p *Program) Height(f *core.Func) (int, error) { return p.height(f, map[core.Hash]*Function{}) }

// height takes functions from seen, as the cache may be too small for all of them.
func (p *Program) height(f *core.Func, seen map[core.Hash]*Function) (height int, err error) {
	core.Walk(f.Body, func(t core.Term) {
		ref, ok := t.(*core.Ref)
		if !ok || err != nil {
			return
		}
		callee := seen[ref.Hash]
		if callee == nil {
			if callee, err = p.Function(ref.Hash); err != nil {
				return
			}
			seen[ref.Hash] = callee
		}
		if callee.levels.Load() == 0 {
			var below int
			if below, err = p.height(callee.def, seen); err != nil {
				return
			}
			callee.levels.Store(int32(below + 1))
		}
		height = max(height, int(callee.levels.Load())-1+min(len(callee.def.Props), 1))
	})
	return height, err
}

// callThroughMemo carries out a call of a tall function. If it cannot be kept, it steps back for advance to do so.
func (m *Machine) callThroughMemo(at *cursor, in *instr) error {
	keyed := !in.callee.bulky.Load() && (!m.watching || !in.callee.branchy.Load())
	if keyed {
		m.key, keyed = appendKey(m.key[:0], m.stack[at.base+int(in.a):][:in.b])
	}
	if !keyed {
		at.pc, m.fuel, m.lookupBelow = at.pc-1, m.fuel+int64(in.fuel), 0
		return nil
	}
	keyBytes := int64(len(m.key))
	m.lookupBelow -= lookupFuel + keyBytes
	key, memo, depth := callKey{in.callee, sha256.Sum256(m.key), m.watching}, in.callee.program.memo, at.depth+in.depth
	call := memo.find(key)
	var err error
	if call != nil && call.fuel <= m.fuel && call.work <= m.work && depth+call.depth <= MaxDepth {
		m.fuel, m.work, m.headroom = m.fuel-call.fuel, m.work-call.work, min(m.headroom, MaxDepth-depth-call.depth)
	} else if call, err = m.measure(in.callee, at.base+int(in.a), depth); err == nil {
		memo.keep(key, *call, keyBytes)
	}
	for _, c := range call.comparisons {
		m.record(c)
	}
	m.stack[at.base+int(in.dst)] = call.result
	return err
}

// measure runs a call whose arguments are at base, apart from the calls that wait for it.
func (m *Machine) measure(callee *Function, base int, depth int32) (*keptCall, error) {
	call := &keptCall{fuel: m.fuel, work: m.work}
	code, err := callee.Code()
	if err != nil {
		return call, err
	}
	m.reserve(base + code.registers)
	frames, headroom, comparisons, repeats := m.frames, m.headroom, m.comparisons, m.repeats
	m.frames, m.headroom, m.comparisons, m.repeats = frames[len(frames):], MaxDepth-depth, nil, [len(repeats)]uint8{}
	call.result, err = m.execute(cursor{code: code, base: base, depth: depth})
	call.fuel, call.work, call.depth, call.comparisons = call.fuel-m.fuel, call.work-m.work, MaxDepth-m.headroom-depth, m.comparisons
	if cap(m.frames) > cap(frames) {
		frames = append(m.frames[:0], frames...)
	}
	m.frames, m.headroom, m.comparisons, m.repeats = frames, min(headroom, m.headroom), comparisons, repeats
	return call, err
}

func (memo *memo) find(key callKey) *keptCall {
	memo.Lock()
	defer memo.Unlock()
	if call := memo.newer[key]; call != nil {
		return call
	}
	return memo.older[key]
}

// keep stores a call, unless it made many comparisons, or its result is too large to copy out of the memory that a Machine reuses.
func (memo *memo) keep(key callKey, call keptCall, keyBytes int64) {
	if len(call.comparisons) > maxReplayed {
		key.callee.branchy.Store(true)
		return
	}
	allowed := int(keyBytes/8 + min(call.fuel/fuelPerCopy, maxKept/64))
	left := valuesLeft(call.result, allowed)
	if left < 0 {
		key.callee.bulky.Store(true)
		return
	}
	call.result = clone(call.result)
	memo.Lock()
	defer memo.Unlock()
	if memo.size += 2 + allowed - left + len(call.comparisons)/2; memo.newer == nil || memo.size > maxKept {
		memo.older, memo.newer, memo.size = memo.newer, map[callKey]*keptCall{}, 0
	}
	memo.newer[key] = &call
}

// valuesLeft subtracts from left the size of v, and stops below zero.
func valuesLeft(v Value, left int) int {
	if v.Kind() < KindData {
		return left - v.words()/8
	}
	for i := 0; i < len(v.p.fields) && left >= 0; i++ {
		left = valuesLeft(v.p.fields[i], left-1)
	}
	return left
}

func clone(v Value) Value {
	fields := slices.Clone(v.Fields())
	for i := range fields {
		fields[i] = clone(fields[i])
	}
	return Form{v}.With(fields...)
}

// appendKey encodes values with their types. It fails if they are large or hold a closure, which may have effects.
func appendKey(key []byte, values []Value) (_ []byte, ok bool) {
	for _, v := range values {
		key = binary.LittleEndian.AppendUint64(append(key, byte(v.Kind())), uint64(v.n))
		if v.p != nil {
			switch class := v.p.class.(type) {
			case *bigInt:
				key = v.Int().Append(append(key, '#'), 16)
			case *bigRat:
				key = v.Rat().Denom().Append(append(v.Rat().Num().Append(append(key, '#'), 16), '/'), 16)
			case *dataClass:
				key = append(key, class.hash[:]...)
			case *recordClass:
				for _, name := range class.names {
					key = append(binary.AppendUvarint(key, uint64(len(name.Value())+1)), name.Value()...)
				}
			}
		}
		if v.Kind() == KindClosure || len(key) > maxKeyBytes {
			return key, false
		}
		if key, ok = appendKey(append(key, 0), v.Fields()); !ok {
			return key, false
		}
	}
	return append(key, 0xFF), true
}
