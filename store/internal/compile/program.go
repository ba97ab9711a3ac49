package compile

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"oath/store/internal/check"
	"oath/store/lang/core"
)

// program is all that an emitter spells. Each list is in a fixed order.
type program struct {
	Options
	defs      map[core.Hash][]*Definition // by hash
	lowered   map[*Definition]*function
	functions []*function // each after those that it calls
	exports   []*export
	constants []*stmt
	datatypes map[core.Hash]*datatype // by ID
	ordered   []*datatype
	shapes    map[core.Hash]*shape
	// public and records are the types that the exports' signatures reach.
	public  []*datatype
	records []recordUse
}

// export is a function as its callers see it, with the parameters that its author declared.
type export struct {
	def    *Definition
	fn     *function
	params []*variable
	call   *expr
	cases  []testCase
	ident  string
}

// A datatype is one with its names. Inside the library, datatypes of one shape share a representation,
// and only the boundary tells them apart.
type datatype struct {
	id    core.Hash
	label core.Label
	def   *core.Data // with IDs
	shape *shape
	// source is its definition, if Build was given that.
	source *Definition

	public Identifiers
	tags   []string // the constants that stand for its constructors
}

// shape says how the values of all the datatypes of one hash are held.
type shape struct {
	hash      core.Hash
	first     *datatype
	recursive bool
	// enum says that no constructor has a field, so a value is only a number.
	enum bool
	// null is the constructor that is held as the null pointer, or -1.
	null int
	// opaque says that a field can hold a function, whatever the type arguments.
	opaque bool
}

// failure ends a lowering.
type failure struct{ error }

func lowerAll(defs []Definition, opts Options) (p *program, err error) {
	defer func() {
		if r := recover(); r != nil {
			failed, ok := r.(failure)
			if !ok {
				panic(r)
			}
			err = failed.error
		}
	}()
	p = &program{Options: opts, defs: map[core.Hash][]*Definition{}, lowered: map[*Definition]*function{},
		datatypes: map[core.Hash]*datatype{}, shapes: map[core.Hash]*shape{}}
	for i, def := range defs {
		p.defs[def.Hash] = append(p.defs[def.Hash], &defs[i])
	}
	for i, def := range defs {
		if _, isFunc := def.Def.(*core.Func); isFunc && def.Export {
			p.exports = append(p.exports, p.export(&defs[i]))
		}
	}
	p.orderRecords()
	return p, nil
}

func (p *program) export(def *Definition) *export {
	e := &export{def: def, fn: p.function(def)}
	for _, param := range e.fn.params[:min(len(def.Naming.Params), len(e.fn.params))] {
		e.params = append(e.params, &variable{name: param.name, typ: param.typ})
		p.addToInterface(def, param.typ, def.Naming.Name+" "+param.name)
	}
	l := &lowering{program: p, def: def}
	e.call = l.partial(e.fn, core.OwnTypeVars(e.fn.typeVars), uses(e.params))
	p.addToInterface(def, e.call.typ, def.Naming.Name+" result")
	return e
}

// callee returns the function that def means by id.
func (p *program) callee(def *Definition, id core.Hash) *function {
	hash := def.Names.Hash(id)
	same := p.defs[hash]
	if len(same) == 0 {
		panic(failure{fmt.Errorf("%s calls %s, which was not given", def.Naming.Name, hash.Short())})
	}
	name := def.Label(id).Name
	return p.function(same[max(0, slices.IndexFunc(same, func(d *Definition) bool { return d.Naming.Name == name }))])
}

// recordTypes records the datatypes in some types of def, and returns the types.
func (p *program) recordTypes(def *Definition, types ...core.Type) []core.Type {
	for _, t := range types {
		if data, ok := t.(*core.DataType); ok {
			p.datatype(def, data.Hash)
		}
		p.recordTypes(def, core.TypeParts(t)...)
	}
	return types
}

func (p *program) datatype(def *Definition, id core.Hash) *datatype {
	if d := p.datatypes[id]; d != nil {
		return d
	}
	data, err := core.Load[*core.Data](def.Names, id)
	if err != nil {
		panic(failure{err})
	}
	hash := def.Names.Hash(id)
	d := &datatype{id: id, label: def.Label(id), def: data}
	if d.label.Name = cmp.Or(d.label.Name, "Data"); len(d.label.Ctors) != len(data.Ctors) {
		d.label.Ctors = numbered("Case", len(data.Ctors))
	}
	for _, given := range p.defs[hash] {
		if given.Binding().ID() == id {
			d.source = given
		}
	}
	fields := p.recordTypes(def, slices.Concat(data.Ctors...)...)
	if p.shapes[hash] == nil {
		p.shapes[hash] = &shape{
			hash: hash, first: d, enum: len(fields) == 0,
			recursive: core.TypeHas[*core.RecType](fields...),
			null:      slices.IndexFunc(data.Ctors, func(fields []core.Type) bool { return len(fields) == 0 }),
			opaque:    anyType(fields, p.holdsFunction),
		}
	}
	d.shape, p.datatypes[id], p.ordered = p.shapes[hash], d, append(p.ordered, d)
	return d
}

// anyType reports whether is holds of one of types or of a part of one.
func anyType(types []core.Type, is func(core.Type) bool) bool {
	return slices.ContainsFunc(types, func(t core.Type) bool { return is(t) || anyType(core.TypeParts(t), is) })
}

func (p *program) holdsFunction(t core.Type) bool {
	if data, ok := t.(*core.DataType); ok {
		return p.datatypes[data.Hash].shape.opaque
	}
	_, is := t.(*core.FunType)
	return is
}

func (s *shape) isList() bool { return s.hash == check.Bytes().Hash }
func (s *shape) isStr() bool  { return s.hash == check.Str() }

// tagged reports whether a value that is not null must say which constructor built it.
func (s *shape) tagged() bool {
	ctors := len(s.first.def.Ctors)
	return ctors > 2 || ctors == 2 && s.null < 0
}

// isList and isStr report whether callers see the datatype as their own lists or strings.
func (d *datatype) isList() bool {
	return d.shape.isList() && slices.Equal(d.label.Ctors, []string{"Nil", "Cons"})
}
func (d *datatype) isStr() bool {
	return d.shape.isStr() && slices.Equal(d.label.Ctors, []string{"SNil", "SCons"})
}

// own returns d at its own type variables.
func (d *datatype) own() *core.DataType {
	return &core.DataType{Hash: d.id, Args: core.OwnTypeVars(d.def.TypeVars)}
}

func (d *datatype) fields(ctor int) []core.Type { return d.def.Fields(d.own(), ctor) }

func numbered(prefix string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = prefix + strconv.Itoa(i)
	}
	return names
}
