package logic

import (
	"cmp"
	"crypto/sha256"
	"math/big"
	"slices"

	"oath/store/lang/core"
)

const (
	maxNumberBits = 1 << 13
	digitsPerID   = 32
	maxMonomials  = maxArgs
	maxParts      = 1 << 16 // before like ones are added
	maxDegree     = 64
)

var one = big.NewRat(1, 1)

// Number returns the Int or Rat x, which the caller must not modify.
func (th *Theory) Number(s *Sort, x *big.Rat) *Term {
	th.Step()
	require(s == th.Rat || s == th.Int && x.IsInt(), ErrUnsupported, "a number is not of its sort")
	key := s.symbol + bounded(x).RatString()
	if th.numbers[key] == nil {
		th.numbers[key] = &Term{Head: Head{Op: Number}, Sort: s, Num: x, ID: th.reserveIDs(1 + len(key)/digitsPerID), Size: 1, Value: true}
	}
	return th.numbers[key]
}

// bounded returns x, unless it is too long to work with.
func bounded(x *big.Rat) *big.Rat {
	require(x.Num().BitLen()+x.Denom().BitLen() <= maxNumberBits, ErrLimit, "a number has too many digits")
	return x
}

// Small returns n as an Int or a Rat.
func (th *Theory) Small(s *Sort, n int64) *Term { return th.Number(s, new(big.Rat).SetInt64(n)) }

// Part is one summand of a polynomial: a coefficient times a monomial. Monomial is nil in the constant part.
type Part struct {
	Times    *big.Rat
	Monomial *Term
}

// Parts returns the summands of the numeric term t.
func Parts(t *Term) []Part {
	if t.Op == Add {
		return Map(t.Args, partOf)
	}
	return []Part{partOf(t)}
}

func partOf(t *Term) Part {
	switch t.Op {
	case Number:
		return Part{t.Num, nil}
	case Scale:
		return Part{t.Args[0].Num, t.Args[1]}
	}
	return Part{one, t}
}

// Factors returns the atoms that a monomial is the product of.
func Factors(monomial *Term) []*Term {
	switch {
	case monomial == nil:
		return nil
	case monomial.Op == Mul:
		return monomial.Args
	}
	return []*Term{monomial}
}

func byID(a, b *Term) int { return cmp.Compare(a.ID, b.ID) }

// collect adds like parts, drops zeros and sorts the rest, the constant last.
func collect(parts []Part) (sum []Part) {
	rank := func(p Part) int {
		if p.Monomial == nil {
			return maxTerms + 1
		}
		return p.Monomial.ID
	}
	slices.SortFunc(parts, func(a, b Part) int { return rank(a) - rank(b) })
	for _, p := range parts {
		if last := len(sum) - 1; last >= 0 && sum[last].Monomial == p.Monomial {
			sum[last].Times = bounded(new(big.Rat).Add(sum[last].Times, p.Times))
		} else {
			sum = append(sum, p)
		}
	}
	require(len(sum) <= maxMonomials, ErrLimit, "a polynomial is too long")
	return slices.DeleteFunc(sum, func(p Part) bool { return p.Times.Sign() == 0 })
}

// Sum returns the total of parts, which it may reorder.
func (th *Theory) Sum(s *Sort, parts []Part) *Term {
	terms := Map(collect(parts), func(p Part) *Term {
		th.Step()
		switch {
		case p.Monomial == nil:
			return th.Number(s, p.Times)
		case p.Times.IsInt() && p.Times.Num().Cmp(one.Num()) == 0:
			return p.Monomial
		}
		return th.intern(Head{Op: Scale}, s, []*Term{th.Number(s, p.Times), p.Monomial})
	})
	switch len(terms) {
	case 0:
		return th.Small(s, 0)
	case 1:
		return terms[0]
	}
	return th.intern(Head{Op: Add}, s, terms)
}

