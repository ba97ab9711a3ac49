package induct

import (
	"cmp"
	"slices"

	"oath/store/verify/logic"
	"oath/store/verify/search/guess"
	"oath/store/verify/search/rewrite"
	"oath/store/verify/smt"
)

// The solver's allowances, all far below the checker's.
const (
	caseEffort      = 300_000
	lastEffort      = 5_000_000 // for a case of the goal on which there is nothing else to try
	nonlinearEffort = 300_000
	floatEffort     = 30_000_000
	maxProducts     = 250
)

func (a *attempt) ask(q logic.Question) smt.Answer {
	q.Effort = min(q.Effort, cmp.Or(a.MaxEffort, q.Effort))
	return a.Session.ask(q)
}

func (s *Session) ask(q logic.Question) smt.Answer {
	answer, err := s.pool.Ask(s.ctx, s.Query(q))
	logic.Must(err)
	if !rewrite.Has(isFloat, q.Facts...) { // those have an allowance of their own
		s.Steps += solverSteps + 2*answer.Work
	}
	return answer
}

// solverSteps is about how many steps take as long as an easy query.
const solverSteps = 2000

func termOf(f fact) *term { return f.term }

// contradictory asks the solver which of facts contradict each other.
func (a *attempt) contradictory(facts []fact, effort int) (*reason, bool) {
	answer := a.ask(logic.Question{Optional: logic.Map(facts, termOf), Effort: effort})
	return rewrite.Join(logic.Map(answer.Needed, func(i int) *reason { return facts[i].why })...), answer.Status == smt.Unsat
}

func isFloat(t *term) bool { return t.Op == logic.Prim }

// refute asks the solver.
func (a *attempt) refute(q *sequent) (*reason, bool) {
	terms := logic.Map(q.facts, termOf)
	if rewrite.Has(isFloat, terms...) {
		return q.reasons(), a.ask(logic.Question{Facts: terms, Effort: floatEffort / len(a.active) / len(a.active)}).Status == smt.Unsat
	}
	if len(a.active) == 1 && !rewrite.Has(matters, terms...) {
		return a.contradictory(q.facts, lastEffort)
	}
	return a.contradictory(q.facts, caseEffort)
}

// refuteByProducts asks the solver again, with facts about q's products.
func (a *attempt) refuteByProducts(q *sequent) (*reason, bool) {
	terms := logic.Map(q.facts, termOf)
	if !rewrite.Has(rewrite.IsNonlinear, terms...) || rewrite.Has(isFloat, terms...) {
		return nil, false
	}
	// Products are slow to try, and cannot help a possible case with a conclusion about data.
	aboutData := func(t *term) bool {
		atom, _ := rewrite.Atom(t)
		return rewrite.IsCall(atom) || atom.Op == logic.Eq && atom.Args[0].Sort.Recursive()
	}
	if denied := q.terms(denied); len(denied) == 1 && aboutData(denied[0]) && a.guesser.Possible(guess.Goal{Given: q.terms(given)}) {
		return nil, false
	}
	return a.contradictory(slices.Concat(q.facts, logic.Map(a.products(terms), func(p [2]*term) fact {
		return fact{a.Product(p[0], p[1]), instance, &reason{Product: p}}
	})), caseEffort)
}

// refuteNonlinear lets the solver try its own means on products.
func (a *attempt) refuteNonlinear(q *sequent) (*reason, bool) {
	terms := logic.Map(q.facts, termOf)
	return q.reasons(), rewrite.Has(rewrite.IsNonlinear, terms...) &&
		a.ask(logic.Question{Facts: terms, Nonlinear: true, Effort: nonlinearEffort}).Status == smt.Unsat
}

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
	pairs = rewrite.Unique(append(a.quotientProducts(facts), pairs...))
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
