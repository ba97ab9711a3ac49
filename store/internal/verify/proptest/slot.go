package proptest

import (
	"slices"

	"oath/store/internal/eval"
)

// slot is a place in an input whose value can be replaced.
type slot struct {
	at    *eval.Value
	shape *shape
	char  bool // an item of a text
	role  role
}

// role is a field of a constructor, such as the key of every node of a tree.
type role struct {
	owner       *shape
	ctor, field int
}

// open reports whether the value in s has fields that can be replaced.
func (s slot) open() bool {
	kind := s.at.Kind()
	return kind == eval.KindData || kind == eval.KindRecord || kind == eval.KindTable
}

func (g *Generator) field(s slot, i int) slot {
	return slot{&s.at.Fields()[i], g.fieldShape(s.shape, *s.at, i), s.shape.isText() && i == 0, role{s.shape, s.at.Ctor(), i}}
}

// walk visits the slots of an input, parents first, until visit returns false.
// It sees the fields of the value that visit leaves in a slot.
func (g *Generator) walk(input []eval.Value, visit func(slot) bool) bool {
	for i := range input {
		if !g.walkFrom(slot{at: &input[i], shape: g.binders[i]}, visit) {
			return false
		}
	}
	return true
}

func (g *Generator) walkFrom(s slot, visit func(slot) bool) bool {
	if !visit(s) {
		return false
	}
	for i := 0; s.open() && i < len(s.at.Fields()); i++ {
		if !g.walkFrom(g.field(s, i), visit) {
			return false
		}
	}
	return true
}

// clone returns a copy of an input that shares nothing and outlives
// Machine.Recycle, so that its slots may be written. It fails on one of
// more than limit values.
func (g *Generator) clone(input []eval.Value, limit int) ([]eval.Value, bool) {
	input = slices.Clone(input)
	return input, g.walk(input, g.copier(limit))
}

// assign puts such a copy of v in a slot, unless it would exceed the limit.
func (g *Generator) assign(s slot, v eval.Value, limit int) bool {
	if !g.walkFrom(slot{at: &v, shape: s.shape}, g.copier(limit)) {
		return false
	}
	*s.at = v
	return true
}

func (g *Generator) copier(limit int) func(slot) bool {
	return func(s slot) bool {
		if s.open() && len(s.at.Fields()) > 0 {
			*s.at = s.at.Form().With(slices.Clone(s.at.Fields())...)
		}
		g.cost += 4 * nodeCost
		limit--
		return limit >= 0
	}
}