func (th *Theory) multiply(a, b *Term) *Term {
	require(len(a.Args)*len(b.Args) <= maxParts, ErrLimit, "a polynomial is too long")
	var parts []Part
	for _, p := range Parts(a) {
		for _, q := range Parts(b) {
			th.Step()
			monomial := cmp.Or(p.Monomial, q.Monomial)
			if p.Monomial != nil && q.Monomial != nil {
				factors := slices.Concat(Factors(p.Monomial), Factors(q.Monomial))
				require(len(factors) <= maxDegree, ErrLimit, "a polynomial's degree is too high")
				slices.SortFunc(factors, byID)
				monomial = th.intern(Head{Op: Mul}, a.Sort, factors)
			}
			parts = append(parts, Part{new(big.Rat).Mul(p.Times, q.Times), monomial})
		}
	}
	return th.Sum(a.Sort, parts)
}

func negated(parts []Part) []Part {
	return Map(parts, func(p Part) Part { return Part{new(big.Rat).Neg(p.Times), p.Monomial} })
}

// compare returns a = b or a <= b in normal form, so that equivalent comparisons are the same term.
// The unknowns go on the left and the constant on the right, and the first coefficient is made
// positive where that is possible.
func (th *Theory) compare(op Op, a, b *Term) *Term {
	s, left, right := a.Sort, collect(append(Parts(a), negated(Parts(b))...)), new(big.Rat)
	if last := len(left) - 1; last >= 0 && left[last].Monomial == nil {
		right.Neg(left[last].Times)
		left = left[:last]
	}
	node := func(left []Part, right *big.Rat) *Term {
		return th.intern(Head{Op: op}, th.Bool, []*Term{th.Sum(s, left), th.Number(s, right)})
	}
	switch {
	case len(left) == 0:
		return th.Truth(right.Sign() == 0 || op == Le && right.Sign() > 0)
	case left[0].Times.Sign() < 0 && op == Eq:
		return node(negated(left), right.Neg(right))
	case left[0].Times.Sign() < 0 && s == th.Int:
		return th.Not(node(negated(left), right.Sub(right.Neg(right), one)))
	}
	return node(left, right)
}

// operation is an operator with one or two arguments.
type operation struct {
	op   Op
	args [2]*Term
}

const maxCachedResults = 1 << 16

// cachedArithmetic is arithmetic with a cache, as the same sums and comparisons recur often.
func (th *Theory) cachedArithmetic(op Op, args []*Term) *Term {
	if len(args) > 2 {
		return th.arithmetic(op, args)
	}
	key := operation{op: op}
	copy(key.args[:], args)
	result, ok := th.results[key]
	if !ok {
		if len(th.results) == maxCachedResults {
			clear(th.results)
		}
		result = th.arithmetic(op, args)
		th.results[key] = result
	}
	return result
}

// arithmetic returns the normal form of op(args), or nil if that is op(args).
func (th *Theory) arithmetic(op Op, args []*Term) *Term {
	a, b := args[0], args[len(args)-1]
	switch op {
	case Le, Eq:
		return th.compare(op, a, b)
	case Add:
		var parts []Part
		for _, arg := range args {
			parts = append(parts, Parts(arg)...)
			require(len(parts) <= maxParts, ErrLimit, "a polynomial is too long")
		}
		return th.Sum(a.Sort, parts)
	case Scale, Mul:
		for _, factor := range args[1:] {
			a = th.multiply(a, factor)
		}
		return a
	case ToRat:
		return th.Sum(th.Rat, Map(Parts(a), func(p Part) Part {
			if p.Monomial != nil {
				p.Monomial = th.intern(Head{Op: ToRat}, th.Rat, []*Term{p.Monomial})
			}
			return p
		}))
	}
	whole := func(n *big.Int) *Term { return th.Number(th.Int, new(big.Rat).SetInt(n)) }
	switch {
	case a.Op != Number || b.Op != Number:
		return nil
	case op == Floor:
		return whole(new(big.Int).Div(a.Num.Num(), a.Num.Denom()))
	case b.Num.Sign() == 0:
		return nil
	case op == Quo:
		return whole(new(big.Int).Quo(a.Num.Num(), b.Num.Num()))
	case op == Rem:
		return whole(new(big.Int).Rem(a.Num.Num(), b.Num.Num()))
	}
	return th.Number(th.Rat, new(big.Rat).Inv(a.Num))
}

