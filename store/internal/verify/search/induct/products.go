package induct

import (
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/conjecture"
	"oath/store/internal/verify/search/rewrite"
	"oath/store/internal/verify/smt"
)

const (
	maxProducts  = 250
	fewMultiples = 30 // of equations, among those
)

// algebra holds what the facts of a sequent say about polynomials, to choose products from.
type algebra struct {
	*attempt
	q         *sequent
	monomials []*term
	degree    int     // the highest among those
	zeros     []*term // polynomials that the facts may say are zero
	signed    []*term // others whose sign they may settle
}

// newAlgebra returns nil if products cannot help to refute q.
func (a *attempt) newAlgebra(q *sequent) *algebra {
	terms := q.all()
	if !rewrite.Has(rewrite.IsNonlinear, terms...) || rewrite.Has(isFloat, terms...) {
		return nil
	}
	g, one := &algebra{attempt: a, q: q, monomials: a.monomials(terms), degree: 2}, a.Small(a.Int, 1)
	for _, m := range g.monomials {
		g.degree = max(g.degree, len(m.Args))
	}
	for _, t := range logic.Subterms(terms...) {
		switch denied := t.Sort == a.Bool && slices.Contains(terms, a.Not(t)); {
		case t.Op == logic.Eq && t.Args[0].Sort.Numeric() && !denied:
			g.zeros = append(g.zeros, a.Sub(t.Args[0], t.Args[1]))
		case t.Op == logic.Le && t.Args[0].Sort == a.Int && denied:
			g.signed = append(g.signed, a.Sub(t.Args[0], a.Add(t.Args[1], one)))
		case t.Op == logic.Le || t.Op == logic.Eq && t.Args[0].Sort.Numeric():
			g.signed = append(g.signed, a.Sub(t.Args[0], t.Args[1]))
		case t.Op == logic.Inv:
			g.zeros, g.signed = append(g.zeros, a.Sub(a.Mul(t, t.Args[0]), a.Small(a.Rat, 1))), append(g.signed, t.Args[0])
		case t.Op == logic.Quo || t.Op == logic.Rem:
			rest := a.Make(logic.Head{Op: logic.Rem}, t.Args...)
			g.zeros = append(g.zeros, a.Sub(t.Args[0], a.undivided(a.quotient(t))))
			g.signed = append(g.signed, rest, a.Sub(t.Args[1], a.Add(rest, one)))
		case t.Op == logic.Floor:
			rest := a.Sub(t.Args[0], a.Make(logic.Head{Op: logic.ToRat}, t))
			g.signed = append(g.signed, rest, a.Sub(rest, a.Small(a.Rat, 1)))
		}
	}
	return g
}

// refuteByProducts asks the solver again, with facts about q's products. They are slow to
// try, and cannot help a possible case with a conclusion about data.
func (a *attempt) refuteByProducts(q *sequent) (*reason, bool) {
	g, aboutData := a.newAlgebra(q), false
	if denied := q.terms(denied); len(denied) == 1 {
		atom, _ := rewrite.Atom(denied[0])
		aboutData = rewrite.IsCall(atom) || atom.Op == logic.Eq && atom.Args[0].Sort.Recursive()
	}
	if g == nil || aboutData && a.generator.Possible(conjecture.Goal{Given: q.terms(given)}) {
		return nil, false
	}
	return needed(g.askWith(g.products(), logic.Question{Effort: caseEffort}))
}

// askWith returns the sequent's facts with those of the pairs, and what the solver makes of them.
func (g *algebra) askWith(pairs [][2]*term, question logic.Question) ([]fact, smt.Answer) {
	facts := slices.Concat(g.q.facts, logic.Map(rewrite.Unique(pairs), func(p [2]*term) fact {
		return fact{g.Product(p[0], p[1]), instance, &reason{Product: p}}
	}))
	question.Optional = logic.Map(facts, termOf)
	return facts, g.Ask(question)
}

// products picks pairs of numbers whose signs the facts are likely to settle, and whose
// product has no monomial that the facts lack, or multiplies out a divisor.
func (g *algebra) products() (pairs [][2]*term) {
	gaps := slices.Concat(g.zeros, g.signed)
	for _, gap := range gaps {
		for _, inverse := range rewrite.Find(func(t *term) bool { return t.Op == logic.Inv && gap.Sort == g.Rat }, gap) {
			pairs = append(pairs, [2]*term{inverse.Args[0], gap})
		}
	}
	pairs = slices.Concat(g.quotientProducts(g.q.all()), pairs, rewrite.First(fewMultiples, g.equationMultiples(pairs, g.degree+min(len(pairs), 1))))
	for _, factor := range g.atoms() {
		var others []*term
		for _, m := range rewrite.Filter(g.monomials, func(m *term) bool { return slices.Contains(m.Args, factor) }) {
			u := g.productOf(m.Sort, without(m.Args, factor))
			gaps = append(append(gaps, factor, u, g.Sub(u, g.Small(u.Sort, 1))), logic.Map(others, func(v *term) *term { return g.Sub(u, v) })...)
			others = append(others, u)
		}
	}
	foreign := func(p logic.Part) bool {
		return p.Monomial != nil && p.Monomial.Op == logic.Mul && !slices.Contains(g.monomials, p.Monomial)
	}
	gaps = rewrite.Unique(gaps)
	for i, x := range gaps {
		for _, y := range rewrite.OfSort(x.Sort, gaps[:i+1]) {
			if len(pairs) < maxProducts && !slices.ContainsFunc(logic.Parts(g.Mul(x, y)), foreign) {
				pairs = append(pairs, [2]*term{x, y})
			}
		}
	}
	return rewrite.First(maxProducts, pairs)
}

