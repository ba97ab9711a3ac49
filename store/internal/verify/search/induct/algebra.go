package induct

import (
	"math/big"
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/rewrite"
	"oath/store/internal/verify/smt"
)

const (
	maxMultiples = 300 // of equations, and of inequalities, at one degree
	extraDegree  = 2   // beyond that of the facts
	maxSquares   = 12  // into which one polynomial is split
	maxTangents  = 24  // rounds of them
	tangentBits  = 24  // in a fraction at which a tangent is drawn
)

// refuteByAlgebra looks harder than refuteByProducts does, and takes products that bring in new monomials,
// which then cancel. It tries sums of squares and multiples of the facts, of rising degree, and then tangents.
func (a *attempt) refuteByAlgebra(q *sequent) (*reason, bool) {
	g, terms := a.newAlgebra(q), q.all()
	if g == nil || a.beyondAlgebra[a.And(terms...)] {
		return nil, false
	}
	// A sequent with calls more often lacks a lemma than algebra. If it has a
	// solution, no products will do.
	if rewrite.Has(rewrite.IsCall, terms...) && a.Ask(logic.Question{Facts: terms, Nonlinear: true, Effort: caseEffort}).Status == smt.Sat {
		return nil, false
	}
	roots := g.roots()
	squares := logic.Map(roots, func(root *term) [2]*term { return [2]*term{root, root} })
	if why, ok := g.refuteBy(squares, g.degree); ok {
		return why, true
	}
	for degree := g.degree; degree <= g.degree+extraDegree && !a.OutOfSteps(); degree++ {
		// The signs of atoms are often open, and each doubles the solver's cases.
		for _, factors := range [][]*term{g.signed, slices.Concat(g.signed, g.atoms())} {
			if why, ok := g.refuteBy(g.signedMultiples(roots, factors, degree), degree); ok {
				return why, true
			}
		}
	}
	why, ok := g.refuteByTangents(slices.Concat(squares, g.products()))
	a.beyondAlgebra[a.And(terms...)] = !ok && !a.OutOfSteps()
	return why, ok
}

// refuteBy tries the pairs, and the multiples of equations up to this degree.
func (g *algebra) refuteBy(pairs [][2]*term, degree int) (*reason, bool) {
	return needed(g.askWith(slices.Concat(pairs, g.equationMultiples(pairs, degree)), logic.Question{OpaqueProducts: true, Effort: algebraEffort}))
}

func degreeOf(polynomial *term) (degree int) {
	for _, p := range logic.Parts(polynomial) {
		degree = max(degree, len(logic.Factors(p.Monomial)))
	}
	return degree
}

// without returns factors less those of others, each as often as it is there.
func without(factors []*term, others ...*term) []*term {
	rest := slices.Clone(factors)
	for _, other := range others {
		if i := slices.Index(rest, other); i >= 0 {
			rest = slices.Delete(rest, i, i+1)
		}
	}
	return rest
}

func (a *attempt) productOf(sort *logic.Sort, factors []*term) *term {
	return a.Make(logic.Head{Op: logic.Mul}, append(slices.Clip(factors), a.Small(sort, 1))...)
}

// equationMultiples multiplies each equation so that one of its monomials meets one of the
// facts or of the other products, and goes on with the monomials that this brings in.
func (g *algebra) equationMultiples(others [][2]*term, degree int) (pairs [][2]*term) {
	multiply := func(p [2]*term) *term { return g.Mul(p[0], p[1]) }
	known, seen := rewrite.Unique(slices.Concat(g.monomials, g.Session.monomials(logic.Map(others, multiply)))), map[[2]*term]bool{}
	for i := 0; i < len(known) && len(pairs) < maxMultiples; i++ {
		for _, zero := range g.zeros {
			for _, p := range logic.Parts(zero) {
				rest := without(known[i].Args, logic.Factors(p.Monomial)...)
				if len(rest) == 0 || len(rest) == len(known[i].Args) && p.Monomial != nil || zero.Sort != known[i].Sort || len(rest)+degreeOf(zero) > degree {
					continue
				}
				if pair := [2]*term{zero, g.productOf(zero.Sort, rest)}; !seen[pair] {
					seen[pair], pairs = true, append(pairs, pair)
					known = rewrite.Unique(append(known, g.Session.monomials([]*term{multiply(pair)})...))
				}
			}
		}
	}
	return pairs
}

// atoms lists the factors of the monomials.
func (g *algebra) atoms() []*term {
	return rewrite.Unique(slices.Concat(logic.Map(g.monomials, logic.Factors)...))
}

// signedMultiples multiplies the factors by each other and by the squares of the
// roots, two at a time, then three, and so on.
func (g *algebra) signedMultiples(roots, factors []*term, degree int) (pairs [][2]*term) {
	factors = rewrite.Unique(factors)
	var products []*term
	seen := map[*term]bool{}
	add := func(x, y *term) {
		if x.Sort != y.Sort || degreeOf(x)+degreeOf(y) > degree || len(pairs) == maxMultiples {
			return
		}
		// Two ways to one product can both be needed, as each settles it in other cases.
		pairs = append(pairs, [2]*term{x, y})
		if product := g.Mul(x, y); !seen[product] {
			seen[product], products = true, append(products, product)
		}
	}
	for _, root := range roots {
		add(root, root)
	}
	squares := len(products)
	for i, x := range factors {
		for _, y := range factors[:i+1] {
			add(x, y)
		}
	}
	products = slices.Concat(products[squares:], products[:squares])
	for i := 0; i < len(products); i++ {
		for _, y := range factors {
			add(products[i], y)
		}
	}
	return pairs
}

