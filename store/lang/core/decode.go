package core

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"unicode/utf8"
)

const (
	// MaxNodes bounds the terms and types in one definition.
	MaxNodes = 65536
	// MaxLiteralBits bounds an integer literal and each half of a rational one.
	MaxLiteralBits = 65536
)

// DecodeError reports bytes that are not the canonical encoding of anything.
type DecodeError struct {
	Offset int
	Reason string
}

func (e *DecodeError) Error() string {
	return fmt.Sprintf("malformed object at byte %d: %s", e.Offset, e.Reason)
}

// Decode reads canonical bytes. It accepts only what Encode writes, so no
// definition has a second encoding. The result has not been typechecked.
func Decode(data []byte) (Def, error) {
	d := decoder{data: data}
	def := d.def()
	if d.at < len(data) {
		d.fail("trailing bytes")
	}
	if d.err != nil {
		return nil, d.err
	}
	return def, nil
}

// A decoder keeps its first error, and reads only zeros after it. That ends every loop and recursion,
// so the callers need not check for errors.
type decoder struct {
	data      []byte
	at, nodes int
	err       *DecodeError
}

func (d *decoder) fail(format string, args ...any) {
	if d.err == nil {
		d.err = &DecodeError{d.at, fmt.Sprintf(format, args...)}
	}
}

func (d *decoder) take(n int) []byte {
	if n > len(d.data)-d.at {
		d.fail("it ends too early")
	}
	if d.err != nil {
		return make([]byte, min(n, len(Hash{})))
	}
	d.at += n
	return d.data[d.at-n : d.at]
}

func (d *decoder) hash() Hash { return Hash(d.take(len(Hash{}))) }

func (d *decoder) count() int {
	n := binary.BigEndian.Uint32(d.take(4))
	if n > MaxNodes {
		d.fail("the count %d is past the limit of %d", n, MaxNodes)
		return 0
	}
	return int(n)
}

func (d *decoder) nodeTag() byte {
	if d.nodes++; d.nodes > MaxNodes {
		d.fail("more than %d nodes", MaxNodes)
	}
	return d.take(1)[0]
}

func (d *decoder) flag() bool {
	b := d.take(1)[0]
	if b > 1 {
		d.fail("%#02x is neither 0 nor 1", b)
	}
	return b == 1
}

func (d *decoder) str() string {
	s := d.take(d.count())
	if !utf8.Valid(s) {
		d.fail("a name is not UTF-8")
	}
	return string(s)
}

func (d *decoder) bigint() *big.Int {
	negative, magnitude := d.flag(), d.take(d.count())
	switch {
	case len(magnitude) > MaxLiteralBits/8:
		d.fail("a number has more than %d bits", MaxLiteralBits)
	case len(magnitude) > 0 && magnitude[0] == 0:
		d.fail("a number has a leading zero")
	case len(magnitude) == 0 && negative:
		d.fail("negative zero")
	}
	n := new(big.Int).SetBytes(magnitude)
	if negative {
		n.Neg(n)
	}
	return n
}

func (d *decoder) rat() *big.Rat {
	num, den := d.bigint(), d.bigint()
	if d.err != nil || den.Sign() <= 0 {
		d.fail("a denominator is not positive")
		return nil
	}
	r := new(big.Rat).SetFrac(num, den)
	if r.Denom().Cmp(den) != 0 {
		d.fail("a rational is not in lowest terms")
	}
	return r
}

func (d *decoder) float() float64 {
	bits := binary.BigEndian.Uint64(d.take(8))
	f := math.Float64frombits(bits)
	if FloatBits(f) != bits {
		d.fail("a NaN is not the canonical one")
	}
	return f
}

func list[T any](d *decoder, item func() T) (items []T) {
	for n := d.count(); n > 0 && d.err == nil; n-- {
		items = append(items, item())
	}
	return items
}

func fields[T any](d *decoder, item func() T) (names []string, items []T) {
	items = list(d, func() T {
		name := d.str()
		if len(names) > 0 && names[len(names)-1] >= name {
			d.fail("the record field %.40q is out of order", name)
		}
		names = append(names, name)
		return item()
	})
	return names, items
}

func (d *decoder) def() Def {
	if string(d.take(len(magic))) != magic {
		d.fail("it does not start with %q", magic)
	}
	switch tag := d.take(1)[0]; tag {
	case tagData:
		return &Data{d.count(), list(d, d.types)}
	case tagFunc:
		return &Func{d.count(), d.typ(), d.term(), list(d, func() Prop { return Prop{d.types(), d.term()} })}
	default:
		d.fail("unknown definition tag %#02x", tag)
		return nil
	}
}

func (d *decoder) types() []Type { return list(d, d.typ) }
func (d *decoder) terms() []Term { return list(d, d.term) }

func (d *decoder) typ() Type {
	switch tag := d.nodeTag(); tag {
	case byte(Int), byte(Bool), byte(Rat), byte(Float):
		return Base(tag)
	case tagTypeVar:
		return TypeVar(d.count())
	case tagFunType:
		return &FunType{d.typ(), d.typ()}
	case tagDataType:
		return &DataType{d.hash(), d.types()}
	case tagRecType:
		return &RecType{d.types()}
	case tagRecordType:
		names, types := fields(d, d.typ)
		return &RecordType{names, types}
	default:
		d.fail("unknown type tag %#02x", tag)
		return nil
	}
}

func (d *decoder) term() Term {
	switch tag := d.nodeTag(); tag {
	case tagVar:
		return &Var{d.count()}
	case tagInt:
		return &IntLit{d.bigint()}
	case tagBool:
		return &BoolLit{d.flag()}
	case tagRat:
		return &RatLit{d.rat()}
	case tagFloat:
		return &FloatLit{d.float()}
	case tagLam:
		return &Lam{d.typ(), d.term()}
	case tagApp:
		return &App{d.term(), d.term()}
	case tagLet:
		return &Let{d.typ(), d.term(), d.term()}
	case tagIf:
		return &If{d.term(), d.term(), d.term()}
	case tagPrim:
		name := d.str()
		op, known := ParseOp(name)
		if !known {
			d.fail("unknown primitive %.40q", name)
		}
		return &Prim{op, d.terms()}
	case tagRef:
		return &Ref{d.hash(), d.types()}
	case tagSelf:
		return &Self{d.types()}
	case tagCtor:
		return &Ctor{d.hash(), d.count(), d.types(), d.terms()}
	case tagMatch:
		return &Match{d.hash(), d.term(), d.terms()}
	case tagRecord:
		names, values := fields(d, d.term)
		return &Record{names, values}
	case tagField:
		return &Field{d.term(), d.str()}
	default:
		d.fail("unknown term tag %#02x", tag)
		return nil
	}
}
