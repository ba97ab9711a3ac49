// Package search looks for proofs and counterexamples.
//
// It may use any heuristic, since it only proposes: a property is reported
// proven once package proof has accepted the proof, and falsified once the
// evaluator has failed on the counterexample.
//
// This package schedules the work. The search for one proof is in induct, which
// simplifies with rewrite, and gets lemmas from conjecture, tested by sample.
package search

import (
	"context"
	"errors"
	"time"

	"oath/store/internal/eval"
	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/proof"
	"oath/store/internal/verify/smt"
	"oath/store/lang/core"
	"oath/store/lang/prelude"
)

// DefaultTimeout is the ceiling on the time for one property, unless Options gives
// another. The work that it allows ends far sooner, so that a busy machine gets through it too.
const DefaultTimeout = slack * usualWork

const (
	usualWork      = 10 * time.Second // on an idle core
	slack          = 6
	stepsPerSecond = 4_000_000
)

// work returns the steps for one property. A timeout that is too short for the usual
// work cuts it, and one that is longer than the default buys more.
func (o Options) work() int {
	return int(min(o.Timeout, max(usualWork, o.Timeout/slack)).Seconds() * stepsPerSecond)
}

// BriefTimeout is the longest at which Equivalent makes only a brief attempt.
const BriefTimeout = time.Second

var errTimeUp = errors.New("the time for the search ran out")

// Outcome is what became of one property.
type Outcome uint8

// The outcomes.
const (
	Unproven Outcome = iota
	Proven
	Falsified
)

func (o Outcome) String() string { return [...]string{"unproven", "proven", "falsified"}[o] }

// Options bound a search.
type Options struct {
	Timeout time.Duration // for each property; zero means DefaultTimeout
	// ParamNames, if not nil, gives the names of a property's variables, for Result.Stuck.
	ParamNames func(h core.Hash, prop int) []string
	// Labels, if not nil, gives the names in which a function's subgoals are written.
	Labels func(h core.Hash) core.Labeler
	// Lemmas gives the standalone lemmas for a function's proofs, to one goroutine
	// at a time. If it is nil, they are those among the targets.
	Lemmas func(h core.Hash) (Lemmas, error)
	// Library, if not nil, stands for prelude.Functions while the library's proofs are made.
	Library map[core.Hash]prelude.Function
	// NoTesting stops the search from trying anything on sample values, so that
	// only the logic stands between a false claim and a proof. It is for tests.
	NoTesting bool

	brief bool // only the first few hundredths of a second of work
}

// Subgoal is the name of the lemma in Result.Stuck.
const Subgoal = "subgoal"

// Result is the outcome for one property.
type Result struct {
	Hash    core.Hash
	Prop    int
	Outcome Outcome
	Proof   *proof.Proof // if Proven; the checker has accepted it
	Args    []core.Term  // if Falsified; the evaluator has confirmed it
	Stuck   string       // if Unproven: the subgoal where the search ended as a lemma called Subgoal, or ""
	Reason  string       // if Unproven: why the search could not go on, or ""
}

// Prover searches. It is safe for concurrent use.
type Prover struct {
	src     core.Source
	program *eval.Program
	pool    *smt.Pool
	label   core.Labeler
	checker *proof.Checker
}

// NewProver returns a prover for the definitions in src, which program runs.
// The label may be nil.
func NewProver(src core.Source, program *eval.Program, pool *smt.Pool, label core.Labeler) *Prover {
	if label == nil {
		label = func(core.Hash) core.Label { return core.Label{} }
	}
	return &Prover{src, program, pool, label, proof.NewChecker(src, pool)}
}

// Prove tries every property of the targets that lib has no proof of, on all
// cores. Where that is not quickly done, it first tries the properties of what
// they depend on, to use as lemmas.
//
// It calls report, from one goroutine at a time, once for each property of the targets, and for each
// other that it proves or falsifies. It also reports the unproven lemmas of a target that stays unproven.
// A proof cites only those in lib and those reported before it. If it returns an error, all that was
// reported still stands.
func (p *Prover) Prove(ctx context.Context, lib proof.Library, targets []core.Hash, opts Options, report func(Result)) error {
	if opts.Timeout <= 0 {
		opts.Timeout = DefaultTimeout
	}
	if opts.Lemmas == nil {
		var err error
		if opts.Lemmas, err = among(p.src, targets); err != nil {
			return err
		}
	}
	return newRun(p, lib, opts, report).all(ctx, targets)
}

// ProveFunc tries every property of f, which need not be in the source. It
// returns their results in order. The proofs may cite proofs that it found on
// the way and did not keep.
func (p *Prover) ProveFunc(ctx context.Context, lib proof.Library, f *core.Func, opts Options) ([]Result, error) {
	src, h := logic.With(p.src, f)
	results := make([]Result, len(f.Props))
	for i := range results {
		recorded, err := lib.Proof(h, i)
		if err != nil {
			return nil, err
		}
		if results[i] = (Result{Hash: h, Prop: i, Proof: recorded}); recorded != nil {
			results[i].Outcome = Proven
		}
	}
	err := NewProver(src, p.program, p.pool, p.label).Prove(ctx, lib, []core.Hash{h}, opts, func(r Result) {
		if r.Hash == h {
			results[r.Prop] = r
		}
	})
	return results, err
}
