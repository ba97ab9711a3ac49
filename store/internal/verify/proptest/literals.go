package proptest

import (
	"math"
	"math/big"
	"math/bits"
	"slices"
	"sync"
	"unicode"

	"oath/store/internal/eval"
	"oath/store/lang/core"
)

// Literals are gathered nearest first, up to these bounds.
const (
	maxNumbers   = 64
	maxConstants = 32
	maxScanned   = 20_000 // nodes, after which no further callee is read
	maxCallees   = 64
	maxSeedBits  = 2048
	maxCombined  = 6 // integers whose sums, products and quotients are tried
)

// literals are the constants written in a term and in the functions it calls.
type literals struct {
	numbers   []eval.Value
	items     []eval.Value // numbers given to a constructor, mostly characters
	constants []*core.Ctor // closed data, such as strings
	nodes     int          // read to find them
}

func collectLiterals(src core.Source, root core.Term) (*literals, error) {
	c := collector{}
	c.visit(root, &c.numbers)
	for i := 0; i < len(c.callees) && c.nodes < maxScanned; i++ {
		f, err := core.Load[*core.Func](src, c.callees[i])
		if err != nil {
			return nil, err
		}
		c.visit(f.Body, &c.numbers)
	}
	return &c.literals, nil
}

type collector struct {
	literals
	callees []core.Hash
}

// visit gathers from t, and reports whether t is itself a constant. Of nested
// constants only the outermost is kept.
func (c *collector) visit(t core.Term, into *[]eval.Value) (constant bool) {
	c.nodes++
	if v, ok := eval.Scalar(t); ok {
		*into = addNumber(*into, v)
		return true
	}
	if ref, ok := t.(*core.Ref); ok && len(c.callees) < maxCallees && !slices.Contains(c.callees, ref.Hash) {
		c.callees = append(c.callees, ref.Hash)
	}
	ctor, constant := t.(*core.Ctor)
	before := len(c.constants)
	if into = &c.numbers; constant {
		into = &c.items
	}
	for _, kid := range core.Children(t) {
		constant = c.visit(kid, into) && constant
	}
	if constant && len(ctor.Args) > 0 && before < maxConstants {
		c.constants = append(c.constants[:before], ctor)
	}
	return constant
}

func addNumber(numbers []eval.Value, v eval.Value) []eval.Value {
	if v.Kind() != eval.KindBool && len(numbers) < maxNumbers && magnitude(v) <= maxSeedBits && !slices.Contains(numbers, v) {
		return append(numbers, v)
	}
	return numbers
}

// notable returns the distinct numbers of two lists, other than -2 to 2.
func notable(first, second []eval.Value) (numbers []eval.Value) {
	for _, v := range slices.Concat(first, second) {
		if n, small := v.Int64(); !small || n < -2 || 2 < n {
			numbers = addNumber(numbers, v)
		}
	}
	return numbers
}

// magnitude returns the bits of an integer, or those of both parts of a
// rational. A float has none: however large, it costs the same.
func magnitude(v eval.Value) int {
	if n, ok := v.Int64(); ok {
		return bits.Len64(uint64(max(n, -n)))
	}
	switch v.Kind() {
	case eval.KindInt:
		return v.Int().BitLen()
	case eval.KindRat:
		return v.Rat().Num().BitLen() + v.Rat().Denom().BitLen()
	}
	return 0
}

// pool holds the values that the code suggests for each type of number.
type pool struct {
	ints, rats, floats []eval.Value
	derived            []eval.Value // integers made of two constants
	steps              []eval.Value // the integers as they are written
	characters         []eval.Value
	counts             []eval.Value // that a length may be compared with
	lengths            []int
}

const maxLength = 1200