// roots lists polynomials whose squares may help: those that complete the
// squares in each comparison, the atoms, and their sums and differences.
func (g *algebra) roots() (roots []*term) {
	for _, p := range slices.Concat(g.signed, g.zeros) {
		roots = slices.Concat(roots, g.completeSquares(p), g.completeSquares(g.Neg(p)))
	}
	atoms := g.atoms()
	for i, x := range atoms {
		roots = append(roots, x)
		for _, y := range atoms[:i] {
			if x.Sort == y.Sort && slices.ContainsFunc(g.monomials, func(m *term) bool { return slices.Contains(m.Args, x) && slices.Contains(m.Args, y) }) {
				roots = append(roots, g.Sub(x, y), g.Add(x, y))
			}
		}
	}
	return rewrite.Unique(roots)
}

// halve returns the factors of the monomial whose square has these, or nil.
func halve(factors []*term) (half []*term) {
	for pair := range slices.Chunk(factors, 2) {
		if len(pair) < 2 || pair[0] != pair[1] {
			return nil
		}
		half = append(half, pair[0])
	}
	return half
}

// completeSquares takes squares out of p for as long as it can, and returns
// their roots. A quadratic that is never negative is left a constant.
func (g *algebra) completeSquares(p *term) (roots []*term) {
	for range maxSquares {
		var half []*term
		var lead *big.Rat
		for _, part := range logic.Parts(p) {
			if h := halve(logic.Factors(part.Monomial)); part.Times.Sign() > 0 && len(h) > len(half) {
				half, lead = h, part.Times
			}
		}
		if half == nil {
			break
		}
		// With p = c·u² + u·v + w, it is so that 4c·p = (2c·u + v)² + 4c·w − v².
		c := g.Number(p.Sort, lead)
		root := g.Mul(c, g.productOf(p.Sort, half))
		for _, part := range logic.Parts(p) {
			factors := logic.Factors(part.Monomial)
			if rest := without(factors, half...); len(rest)+len(half) == len(factors) && len(rest) <= len(half) {
				root = g.Add(root, g.Mul(g.Number(p.Sort, part.Times), g.productOf(p.Sort, rest)))
			}
		}
		roots = append(roots, g.reduced(root))
		p = g.reduced(g.Sub(g.Mul(g.Mul(g.Small(p.Sort, 4), c), p), g.Mul(root, root)))
	}
	return roots
}

// reduced divides p by the greatest common divisor of its numerators.
func (g *algebra) reduced(p *term) *term {
	divisor, parts := new(big.Int), logic.Parts(p)
	for _, part := range parts {
		divisor.GCD(nil, nil, divisor, part.Times.Num())
	}
	for i := 0; i < len(parts) && divisor.Sign() > 0; i++ {
		parts[i].Times = new(big.Rat).Quo(parts[i].Times, new(big.Rat).SetInt(divisor))
	}
	return g.Sum(p.Sort, parts)
}

// refuteByTangents asks the solver for values, and rules out each that gets a
// product x·y wrong at x = c and y = d, by the sign of (x − c)·(y − d). That
// settles claims about integers in a small range, and ones with room to spare.
func (g *algebra) refuteByTangents(pairs [][2]*term) (*reason, bool) {
	var shown []*term // in threes: a monomial, its first factor and the rest
	for todo := slices.Clone(g.monomials); len(todo) > 0; todo = todo[1:] {
		if m := todo[0]; m.Op == logic.Mul {
			rest := g.productOf(m.Sort, m.Args[1:])
			shown, todo = append(shown, m, m.Args[0], rest), append(todo, rest)
		}
	}
	for round := 0; round < maxTangents && !g.OutOfSteps(); round++ {
		facts, answer := g.askWith(pairs, logic.Question{Show: shown, OpaqueProducts: true, Effort: caseEffort})
		if answer.Status != smt.Sat || slices.Contains(answer.Values, nil) {
			return needed(facts, answer)
		}
		before := len(pairs)
		for i := 0; i < len(shown); i += 3 {
			if v := answer.Values[i:]; v[0].Cmp(new(big.Rat).Mul(v[1], v[2])) != 0 {
				pairs = append(pairs, [2]*term{g.offset(shown[i+1], v[1]), g.offset(shown[i+2], v[2])})
			}
		}
		if len(pairs) == before {
			break
		}
	}
	return nil, false
}

// offset returns x − c, with c rounded if it is a long fraction.
func (g *algebra) offset(x *term, c *big.Rat) *term {
	if c.Denom().BitLen() > tangentBits {
		scaled := new(big.Int).Lsh(c.Num(), tangentBits)
		c = new(big.Rat).SetFrac(scaled.Quo(scaled, c.Denom()), big.NewInt(1<<tangentBits))
	}
	return g.Sub(x, g.Number(x.Sort, c))
}
