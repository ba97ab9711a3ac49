package search

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"oath/store/internal/contain"
	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/proof"
	"oath/store/internal/verify/search/conjecture"
	"oath/store/internal/verify/search/induct"
	"oath/store/internal/verify/search/rewrite"
	"oath/store/internal/verify/smt"
)

const (
	// A goal has stalled if this many rounds in a row prove no new lemma. It then gets no deep ones.
	maxIdleRounds = 2
	deepRound     = 3
)

var (
	errFault     = errors.New("the search stopped")
	errSlowProof = fmt.Errorf("%w: the one that was found takes too long to check", proof.ErrInvalid)
)

// trial is one try at one property, in a theory of its own.
type trial struct {
	*run
	*job
	*induct.Session
	lease     *smt.Lease
	generator *conjecture.Generator
	claim     *logic.Term
	vars      []*logic.Term
	rounds    []round          // still to come
	cited     bool             // it has taken in another property
	taken     []*rewrite.Lemma // the properties that it may cite
	left      int              // steps
	result    Result
}

// newTrial returns a trial whose lease must be closed.
func (r *run) newTrial(j *job, steps int) *trial {
	return &trial{run: r, job: j, lease: r.pool.Lease(), left: steps, result: Result{Hash: j.Hash, Prop: j.Index}}
}

// try also returns the steps that it took. It returns an error only if the run cannot go on.
func (r *run) try(ctx context.Context, j *job, lemmas []proof.Property, p *pace, allowed budget) (Result, int, error) {
	timed, cancel := context.WithTimeout(ctx, allowed.time)
	defer cancel()
	t := r.newTrial(j, allowed.steps)
	t.rounds = p.rounds
	err := t.attempt(timed, lemmas, p)
	for t.Session != nil && t.Spent() && len(t.rounds) > 0 && t.left > 0 && timed.Err() == nil {
		err = t.attempt(timed, lemmas, &pace{}) // in a new theory, as this one is full
	}
	if t.lease.Close(); t.result.Proof != nil {
		err = r.check(ctx, j, t.result.Proof)
	}
	steps := allowed.steps - t.left
	switch {
	case err == nil && t.result.Proof != nil:
		t.result.Outcome = Proven
	case t.result.Args != nil:
		t.result.Outcome = Falsified
	case ctx.Err() != nil:
		return t.result, steps, ctx.Err()
	case errors.Is(err, proof.ErrInvalid), errors.Is(err, proof.ErrObsolete), errors.Is(err, logic.ErrUnsupported), errors.Is(err, errFault),
		errors.Is(err, smt.ErrCrashed), t.Session == nil && errors.Is(err, logic.ErrLimit): // the property itself is too large
		t.result.Proof, t.result.Reason = nil, err.Error()
	case err != nil && !errors.Is(err, timed.Err()) && !errors.Is(err, logic.ErrLimit) && !errors.Is(err, smt.ErrMemory):
		return t.result, steps, err
	}
	return t.result, steps, nil
}

// check has the checker replay a new proof, and counts a slow one as invalid: z3
// does not count all of its work.
func (r *run) check(ctx context.Context, j *job, p *proof.Proof) error {
	timed, cancel := context.WithTimeoutCause(ctx, 2*max(r.opts.Timeout, usualWork), errSlowProof)
	defer cancel()
	err := r.checker.Check(timed, r, j.Hash, j.Index, p)
	if err != nil && errors.Is(context.Cause(timed), errSlowProof) {
		return errSlowProof
	}
	return err
}

// attempt fills in the result.
func (t *trial) attempt(ctx context.Context, lemmas []proof.Property, p *pace) (err error) {
	t.Session, t.taken = nil, nil
	// A fault in a heuristic costs this try, and leaves the others to go on.
	fault := contain.Run(func() error {
		err = logic.Try(func() {
			t.start(ctx)
			if !t.opts.NoTesting {
				t.result.Args = t.refute(ctx, p)
			}
			if t.result.Args == nil && len(t.rounds) > 0 {
				t.result.Proof = t.search(ctx, lemmas)
			}
		})
		return nil
	})
	if t.Session != nil {
		t.left -= t.Steps
	}
	if fault != nil {
		return fmt.Errorf("%w: %w", errFault, fault)
	}
	return err
}

func (t *trial) start(ctx context.Context) {
	th := t.checker.NewTheory(ctx, t.left)
	t.claim, t.vars = th.Property(t.Hash, t.Index)
	rules := rewrite.NewRules(th, proof.Fuel/10)
	rules.Folds = t.folded
	t.generator = conjecture.New(rules, t.claim)
	t.generator.NoTesting = t.opts.NoTesting
	t.Session = induct.NewSession(ctx, t.lease, t.generator)
}

// search goes through the rounds until one finds a proof.
func (t *trial) search(ctx context.Context, lemmas []proof.Property) *proof.Proof {
	if l := t.byInstances(lemmas); l != nil {
		return t.assemble(t.Session, l)
	}
	sessions := map[style]*induct.Session{}
	proven, idle := map[*logic.Term]bool{}, 0
	for len(t.rounds) > 0 {
		r := t.rounds[0]
		if r.depth >= deepRound && idle >= maxIdleRounds {
			break
		}
		if t.rounds = t.rounds[1:]; r.style == byCases {
			return t.outline(ctx, lemmas, r.steps)
		}
		if r.style == bare && !t.cited || r.style == byLaws && !slices.ContainsFunc(t.generator.Functions(), t.lawsFirst) {
			continue
		}
		s := sessions[r.style]
		if s == nil {
			if s = t.Session; r.style != usual {
				s = induct.NewSession(ctx, t.lease, t.generator)
			}
			sessions[r.style] = s
			if t.opts.brief {
				s.MaxEffort = r.steps / 4
			}
			s.Within(r.steps, func() {
				t.prepare(s, lemmas, true, r.style)
				if r.depth > 0 || r.explore {
					s.LearnBasicLaws()
				}
			})
		}
		if r.explore {
			s.Explore(r.steps)
		}
		if l := s.ProveWithin(t.claim, t.vars, r.depth, r.steps); l != nil {
			return t.assemble(s, l)
		}
		before := len(proven)
		for claim := range s.Proven {
			proven[claim] = true
		}
		if idle++; len(proven) > before {
			idle = 0
		}
	}
	return nil
}

// prepare tells a session what is known before the search starts.
func (t *trial) prepare(s *induct.Session, lemmas []proof.Property, steered bool, how style) {
	if steered {
		t.steer(s, lemmas)
	}
	if how != bare {
		t.keepFolded(s, how)
	}
	t.learnMeasures(s, lemmas)
	s.LearnDefinedness()
	if how != bare {
		t.learn(s, lemmas)
	}
}
