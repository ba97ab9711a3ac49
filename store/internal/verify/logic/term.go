package logic

import (
	"math"
	"math/big"
	"slices"
)

// Op is the kind of a term.
type Op uint8

// The kinds of term.
const (
	Var      Op = iota // number Index among variables
	Number             // the Int or Rat Num
	FloatLit           // the Float whose bits are Index
	Truth              // false or true, as Index is 0 or 1
	Not
	And
	Ite
	Eq
	Le    // Args[0] <= Args[1], which is a Number
	Add   // a sum of monomials, scaled or not, and at most one Number
	Scale // a Number times a monomial
	Mul   // a monomial: a product of two or more atoms
	Quo   // integer division, toward zero
	Rem   // what Quo leaves
	Inv   // one over a Rat
	ToRat // of an Int
	Floor // of a Rat
	Prim  // the core.Op Index, where floats or bytes are involved
	Construct
	Is      // whether Ctor built Args[0]
	Select  // field Index of Ctor; arbitrary for a value that another built
	Call    // of Func
	Closure // Func, a lambda, given all its arguments but the last
	Apply   // a function value to one argument
)

// Head is a term without its arguments.
type Head struct {
	Op    Op
	Func  *Func
	Ctor  *Ctor
	Index int64
}

// Term is an interned, well-sorted expression. It must not be modified.
type Term struct {
	Head
	Sort *Sort
	Args []*Term
	Num  *big.Rat
	ID   int  // greater than that of each argument
	Size int  // as a tree, up to a ceiling
	Open bool // it holds a variable
	// Value is set if it is built from literals, constructors and closures alone.
	Value bool

	depth int
	next  *Term // with the same hash
}

const (
	sizeCeiling = 1 << 30
	maxDepth    = 1 << 16
	maxArgs     = 1 << 10
	argsPerID   = 16
)

func (th *Theory) intern(h Head, s *Sort, args []*Term) *Term {
	const prime = 0x9e3779b97f4a7c15
	hash := (uint64(h.Index)*prime+uint64(s.id))*prime + uint64(h.Op)
	if h.Func != nil {
		hash = hash*prime + uint64(h.Func.ID)
	}
	if h.Ctor != nil {
		hash = hash*prime + uint64(h.Ctor.Index)
	}
	for _, arg := range args {
		hash = hash*prime + uint64(arg.ID)
	}
	first := th.terms[hash]
	for t := first; t != nil; t = t.next {
		if t.Head == h && t.Sort == s && slices.Equal(t.Args, args) {
			return t
		}
	}
	t := &Term{Head: h, Sort: s, Args: slices.Clone(args), ID: th.reserveIDs(1 + len(args)/argsPerID), Size: 1, Open: h.Op == Var, next: first}
	t.Value = h.Op == FloatLit || h.Op == Truth || h.Op == Construct || h.Op == Closure
	for _, arg := range args {
		t.Size, t.Open, t.Value = min(t.Size+arg.Size, sizeCeiling), t.Open || arg.Open, t.Value && arg.Value
		t.depth = max(t.depth, arg.depth+1)
	}
	require(t.depth <= maxDepth, ErrLimit, "a term is too deep")
	th.terms[hash] = t
	return t
}

// Var returns the variable with this number and sort.
func (th *Theory) Var(index int, s *Sort) *Term {
	return th.intern(Head{Op: Var, Index: int64(index)}, s, nil)
}

// Vars returns the variables 0, 1, … with these sorts.
func (th *Theory) Vars(sorts []*Sort) []*Term {
	vars := make([]*Term, len(sorts))
	for i, s := range sorts {
		vars[i] = th.Var(i, s)
	}
	return vars
}

// FloatLit returns a float. All NaNs are one.
func (th *Theory) FloatLit(x float64) *Term {
	if math.IsNaN(x) {
		x = math.NaN()
	}
	return th.intern(Head{Op: FloatLit, Index: int64(math.Float64bits(x))}, th.Float, nil)
}

// Float returns the value of a FloatLit.
func (t *Term) Float() float64 { return math.Float64frombits(uint64(t.Index)) }

// Truth returns true or false.
func (th *Theory) Truth(b bool) *Term {
	if b {
		return th.True
	}
	return th.False
}

