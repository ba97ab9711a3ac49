package induct

import (
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/rewrite"
	"oath/store/internal/verify/search/sample"
	"oath/store/internal/verify/smt"
)

// A solver decides integers by branching on one unknown at a time, which never ends
// on quotients of a number that has no bounds. Sums of those quotients do have bounds,
// so a proof names each value of such a sum as a case. It needs no rule of its own for
// that: the sign of (sum − value)·1 is zero, positive or negative.

const (
	maxWidth        = 32 // of a range whose values are listed
	fewQuotients    = 4  // which a solver copes with among other facts
	maxNesting      = 6  // of quotients in quotients, beyond which conditions are split on
	maxSplitNesting = 4  // the same, once splitting has begun
	maxQuotients    = 48
	dividingEffort  = 10_000 // with no cases named
	casesEffort     = 3_000_000
	stepsPerEffort  = 10 // as z3 counts little of its work on such a query
)

func dividesByConstant(t *term) bool { return t.DividesByConstant() }

func manyQuotients(terms ...*term) bool {
	return len(rewrite.Find(dividesByConstant, terms...)) > fewQuotients
}

// nesting returns how deep quotients lie in quotients.
func nesting(terms ...*term) (deepest int) {
	depth := map[*term]int{}
	for _, t := range logic.Subterms(terms...) {
		for _, arg := range t.Args {
			depth[t] = max(depth[t], depth[arg])
		}
		if dividesByConstant(t) {
			depth[t]++
		}
		deepest = max(deepest, depth[t])
	}
	return deepest
}

// tooNested reports whether an instance of a lemma nests quotients deeper than q does, and than the solver copes
// with. A round trip through two conversions would do that to every goal about the first of them.
func tooNested(q *sequent, claim *term) bool {
	deepest := nesting(claim)
	return deepest > maxSplitNesting && deepest > nesting(q.all()...)
}

// sampled returns values for q's variables. Samples seldom meet an equation, so they need not.
func (a *attempt) sampled(q *sequent) []sample.Env {
	premises := rewrite.Filter(q.terms(given), func(t *term) bool { return t.Op != logic.Eq })
	return a.generator.Spread(premises, rewrite.Vars(q.all()...))
}

// refuteQuotients asks the solver about facts that divide by constants. If there are
// many quotients, the facts become a lemma of their own, so that a replay meets the same query.
func (a *attempt) refuteQuotients(q *sequent, effort int) (*reason, bool) {
	terms := q.all()
	first := dividingEffort
	if !manyQuotients(terms...) {
		first *= 5
	} else if len(q.terms(hypothesis, instance)) > 0 { // lemmas may have said all that is needed of the quotients
		if why, ok := needed(q.facts, a.Ask(logic.Question{Optional: terms, OpaqueQuotients: true, Effort: 5 * first})); ok {
			return why, true
		}
	}
	ask := func(effort int) (*reason, smt.Status) {
		answer := a.Ask(logic.Question{Optional: terms, Effort: effort})
		if answer.Status == smt.Unsat && manyQuotients(terms...) {
			return a.asLemma(&sequent{facts: logic.Map(answer.Needed, func(i int) fact { return q.facts[i] })}, nil), answer.Status
		}
		why, _ := needed(q.facts, answer)
		return why, answer.Status
	}
	if why, status := ask(first); status != smt.Unknown {
		return why, status == smt.Unsat
	}
	if dividendCondition(q) != nil && !q.tabulated {
		return nil, false // solve splits on it
	}
	claim, vars, old := rewrite.Renumber(a.Theory, a.Not(a.And(terms...)))
	envs, number := a.sampled(q), map[*term]*term{}
	for i, v := range old {
		number[v] = vars[i]
	}
	unknowns := rewrite.Unique(slices.Concat(
		rewrite.OfSort(a.Int, old), logic.Map(rewrite.Find(dividesByConstant, terms...), a.quotient)))
	if len(envs) == 0 || len(unknowns) > maxQuotients {
		why, status := ask(effort)
		return why, status == smt.Unsat
	}
	var cases []*reason
	for _, sum := range a.generator.NarrowSums(unknowns, envs, maxWidth) {
		for value := sum.Low; value <= sum.High+1; value += 2 {
			cases = append(cases, &reason{Product: [2]*term{a.Sub(rewrite.Replacer(a.Theory, number)(sum.Term), a.Small(a.Int, value)), a.Small(a.Int, 1)}})
		}
	}
	facts := logic.Map(cases, func(r *reason) *term { return a.Product(r.Product[0], r.Product[1]) })
	if answer := a.Ask(logic.Question{Facts: append(facts, a.Not(claim)), Effort: min(effort, casesEffort)}); answer.Status != smt.Unsat {
		a.Steps += stepsPerEffort * answer.Work
		return nil, false
	}
	return a.asLemma(q, cases), true
}

// dividendCondition returns the innermost condition on which a dividend depends, or nil.
// It does so only where quotients nest deeply, as when one conversion feeds another. Their
// sums then have a narrow range only in each case, and elsewhere the cases cost more than the whole.
func dividendCondition(q *sequent) *term {
	quotients := rewrite.Find(dividesByConstant, q.terms(given, denied)...)
	deepest := nesting(quotients...)
	if ites := rewrite.Find(isIte, quotients...); len(ites) > 0 && (deepest > maxNesting || q.multiplied && deepest > maxSplitNesting) {
		return firstAtom(ites[0].Args[0])
	}
	return nil
}

// asLemma refutes q by a lemma which says that its facts contradict each other.
func (a *attempt) asLemma(q *sequent, cases []*reason) *reason {
	claim, vars, old := rewrite.Renumber(a.Theory, a.Not(a.And(q.all()...)))
	l := &lemma{Claim: claim, Vars: vars, Why: rewrite.Join(cases...), Arithmetic: true}
	return rewrite.Join(q.reasons(), &reason{Use: l, Args: old})
}

// tabulated returns q with a table in place of each call that counts through a short
// range, such as the months of a year, or nil if it has no such call.
func (a *attempt) tabulated(q *sequent) *sequent {
	calls := rewrite.Filter(q.recursiveCalls(), func(call *term) bool {
		return !slices.ContainsFunc(call.Args, func(arg *term) bool { return !arg.Sort.Numeric() && arg.Open })
	})
	if len(calls) == 0 {
		return nil
	}
	envs, tables, why := a.sampled(q), map[*term]*term{}, []*reason{}
	for _, call := range calls {
		for i, arg := range call.Args {
			if arg.Sort != a.Int || !arg.Open || tables[call] != nil || !slices.Contains(a.Recursion(call.Func).Accumulating, i) {
				continue
			}
			r, ok := a.generator.RangeOf(arg, envs, maxWidth)
			table, reasons := call, []*reason{}
			for value := r.High; ok && value >= r.Low; value-- {
				n := a.Small(a.Int, value)
				row, how := a.NewContext().Simplify(rewrite.WithArg(a.Theory, call, i, n))
				ok = !rewrite.Has(func(t *term) bool { return t.Func == call.Func }, row)
				table, reasons = a.Ite(a.Eq(arg, n), row, table), append(reasons, how)
			}
			if ok {
				tables[call], why = table, append(why, reasons...)
			}
		}
	}
	if len(tables) == 0 {
		return nil
	}
	replace := rewrite.Replacer(a.Theory, tables)
	next := q.with()
	next.tabulated = true
	for i, f := range next.facts {
		next.facts[i] = fact{replace(f.term), f.role, rewrite.Join(f.why, rewrite.Join(why...))}
	}
	return next
}