func (e *explorer) fillPool(numbers []eval.Value) {
	p := &e.pool
	for _, v := range numbers {
		exact, ok := e.exact(v)
		if !ok {
			continue
		}
		n := e.prim(core.OpFloor, exact, exact)
		if magnitude(n) > 1 {
			p.steps = append(p.steps, n)
		}
		p.ints = e.appendNear(p.ints, n)
		if length, ok := n.Int64(); ok && 0 < length && length < maxLength {
			p.lengths = append(p.lengths, int(length)+1, int(length))
		}
		if c, ok := v.Int64(); ok && '\t' <= c && c <= unicode.MaxRune {
			p.characters = append(p.characters, v)
		}
		if e.uses[eval.KindRat] {
			p.rats = e.appendNear(p.rats, exact)
		}
		if e.uses[eval.KindFloat] {
			p.floats = e.appendNear(p.floats, e.prim(core.OpToFloat, exact, exact))
		}
	}
	combined := p.steps[:min(len(p.steps), maxCombined)]
	for _, a := range combined {
		for _, b := range append(slices.Clip(combined), eval.Int(2)) {
			for _, op := range [...]core.Op{core.OpAdd, core.OpSub, core.OpMul, core.OpDiv} {
				p.derived = append(p.derived, e.prim(op, a, b))
			}
		}
	}
}

func (e *explorer) appendNear(values []eval.Value, v eval.Value) []eval.Value {
	near := e.around(v)
	return append(append(values, near[:]...), e.prim(core.OpNeg, v, v))
}

const primFuel = 2000

// prim computes with the evaluator's numbers. A result that is undefined or
// too large is x, which serves as a test input as well as any.
func (e *explorer) prim(op core.Op, x, y eval.Value) eval.Value {
	e.gen.cost += nodeCost
	v, err := e.machine.Prim(op, primFuel, x, y)
	if err != nil {
		return x
	}
	return v
}

// exact returns a finite number as a Rat.
func (e *explorer) exact(v eval.Value) (eval.Value, bool) {
	if v.Kind() != eval.KindRat {
		v = e.prim(core.OpToRat, v, v)
	}
	return v, v.Kind() == eval.KindRat
}

// around returns a number and its neighbours on both sides.
func (e *explorer) around(v eval.Value) [3]eval.Value {
	step := eval.Int(1)
	switch v.Kind() {
	case eval.KindFloat:
		return [3]eval.Value{v, eval.Float(math.Nextafter(v.Float(), math.Inf(1))), eval.Float(math.Nextafter(v.Float(), math.Inf(-1)))}
	case eval.KindRat:
		step = eval.Rat(1, 10_000)
	}
	return [3]eval.Value{v, e.prim(core.OpAdd, v, step), e.prim(core.OpSub, v, step)}
}

// extremes holds the numbers at which programs commonly go wrong, whatever
// their constants, smallest first.
var extremes = sync.OnceValue(func() *pool {
	p := &pool{}
	for _, n := range []int64{32, 64, 100, 101, 128, 255, 256, 1000, 1024, 10_000, 65_536, 1e6, 1e9, 1 << 31, 1 << 32, 1e12, 1<<53 + 1} {
		p.ints = append(p.ints, eval.Int(n), eval.Int(-n))
	}
	for _, power := range []uint{63, 64, 128} {
		n := new(big.Int).Lsh(big.NewInt(1), power)
		p.ints = append(p.ints, eval.BigInt(n), eval.BigInt(new(big.Int).Not(n)))
	}
	for _, r := range [][2]int64{{1, 7}, {1, 10}, {1, 100}, {99, 100}, {1, 1000}, {100, 1}, {1000, 1}, {1, 1e6}, {1e6, 1}, {1e12, 7}} {
		p.rats = append(p.rats, eval.Rat(r[0], r[1]), eval.Rat(-r[0], r[1]))
	}
	for _, f := range []float64{
		0.1, 0.3, 100, 1e6, 1 << 53, 1e16, 1e19, 1e100, 1e200, math.MaxFloat64,
		1 + 0x1p-52, 1 - 0x1p-53, 1e-9, 1e-17, 1e-200, 0x1p-1022, math.SmallestNonzeroFloat64,
	} {
		p.floats = append(p.floats, eval.Float(f), eval.Float(-f))
	}
	return p
})

func (p *pool) of(s *shape) []eval.Value {
	switch s {
	case intShape:
		return p.ints
	case ratShape:
		return p.rats
	case floatShape:
		return p.floats
	}
	return nil
}
