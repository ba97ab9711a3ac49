package proptest

import (
	"encoding/binary"
	"fmt"
	"slices"

	"oath/store/internal/eval"
	"oath/store/lang/core"
)

// shape is a concrete type, prepared for building values. Equal types have one
// shape. A datatype may recur at ever larger arguments, so the shapes of a
// constructor's fields are worked out only when it is first used.
type shape struct {
	id    int
	kind  eval.Kind // KindTable for every function
	parts []*shape  // a datatype's arguments, a record's fields, or from and to
	form  eval.Form // of a record or a table

	*datatype
	fields [][]*shape // of each constructor
	last   []int      // see lastCtors
}

// datatype is what the shapes of one datatype have in common.
type datatype struct {
	data  *core.Data
	hash  core.Hash
	forms []eval.Form // of each constructor
	base  []int       // the constructors that do not mention their own datatype
	cons  int         // of a list: the constructor of an item and the rest; else -1
}

// The shapes of scalars, which no Generator changes.
var (
	intShape   = &shape{id: -1, kind: eval.KindInt}
	boolShape  = &shape{id: -2, kind: eval.KindBool}
	ratShape   = &shape{id: -3, kind: eval.KindRat}
	floatShape = &shape{id: -4, kind: eval.KindFloat}
)

const (
	shapeCost = 200
	maxShaped = 1 << 17 // types looked at, after which no input is built
)

// shapeOf returns the shape of t, which is concrete or else a field type of
// the datatype within.
func (g *Generator) shapeOf(t core.Type, within *shape) *shape {
	g.cost += shapeCost
	g.shaped++
	switch t := t.(type) {
	case core.Base:
		return baseShape(t)
	case core.TypeVar:
		return within.parts[t]
	}
	if g.shapes == nil {
		g.shapes, g.datatypes = map[string]*shape{}, map[core.Hash]*datatype{}
	}
	s := &shape{kind: eval.KindData}
	key := binary.AppendUvarint(nil, uint64(len(core.TypeParts(t))))
	for _, part := range core.TypeParts(t) {
		s.parts = append(s.parts, g.shapeOf(part, within))
		key = binary.AppendVarint(key, int64(s.parts[len(s.parts)-1].id))
	}
	switch t := t.(type) {
	case *core.FunType:
		s.kind, s.form = eval.KindTable, eval.TableForm()
	case *core.DataType:
		s.datatype, key = g.datatype(t.Hash), append(key, t.Hash[:]...)
	case *core.RecType:
		s.datatype, key = within.datatype, append(key, within.hash[:]...)
	case *core.RecordType:
		s.kind, s.form, key = eval.KindRecord, eval.RecordForm(t.Names), fmt.Appendf(key, "%q", t.Names)
	}
	key = append(key, byte(s.kind))
	if known, ok := g.shapes[string(key)]; ok {
		return known
	}
	s.id, g.shapes[string(key)] = len(g.shapes), s
	return s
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

func (g *Generator) datatype(h core.Hash) *datatype {
	if known, ok := g.datatypes[h]; ok {
		return known
	}
	data, err := core.Load[*core.Data](g.src, h)
	if err != nil {
		g.broken, data = err, &core.Data{}
	}
	d := &datatype{data: data, hash: h, cons: -1}
	for i, fields := range data.Ctors {
		g.cost += shapeCost * int64(1+len(fields))
		d.forms = append(d.forms, eval.CtorForm(h, i))
		if !core.TypeHas[*core.RecType](fields...) {
			d.base = append(d.base, i)
		}
		if len(data.Ctors) == 2 && len(data.Ctors[1-i]) == 0 && len(fields) == 2 && !core.TypeHas[*core.RecType](fields[0]) &&
			core.EqualTypes(fields[1], &core.RecType{Args: core.OwnTypeVars(data.TypeVars)}) {
			d.cons = i
		}
	}
	g.datatypes[h] = d
	return d
}

// lastCtors returns the constructors of s that a standard case may use at size
// 0. A field counts as recursive once the type arguments are filled in, so
// (Option (Option Int)) has only None. Where that leaves no constructor, as of a
// pair of pairs, the declaration alone decides.
func (g *Generator) lastCtors(s *shape) []int {
	if s.last != nil {
		return s.last
	}
	cleared := map[*shape]bool{}
	var mentions func(*shape) bool
	mentions = func(part *shape) bool {
		if cleared[part] {
			return false
		}
		g.shaped++
		cleared[part] = part.datatype != s.datatype && !slices.ContainsFunc(part.parts, mentions)
		return !cleared[part]
	}
	if s.last = s.base; slices.ContainsFunc(s.parts, mentions) {
		flat := slices.DeleteFunc(slices.Clone(s.base), func(i int) bool { return slices.ContainsFunc(g.ctorFields(s, i), mentions) })
		if len(flat) > 0 {
			s.last = flat
		}
	}
	return s.last
}

// ctorFields returns the shapes of the fields of one constructor of s.
func (g *Generator) ctorFields(s *shape, ctor int) []*shape {
	if s.fields == nil {
		s.fields = make([][]*shape, len(s.forms))
		g.shaped += len(s.forms)
	}
	for _, field := range s.data.Ctors[ctor][len(s.fields[ctor]):] {
		s.fields[ctor] = append(s.fields[ctor], g.shapeOf(field, s))
	}
	return s.fields[ctor]
}

// fieldShape returns the shape of field i of v, a data value, record or table.
func (g *Generator) fieldShape(s *shape, v eval.Value, i int) *shape {
	switch {
	case s.kind == eval.KindData:
		return g.ctorFields(s, v.Ctor())[i]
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
	return s.isList() && s.data.Ctors[s.cons][0] == core.Int
}

func (s *shape) isList() bool { return s.kind == eval.KindData && s.cons >= 0 }

func (s *shape) isRecursive() bool { return s.kind == eval.KindData && len(s.base) < len(s.forms) }

func (s *shape) isNumber() bool { return s == intShape || s == ratShape || s == floatShape }

// empty returns the empty list of the shape s.
func (s *shape) empty() eval.Value { return s.forms[1-s.cons].With() }
