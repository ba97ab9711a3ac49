package eval

import (
	"math"
	"math/big"
	"unique"

	"oath/store/lang/core"
)

// Value is an immutable runtime value. The zero Value is the integer 0.
//
// A number has one representation: it is boxed only if it does not fit in n.
type Value struct {
	n int64   // a small number, a Bool, or the index of a constructor
	p *object // nil for a small Int
}

type object struct {
	class  class
	fields []Value
}

// class says what an object is, and holds what its fields cannot.
type class interface{ kind() Kind }

// Kind is the sort of a Value.
type Kind uint8

// The kinds. The last three are the functions that tests generate.
const (
	KindInt Kind = iota
	KindBool
	KindRat
	KindFloat
	KindData
	KindRecord
	KindClosure
	KindIdentity
	KindAffine // fields a and b of a*x + b
	KindTable  // fields key, value, key, value, ..., default
)

type (
	bigInt      big.Int
	bigRat      big.Rat
	dataClass   struct{ hash core.Hash }
	recordClass struct{ names []unique.Handle[string] }
)

func (k Kind) kind() Kind       { return k }
func (*bigInt) kind() Kind      { return KindInt }
func (*bigRat) kind() Kind      { return KindRat }
func (*dataClass) kind() Kind   { return KindData }
func (*recordClass) kind() Kind { return KindRecord }
func (*Code) kind() Kind        { return KindClosure }

// The objects that mark unboxed values.
var (
	boolTag     = &object{class: KindBool}
	floatTag    = &object{class: KindFloat}
	ratTag      = &object{class: KindRat} // n holds a 32-bit numerator above a 31-bit denominator
	identityTag = &object{class: KindIdentity}
)

// Int returns an integer.
func Int(n int64) Value { return Value{n: n} }

// BigInt returns an integer that keeps n, which must not change afterwards.
func BigInt(n *big.Int) Value {
	if n.IsInt64() {
		return Int(n.Int64())
	}
	return Value{p: &object{class: (*bigInt)(n)}}
}

// Bool returns true or false.
func Bool(b bool) Value {
	if b {
		return Value{1, boolTag}
	}
	return Value{0, boolTag}
}

// Float returns a float.
func Float(f float64) Value { return Value{int64(core.FloatBits(f)), floatTag} }

// Rat returns num/den. The denominator must be positive.
func Rat(num, den int64) Value {
	divisor := den
	for rest := num; rest != 0; {
		divisor, rest = rest, divisor%rest
	}
	divisor = max(divisor, -divisor)
	num, den = num/divisor, den/divisor
	if fitsRat(num, den) {
		return Value{num<<32 | den, ratTag}
	}
	return Value{p: &object{class: (*bigRat)(big.NewRat(num, den))}}
}

// BigRat returns a rational that keeps r, which must not change afterwards.
func BigRat(r *big.Rat) Value {
	if num, den := r.Num(), r.Denom(); num.IsInt64() && den.IsInt64() && fitsRat(num.Int64(), den.Int64()) {
		return Value{num.Int64()<<32 | den.Int64(), ratTag}
	}
	return Value{p: &object{class: (*bigRat)(r)}}
}

func fitsRat(num, den int64) bool { return num == int64(int32(num)) && den <= math.MaxInt32 }

// Identity returns the function that returns its argument.
func Identity() Value { return Value{p: identityTag} }

// Affine returns the function a*x + b on integers.
func Affine(a, b int64) Value {
	return Value{p: &object{KindAffine, []Value{Int(a), Int(b)}}}
}

// Form is a value with its fields left out. Machine.Build fills them in.
type Form struct{ empty Value }

// CtorForm is the form of one constructor of a datatype.
func CtorForm(data core.Hash, index int) Form {
	return Form{Value{int64(index), &object{class: &dataClass{data}}}}
}

// RecordForm is the form of the records with these fields, in ascending order.
func RecordForm(names []string) Form {
	class := &recordClass{make([]unique.Handle[string], len(names))}
	for i, name := range names {
		class.names[i] = unique.Make(name)
	}
	return Form{Value{p: &object{class: class}}}
}

// TableForm is the form of a function given by keys and values, which
// alternate, and then by its value everywhere else.
func TableForm() Form { return Form{Value{p: &object{class: KindTable}}} }

// With returns the value of form f that keeps these fields.
func (f Form) With(fields ...Value) Value {
	if len(fields) == 0 {
		return f.empty
	}
	return Value{f.empty.n, &object{f.empty.p.class, fields}}
}

// Kind returns the sort of v.
func (v Value) Kind() Kind {
	if v.p == nil {
		return KindInt
	}
	return v.p.class.kind()
}

// Bool returns the truth of a Bool.
func (v Value) Bool() bool { return v.n != 0 }

// Int64 returns v if it is an Int that fits.
func (v Value) Int64() (int64, bool) { return v.n, v.p == nil }

// Int returns an Int, which callers must not change.
func (v Value) Int() *big.Int {
	if v.p == nil {
		return big.NewInt(v.n)
	}
	return (*big.Int)(v.p.class.(*bigInt))
}

// Rat returns a Rat, which callers must not change.
func (v Value) Rat() *big.Rat {
	if v.p == ratTag {
		return big.NewRat(v.fraction())
	}
	return (*big.Rat)(v.p.class.(*bigRat))
}

func (v Value) fraction() (num, den int64) { return v.n >> 32, v.n & math.MaxUint32 }

// Float returns a Float.
func (v Value) Float() float64 { return math.Float64frombits(uint64(v.n)) }

// Ctor returns the index of the constructor that built a data value.
func (v Value) Ctor() int { return int(int32(v.n)) }

// Fields returns the values directly inside v. Callers must not change them.
func (v Value) Fields() []Value {
	if v.p == nil {
		return nil
	} else if v.p.fields == nil {
		return v.unpacked().p.fields
	}
	return v.p.fields
}

// Form returns v without its fields, which must be at least one.
func (v Value) Form() Form { return Form{v} }
