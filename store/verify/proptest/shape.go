package proptest

import (
	"encoding/binary"
	"slices"

	"oath/store/lang/core"
	"oath/store/lang/eval"
)

// shape is a concrete type, prepared for building values. Equal types have one
// shape. A datatype may recur at ever larger arguments, so the shapes of a
// constructor's fields are worked out only when it is first used.
type shape struct {
	id    int
	kind  eval.Kind // KindTable for every function
	parts []*shape  // a datatype's arguments, a record's fields, or from and to
	form  eval.Form // of a record or a table

	data  *core.Data
	hash  core.Hash
	ctors []ctor
	base  []int // the constructors that do not mention their own datatype
	cons  int   // of a list: the constructor of an item and the rest; else -1
}

type ctor struct {
	form   eval.Form
	fields []*shape
}

// The shapes of scalars, which no Generator changes.
var (
	intShape   = &shape{id: -1, kind: eval.KindInt}
	boolShape  = &shape{id: -2, kind: eval.KindBool}
	ratShape   = &shape{id: -3, kind: eval.KindRat}
	floatShape = &shape{id: -4, kind: eval.KindFloat}
)

const shapeCost = 200

// shapeOf returns the shape of t, which is concrete or else a field type of
// the datatype within.
func (g *Generator) shapeOf(t core.Type, within *shape) *shape {
	g.cost += shapeCost
	s := shape{}
	var key []byte
	switch t := t.(type) {
	case core.Base:
		return baseShape(t)
	case core.TypeVar:
		return within.parts[t]
	case *core.FunType:
		s.kind = eval.KindTable
	case *core.DataType:
		s.kind, s.hash = eval.KindData, t.Hash
	case *core.RecType:
		s.kind, s.hash = eval.KindData, within.hash
	case *core.RecordType:
		s.kind, s.form = eval.KindRecord, eval.RecordForm(t.Names)
		for _, name := range t.Names {
			key = append(binary.AppendUvarint(key, uint64(len(name))), name...)
		}
	}
	head := binary.AppendUvarint(append([]byte{byte(s.kind)}, s.hash[:]...), uint64(len(core.TypeParts(t))))
	for _, part := range core.TypeParts(t) {
		s.parts = append(s.parts, g.shapeOf(part, within))
		key = binary.AppendVarint(key, int64(s.parts[len(s.parts)-1].id))
	}
	return g.intern(string(append(head, key...)), s)
}

func baseShape(t core.Base) *shape {
	switch t {
	case core.Int:
		return intShape
	case core.Bool:
		return boolShape
	case core.Rat:
		return ratShape
	default:
		return floatShape
	}
}

func (g *Generator) intern(key string, s shape) *shape {
	if known, ok := g.shapes[key]; ok {
		return known
	}
	if g.shapes == nil {
		g.shapes = map[string]*shape{}
	}
	s.id, s.cons = len(g.shapes), -1
	g.shapes[key] = &s
	switch s.kind {
	case eval.KindTable:
		s.form = eval.TableForm()
	case eval.KindData:
		g.loadData(&s)
	}
	return &s
}

func (g *Generator) loadData(s *shape) {
	data, err := core.Load[*core.Data](g.src, s.hash)
	if err != nil {
		g.broken, data = err, &core.Data{}
	}
	s.data, s.ctors = data, make([]ctor, len(data.Ctors))
	g.cost += shapeCost * int64(len(data.Ctors))
	for i, fields := range data.Ctors {
		s.ctors[i].form = eval.CtorForm(s.hash, i)
		if !slices.ContainsFunc(fields, recurs) {
			s.base = append(s.base, i)
		}
		if len(data.Ctors) == 2 && len(data.Ctors[1-i]) == 0 && len(fields) == 2 && !recurs(fields[0]) &&
			core.EqualTypes(fields[1], &core.RecType{Args: core.OwnTypeVars(data.TypeVars)}) {
			s.cons = i
		}
	}
}

func recurs(t core.Type) bool {
	_, self := t.(*core.RecType)
	return self || slices.ContainsFunc(core.TypeParts(t), recurs)
}

// ctor returns one constructor of the datatype s.
func (g *Generator) ctor(s *shape, index int) *ctor {
	c := &s.ctors[index]
	for _, field := range s.data.Ctors[index][len(c.fields):] {
		c.fields = append(c.fields, g.shapeOf(field, s))
	}
	return c
}

// fieldShape returns the shape of field i of v, a data value, record or table.
func (g *Generator) fieldShape(s *shape, v eval.Value, i int) *shape {
	switch {
	case s.kind == eval.KindData:
		return g.ctor(s, v.Ctor()).fields[i]
	case s.kind == eval.KindRecord:
		return s.parts[i]
	case i%2 == 0 && i < len(v.Fields())-1:
		return s.parts[0]
	default:
		return s.parts[1]
	}
}

// isText reports whether s is built like Str. Names play no part, as a verdict
// must not depend on them.
func (s *shape) isText() bool {
	return s.kind == eval.KindData && s.cons >= 0 && s.data.Ctors[s.cons][0] == core.Int
}

func (s *shape) isNumber() bool { return s == intShape || s == ratShape || s == floatShape }

// slot is a place in an input whose value can be replaced.
type slot struct {
	at    *eval.Value
	shape *shape
	char  bool // an item of a text
}

// open reports whether the value in s has fields that can be replaced.
func (s slot) open() bool {
	kind := s.at.Kind()
	return kind == eval.KindData || kind == eval.KindRecord || kind == eval.KindTable
}

func (g *Generator) field(s slot, i int) slot {
	return slot{&s.at.Fields()[i], g.fieldShape(s.shape, *s.at, i), s.shape.isText() && i == 0}
}

// walk visits the slots of an input, parents first, until visit returns false.
// It sees the fields of the value that visit leaves in a slot.
func (g *Generator) walk(input []eval.Value, visit func(slot) bool) bool {
	var walk func(slot) bool
	walk = func(s slot) bool {
		if !visit(s) {
			return false
		}
		for i := 0; s.open() && i < len(s.at.Fields()); i++ {
			if !walk(g.field(s, i)) {
				return false
			}
		}
		return true
	}
	for i := range input {
		if !walk(slot{at: &input[i], shape: g.binders[i]}) {
			return false
		}
	}
	return true
}

// clone returns a copy of an input that shares nothing and outlives
// Machine.Recycle, so that its slots may be written. It fails on a huge one.
func (g *Generator) clone(input []eval.Value) ([]eval.Value, bool) {
	input, nodes := slices.Clone(input), 0
	ok := g.walk(input, func(s slot) bool {
		if s.open() && len(s.at.Fields()) > 0 {
			*s.at = s.at.Form().With(slices.Clone(s.at.Fields())...)
		}
		nodes++
		g.cost += 4 * nodeCost
		return nodes <= maxNodes
	})
	return input, ok
}