// Make returns a term equal to h applied to args. h is not a variable or literal.
func (th *Theory) Make(h Head, args ...*Term) *Term {
	th.Step()
	require(len(args) <= maxArgs, ErrLimit, "a term has too many arguments")
	s := th.resultSort(h, args)
	require(s != nil, ErrUnsupported, "a term is not well sorted")
	if simpler := th.simplify(h, args); simpler != nil {
		return simpler
	}
	return th.intern(h, s, args)
}

// resultSort returns nil if h cannot take args.
func (th *Theory) resultSort(h Head, args []*Term) *Sort {
	given := func(result *Sort, params ...*Sort) *Sort {
		if slices.EqualFunc(args, params, func(arg *Term, s *Sort) bool { return arg.Sort == s }) {
			return result
		}
		return nil
	}
	switch {
	case h.Op == Construct:
		return given(h.Ctor.Sort, h.Ctor.Fields...)
	case h.Op == Call:
		return given(h.Func.Result, h.Func.Params...)
	case h.Op == Closure && h.Func.Kind == Lambda:
		last := len(h.Func.Params) - 1
		return given(h.Func.closure, h.Func.Params[:last]...)
	case len(args) == 0:
		return nil
	}
	first, last := args[0].Sort, args[len(args)-1].Sort
	switch h.Op {
	case Not:
		return given(th.Bool, th.Bool)
	case And:
		return given(th.Bool, th.Bool, th.Bool)
	case Ite:
		return given(last, th.Bool, last, last)
	case Eq:
		return given(th.Bool, first, first)
	case Quo, Rem:
		return given(th.Int, th.Int, th.Int)
	case Inv:
		return given(th.Rat, th.Rat)
	case ToRat:
		return given(th.Rat, th.Int)
	case Floor:
		return given(th.Int, th.Rat)
	case Prim:
		return th.primSort(h, args)
	case Is:
		return given(th.Bool, h.Ctor.Sort)
	}
	switch {
	case h.Op == Select && 0 <= h.Index && h.Index < int64(len(h.Ctor.Fields)):
		return given(h.Ctor.Fields[h.Index], h.Ctor.Sort)
	case h.Op == Apply && first.Kind == FunSort && h.Index == returns:
		return given(th.Bool, first, first.Args[0])
	case h.Op == Apply && first.Kind == FunSort:
		return given(first.Args[1], first, first.Args[0])
	case h.Op == Le && first.Numeric():
		return given(th.Bool, first, first)
	case (h.Op == Add || h.Op == Scale || h.Op == Mul) && first.Numeric():
		return given(first, slices.Repeat([]*Sort{first}, len(args))...)
	}
	return nil
}

// simplify returns a simpler or more canonical equal of h(args), or nil.
func (th *Theory) simplify(h Head, args []*Term) *Term {
	switch h.Op {
	case Not:
		switch args[0].Op {
		case Not:
			return args[0].Args[0]
		case Truth:
			return th.Truth(args[0] == th.False)
		}
	case And:
		switch a, b := args[0], args[1]; {
		case a == th.True || b == th.False:
			return b
		case a == th.False || b == th.True || a == b:
			return a
		}
	case Ite:
		return th.simplifyIte(args[0], args[1], args[2])
	case Eq:
		return th.simplifyEq(args[0], args[1])
	case Is:
		switch ctors := h.Ctor.Sort.Ctors; {
		case args[0].Op == Construct || len(ctors) == 1:
			return th.Truth(len(ctors) == 1 || args[0].Ctor == h.Ctor)
		case len(ctors) == 2 && h.Ctor == ctors[1]:
			return th.Not(th.Is(ctors[0], args[0]))
		}
	case Select:
		if args[0].Op == Construct && args[0].Ctor == h.Ctor {
			return args[0].Args[h.Index]
		}
	case Le, Add, Scale, Mul, Quo, Rem, Inv, ToRat, Floor:
		return th.cachedArithmetic(h.Op, args)
	}
	return nil
}

func (th *Theory) simplifyIte(c, a, b *Term) *Term {
	switch {
	case c == th.True || a == b:
		return a
	case c == th.False:
		return b
	case a == th.True:
		return th.Or(c, b)
	case a == th.False:
		return th.And(th.Not(c), b)
	case b == th.True:
		return th.Implies(c, a)
	case b == th.False:
		return th.And(c, a)
	case c.Op == Not:
		return th.Ite(c.Args[0], b, a)
	}
	return nil
}

