package search

import (
	"context"
	"errors"
	"math"
	"time"

	"oath/store/verify/logic"
	"oath/store/verify/proof"
	"oath/store/verify/search/guess"
	"oath/store/verify/search/induct"
	"oath/store/verify/search/rewrite"
	"oath/store/verify/smt"
)

// stepsPerRound is about a second of work.
const stepsPerRound = 4_000_000

var errTimeUp = errors.New("the time for the search ran out")

// trial is one try at one property, in a theory of its own.
type trial struct {
	*run
	*job
	*induct.Session
	guesser *guess.Guesser
	claim   *logic.Term
	vars    []*logic.Term
}

// try returns an error only if the run cannot go on.
func (r *run) try(ctx context.Context, j *job, lemmas []proof.Property, p pace, allowed time.Duration) (Result, error) {
	result := Result{Hash: j.Hash, Prop: j.Index}
	timed, cancel := context.WithTimeout(ctx, allowed)
	defer cancel()
	t := &trial{run: r, job: j}
	err := logic.Try(func() {
		t.start(timed)
		if !r.opts.NoTesting && len(j.tried) == 1 {
			result.Args = t.testInputs(timed)
		}
		if result.Args == nil {
			result.Proof = t.search(timed, lemmas, p)
		}
		if result.Args == nil && result.Proof == nil && !r.opts.NoTesting && p == quick {
			result.Args = t.solveInputs(timed)
		}
	})
	if result.Proof != nil {
		err = r.checker.Check(ctx, r, j.Hash, j.Index, result.Proof)
	}
	switch {
	case err == nil && result.Proof != nil:
		result.Outcome = Proven
	case result.Args != nil:
		result.Outcome = Falsified
	case ctx.Err() != nil:
		return result, ctx.Err()
	case errors.Is(err, proof.ErrInvalid) || errors.Is(err, logic.ErrUnsupported) || t.Session == nil && errors.Is(err, logic.ErrLimit):
		result.Proof, result.Stuck = nil, err.Error()
	case err != nil && timed.Err() == nil && !errors.Is(err, logic.ErrLimit) && !errors.Is(err, smt.ErrMemory):
		return result, err
	case t.Session != nil && t.Stuck != nil:
		result.Stuck = t.show(t.Stuck)
	case j.stuck == "":
		result.Stuck = "the search used up its allowance before it reached a subgoal"
	}
	return result, nil
}

func (t *trial) start(ctx context.Context) {
	th := t.checker.NewTheory(ctx, math.MaxInt)
	t.claim, t.vars = th.Property(t.Hash, t.Index)
	t.guesser = guess.New(rewrite.NewRules(th, proof.Fuel/10), t.claim)
	t.guesser.Credulous = t.opts.NoTesting
	t.Session = induct.NewSession(ctx, t.pool, t.guesser)
}

// search deepens until it finds a proof. In a thorough search two sessions that
// guess in different orders take turns, so that a lemma which leads one astray
// does not spoil the other.
func (t *trial) search(ctx context.Context, lemmas []proof.Property, p pace) *proof.Proof {
	sessions := []*induct.Session{t.Session}
	if p == thorough {
		narrow := induct.NewSession(ctx, t.pool, t.guesser)
		narrow.Narrow, sessions = true, []*induct.Session{narrow, t.Session}
	}
	for depth := p.shallowest; depth <= p.deepest; depth++ {
		for _, s := range sessions {
			if depth == p.shallowest {
				t.learn(s, lemmas)
			}
			if depth == thorough.shallowest && !s.Narrow {
				s.Explore(stepsPerRound)
			}
			if l := s.Pursue(t.claim, t.vars, depth, stepsPerRound*(1+depth*depth/2+min(depth, 1))); l != nil {
				return s.Assemble(l)
			}
		}
	}
	return nil
}

// learn takes in the lemmas that speak of functions in the claim. It also tries
// to show that those functions are always defined, which most are.
func (t *trial) learn(s *induct.Session, lemmas []proof.Property) {
	relevant := map[*logic.Func]bool{}
	for _, f := range t.guesser.Bottom() {
		relevant[f] = true
		vars := t.Vars(f.Params)
		if defined := t.Defined(f, vars...); defined != t.True {
			s.Offer(defined, vars)
		}
	}
	for _, cited := range lemmas {
		t.Tolerate(func() {
			claim, vars := t.Theory.Property(cited.Hash, cited.Index)
			if rewrite.Has(func(call *logic.Term) bool { return relevant[call.Func] }, claim) {
				s.Learn(&rewrite.Lemma{Claim: claim, Vars: vars, Cites: &cited})
			}
		})
	}
}
