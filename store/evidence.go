package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"oath/store/lang/check"
	"oath/store/lang/core"
	"oath/store/ledger"
	"oath/store/verify/proof"
	"oath/store/verify/proptest"
	"oath/store/verify/search"
)

// Evidence settles one property, by a proof or by a counterexample. Either can
// be checked, so it may come from anyone.
type Evidence struct {
	Hash  core.Hash      `json:"hash"`
	Prop  int            `json:"prop"`
	Proof jsontext.Value `json:"proof,omitzero"`
	// Input has the canonical bytes of a constant for each of the property's variables.
	Input *[][]byte `json:"input,omitzero"`
}

func evidenceOf(src core.Source, result search.Result) (evidence Evidence, err error) {
	evidence = Evidence{Hash: result.Hash, Prop: result.Prop}
	switch result.Outcome {
	case search.Proven:
		evidence.Proof, err = encodeProof(result.Proof)
	case search.Falsified:
		f, err := core.Load[*core.Func](src, result.Hash)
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

func encodeProof(p *proof.Proof) (jsontext.Value, error) {
	return json.Marshal(p, json.Deterministic(true))
}

// library serves the journal's proofs, and others that are not in it yet.
type library struct {
	state  ledger.State
	others proof.Memory
}

func (v *View) library() library { return library{v.state, proof.Memory{}} }

// Proof implements proof.Library.
func (l library) Proof(h core.Hash, prop int) (*proof.Proof, error) {
	data, err := l.state.Proof(h, prop)
	if data == nil {
		other, _ := l.others.Proof(h, prop)
		return other, err
	}
	return ledger.DecodeProof(data)
}

// offer adds the proofs among some evidence, which is not checked here.
func (l library) offer(all []Evidence) error {
	for _, evidence := range all {
		if evidence.Proof == nil {
			continue
		}
		p, err := ledger.DecodeProof(evidence.Proof)
		if err != nil {
			return err
		}
		l.others[proof.Property{Hash: evidence.Hash, Index: evidence.Prop}] = p
	}
	return nil
}

// replayer returns a function that checks the proof that lib has of a property,
// and returns it as it is stored. Its checker is new: one that remembered a proof
// from another request would not look at the lemmas that it cites now.
func (s *Store) replayer(lib library) func(context.Context, Evidence) (jsontext.Value, error) {
	checker := proof.NewChecker(s.defs, s.solver)
	return func(ctx context.Context, of Evidence) (jsontext.Value, error) {
		p, err := lib.Proof(of.Hash, of.Prop)
		if p == nil {
			return nil, cmp.Or(err, proof.ErrInvalid)
		}
		if err := checker.Check(ctx, lib, of.Hash, of.Prop, p); err != nil {
			return nil, err
		}
		return encodeProof(p)
	}
}

// errNoCounterexample says that a property does not fail at an input said to refute it.
var errNoCounterexample = errors.New("the property does not fail at the given counterexample")

// refute runs a property on a claimed counterexample.
func (v *View) refute(ctx context.Context, text *readable, prop int, input [][]byte) (ledger.PropVerdict, error) {
	args := make([]core.Term, len(input))
	for i, encoded := range input {
		def, err := core.Decode(encoded)
		if err == nil {
			err = check.Def(v, def)
		}
		constant, isFunc := def.(*core.Func)
		if err != nil || !isFunc {
			return ledger.PropVerdict{}, errors.Join(errNoCounterexample, err)
		}
		args[i] = constant.Body
	}
	result, err := proptest.Describe(ctx, v.store.program, text.fn(), prop, args, v.labeler(text.source.Pins))
	if ctx.Err() != nil {
		return ledger.PropVerdict{}, ctx.Err()
	}
	if err != nil || result.Outcome != proptest.Falsified {
		return ledger.PropVerdict{}, errors.Join(errNoCounterexample, err)
	}
	verdict := propVerdict(result)
	verdict.Input = &input
	return verdict, nil
}

// storedProofs returns the journal's proofs of a function's properties.
func (v *View) storedProofs(h core.Hash, def core.Def) (all []Evidence, err error) {
	f, isFunc := def.(*core.Func)
	if !isFunc {
		return nil, nil
	}
	for prop := range f.Props {
		data, err := v.state.Proof(h, prop)
		if err != nil {
			return nil, err
		}
		if data != nil {
			all = append(all, Evidence{Hash: h, Prop: prop, Proof: data})
		}
	}
	return all, nil
}

// accept checks evidence from outside and records it. One false piece refuses it all.
func (s *Session) accept(ctx context.Context, all []Evidence) error {
	view, err := s.View()
	if err != nil {
		return err
	}
	lib, book := view.library(), view.newNotebook()
	if err := lib.offer(all); err != nil {
		return err
	}
	replay := s.store.replayer(lib)
	for _, evidence := range all {
		if evidence.Proof != nil {
			evidence.Proof, err = replay(ctx, evidence)
		}
		if err == nil {
			err = book.note(ctx, evidence, "", nil)
		}
		if err != nil {
			return fmt.Errorf("the evidence on property %d of %s is refused: %w", evidence.Prop, evidence.Hash.Short(), err)
		}
	}
	return s.record(ctx, book.takeLessons())
}
