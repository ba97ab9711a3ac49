package eval

import (
	"context"
	"runtime"
	"sync"
	"weak"

	"oath/store/lang/core"
)

// The bounds of one Run.
const (
	MaxFuel  = 2_000_000
	MaxDepth = 100_000

	workPerFuel = 16      // a unit of work takes about as long as a unit of fuel
	maxBits     = 1 << 20 // of an integer, a numerator or a denominator
	heavyWork   = 1 << 20 // can allocate a few megabytes
)

// heavyRuns limits the runs that work on large values to one for each core. More at once would finish
// no sooner, and would multiply the memory in use.
var heavyRuns = make(chan struct{}, runtime.GOMAXPROCS(0))

// Machine evaluates one term at a time. It is not safe for concurrent use.
type Machine struct {
	ctx    context.Context
	stack  []Value
	frames []frame
	heap   heap
	pairs  []fieldPair // what equal has still to compare

	fuel, work int64 // left in this evaluation
	heavyBelow int64 // the work left at which this run joins heavyRuns
	heavy      bool
	fuelUsed   int64
	cost       int64

	lookupBelow int64 // the fuel left at which a call may next be looked up in the memo
	headroom    int32 // the depth that a call being measured has left unused so far, or less
	key         []byte

	unmetered bool      // it belongs to a Runner
	below     []segment // the full stacks under this one
	spare     segment
	// emptied has used stacks for the next deep recursion. The pointers are weak, so that the collector can free them.
	emptied []weak.Pointer[segment]

	// packs allows packed chains, and leftSegment says that none has been started since a stack was emptied.
	packs, leftSegment bool
	defers             bool // deferCell is to see the calls at the bottom of this stack

	watching    bool
	tracer      Tracer
	comparisons []Comparison
	repeats     [1 << siteBits]uint8 // of the comparisons, by Site.bucket
}

// frame is a call that waits for its callee.
type frame struct {
	code            *Code
	pc, base, depth int32
}

var idleMachines = sync.Pool{New: func() any { return new(Machine) }}

// NewMachine returns a Machine that stops when ctx ends.
func NewMachine(ctx context.Context) *Machine {
	m := idleMachines.Get().(*Machine)
	m.ctx = ctx
	return m
}

// Close returns m to a pool, and m must not be used again. The values that it built stay valid.
func (m *Machine) Close() {
	m.heap.keep()
	*m = Machine{stack: m.stack, frames: m.frames, heap: m.heap, pairs: m.pairs, comparisons: m.comparisons}
	idleMachines.Put(m)
}

// Run evaluates code with args as its free variables, the last being Var 0.
// It spends at most the given fuel, and never more than MaxFuel. The error is
// a Fault, a Limit, or that of the context or of the Source.
func (m *Machine) Run(code *Code, fuel int64, args ...Value) (Value, error) {
	if err := m.ctx.Err(); err != nil {
		return Value{}, err
	}
	fuel = min(fuel, MaxFuel)
	m.fuel, m.work = fuel, fuel*workPerFuel
	m.heavyBelow = m.work - heavyWork
	defer m.releaseHeavy()
	for _, c := range m.comparisons {
		m.repeats[c.Site.bucket()] = 0
	}
	m.frames, m.comparisons = m.frames[:0], m.comparisons[:0]
	m.reserve(code.registers)
	copy(m.stack, args)
	if m.lookupBelow = 0; m.tracer == nil {
		m.lookupBelow = fuel + freeLookups*lookupFuel
	}
	v, err := m.execute(cursor{code: code})
	m.fuelUsed = fuel - max(m.fuel, 0)
	m.cost += m.fuelUsed + fuel*workPerFuel - max(m.work, 0)
	return v, err
}

// Prim applies a primitive other than and, or and not, with the work allowance
// of the given fuel. One that takes a single argument ignores y.
func (m *Machine) Prim(op core.Op, fuel int64, x, y Value) (Value, error) {
	m.work = fuel * workPerFuel
	v, err := m.primitive(op, nil, x, y)
	m.cost += fuel*workPerFuel - max(m.work, 0)
	return v, err
}

// FuelUsed returns the fuel that the last Run spent.
func (m *Machine) FuelUsed() int64 { return m.fuelUsed }

// Cost returns the fuel and work that all of m's runs have spent. It is the
// same on every computer, and a unit takes a nanosecond or two.
func (m *Machine) Cost() int64 { return m.cost }

// Build returns the value of that form with n fields, and those fields, which
// the caller must set before it uses the value.
func (m *Machine) Build(form Form, n int) (Value, []Value) {
	if n == 0 {
		return form.empty, nil
	}
	o := m.heap.object(form.empty.p.class, n)
	return Value{form.empty.n, o}, o.fields
}

// Recycle reuses the memory of every value that m has built or returned, none
// of which may be used again. A loop of tests that calls it makes no garbage;
// without it, values last as long as they are referred to.
func (m *Machine) Recycle() { m.heap.rewind() }