// Add returns a + b.
func (th *Theory) Add(a, b *Term) *Term { return th.Make(Head{Op: Add}, a, b) }

// Mul returns a × b.
func (th *Theory) Mul(a, b *Term) *Term { return th.Make(Head{Op: Mul}, a, b) }

// Neg returns −a.
func (th *Theory) Neg(a *Term) *Term { return th.Mul(th.Small(a.Sort, -1), a) }

// Sub returns a − b.
func (th *Theory) Sub(a, b *Term) *Term { return th.Add(a, th.Neg(b)) }

// Le says that a ≤ b.
func (th *Theory) Le(a, b *Term) *Term { return th.Make(Head{Op: Le}, a, b) }

// Lt says that a < b.
func (th *Theory) Lt(a, b *Term) *Term { return th.Not(th.Le(b, a)) }

// IsZero says that a = 0.
func (th *Theory) IsZero(a *Term) *Term { return th.Eq(a, th.Small(a.Sort, 0)) }

// Positive says that 0 < a.
func (th *Theory) Positive(a *Term) *Term { return th.Lt(th.Small(a.Sort, 0), a) }

// Abs returns the magnitude of a.
func (th *Theory) Abs(a *Term) *Term { return th.Ite(th.Positive(a), a, th.Neg(a)) }

// Product returns the fact that gives the sign of a × b from those of a and b.
func (th *Theory) Product(a, b *Term) *Term {
	product, zero := th.Mul(a, b), th.Or(th.IsZero(a), th.IsZero(b))
	sameSign := th.Eq(th.Positive(a), th.Positive(b))
	return th.Ite(zero, th.IsZero(product), th.Ite(sameSign, th.Positive(product), th.Positive(th.Neg(product))))
}

// Below says that the tuple a is lower than b in lexicographic order, where a component counts as
// lower only if b's is not negative. So no chain of tuples can descend for ever, and induction on it
// is sound.
func (th *Theory) Below(a, b []*Term) *Term {
	below := th.False
	for i := range slices.Backward(a) {
		falls := th.And(th.Lt(a[i], b[i]), th.Le(th.Small(th.Int, 0), b[i]))
		below = th.Or(falls, th.And(th.Le(a[i], b[i]), below))
	}
	return below
}

// definingFact returns what the solver must be told about t, if t's operator is uninterpreted in
// queries. For any other term it returns True.
func (th *Theory) definingFact(t *Term) *Term {
	switch {
	case t.Op == Inv:
		return th.Or(th.IsZero(t.Args[0]), th.Eq(th.Mul(t, t.Args[0]), th.Small(th.Rat, 1)))
	case t.Op == Quo || t.Op == Rem:
		a, b := t.Args[0], t.Args[1]
		q, r := th.Make(Head{Op: Quo}, a, b), th.Make(Head{Op: Rem}, a, b)
		zero := th.Small(th.Int, 0)
		small, signed := th.And(th.Lt(r, th.Abs(b)), th.Lt(th.Neg(r), th.Abs(b))), th.Ite(th.Le(zero, a), th.Le(zero, r), th.Le(r, zero))
		return th.Or(th.IsZero(b), th.And(th.Eq(a, th.Add(th.Mul(b, q), r)), small, signed))
	case t.Op == Mul && !slices.ContainsFunc(t.Args, func(factor *Term) bool { return factor.Op != ToRat }):
		return th.Eq(t, th.Make(Head{Op: ToRat}, th.Make(t.Head, Map(t.Args, func(factor *Term) *Term { return factor.Args[0] })...)))
	case t.Op == Prim && core.Op(t.Index) == core.OpHMAC:
		return th.And(th.Bytes(t), th.Eq(th.Size(t), th.Small(th.Int, sha256.Size)))
	case t.Op == Call && (t.Func.Kind == Size || t.Func.Kind == Rank):
		return th.Le(th.Small(th.Int, 0), t)
	}
	return th.True
}

// DividesByConstant reports whether t is a quotient or a remainder by a number.
func (t *Term) DividesByConstant() bool {
	return (t.Op == Quo || t.Op == Rem) && t.Args[1].Op == Number
}
