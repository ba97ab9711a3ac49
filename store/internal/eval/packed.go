package eval

// A cell takes 80 bytes, so a Runner packs long strings, and long lists of small integers, into
// arrays. Each suffix is a Value that points to the one array. The low half of its n is the
// constructor, as for any cell, and the high half counts the items that are left.
// Formatting and shrinking never meet one.

import (
	"math"
	"slices"
)

const oneItem = 1 << 32

// packedChain stands for a cell of the form link for each item, and then end. The
// items are last first, so that one can be put in front without changing any suffix.
type packedChain struct {
	items []int32
	link  Form
	end   Value
}

func (*packedChain) kind() Kind { return KindData }

// Packed returns the chain of link's cells that holds from 1 to 2³¹-1 items, and takes over their array.
func Packed(end, link Form, items []int32) Value {
	slices.Reverse(items)
	return newPacked(items, link, end.empty)
}

func newPacked(items []int32, link Form, end Value) Value {
	return Value{int64(len(items))*oneItem | link.empty.n, &object{class: &packedChain{items, link, end}}}
}

// isPacked is only for a value of a datatype or a record.
func (v Value) isPacked() bool { return v.n >= oneItem }

// field returns the first item (0) or the rest (1) of v, which is a suffix of c.
func (c *packedChain) field(v Value, i int32) Value {
	left := v.n >> 32
	if i == 0 {
		return Int(int64(c.items[left-1]))
	} else if left == 1 {
		return c.end
	}
	return Value{v.n - oneItem, v.p}
}

// unpacked returns v with an ordinary first cell.
func (v Value) unpacked() Value {
	if c, packed := v.p.class.(*packedChain); packed {
		return c.link.With(c.field(v, 0), c.field(v, 1))
	}
	return v
}

// Split returns the two fields of a cell. Unlike Fields, it never allocates.
func (v Value) Split() (first, rest Value) {
	if v.isPacked() {
		c := v.p.class.(*packedChain)
		return c.field(v, 0), c.field(v, 1)
	}
	return v.p.fields[0], v.p.fields[1]
}

// prepend builds a cell as part of an array, if it can. It adds to the array of rest, unless another
// cell is in front of rest there. It starts an array only on the way out of a deep recursion.
func (m *Machine) prepend(link, first, rest Value) (Value, bool) {
	data, isData := link.p.class.(*dataClass)
	if !isData || first.p != nil || first.n != int64(int32(first.n)) || rest.p == nil {
		return Value{}, false
	}
	if c, packed := rest.p.class.(*packedChain); packed && int(rest.n>>32) == len(c.items) && len(c.items) < math.MaxInt32 &&
		c.link.empty.n == link.n && *c.link.empty.p.class.(*dataClass) == *data {
		c.items = append(c.items, int32(first.n))
		return Value{rest.n + oneItem, rest.p}, true
	}
	if m.leftSegment {
		m.leftSegment = false
		return newPacked([]int32{int32(first.n)}, Form{link}, rest), true
	}
	return Value{}, false
}

// deferCell turns a call such as (SCons c (f rest)) into a tail call, and leaves c for popSegment to put in
// front of the result. So mapping a long string takes no stack. The operands are c and the call's arguments.
func (m *Machine) deferCell(at *cursor, code *Code, operands []Value) (deferred bool, err error) {
	top, link, first := &m.below[len(m.below)-1], at.code.instrs[at.pc].k, operands[0]
	if first.p != nil || first.n != int64(int32(first.n)) || len(top.items) > 0 && top.link.n != link.n {
		m.defers = false
		return false, nil
	}
	if top.waiting++; top.waiting > maxWaiting {
		return true, ErrStack
	}
	top.items, top.link = append(top.items, int32(first.n)), link
	copy(m.stack[at.base:], operands[1:])
	m.reserve(at.base + code.registers)
	at.code, at.pc = code, 0
	return true, nil
}