// spend counts work, and fails if the limit is passed.
func (m *Machine) spend(work int) error {
	if m.work -= int64(work); m.work < 0 {
		return m.outOfWork()
	}
	if m.work < m.heavyBelow {
		select {
		case heavyRuns <- struct{}{}:
			m.heavy, m.heavyBelow = true, 0
		case <-m.ctx.Done():
			return m.ctx.Err()
		}
	}
	if work > 1<<12 {
		return m.ctx.Err()
	}
	return nil
}

// releaseHeavy gives up the run's place in heavyRuns, if it took one.
func (m *Machine) releaseHeavy() {
	if m.heavy {
		<-heavyRuns
	}
	m.heavy, m.heavyBelow = false, 0
}

// reserve makes the stack at least n registers long. Fuel bounds it, as each
// register of a waiting call holds a value that took fuel to compute.
func (m *Machine) reserve(n int) {
	if n > len(m.stack) {
		grown := make([]Value, growth(n))
		copy(grown, m.stack)
		m.stack = grown
	}
}

// growth returns the new size for a stack that needs n registers. It grows in large steps, since a
// recursion is nearly always either shallow or endless, and memory costs nothing until it is touched.
func growth(n int) int {
	if n < 1<<12 {
		return max(4*n, 128)
	}
	return max(2*n, 1<<18)
}

// heap hands out objects from slabs, which the garbage collector frees whole.
type heap struct {
	objects []object
	fields  []Value
	// bounded makes objects separate allocations once the slabs reach their largest size. A dead object in
	// a live slab keeps older slabs alive, so otherwise a long run would never free any memory.
	bounded bool
}

const minSlab, maxSlab = 64, 1 << 13

func (h *heap) object(c class, n int) *object {
	if len(h.objects) == cap(h.objects) {
		if h.bounded && len(h.objects) == maxSlab {
			return separateObject(c, n)
		}
		h.objects = make([]object, 0, min(2*cap(h.objects)+minSlab, maxSlab))
	}
	if len(h.fields)+n > cap(h.fields) {
		h.fields = make([]Value, 0, n+2*min(cap(h.fields)+minSlab, maxSlab))
	}
	i, j := len(h.objects), len(h.fields)
	h.objects, h.fields = h.objects[:i+1], h.fields[:j+n]
	o := &h.objects[i]
	o.class, o.fields = c, h.fields[j:j+n:j+n]
	return o
}

// separateObject allocates a cell of a list together with its fields.
func separateObject(c class, n int) *object {
	if n > 2 {
		return &object{c, make([]Value, n)}
	}
	cell := new(struct {
		object
		room [2]Value
	})
	cell.object = object{c, cell.room[:n]}
	return &cell.object
}

// rewind reuses the current slabs. It clears them first, or their old fields would keep every earlier slab alive.
func (h *heap) rewind() {
	clear(h.objects)
	clear(h.fields)
	h.objects, h.fields = h.objects[:0], h.fields[:0]
}

// keep gives up the current slabs, so that a later rewind cannot overwrite the objects in them.
func (h *heap) keep() {
	if len(h.objects) > 0 {
		*h = heap{}
	}
}

// Comparison is a test of two numbers that a run made: an ordering, an
// equality, the first difference of two structures, or a divisor against zero.
type Comparison struct {
	Site        Site
	Left, Right Value
}

// Site identifies a primitive or a branch in a program. Two may collide, but very rarely. A Site
// depends only on the source, and not on what a Program has cached, so that tests are repeatable.
type Site uint32

func (s Site) bucket() Site { return s * 0x9E3779B1 >> (32 - siteBits) }

// MaxRepeats bounds the comparisons that a run records at one Site, so that a
// loop leaves room for what follows it.
const MaxRepeats = 3

const maxComparisons, siteBits = 96, 10

// Watch says whether runs are to record their first comparisons.
func (m *Machine) Watch(on bool) { m.watching = on }

// Tracer is told of every comparison and branch of a run. A division of small
// integers also counts as a comparison of its remainder with zero.
type Tracer interface {
	Compared(Comparison)
	Branched(site Site, way int)
}

// Trace takes the place of Watch, until it is called with nil.
func (m *Machine) Trace(t Tracer) { m.tracer, m.watching = t, t != nil }

// Comparisons returns what the last Run recorded. The next one overwrites it.
func (m *Machine) Comparisons() []Comparison { return m.comparisons }

// note records a comparison. Each of the first places at which two structures
// may differ is a Site of its own.
func (m *Machine) note(in *instr, place int, left, right Value) {
	if !m.watching || in == nil || len(m.comparisons) == maxComparisons {
		return
	}
	if site := in.site + Site(min(place, 32))<<20; m.tracer != nil {
		m.tracer.Compared(Comparison{site, left, right})
	} else {
		m.record(Comparison{site, left, right})
	}
}

func (m *Machine) record(c Comparison) {
	if repeats := &m.repeats[c.Site.bucket()]; *repeats < MaxRepeats && len(m.comparisons) < maxComparisons {
		*repeats++
		m.comparisons = append(m.comparisons, c)
	}
}
