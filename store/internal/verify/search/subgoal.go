package search

import (
	"context"

	"oath/store/internal/contain"
	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/induct"
	"oath/store/internal/verify/search/rewrite"
)

const (
	outlineSteps = 8_000_000
	caseSteps    = 500_000
)

// subgoal returns, as a lemma, the first case of a proof in outline that the
// search cannot settle. An outline leaves helpers that branch folded, so the case
// is in the author's terms. It returns "" if there is none to show.
func (r *run) subgoal(ctx context.Context, j *job) (shown string) {
	lemmas, err := r.lemmas(j, quick, nil)
	if err != nil || r.opts.brief || r.opts.NoSubgoals {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, r.opts.Timeout/2)
	defer cancel()
	t := r.newTrial(j, min(2*outlineSteps, r.opts.work()/2))
	defer t.lease.Close()
	var outline *induct.Session
	// Without a subgoal the result is only less helpful, so a fault here is none of the run's.
	_ = contain.Run(func() error {
		_ = logic.Try(func() {
			t.start(ctx)
			outline = induct.NewSession(ctx, t.lease, t.generator)
			outline.Brief = true
			for _, s := range []*induct.Session{t.Session, outline} {
				s.Within(caseSteps, func() { t.prepare(s, lemmas, s == outline, usual) })
			}
			outline.Settled = func(facts []*logic.Term) bool {
				claim, vars, _ := rewrite.Renumber(t.Theory, t.Not(t.And(withoutRanks(facts)...)))
				return outline.Stuck != nil || t.ProveWithin(claim, vars, 0, caseSteps) != nil || t.ProveWithin(claim, vars, 1, caseSteps) != nil
			}
			outline.ProveWithin(t.claim, t.vars, 0, outlineSteps)
		})
		if outline == nil || outline.Stuck == nil {
			return nil
		}
		return logic.Try(func() { shown = t.show(outline) })
	})
	return shown
}

func withoutRanks(facts []*logic.Term) []*logic.Term {
	return rewrite.Filter(facts, func(f *logic.Term) bool { return !rewrite.Has(rewrite.IsRank, f) })
}
