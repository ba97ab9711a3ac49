package induct

import (
	"cmp"
	"time"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/rewrite"
	"oath/store/internal/verify/smt"
)

// The solver's allowances, all far below the checker's.
const (
	caseEffort       = 300_000
	lastEffort       = 5_000_000 // for a case of the goal on which there is nothing else to try
	algebraEffort    = 1_000_000
	comparisonEffort = 2_000_000 // for floats that are only compared
	floatEffort      = 30_000_000
)

// z3 does not count all of its work, and on nonlinear arithmetic it can go on for
// minutes without counting any. A query that takes this long on an idle core has used up its effort.
const (
	nonlinearPatience = 3 * time.Second
	leastPatience     = 10 * time.Second
	slowestPace       = 50_000 // units of effort in a second
)

// Ask puts a question to the solver, and counts its work as steps.
func (s *Session) Ask(q logic.Question) smt.Answer {
	q.Effort = min(q.Effort, cmp.Or(s.MaxEffort, q.Effort))
	patience := nonlinearPatience
	if !q.Nonlinear {
		patience = leastPatience + time.Duration(q.Effort)*time.Second/slowestPace
	}
	answer, err := s.solver.Ask(s.ctx, s.Query(q), patience)
	logic.Must(err)
	if answer.Status != smt.Unsat || !rewrite.Has(isFloat, q.Facts...) { // any proof about floats is costly
		s.Steps += solverSteps + 2*answer.Work
	}
	return answer
}

// solverSteps is about how many steps take as long as an easy query.
const solverSteps = 2000

func termOf(f fact) *term { return f.term }

// needed returns the reasons for the facts that an answer of unsat rests on.
func needed(facts []fact, answer smt.Answer) (*reason, bool) {
	return rewrite.Join(logic.Map(answer.Needed, func(i int) *reason { return facts[i].why })...), answer.Status == smt.Unsat
}

func isFloat(t *term) bool { return t.Op == logic.Prim && !t.Sort.Recursive() }

func isFloatResult(t *term) bool { return isFloat(t) && t.Sort.Kind != logic.BoolSort }

// refute asks the solver.
func (a *attempt) refute(q *sequent) (*reason, bool) {
	terms := q.all()
	floats, effort := rewrite.Has(isFloat, terms...), caseEffort
	switch {
	case floats && a.onGoal() && !rewrite.Has(rewrite.IsRecursive, terms...):
		effort = floatEffort
	case floats && !rewrite.Has(isFloatResult, terms...):
		effort = comparisonEffort
	case a.onGoal() && (q.tabulated || !rewrite.Has(matters, terms...)):
		effort = lastEffort
	}
	if floats { // the solver is much slower on them if it must say which facts it needs
		return q.reasons(), a.Ask(logic.Question{Facts: terms, Effort: effort}).Status == smt.Unsat
	}
	if rewrite.Has(dividesByConstant, terms...) {
		return a.refuteQuotients(q, effort)
	}
	return needed(q.facts, a.Ask(logic.Question{Optional: terms, Effort: effort}))
}
