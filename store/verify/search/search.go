// Package search looks for proofs and counterexamples.
package search

import (
	"context"
	"time"

	"oath/store/lang/core"
	"oath/store/verify/proof"
	"oath/store/verify/smt"
)

// Outcome is what became of one property.
type Outcome uint8

// The outcomes.
const (
	Unproven Outcome = iota
	Proven
	Falsified
)

// Options bound a search.
type Options struct {
	Timeout time.Duration // for each property; zero means ten seconds
	// ParamNames, if not nil, gives the names of a property's variables, for Result.Stuck.
	ParamNames func(h core.Hash, prop int) []string
}

// Result is the outcome for one property.
type Result struct {
	Hash    core.Hash
	Prop    int
	Outcome Outcome
	Proof   *proof.Proof // if Proven; the checker has accepted it
	Args    []core.Term  // if Falsified; the evaluator has confirmed it
	Stuck   string       // if Unproven; where the search ended
}

// Prover searches. It is safe for concurrent use.
type Prover struct{}

// NewProver returns a prover for the definitions in src.
func NewProver(src core.Source, program any, pool *smt.Pool, label core.Labeler) *Prover {
	return &Prover{}
}

// Prove tries every property of the targets that lib has no proof of.
func (p *Prover) Prove(ctx context.Context, lib proof.Library, targets []core.Hash, opts Options, report func(Result)) error {
	return nil
}

// ProveFunc tries every property of f, which need not be in the source.
func (p *Prover) ProveFunc(ctx context.Context, lib proof.Library, f *core.Func, opts Options) ([]Result, error) {
	return make([]Result, len(f.Props)), nil
}

// Equivalent reports whether a and b are proven to agree on every input.
func (p *Prover) Equivalent(ctx context.Context, lib proof.Library, a, b *core.Func, timeout time.Duration) (bool, error) {
	return false, nil
}
