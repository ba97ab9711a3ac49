package syntax

import (
	"slices"

	"oath/store/internal/check"
	"oath/store/lang/core"
)

// An unknown type is a negative core.TypeVar, so that core's functions on types work on unknowns too.
// The n-th unknown is TypeVar(^n).

func (e *elaborator) fresh() core.Type {
	e.spend(8)
	e.solutions = append(e.solutions, nil)
	return core.TypeVar(^(len(e.solutions) - 1))
}

func (e *elaborator) freshTypes(n int) []core.Type {
	types := make([]core.Type, n)
	for i := range types {
		types[i] = e.fresh()
	}
	return types
}

func asUnknown(t core.Type) (index int, ok bool) {
	v, isVar := t.(core.TypeVar)
	return ^int(v), isVar && v < 0
}

func isUnknown(t core.Type) bool {
	_, unknown := asUnknown(t)
	return unknown
}

func hasUnknown(t core.Type) bool {
	return isUnknown(t) || slices.ContainsFunc(core.TypeParts(t), hasUnknown)
}

// head returns t, or what it has been solved to.
func (e *elaborator) head(t core.Type) core.Type {
	index, unknown := asUnknown(t)
	if !unknown || e.solutions[index] == nil {
		return t
	}
	e.solutions[index] = e.head(e.solutions[index])
	return e.solutions[index]
}

// unify solves unknowns so that a and b are one type, and reports whether it could.
func (e *elaborator) unify(a, b core.Type) bool {
	e.spend(check.Steps(e.head(a)))
	if a, b = e.head(a), e.head(b); a == b {
		return true
	}
	if isUnknown(b) {
		a, b = b, a
	}
	if index, unknown := asUnknown(a); unknown {
		if e.occurs(a, b) {
			return false
		}
		e.solutions[index] = b
		return true
	}
	return e.sameHead(a, b) && slices.EqualFunc(core.TypeParts(a), core.TypeParts(b), e.unify)
}

// mayUnify reports whether unify might succeed, without solving anything. It may say yes where unify would fail.
func (e *elaborator) mayUnify(a, b core.Type) bool {
	e.spend(check.Steps(e.head(a)))
	if a, b = e.head(a), e.head(b); a == b || isUnknown(a) || isUnknown(b) {
		return true
	}
	return e.sameHead(a, b) && slices.EqualFunc(core.TypeParts(a), core.TypeParts(b), e.mayUnify)
}

// sameHead reports whether two compound types agree apart from their parts.
func (e *elaborator) sameHead(a, b core.Type) bool {
	switch a := a.(type) {
	case *core.FunType:
		_, ok := b.(*core.FunType)
		return ok
	case *core.DataType:
		b, ok := b.(*core.DataType)
		return ok && e.sameData(a.Hash, b.Hash)
	case *core.RecordType:
		b, ok := b.(*core.RecordType)
		return ok && slices.Equal(a.Names, b.Names)
	}
	return false
}

func (e *elaborator) occurs(unknown, in core.Type) bool {
	e.spend(1)
	in = e.head(in)
	return in == unknown || slices.ContainsFunc(core.TypeParts(in), func(part core.Type) bool { return e.occurs(unknown, part) })
}

// spendOnTypes counts the work of copying types from another definition.
func (e *elaborator) spendOnTypes(types ...core.Type) {
	e.spend(len(types))
	for _, t := range types {
		e.spendOnTypes(core.TypeParts(t)...)
	}
}

// solved returns t with each solved unknown replaced, and counts its size towards the limit on the result.
func (e *elaborator) solved(t core.Type) core.Type {
	t = e.head(t)
	e.spend(1)
	e.grow(1, 0)
	if record, ok := t.(*core.RecordType); ok {
		e.growNames(record.Names...)
	}
	if len(core.TypeParts(t)) == 0 {
		return t
	}
	return core.MapType(t, e.solved)
}

func (e *elaborator) growNames(names ...string) {
	for _, name := range names {
		e.grow(0, len(name))
	}
}
