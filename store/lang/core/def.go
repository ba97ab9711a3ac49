package core

import (
	"fmt"
	"maps"
	"slices"
)

// Def is a definition: *Data or *Func.
type Def interface{ isDef() }

// Data defines a datatype. Each constructor is the list of its field types.
type Data struct {
	TypeVars int
	Ctors    [][]Type
}

// Func defines a function, or a constant, together with its properties.
type Func struct {
	TypeVars int
	Type     Type
	Body     Term
	Props    []Prop
}

// Prop claims that Body is true for all values of its binders, the last of
// which is Var 0.
type Prop struct {
	Binders []Type
	Body    Term
}

func (*Data) isDef() {}
func (*Func) isDef() {}

// Fields returns the field types of one of d's constructors. of is d applied to type arguments, which
// replace the type variables.
func (d *Data) Fields(of *DataType, ctor int) []Type {
	var resolve func(Type) Type
	resolve = func(t Type) Type {
		switch t := t.(type) {
		case TypeVar:
			return of.Args[t]
		case *RecType:
			return &DataType{of.Hash, mapAll(t.Args, resolve)}
		}
		return MapType(t, resolve)
	}
	return mapAll(d.Ctors[ctor], resolve)
}

// Params splits the body into the types of its leading lambdas and the rest.
func (f *Func) Params() (params []Type, body Term) {
	body = f.Body
	for lam, ok := body.(*Lam); ok; lam, ok = body.(*Lam) {
		params, body = append(params, lam.Param), lam.Body
	}
	return params, body
}

// Spec returns f's signature, precondition and stated properties, without its body. A recursive call
// takes the body's place, since that has the right type for any signature. So a spec is an ordinary
// definition, with canonical bytes and a hash.
func (f *Func) Spec() *Func {
	spec := &Func{f.TypeVars, f.Type, f.OwnCall(0, 0), f.Stated()}
	if precondition, _ := f.Precondition(); precondition != nil {
		params, _ := f.Params()
		return spec.Bodiless(len(params)).Requiring(len(params), precondition)
	}
	return spec
}

// WithoutProps returns f's signature and body alone.
func (f *Func) WithoutProps() *Func { return &Func{f.TypeVars, f.Type, f.Body, nil} }

// Source finds definitions by hash. It must return only definitions that typecheck, and must be safe
// for concurrent use.
type Source interface {
	Def(Hash) (Def, error)
}

// Load returns the definition h, which must be a D.
func Load[D Def](src Source, h Hash) (D, error) {
	def, err := src.Def(h)
	typed, ok := def.(D)
	if err == nil && !ok {
		err = fmt.Errorf("definition %s is a datatype where a function is needed, or the reverse", h.Short())
	}
	return typed, err
}

// Defs is a Source in memory. It must not be written while it is read.
type Defs map[Hash]Def

// Def implements Source.
func (defs Defs) Def(h Hash) (Def, error) {
	if def, ok := defs[h]; ok {
		return def, nil
	}
	return nil, fmt.Errorf("no definition has the hash %s", h)
}

// TypeDeps returns the hashes that some types mention, in ascending order.
func TypeDeps(types ...Type) []Hash { return Deps(&Data{Ctors: [][]Type{types}}) }

// Deps returns the hashes that d mentions anywhere, in ascending order.
func Deps(d Def) []Hash {
	seen := map[Hash]bool{}
	var types func(...Type)
	types = func(all ...Type) {
		for _, t := range all {
			if data, ok := t.(*DataType); ok {
				seen[data.Hash] = true
			}
			types(TypeParts(t)...)
		}
	}
	term := func(t Term) {
		switch t := t.(type) {
		case *Lam:
			types(t.Param)
		case *Let:
			types(t.Type)
		case *Self:
			types(t.TypeArgs...)
		case *Ref:
			seen[t.Hash] = true
			types(t.TypeArgs...)
		case *Ctor:
			seen[t.Data] = true
			types(t.TypeArgs...)
		case *Match:
			seen[t.Data] = true
		}
	}
	switch d := d.(type) {
	case *Data:
		types(slices.Concat(d.Ctors...)...)
	case *Func:
		types(d.Type)
		Walk(d.Body, term)
		for _, prop := range d.Props {
			types(prop.Binders...)
			Walk(prop.Body, term)
		}
	}
	return slices.SortedFunc(maps.Keys(seen), Hash.Compare)
}

// Label is what people call a definition. It is no part of its identity.
type Label struct {
	Name  string
	Ctors []string // a datatype's constructors, in order
}

// Labeler names definitions in text for people. It returns the zero Label for
// a hash that it does not know.
type Labeler func(Hash) Label
