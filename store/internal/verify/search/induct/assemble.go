package induct

import (
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/proof"
	"oath/store/internal/verify/search/rewrite"
	"oath/store/internal/verify/smt"
)

// storedEffort leaves a margin for solvers that take another way than this one.
const storedEffort = proof.Effort / 10

// Assemble returns the stored form of l's proof: l after the lemmas that it
// needs, each with only the facts that the solver needs, and after any others that
// are given. It returns nil if the solver cannot follow a step.
func (s *Session) Assemble(l *lemma, also ...*lemma) *proof.Proof {
	s.MaxEffort = 0 // The proof is found, and must be written whatever that takes.
	b := &assembler{Session: s, positions: map[*lemma]int{}}
	if slices.ContainsFunc(append(also, l), func(l *lemma) bool { return !b.add(l) }) {
		return nil
	}
	b.steps[len(b.steps)-1].Claim = nil
	return proof.Write(b.steps, b.factors...)
}

type assembler struct {
	*Session
	steps     []proof.Lemma[*term]
	positions map[*lemma]int
	factors   []*term // on whose order in products a step depends
}

func (b *assembler) add(l *lemma) bool {
	if _, done := b.positions[l]; done {
		return true
	}
	step := proof.Lemma[*term]{Cites: l.Cites, Sorts: l.Types}
	if l.Cites == nil {
		reasons, opaque, ok := b.trim(l)
		if !ok || slices.ContainsFunc(reasons, func(r *reason) bool { return r.Use != nil && r.Use != l && !b.add(r.Use) }) {
			return false
		}
		b.positions[l] = len(b.steps)
		step = written(l, reasons, func(used *lemma) int { return b.positions[used] })
		step.Opaque = opaque
	}
	b.positions[l], b.steps = len(b.steps), append(b.steps, step)
	return true
}

// written returns the step that proves l by reasons.
func written(l *lemma, reasons []*reason, position func(*lemma) int) proof.Lemma[*term] {
	step := proof.Lemma[*term]{Claim: l.Claim}
	for _, r := range reasons {
		switch {
		case r.Unfold != nil:
			step.Unfold = append(step.Unfold, r.Unfold)
		case r.Compute != nil:
			step.Compute = append(step.Compute, r.Compute)
		case r.Product[0] != nil:
			step.Products = append(step.Products, r.Product)
		case r.Use != nil:
			step.Uses = append(step.Uses, proof.Use[*term]{Lemma: position(r.Use), Args: r.Args})
			if r.Use == l {
				step.Measure = l.Measure
			}
		}
	}
	return step
}

// factOf returns the fact that the checker builds for r in the proof of l.
func (b *assembler) factOf(l *lemma, r *reason) *term {
	var earlier []*term
	if r.Use != nil && r.Use != l {
		earlier = []*term{r.Use.Claim}
	}
	b.Evaluator.Fuel = proof.Fuel
	return b.And(proof.Facts(b.Theory, b.Evaluator, written(l, []*reason{r}, func(*lemma) int { return 0 }), earlier)...)
}

// trim returns the reasons that the solver needs for l, and whether it does without
// the meaning of quotients.
func (b *assembler) trim(l *lemma) (needed []*reason, opaque, ok bool) {
	var facts []*term
	seen := map[*term]bool{b.True: true}
	reasons := rewrite.Filter(l.Why.Leaves(), func(r *reason) bool {
		f := b.factOf(l, r)
		if seen[f] {
			return false
		}
		seen[f], facts = true, append(facts, f)
		return true
	})
	goal := []*term{b.Not(l.Claim)}
	all := append(goal, facts...)
	if l.Arithmetic || rewrite.Has(isFloat, all...) {
		return reasons, false, true
	}
	question := logic.Question{Facts: goal, Optional: facts, OpaqueProducts: true, Effort: storedEffort}
	question.OpaqueQuotients = manyQuotients(all...) || slices.ContainsFunc(reasons, func(r *reason) bool { return r.Use != nil && r.Use.Arithmetic })
	answer := b.Ask(question)
	if answer.Status != smt.Unsat && question.OpaqueQuotients {
		question.OpaqueQuotients = false
		answer = b.Ask(question)
	}
	if answer.Status != smt.Unsat && rewrite.Has(rewrite.IsNonlinear, all...) {
		question.OpaqueProducts = false
		answer = b.Ask(question)
		for _, m := range b.monomials(all) {
			b.factors = append(b.factors, m.Args...)
		}
	}
	slices.Sort(answer.Needed)
	return logic.Map(answer.Needed, func(i int) *reason { return reasons[i] }), question.OpaqueQuotients, answer.Status == smt.Unsat
}
