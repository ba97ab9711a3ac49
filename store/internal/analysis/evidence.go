package analysis

import (
	"cmp"
	"context"
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"oath/store/internal/defs"
	"oath/store/lang/check"
	"oath/store/lang/core"
	"oath/store/ledger"
	"oath/store/verify/proof"
	"oath/store/verify/proptest"
	"oath/store/verify/search"
)

// Prover returns a prover that words its results with label.
func (e *Engine) Prover(label core.Labeler) *search.Prover {
	return search.NewProver(e.defs, e.program, e.solver, label)
}

// Checker returns a new proof checker. It remembers the proofs that it accepts.
func (e *Engine) Checker() *proof.Checker { return proof.NewChecker(e.defs, e.solver) }

// EvidenceOf returns what lets anyone check a result. For a property that is
// unproven, it has neither a proof nor an input.
func (e *Engine) EvidenceOf(result search.Result) (evidence ledger.Evidence, err error) {
	evidence = ledger.Evidence{Hash: result.Hash, Prop: result.Prop}
	switch result.Outcome {
	case search.Proven:
		evidence.Proof, err = ledger.EncodeProof(result.Proof)
	case search.Falsified:
		f, err := core.Load[*core.Func](e.defs, result.Hash)
		if err != nil {
			return evidence, err
		}
		input := make([][]byte, len(result.Args))
		for i, arg := range result.Args {
			input[i] = core.Encode(&core.Func{Type: f.Props[result.Prop].Binders[i], Body: arg})
		}
		evidence.Input = &input
	}
	return evidence, err
}

// Replayer returns a function that checks the proof that lib has of a property,
// and returns it as it is stored. Its checker is new: one that remembered a proof
// from another request would not look at the lemmas that it cites now.
func (e *Engine) Replayer(lib ledger.Library) func(context.Context, ledger.Evidence) (jsontext.Value, error) {
	checker := e.Checker()
	return func(ctx context.Context, of ledger.Evidence) (jsontext.Value, error) {
		p, err := lib.Proof(of.Hash, of.Prop)
		if p == nil {
			return nil, cmp.Or(err, proof.ErrInvalid)
		}
		if err := checker.Check(ctx, lib, of.Hash, of.Prop, p); err != nil {
			return nil, err
		}
		return ledger.EncodeProof(p)
	}
}

// ErrNoCounterexample says that a property does not fail at an input said to refute it.
var ErrNoCounterexample = errors.New("the property does not fail at the given counterexample")

// Refute runs a property on a claimed counterexample.
func (e *Engine) Refute(ctx context.Context, in *defs.Reader, text *defs.Text, prop int, input [][]byte) (ledger.PropVerdict, error) {
	args := make([]core.Term, len(input))
	for i, encoded := range input {
		def, err := core.Decode(encoded)
		if err == nil {
			err = check.Def(in, def)
		}
		constant, isFunc := def.(*core.Func)
		if err != nil || !isFunc {
			return ledger.PropVerdict{}, errors.Join(ErrNoCounterexample, err)
		}
		args[i] = constant.Body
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
