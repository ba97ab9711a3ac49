package induct

import (
	"slices"

	"oath/store/verify/logic"
	"oath/store/verify/search/rewrite"
)

const maxProducts = 250

// products picks pairs of numbers, whose signs the facts are likely to settle,
// and whose product has no monomial that the facts lack.
func (a *attempt) products(facts []*term) (pairs [][2]*term) {
	monomials, gaps := a.monomials(facts), a.gaps(facts)
	var factors []*term
	cofactors := map[*term][]*term{}
	for _, m := range monomials {
		for i, factor := range m.Args {
			factors = append(factors, factor)
			cofactors[factor] = append(cofactors[factor], a.Make(m.Head, slices.Delete(slices.Clone(m.Args), i, i+1)...))
		}
	}
	for _, factor := range rewrite.Unique(factors) {
		others := rewrite.Unique(cofactors[factor])
		for i, u := range others {
			gaps = append(gaps, factor, u, a.Sub(u, a.Small(u.Sort, 1)))
			for _, v := range others[:i] {
				gaps = append(gaps, a.Sub(u, v))
			}
		}
	}
	foreign := func(p logic.Part) bool {
		return p.Monomial != nil && p.Monomial.Op == logic.Mul && !slices.Contains(monomials, p.Monomial)
	}
	gaps = rewrite.Unique(gaps)
	for i, x := range gaps {
		for _, y := range gaps[:i+1] {
			if x.Sort == y.Sort && len(pairs) < maxProducts && !slices.ContainsFunc(logic.Parts(a.Mul(x, y)), foreign) {
				pairs = append(pairs, [2]*term{x, y})
			}
		}
	}
	pairs = rewrite.Unique(slices.Concat(a.quotientProducts(facts), a.inverseProducts(facts), pairs))
	return pairs[:min(len(pairs), maxProducts)]
}

// monomials lists the products in facts, and those that define their divisions.
func (a *attempt) monomials(facts []*term) []*term {
	return rewrite.Find(func(t *term) bool { return t.Op == logic.Mul }, logic.Map(rewrite.Find(rewrite.IsNonlinear, facts...), func(t *term) *term {
		switch t.Op {
		case logic.Inv:
			return a.Mul(t, t.Args[0])
		case logic.Quo, logic.Rem:
			return a.Mul(a.quotient(t), t.Args[1])
		}
		return t
	})...)
}

func (a *attempt) quotient(division *term) *term {
	return a.Make(logic.Head{Op: logic.Quo}, division.Args...)
}

// gaps lists the differences that facts compare with zero.
func (a *attempt) gaps(facts []*term) (gaps []*term) {
	for _, t := range logic.Subterms(facts...) {
		switch {
		case (t.Op == logic.Le || t.Op == logic.Eq) && t.Args[0].Sort.Numeric():
			gaps = append(gaps, a.Sub(t.Args[0], t.Args[1]))
			if t.Op == logic.Le && t.Args[0].Sort == a.Int {
				gaps = append(gaps, a.Sub(gaps[len(gaps)-1], a.Small(a.Int, 1)))
			}
		case t.Op == logic.Inv:
			gaps = append(gaps, t.Args[0])
		}
	}
	return gaps
}

// quotientProducts pins down quotients by the same divisor: a multiple of the
// divisor that is small must be one of a few.
func (a *attempt) quotientProducts(facts []*term) (pairs [][2]*term) {
	divisions := rewrite.Find(func(t *term) bool { return rewrite.IsNonlinear(t) && (t.Op == logic.Quo || t.Op == logic.Rem) }, facts...)
	quotients := rewrite.Unique(logic.Map(divisions, a.quotient))
	for i, q := range quotients {
		divisor, multiples := q.Args[1], []*term{q}
		for _, other := range quotients[:i] {
			if other.Args[1] == divisor {
				multiples = append(multiples, a.Sub(q, other))
			}
			if other.Args[1] == a.Neg(divisor) || other.Args[1] == divisor && other.Args[0] == a.Neg(q.Args[0]) {
				multiples = append(multiples, a.Add(q, other))
			}
		}
		for _, m := range a.monomials([]*term{q.Args[0]}) {
			if at := slices.Index(m.Args, divisor); at >= 0 {
				multiples = append(multiples, a.Sub(q, a.Make(m.Head, slices.Delete(slices.Clone(m.Args), at, at+1)...)))
			}
		}
		for _, multiple := range multiples {
			for k := int64(-2); k <= 2; k++ {
				pairs = append(pairs, [2]*term{divisor, a.Add(multiple, a.Small(a.Int, k))})
			}
		}
	}
	return pairs
}

// inverseProducts multiplies out the divisors of each comparison of rationals.
func (a *attempt) inverseProducts(facts []*term) (pairs [][2]*term) {
	for _, gap := range a.gaps(facts) {
		for _, part := range logic.Parts(gap) {
			factors := logic.Factors(part.Monomial)
			at := slices.IndexFunc(factors, func(t *term) bool { return t.Op == logic.Inv })
			if at < 0 {
				continue
			}
			divisor, one := factors[at].Args[0], a.Small(a.Rat, 1)
			rest := a.Make(logic.Head{Op: logic.Mul}, slices.Replace(slices.Clone(factors), at, at+1, one)...)
			pairs = append(pairs, [2]*term{divisor, gap}, [2]*term{rest, a.Sub(a.Mul(divisor, factors[at]), one)})
		}
	}
	return pairs
}
