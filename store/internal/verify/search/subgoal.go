package search

import (
	"context"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/proof"
	"oath/store/internal/verify/search/conjecture"
	"oath/store/internal/verify/search/induct"
	"oath/store/internal/verify/search/rewrite"
)

const caseSteps = 500_000

// outline splits the claim into cases with the helpers that branch left folded, and proves each
// case as a claim of its own. The first that it cannot prove is the subgoal for the author,
// in whose terms it still is.
func (t *trial) outline(ctx context.Context, lemmas []proof.Property, steps int) *proof.Proof {
	outline := induct.NewSession(ctx, t.lease, t.generator)
	outline.Brief = true
	for _, s := range []*induct.Session{t.Session, outline} {
		s.Within(caseSteps, func() { t.prepare(s, lemmas, s == outline, usual) })
	}
	t.Within(caseSteps, t.LearnBasicLaws)
	outline.Settle = func(claim *logic.Term, vars []*logic.Term) (l *rewrite.Lemma) {
		for depth := 0; depth <= 2 && l == nil && outline.Left() > 2*caseSteps<<depth; depth++ {
			l = t.ProveWithin(claim, vars, depth, caseSteps<<depth)
		}
		return l
	}
	l := outline.ProveWithin(t.claim, t.vars, 0, steps)
	if l != nil {
		return t.assemble(t.Session, l)
	}
	t.Tolerate(func() { // without it the result is only less helpful
		// The case may be false without the premises that a lemma cannot state.
		if facts := writable(outline.Stuck); facts != nil && !t.generator.Possible(conjecture.Goal{Given: facts}) {
			t.result.Stuck = t.show(facts, outline.Origins)
		}
	})
	return nil
}
