package ledger

import (
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"oath/store/internal/verify/proof"
	"oath/store/lang/core"
)

// Evidence is a proof of one property, or a counterexample to it. Either can be checked, so it may
// come from anyone.
type Evidence struct {
	Hash  core.Hash      `json:"hash"`
	Prop  int            `json:"prop"`
	Proof jsontext.Value `json:"proof,omitzero"`
	// Input has the canonical bytes of a constant for each of the property's variables.
	Input *[][]byte `json:"input,omitzero"`
}

// Cited returns the functions whose properties its proof cites, if it has one that can be read.
func (e Evidence) Cited() (functions []core.Hash) {
	if p, err := DecodeProof(e.Proof); err == nil {
		for _, cited := range p.Cited() {
			functions = append(functions, cited.Hash)
		}
	}
	return functions
}

// EncodeProof writes a proof in its one encoding.
func EncodeProof(p *proof.Proof) (jsontext.Value, error) {
	return json.Marshal(p, json.Deterministic(true))
}

// DecodeProof reads a proof as it is stored. Its error is a proof.ErrInvalid.
func DecodeProof(data []byte) (*proof.Proof, error) {
	p := new(proof.Proof)
	if err := json.Unmarshal(data, p, json.RejectUnknownMembers(true)); err != nil {
		return nil, fmt.Errorf("%w: %w", proof.ErrInvalid, err)
	}
	return p, nil
}

// Proof returns the stored proof of a property, or nil if there is none that counts.
func (s State) Proof(h core.Hash, prop int) ([]byte, error) {
	if !s.version1 {
		if data, err := s.file(proofPath(h, prop)); data != nil || err != nil {
			return data, err
		}
	}
	return s.oldProof(proof.Property{Hash: h, Index: prop})
}

// Proofs returns the journal's proofs of a function's properties.
func (s State) Proofs(h core.Hash, def core.Def) (all []Evidence, err error) {
	f, isFunc := def.(*core.Func)
	if !isFunc {
		return nil, nil
	}
	for prop := range f.Props {
		data, err := s.Proof(h, prop)
		if err != nil {
			return nil, err
		}
		if data != nil {
			all = append(all, Evidence{Hash: h, Prop: prop, Proof: data})
		}
	}
	return all, nil
}

// Library is a proof.Library of the journal's proofs, and of others that have been offered to it.
type Library struct {
	state  State
	others proof.Memory
}

// Library returns the proofs of this state, to which others can be offered.
func (s State) Library() Library { return Library{s, proof.Memory{}} }

// Proof implements proof.Library.
func (l Library) Proof(h core.Hash, prop int) (*proof.Proof, error) {
	data, err := l.state.Proof(h, prop)
	if data == nil {
		other, _ := l.others.Proof(h, prop)
		return other, err
	}
	return DecodeProof(data)
}

// Withdraw takes back a proof that was offered.
func (l Library) Withdraw(of Evidence) {
	delete(l.others, proof.Property{Hash: of.Hash, Index: of.Prop})
}

// Offer adds the proofs among some evidence, which is not checked here.
func (l Library) Offer(all []Evidence) error {
	for _, evidence := range all {
		if evidence.Proof == nil {
			continue
		}
		p, err := DecodeProof(evidence.Proof)
		if err != nil {
			return err
		}
		l.others[proof.Property{Hash: evidence.Hash, Index: evidence.Prop}] = p
	}
	return nil
}
