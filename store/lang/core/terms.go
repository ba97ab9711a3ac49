package core

import (
	"math/big"
	"slices"
)

// Term is an expression: a pointer to one of the node structs in this file.
type Term interface{ isTerm() }

type (
	// Var is a de Bruijn index; 0 is the innermost binder.
	Var struct{ Index int }
	// IntLit is an integer of any size.
	IntLit struct{ Value *big.Int }
	// BoolLit is true or false.
	BoolLit struct{ Value bool }
	// RatLit is an exact rational.
	RatLit struct{ Value *big.Rat }
	// FloatLit is an IEEE-754 binary64. All NaNs are one value.
	FloatLit struct{ Value float64 }
	// Lam is a function of one argument.
	Lam struct {
		Param Type
		Body  Term
	}
	// App applies a function to one argument.
	App struct{ Fn, Arg Term }
	// Let evaluates Bound, then Body with it as Var 0.
	Let struct {
		Type        Type
		Bound, Body Term
	}
	// If evaluates only the branch that it takes.
	If struct{ Cond, Then, Else Term }
	// Prim applies a primitive after evaluating all its arguments.
	Prim struct {
		Op   Op
		Args []Term
	}
	// Ref is another function, at the given type arguments.
	Ref struct {
		Hash     Hash
		TypeArgs []Type
	}
	// Self is the function being defined, at the given type arguments.
	Self struct{ TypeArgs []Type }
	// Ctor builds a value with the Index-th constructor of a datatype.
	Ctor struct {
		Data     Hash
		Index    int
		TypeArgs []Type
		Args     []Term
	}
	// Match has one arm per constructor, in order. An arm binds its
	// constructor's fields with the last one as Var 0.
	Match struct {
		Data      Hash
		Scrutinee Term
		Arms      []Term
	}
	// Record has one value per field. Names ascend strictly, bytewise.
	Record struct {
		Names  []string
		Values []Term
	}
	// Field projects one field of a record.
	Field struct {
		Record Term
		Name   string
	}
)

func (*Var) isTerm()      {}
func (*IntLit) isTerm()   {}
func (*BoolLit) isTerm()  {}
func (*RatLit) isTerm()   {}
func (*FloatLit) isTerm() {}
func (*Lam) isTerm()      {}
func (*App) isTerm()      {}
func (*Let) isTerm()      {}
func (*If) isTerm()       {}
func (*Prim) isTerm()     {}
func (*Ref) isTerm()      {}
func (*Self) isTerm()     {}
func (*Ctor) isTerm()     {}
func (*Match) isTerm()    {}
func (*Record) isTerm()   {}
func (*Field) isTerm()    {}

// Op is a primitive operator.
type Op uint8

// The primitives.
const (
	OpAdd Op = iota
	OpSub
	OpMul
	OpDiv
	OpRem
	OpNeg
	OpEq
	OpLess
	OpLessEq
	OpAnd
	OpOr
	OpNot
	OpFloatEq
	OpToRat
	OpToFloat
	OpFloor
	OpHMAC
	OpBytesEq
)

var opNames = [...]string{
	"+", "-", "*", "/", "%", "neg", "==", "<", "<=", "and", "or", "not",
	"fp-eq", "to-rat", "to-float", "floor", "hmac-sha256", "bytes-eq-ct",
}

// OpNames returns every primitive's spelling.
func OpNames() []string { return slices.Clone(opNames[:]) }

// ParseOp returns the primitive with that spelling.
func ParseOp(name string) (Op, bool) {
	i := slices.Index(opNames[:], name)
	return Op(max(i, 0)), i >= 0
}

func (op Op) String() string { return opNames[op] }

// Arity returns how many arguments op takes.
func (op Op) Arity() int {
	switch op {
	case OpNeg, OpNot, OpToRat, OpToFloat, OpFloor:
		return 1
	default:
		return 2
	}
}

// Children returns the terms directly inside t, in encoding order. Callers
// must not modify the result.
func Children(t Term) []Term {
	switch t := t.(type) {
	case *Lam:
		return []Term{t.Body}
	case *App:
		return []Term{t.Fn, t.Arg}
	case *Let:
		return []Term{t.Bound, t.Body}
	case *If:
		return []Term{t.Cond, t.Then, t.Else}
	case *Prim:
		return t.Args
	case *Ctor:
		return t.Args
	case *Match:
		return append([]Term{t.Scrutinee}, t.Arms...)
	case *Record:
		return t.Values
	case *Field:
		return []Term{t.Record}
	}
	return nil
}

// WithChildren returns a copy of t that holds kids in place of Children(t).
func WithChildren(t Term, kids []Term) Term {
	switch t := t.(type) {
	case *Lam:
		return &Lam{t.Param, kids[0]}
	case *App:
		return &App{kids[0], kids[1]}
	case *Let:
		return &Let{t.Type, kids[0], kids[1]}
	case *If:
		return &If{kids[0], kids[1], kids[2]}
	case *Prim:
		return &Prim{t.Op, kids}
	case *Ctor:
		return &Ctor{t.Data, t.Index, t.TypeArgs, kids}
	case *Match:
		return &Match{t.Data, kids[0], kids[1:]}
	case *Record:
		return &Record{t.Names, kids}
	case *Field:
		return &Field{kids[0], t.Name}
	}
	return t
}

// Walk calls visit on t and on every term inside it, parents first.
func Walk(t Term, visit func(Term)) {
	visit(t)
	for _, kid := range Children(t) {
		Walk(kid, visit)
	}
}

// AnyPart reports whether test holds of t, or of a term within it.
func AnyPart(t Term, test func(Term) bool) bool {
	return test(t) || slices.ContainsFunc(Children(t), func(part Term) bool { return AnyPart(part, test) })
}

// Spine splits nested applications into their head and arguments.
func Spine(t Term) (head Term, args []Term) {
	for app, ok := t.(*App); ok; app, ok = t.(*App) {
		args, t = append(args, app.Arg), app.Fn
	}
	slices.Reverse(args)
	return t, args
}

// Bound returns how many variables t binds around each of its children.
func Bound(src Source, t Term) ([]int, error) {
	bound := make([]int, len(Children(t)))
	switch t := t.(type) {
	case *Lam, *Let:
		bound[len(bound)-1] = 1
	case *Match:
		data, err := Load[*Data](src, t.Data)
		if err != nil {
			return nil, err
		}
		for i, fields := range data.Ctors {
			bound[i+1] = len(fields)
		}
	}
	return bound, nil
}

// MapLeaves replaces each term in t that has no children. It passes replace the number of variables
// that are bound around that term, starting from depth.
func MapLeaves(src Source, t Term, depth int, replace func(leaf Term, depth int) Term) (Term, error) {
	kids := slices.Clone(Children(t))
	if len(kids) == 0 {
		return replace(t, depth), nil
	}
	bound, err := Bound(src, t)
	for i := 0; err == nil && i < len(kids); i++ {
		kids[i], err = MapLeaves(src, kids[i], depth+bound[i], replace)
	}
	if err != nil {
		return t, err
	}
	return WithChildren(t, kids), nil
}

// Shift adds by to each free variable of t, so that t can be placed under that many more binders.
func Shift(src Source, t Term, by int) (Term, error) {
	return MapLeaves(src, t, 0, func(leaf Term, depth int) Term {
		if v, ok := leaf.(*Var); ok && v.Index >= depth {
			return &Var{v.Index + by}
		}
		return leaf
	})
}