func (th *Theory) simplifyEq(a, b *Term) *Term {
	switch {
	case a == b:
		return th.True
	case a.Sort.Numeric():
		return th.cachedArithmetic(Eq, []*Term{a, b})
	case a.Op == Construct && b.Op == Construct:
		if a.Ctor != b.Ctor {
			return th.False
		}
		fields := make([]*Term, len(a.Args))
		for i := range fields {
			fields[i] = th.Eq(a.Args[i], b.Args[i])
		}
		return th.And(fields...)
	case a.Op == FloatLit && b.Op == FloatLit:
		return th.False
	}
	for _, pair := range [][2]*Term{{a, b}, {b, a}} {
		if constant, other := pair[0], pair[1]; constant.Op == Truth {
			return th.Ite(constant, other, th.Not(other))
		} else if constant.Op == Construct && len(constant.Args) == 0 {
			return th.Is(constant.Ctor, other)
		}
	}
	if a.ID > b.ID {
		return th.Eq(b, a)
	}
	return nil
}

// Not returns the negation of a.
func (th *Theory) Not(a *Term) *Term { return th.Make(Head{Op: Not}, a) }

// And returns the conjunction of all.
func (th *Theory) And(all ...*Term) *Term {
	result := th.True
	for _, t := range slices.Backward(all) {
		result = th.Make(Head{Op: And}, t, result)
	}
	return result
}

// Or returns the disjunction of all.
func (th *Theory) Or(all ...*Term) *Term { return th.Not(th.And(Map(all, th.Not)...)) }

// Implies returns "if a then b".
func (th *Theory) Implies(a, b *Term) *Term { return th.Not(th.And(a, th.Not(b))) }

// Ite returns a if c holds, and otherwise b.
func (th *Theory) Ite(c, a, b *Term) *Term { return th.Make(Head{Op: Ite}, c, a, b) }

// Eq says that a and b are the same value.
func (th *Theory) Eq(a, b *Term) *Term { return th.Make(Head{Op: Eq}, a, b) }

// Is says that c built t.
func (th *Theory) Is(c *Ctor, t *Term) *Term { return th.Make(Head{Op: Is, Ctor: c}, t) }

// Construct builds a value.
func (th *Theory) Construct(c *Ctor, fields ...*Term) *Term {
	return th.Make(Head{Op: Construct, Ctor: c}, fields...)
}

// Fields returns the fields of t, supposing that c built it.
func (th *Theory) Fields(c *Ctor, t *Term) []*Term {
	fields := make([]*Term, len(c.Fields))
	for i := range fields {
		fields[i] = th.Make(Head{Op: Select, Ctor: c, Index: int64(i)}, t)
	}
	return fields
}

// Call applies f.
func (th *Theory) Call(f *Func, args ...*Term) *Term {
	return th.Make(Head{Op: Call, Func: f}, args...)
}

// Rebuild returns t with f applied to each of its arguments.
func (th *Theory) Rebuild(t *Term, f func(*Term) *Term) *Term {
	if args := Map(t.Args, f); !slices.Equal(args, t.Args) {
		return th.Make(t.Head, args...)
	}
	return t
}

// Subst replaces each variable i in t by args[i], if there is one.
func (th *Theory) Subst(t *Term, args []*Term) *Term {
	done := map[*Term]*Term{}
	var subst func(*Term) *Term
	subst = func(t *Term) *Term {
		switch {
		case !t.Open:
			return t
		case t.Op == Var && t.Index < int64(len(args)):
			require(args[t.Index].Sort == t.Sort, ErrUnsupported, "a variable is replaced by a term of another sort")
			return args[t.Index]
		case done[t] == nil:
			th.Step()
			done[t] = th.Rebuild(t, subst)
		}
		return done[t]
	}
	return subst(t)
}

// Subterms lists the roots and all that is in them, each once, and each after
// its arguments.
func Subterms(roots ...*Term) (all []*Term) {
	seen := map[*Term]bool{}
	var visit func(...*Term)
	visit = func(terms ...*Term) {
		for _, t := range terms {
			if !seen[t] {
				seen[t] = true
				visit(t.Args...)
				all = append(all, t)
			}
		}
	}
	visit(roots...)
	return all
}
