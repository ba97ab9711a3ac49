// Package sample tests formulas on made-up values, to weed out false guesses
// before any work goes into proving them. It is seeded, so it is repeatable.
package sample

import (
	"cmp"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/rewrite"
)

const (
	stockSize     = 160
	firstFunction = 1 << 24 // the number of the first variable that stands for a made-up function
	tinyStock     = 40      // the first values of a stock, which meet most conditions
)

// Sampler makes values and evaluates terms on them.
type Sampler struct {
	*logic.Theory
	Random *rand.Rand
	// Makers are functions that change data. What they build from nothing meets
	// invariants, such as balance, that random values hardly ever do.
	Makers []*logic.Func

	literals  []*logic.Term
	constants []*big.Rat // the numbers among them that are not small
	stock     map[*logic.Sort][]*logic.Term
	parts     map[*logic.Term][]*logic.Term    // the subterms of each fact that has been repaired
	sides     map[*logic.Term][][2]*logic.Term // and its sides

	functions int                            // how many have been made up
	asked     map[*logic.Term][]*logic.Term  // the arguments that each has been applied to
	results   map[[2]*logic.Term]*logic.Term // by function and argument

	exact    *logic.Evaluator // for arithmetic
	programs map[*logic.Term][]node
	recent   []reduction
	inputs   Env
	stack    []*logic.Term // the part that is free
	fuel     int
}

// New returns a sampler whose numbers are small, or near one of the literals.
func New(th *logic.Theory, literals []*logic.Term) *Sampler {
	var constants []*big.Rat
	for _, t := range literals {
		if t.Op == logic.Number && new(big.Rat).Abs(t.Num).Cmp(big.NewRat(3, 1)) > 0 {
			constants = append(constants, t.Num)
		}
	}
	return &Sampler{
		Theory: th, Random: rand.New(rand.NewPCG(1, 2)), literals: literals, constants: constants,
		stock: map[*logic.Sort][]*logic.Term{}, parts: map[*logic.Term][]*logic.Term{}, sides: map[*logic.Term][][2]*logic.Term{},
		asked: map[*logic.Term][]*logic.Term{}, results: map[[2]*logic.Term]*logic.Term{},
		exact: th.NewEvaluator(), programs: map[*logic.Term][]node{},
	}
}

// pick returns a small value. It draws among the first of a fixed stock, which is
// far cheaper than making one.
func (s *Sampler) pick(sort *logic.Sort, among int) *logic.Term {
	if s.stock[sort] == nil {
		stock := make([]*logic.Term, stockSize)
		for i := range stock {
			sizes := []int{1, 2, 2, 3, 3, 4, 2, 5}
			if i < tinyStock {
				sizes = []int{0, 1, 1, 0, 2}
			}
			// Conditions on data mostly ask for equal parts, so half has few numbers in it.
			stock[i] = s.Shape(sort, sizes[i%len(sizes)], func(part *logic.Sort) *logic.Term {
				if part != s.Int || sort == s.Int || i/len(sizes)%2 == 1 {
					return nil
				}
				return s.Small(s.Int, s.Random.Int64N(2))
			})
			if i%3 == 2 {
				stock[i] = cmp.Or(s.build(sort, 1+i/16), stock[i])
			}
		}
		s.stock[sort] = stock
	}
	return s.stock[sort][s.Random.IntN(among)]
}

// build returns what this many calls of Makers make of the smallest value, or nil.
func (s *Sampler) build(sort *logic.Sort, calls int) (value *logic.Term) {
	makers := rewrite.Filter(s.Makers, func(f *logic.Func) bool { return f.Result == sort })
	for i := 0; i < calls && len(makers) > 0; i++ {
		f := makers[s.Random.IntN(len(makers))]
		args := logic.Map(f.Params, func(param *logic.Sort) *logic.Term { return s.Value(param, min(i, 1)) })
		if value != nil {
			args[slices.Index(f.Params, sort)] = value
		}
		value = s.EvalWith(fuel, f.Body, args)
	}
	return value
}

// Value returns a new value with about size recursive constructors.
func (s *Sampler) Value(sort *logic.Sort, size int) *logic.Term {
	return s.Shape(sort, size, func(*logic.Sort) *logic.Term { return nil })
}

// Shape is Value, but lets leaf supply the parts that it does not return nil for.
func (s *Sampler) Shape(sort *logic.Sort, size int, leaf func(*logic.Sort) *logic.Term) *logic.Term {
	s.Step()
	if t := leaf(sort); t != nil {
		return t
	}
	switch sort.Kind {
	case logic.IntSort, logic.RatSort:
		return s.number(sort)
	case logic.BoolSort:
		return s.Truth(s.Random.IntN(2) == 0)
	case logic.FloatSort:
		return s.float()
	case logic.FunSort, logic.OpaqueSort:
		s.functions++
		return s.Var(firstFunction+s.functions, sort)
	}
	recurs := func(field *logic.Sort) bool { return field.Holds(sort) }
	ctors := rewrite.Filter(sort.Ctors, func(c *logic.Ctor) bool {
		return !sort.Recursive() || slices.ContainsFunc(c.Fields, recurs) == (size > 0)
	})
	if len(ctors) == 0 {
		ctors = sort.Ctors // its recursion ends in another datatype
	}
	if size < -len(sort.Ctors)-8 {
		logic.Must(logic.ErrLimit)
	}
	c := ctors[s.Random.IntN(len(ctors))]
	left, branches := size-1, len(rewrite.Filter(c.Fields, recurs))
	return s.Construct(c, logic.Map(c.Fields, func(field *logic.Sort) *logic.Term {
		switch {
		case !sort.Recursive():
			return s.Shape(field, s.Random.IntN(max(size, 0)+2), leaf)
		case !recurs(field):
			return s.Shape(field, s.Random.IntN(4), leaf)
		}
		share := left
		if branches--; branches > 0 && left > 0 {
			share = s.Random.IntN(left + 1)
			left -= share
		}
		return s.Shape(field, share, leaf)
	})...)
}

func (s *Sampler) number(sort *logic.Sort) *logic.Term {
	x := big.NewRat([]int64{0, 1, 2, 3, 0, 1, 2, -1, -1, -2, 4, 5, -3, 7}[s.Random.IntN(14)], 1)
	if len(s.constants) > 0 && s.Random.IntN(3) == 0 {
		x.Add(s.constants[s.Random.IntN(len(s.constants))], big.NewRat([]int64{0, 0, 0, 1, -1}[s.Random.IntN(5)], 1))
	} else if sort == s.Rat {
		x.Quo(x, big.NewRat(1+s.Random.Int64N(3), 1))
	}
	if sort == s.Int {
		x.SetInt(new(big.Int).Quo(x.Num(), x.Denom()))
	}
	return s.Number(sort, x)
}

func (s *Sampler) float() *logic.Term {
	special := []float64{0, math.Copysign(0, -1), 1, -1, 0.1, math.Inf(1), math.Inf(-1), math.NaN(), math.MaxFloat64}
	if s.Random.IntN(3) == 0 {
		return s.FloatLit(special[s.Random.IntN(len(special))])
	}
	return s.FloatLit(math.Ldexp(s.Random.NormFloat64(), []int{3, s.Random.IntN(2040) - 1020}[s.Random.IntN(2)]))
}