// monomials lists the products in facts, and those that define their divisions.
func (s *Session) monomials(facts []*term) []*term {
	return rewrite.Find(func(t *term) bool { return t.Op == logic.Mul }, logic.Map(rewrite.Find(rewrite.IsNonlinear, facts...), func(t *term) *term {
		switch t.Op {
		case logic.Inv:
			return s.Mul(t, t.Args[0])
		case logic.Quo, logic.Rem:
			return s.Mul(s.quotient(t), t.Args[1])
		}
		return t
	})...)
}

func (s *Session) quotient(division *term) *term {
	return s.Make(logic.Head{Op: logic.Quo}, division.Args...)
}

// quotientProducts pins down quotients by the same divisor: a multiple of the
// divisor that is small must be one of a few.
func (a *attempt) quotientProducts(facts []*term) (pairs [][2]*term) {
	quotients := rewrite.Unique(logic.Map(rewrite.Find(func(t *term) bool { return t.Op == logic.Quo || t.Op == logic.Rem }, facts...), a.quotient))
	for _, q := range quotients {
		divisor := q.Args[1]
		var multiples []*term
		for _, d := range a.congruences(q, quotients) {
			multiple, reasons := a.divideOut(d.dividend, q, quotients)
			pairs, multiples = append(pairs, reasons...), append(multiples, d.quotient, a.Sub(d.quotient, multiple))
		}
		for _, m := range rewrite.Find(func(t *term) bool { return t.Op == logic.Mul && slices.Contains(t.Args, q) }, facts...) {
			_, reasons := a.divideOut(m, q, quotients)
			pairs = append(pairs, reasons...)
		}
		for _, multiple := range rewrite.Unique(multiples) {
			for k := int64(-2); k <= 2 && rewrite.IsNonlinear(q); k++ {
				pairs = append(pairs, [2]*term{divisor, a.Add(multiple, a.Small(a.Int, k))})
			}
		}
	}
	return pairs
}

// division is a number, and its quotient by some divisor, give or take one.
type division struct{ dividend, quotient *term }

// congruences lists ways to write what q divides: as it is, together with what
// another quotient by the same divisor divides, and by another division of it.
func (a *attempt) congruences(q *term, quotients []*term) []division {
	all := []division{{q.Args[0], q}}
	for _, other := range quotients {
		switch {
		case other.ID < q.ID && other.Args[1] == a.Neg(q.Args[1]):
			all = append(all, division{a.Sub(q.Args[0], other.Args[0]), a.Add(q, other)})
		case other.ID < q.ID && other.Args[1] == q.Args[1] && other.Args[0] == a.Neg(q.Args[0]):
			all = append(all, division{a.Small(a.Int, 0), a.Add(q, other)})
		case other.ID < q.ID && other.Args[1] == q.Args[1]:
			all = append(all, division{a.Sub(q.Args[0], other.Args[0]), a.Sub(q, other)})
		case other.Args[0] == q.Args[0] && other != q:
			all = append(all, division{a.undivided(other), q})
		}
	}
	return all
}

// undivided returns what q divides, in terms of q and the remainder.
func (a *attempt) undivided(q *term) *term {
	return a.Add(a.Mul(q.Args[1], q), a.Make(logic.Head{Op: logic.Rem}, q.Args...))
}

// divideOut returns how often q's divisor goes into a sum, once each factor that
// another quotient divides by it is written out, and the products that show it.
func (a *attempt) divideOut(sum, q *term, quotients []*term) (multiple *term, pairs [][2]*term) {
	multiple = a.Small(a.Int, 0)
	if op := q.Args[1].Op; op == logic.Add || op == logic.Scale || op == logic.Mul {
		return multiple, nil // such a divisor is never a factor
	}
	for parts := logic.Parts(sum); len(parts) > 0 && len(pairs) < maxProducts; {
		part, factors := a.Number(a.Int, parts[0].Times), logic.Factors(parts[0].Monomial)
		parts = parts[1:]
		if i := slices.Index(factors, q.Args[1]); i >= 0 {
			multiple = a.Add(multiple, a.Mul(part, a.productOf(a.Int, without(factors, factors[i]))))
			continue
		}
		for _, other := range quotients {
			if i := slices.Index(factors, other.Args[0]); i >= 0 && other.Args[1] == q.Args[1] {
				rest, written := a.productOf(a.Int, without(factors, factors[i])), a.undivided(other)
				if len(factors) > 1 {
					pairs = append(pairs, [2]*term{a.Sub(factors[i], written), rest}, [2]*term{a.Make(logic.Head{Op: logic.Rem}, other.Args...), rest})
				}
				parts = append(parts, logic.Parts(a.Mul(part, a.Mul(written, rest)))...)
				break
			}
		}
	}
	return multiple, pairs
}
