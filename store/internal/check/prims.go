package check

import (
	"slices"
	"sync"

	"oath/store/lang/core"
)

// Bytes returns the type (List Int), on which the byte primitives work. A hash does not cover names,
// so this is the same type whatever a store calls its list.
func Bytes() *core.DataType { return bytesType() }

var bytesType = sync.OnceValue(func() *core.DataType {
	element := core.TypeVar(0)
	list := &core.Data{TypeVars: 1, Ctors: [][]core.Type{{}, {element, &core.RecType{Args: []core.Type{element}}}}}
	return &core.DataType{Hash: core.HashOf(list), Args: []core.Type{core.Int}}
})

// Str returns the hash of the datatype that string literals usually have.
func Str() core.Hash { return strHash() }

var strHash = sync.OnceValue(func() core.Hash {
	return core.HashOf(&core.Data{Ctors: [][]core.Type{{}, {core.Int, &core.RecType{}}}})
})

// Operands returns the types that op works on, or nil for ==, which works on
// many. All the operands of one call have the same type.
func Operands(op core.Op) []core.Type {
	switch op {
	case core.OpEq:
		return nil
	case core.OpRem:
		return []core.Type{core.Int}
	case core.OpAnd, core.OpOr, core.OpNot:
		return []core.Type{core.Bool}
	case core.OpFloatEq:
		return []core.Type{core.Float}
	case core.OpToRat:
		return []core.Type{core.Int, core.Float}
	case core.OpToFloat:
		return []core.Type{core.Int, core.Rat}
	case core.OpFloor:
		return []core.Type{core.Rat, core.Float}
	case core.OpHMAC, core.OpBytesEq:
		return []core.Type{Bytes()}
	default:
		return []core.Type{core.Int, core.Rat, core.Float}
	}
}

// PrimResult returns the type of op's result on operands of the given type,
// and whether op is defined on them.
func PrimResult(op core.Op, operand core.Type) (result core.Type, defined bool) {
	defined = slices.ContainsFunc(Operands(op), func(t core.Type) bool { return core.EqualTypes(t, operand) })
	switch op {
	case core.OpEq:
		// This does not see a function behind a type variable or in a constructor's field. There == fails at run time.
		return core.Bool, !core.TypeHas[*core.FunType](operand)
	case core.OpLess, core.OpLessEq, core.OpFloatEq, core.OpBytesEq:
		return core.Bool, defined
	case core.OpToRat:
		return core.Rat, defined
	case core.OpToFloat:
		return core.Float, defined
	case core.OpFloor:
		return core.Int, defined
	default:
		return operand, defined
	}
}
