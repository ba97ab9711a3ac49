package core

import (
	"slices"
)

// Type is one of Base, TypeVar, *FunType, *DataType, *RecType and *RecordType.
type Type interface{ isType() }

// Base is a built-in type. Its value is its tag in the encoding.
type Base uint8

// The built-in types.
const (
	Int   Base = 0x01
	Bool  Base = 0x02
	Rat   Base = 0x09
	Float Base = 0x0A
)

func (b Base) String() string {
	switch b {
	case Int:
		return "Int"
	case Bool:
		return "Bool"
	case Rat:
		return "Rat"
	default:
		return "Float"
	}
}

// TypeVar is the enclosing definition's type parameter at that position.
type TypeVar int

// FunType is a function of one argument.
type FunType struct{ From, To Type }

// DataType is a datatype applied to its type arguments.
type DataType struct {
	Hash Hash
	Args []Type
}

// RecType is a datatype's mention of itself, in one of its own constructors.
type RecType struct{ Args []Type }

// RecordType has one type per field. Names ascend strictly, bytewise.
type RecordType struct {
	Names []string
	Types []Type
}

func (Base) isType()        {}
func (TypeVar) isType()     {}
func (*FunType) isType()    {}
func (*DataType) isType()   {}
func (*RecType) isType()    {}
func (*RecordType) isType() {}

// EqualTypes reports whether a and b are the same type.
func EqualTypes(a, b Type) bool {
	if a == b {
		return true
	}
	switch a := a.(type) {
	case *FunType:
		b, ok := b.(*FunType)
		return ok && EqualTypes(a.From, b.From) && EqualTypes(a.To, b.To)
	case *DataType:
		b, ok := b.(*DataType)
		return ok && a.Hash == b.Hash && slices.EqualFunc(a.Args, b.Args, EqualTypes)
	case *RecType:
		b, ok := b.(*RecType)
		return ok && slices.EqualFunc(a.Args, b.Args, EqualTypes)
	case *RecordType:
		b, ok := b.(*RecordType)
		return ok && slices.Equal(a.Names, b.Names) && slices.EqualFunc(a.Types, b.Types, EqualTypes)
	}
	return false
}

// TypeParts returns the types directly inside t. Callers must not modify it.
func TypeParts(t Type) []Type {
	switch t := t.(type) {
	case *FunType:
		return []Type{t.From, t.To}
	case *DataType:
		return t.Args
	case *RecType:
		return t.Args
	case *RecordType:
		return t.Types
	}
	return nil
}

// MapType returns t with f applied to each type directly inside it.
func MapType(t Type, f func(Type) Type) Type {
	switch t := t.(type) {
	case *FunType:
		return &FunType{f(t.From), f(t.To)}
	case *DataType:
		return &DataType{t.Hash, mapAll(t.Args, f)}
	case *RecType:
		return &RecType{mapAll(t.Args, f)}
	case *RecordType:
		return &RecordType{t.Names, mapAll(t.Types, f)}
	}
	return t
}

// Subst replaces each TypeVar in t by the argument at its position.
func Subst(t Type, args []Type) Type {
	if len(args) == 0 {
		return t
	}
	if v, ok := t.(TypeVar); ok {
		return args[v]
	}
	return MapType(t, func(part Type) Type { return Subst(part, args) })
}

// OwnTypeVars returns the first n type variables, in order.
func OwnTypeVars(n int) []Type {
	vars := make([]Type, n)
	for i := range vars {
		vars[i] = TypeVar(i)
	}
	return vars
}

func mapAll[T any](items []T, f func(T) T) []T {
	if len(items) == 0 {
		return nil
	}
	mapped := make([]T, len(items))
	for i, item := range items {
		mapped[i] = f(item)
	}
	return mapped
}

// TypeHas reports whether one of the types, or a part of one, is a T. It does not look into a datatype's fields.
func TypeHas[T Type](types ...Type) bool {
	return slices.ContainsFunc(types, func(t Type) bool {
		_, is := t.(T)
		return is || TypeHas[T](TypeParts(t)...)
	})
}

// Signature splits a type into at most limit parameters and the rest. A negative limit takes them all.
func Signature(t Type, limit int) (params []Type, result Type) {
	for f, ok := t.(*FunType); ok && len(params) != limit; f, ok = t.(*FunType) {
		params, t = append(params, f.From), f.To
	}
	return params, t
}
