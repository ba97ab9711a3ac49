package analysis

import (
	"cmp"
	"context"
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"oath/store/internal/defs"
	"oath/store/internal/verify/proof"
	"oath/store/internal/verify/proptest"
	"oath/store/internal/verify/search"
	"oath/store/lang/core"
	"oath/store/ledger"
)

func (e *Engine) prover(label core.Labeler) *search.Prover {
	return search.NewProver(e.defs, e.program, e.solver, label)
}

// Search runs the prover on the properties of targets and of what they depend on,
// and hands found each result with its evidence. An error of found does not stop it.
func (e *Engine) Search(ctx context.Context, label core.Labeler, lib ledger.Library, targets []core.Hash, opts search.Options,
	found func(search.Result, ledger.Evidence) error) error {
	var failures error
	err := e.prover(label).Prove(ctx, lib, targets, opts, func(result search.Result) {
		evidence, err := e.evidenceOf(result)
		if err == nil {
			err = found(result, evidence)
		}
		failures = errors.Join(failures, err)
	})
	return errors.Join(err, failures)
}

// Checker returns a new proof checker. It remembers the proofs that it accepts.
func (e *Engine) Checker() *proof.Checker { return proof.NewChecker(e.defs, e.solver) }

// evidenceOf returns what lets anyone check a result. For a property that is
// unproven, it has neither a proof nor an input.
func (e *Engine) evidenceOf(result search.Result) (evidence ledger.Evidence, err error) {
	evidence = ledger.Evidence{Hash: result.Hash, Prop: result.Prop}
	switch result.Outcome {
	case search.Proven:
		evidence.Proof, err = ledger.EncodeProof(result.Proof)
	case search.Falsified:
		f, err := core.Load[*core.Func](e.defs, result.Hash)
		if err != nil {
			return evidence, err
		}
		evidence.Input = new(encodeInput(f.Props[result.Prop].Binders, result.Args))
	}
	return evidence, err
}

// Replayer returns a function that checks lib's proof of a property, and returns the proof in its
// stored form. It uses a new checker. One that had cached the proof from another request would not
// check that the lemmas which it cites are in lib.
func (e *Engine) Replayer(lib ledger.Library) func(context.Context, ledger.Evidence) (jsontext.Value, error) {
	return replayer(e.Checker(), lib)
}

// LibraryReplayer is a faster Replayer for the proofs that come with the standard library.
func (e *Engine) LibraryReplayer(lib ledger.Library) func(context.Context, ledger.Evidence) (jsontext.Value, error) {
	checker := e.Checker()
	checker.Hurried = true
	return replayer(checker, lib)
}

func replayer(checker *proof.Checker, lib ledger.Library) func(context.Context, ledger.Evidence) (jsontext.Value, error) {
	return func(ctx context.Context, of ledger.Evidence) (jsontext.Value, error) {
		p, err := lib.Proof(of.Hash, of.Prop)
		if p == nil {
			return nil, cmp.Or(err, proof.ErrInvalid)
		}
		if err := checker.Check(ctx, lib, of.Hash, of.Prop, p); err != nil {
			return nil, err
		}
		// The checker has only today's rules, so an older proof that it accepts is one of today's.
		current := *p
		current.Version = proof.Version
		return ledger.EncodeProof(&current)
	}
}

// ErrNoCounterexample says that a property does not fail at an input said to refute it.
var ErrNoCounterexample = errors.New("the property does not fail at the given counterexample")

// Refute runs a property on a claimed counterexample.
func (e *Engine) Refute(ctx context.Context, in *defs.Reader, text *defs.Text, prop int, input [][]byte) (ledger.PropVerdict, error) {
	args, err := decodeInput(in, input)
	if err != nil {
		return ledger.PropVerdict{}, errors.Join(ErrNoCounterexample, err)
	}
	result, err := proptest.Describe(ctx, e.program, text.Func(), prop, args, in.Labeler(text.Source.Pins))
	if ctx.Err() != nil {
		return ledger.PropVerdict{}, ctx.Err()
	}
	if err != nil || result.Outcome != proptest.Falsified {
		return ledger.PropVerdict{}, errors.Join(ErrNoCounterexample, err)
	}
	verdict := propVerdict(result)
	verdict.Input = &input
	return verdict, nil
}

// Collect is Search that returns the proofs and counterexamples. heard, if not nil, is called with each result.
func (e *Engine) Collect(ctx context.Context, in *defs.Reader, lib ledger.Library, targets []core.Hash, opts search.Options, heard func(search.Result)) (found []ledger.Evidence, err error) {
	err = e.Search(ctx, in.Labeler(nil), lib, targets, opts, func(result search.Result, evidence ledger.Evidence) error {
		if result.Outcome != search.Unproven {
			found = append(found, evidence)
		}
		if heard != nil {
			heard(result)
		}
		return nil
	})
	return found, err
}
