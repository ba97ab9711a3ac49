package eval

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"

	"oath/store/lang/core"
)

// primitive applies any primitive but and, or and not. A unary one ignores y.
func (m *Machine) primitive(op core.Op, site *instr, x, y Value) (Value, error) {
	switch op {
	case core.OpEq:
		same, err := m.equal(site, x, y)
		return Bool(same), err
	case core.OpLess, core.OpLessEq, core.OpFloatEq:
		m.note(site, 0, x, y)
		return m.order(op, x, y)
	case core.OpDiv, core.OpRem:
		m.note(site, 0, y, Int(0))
		if m.tracer != nil && x.p == nil && y.p == nil && y.n != 0 {
			m.note(site, 1, Int(x.n%y.n), Int(0))
		}
	case core.OpNeg:
		if x.p == floatTag {
			return Float(-x.Float()), nil
		}
		if x.Kind() == KindRat {
			return m.arithmetic(core.OpSub, Rat(0, 1), x)
		}
		return m.arithmetic(core.OpSub, Int(0), x)
	case core.OpToRat:
		return m.toRat(x)
	case core.OpToFloat:
		return m.toFloat(x)
	case core.OpFloor:
		return m.floor(x)
	case core.OpHMAC, core.OpBytesEq:
		return m.bytesPrimitive(op, x, y)
	}
	return m.arithmetic(op, x, y)
}

// fieldPair is two equally long runs of fields to compare.
type fieldPair struct{ left, right []Value }

// equal compares structures depth first, left to right, up to their first
// difference. Shared parts cannot be skipped: a function in them is a fault.
// The site, if any, is told of the numbers or constructors that decide the answer.
func (m *Machine) equal(site *instr, x, y Value) (bool, error) {
	m.pairs = m.pairs[:0]
	for place := 0; ; place++ {
		if m.work -= 2; m.work < 0 {
			if err := m.outOfWork(); err != nil {
				return false, err
			}
		}
		switch kind := x.Kind(); {
		case kind >= KindClosure:
			return false, ErrFunctionEqual
		case kind < KindData:
			same, err := m.equalScalars(x, y)
			if kind != KindBool && (place == 0 || !same) {
				m.note(site, place, x, y)
			}
			if !same {
				return false, err
			}
		case x.isPacked() || y.isPacked():
			x, y = x.unpacked(), y.unpacked()
			continue
		case x.n != y.n:
			m.note(site, place, Int(x.n), Int(y.n))
			return false, nil
		case len(x.p.fields) > 0:
			m.pairs = append(m.pairs, fieldPair{x.p.fields, y.p.fields})
		}
		if len(m.pairs) == 0 {
			return true, nil
		}
		next := &m.pairs[len(m.pairs)-1]
		x, y = next.left[0], next.right[0]
		if len(next.left) == 1 {
			m.pairs = m.pairs[:len(m.pairs)-1]
		} else {
			next.left, next.right = next.left[1:], next.right[1:]
		}
	}
}

func (m *Machine) equalScalars(x, y Value) (bool, error) {
	if !x.boxed() || !y.boxed() {
		return x == y, nil
	}
	if err := m.spend(x.words()); err != nil {
		return false, err
	}
	if x.Kind() == KindInt {
		return x.Int().Cmp(y.Int()) == 0, nil
	}
	a, b := x.Rat(), y.Rat()
	return a.Num().Cmp(b.Num()) == 0 && a.Denom().Cmp(b.Denom()) == 0, nil
}

const hmacWork = 500

func (m *Machine) bytesPrimitive(op core.Op, x, y Value) (Value, error) {
	left, end, err := m.bytes(x)
	if err != nil {
		return Value{}, err
	}
	right, _, err := m.bytes(y)
	if err != nil {
		return Value{}, err
	}
	if op == core.OpBytesEq {
		return Bool(subtle.ConstantTimeCompare(left, right) == 1), nil
	}
	mac := hmac.New(sha256.New, left)
	mac.Write(right)
	digest, list := mac.Sum(nil), end
	cons := Form{Value{1 - end.n, end.p}}
	for i := len(digest) - 1; i >= 0; i-- {
		cell, fields := m.Build(cons, 2)
		fields[0], fields[1], list = Int(int64(digest[i])), list, cell
	}
	return list, m.spend(hmacWork)
}

// bytes returns the elements of a list, and the empty list that ends it.
func (m *Machine) bytes(list Value) (data []byte, end Value, err error) {
	for list.isPacked() || len(list.p.fields) > 0 {
		var item Value
		if item, list = list.Split(); item.p != nil || item.n != int64(byte(item.n)) {
			return nil, list, ErrByteRange
		}
		data = append(data, byte(item.n))
	}
	return data, list, m.spend(4 * len(data))
}
