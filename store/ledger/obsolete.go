package ledger

// A proof from an entry of version 1 is obsolete if it left nonlinear arithmetic
// to the solver, or cites one that is obsolete. The record of that time still says
// "proven", so every read corrects it, and the next entry about the object writes
// the correction down.
//
// Version 2 stores its proofs under another name. The old files therefore never
// change, and a proof that is obsolete stays so even when its lemma is proven
// again. That matters, because no audit has replayed it.

import (
	"errors"
	"sync"

	"oath/store/internal/verify/proof"
	"oath/store/lang/core"
)

// AwaitsProof reports whether a property's proof is obsolete and nothing has settled it since.
func (v PropVerdict) AwaitsProof() bool { return v.Obsolete && v.Level() != Falsified }

// oldProofs remembers, for each proof.Property, whether its proof of version 1 is obsolete.
type oldProofs struct{ obsolete sync.Map }

// StateOf returns the state of a tree that does not change. It reads each old
// proof once, however many others cite it.
func StateOf(tree Tree) State { return State{Tree: tree, old: new(oldProofs)} }

// Under returns s as an entry of the given schema reads it. For version 1 that
// is with every proof that is recorded.
func (s State) Under(schema int) State {
	s.version1 = schema == 1
	return s
}

// withProofCache returns s with a place for what it finds out about old proofs.
func (s State) withProofCache() State {
	if s.old == nil {
		s.old = new(oldProofs)
	}
	return s
}

// dropObsolete corrects a record as it was read.
func (s State) dropObsolete(h core.Hash, record *Object) error {
	// Later analyses come only with entries of version 2, which have corrected the record.
	if s.version1 || record == nil || record.Verdicts == nil || record.Verdicts.Analyses > 1 {
		return nil
	}
	s = s.withProofCache()
	for i := range record.Verdicts.Props {
		prop := &record.Verdicts.Props[i]
		if !prop.Proven {
			continue
		}
		counting, err := s.Proof(h, i)
		if err != nil {
			return err
		}
		prop.Proven, prop.Obsolete = counting != nil, counting == nil
	}
	return nil
}

// oldProof returns the proof that an entry of version 1 stored, unless it is obsolete.
func (s State) oldProof(of proof.Property) ([]byte, error) {
	data, err := s.file(oldProofPath(of.Hash, of.Index))
	if data == nil || s.version1 {
		return data, err
	}
	if obsolete, err := s.withProofCache().isObsolete(of, data, map[proof.Property]bool{}); obsolete || err != nil {
		return nil, err
	}
	return data, nil
}

// isObsolete is given the proof's bytes if they are at hand, and the proofs that
// it has begun on. A proof that cannot be followed to its end, because one is
// missing, unreadable or its own lemma, does not count either. An audit reports it.
func (s State) isObsolete(of proof.Property, data []byte, begun map[proof.Property]bool) (obsolete bool, err error) {
	if known, ok := s.old.obsolete.Load(of); ok {
		return known.(bool), nil
	}
	if data == nil {
		if data, err = s.file(oldProofPath(of.Hash, of.Index)); err != nil {
			return false, err
		}
	}
	if begun[of] {
		return true, nil
	}
	begun[of] = true
	p, err := DecodeProof(data)
	obsolete = errors.Is(err, proof.ErrInvalid) || p.Obsolete()
	for i := 0; !obsolete && i < len(p.Lemmas); i++ {
		if cited := p.Lemmas[i].Cites; cited != nil {
			if obsolete, err = s.isObsolete(*cited, nil, begun); err != nil {
				return false, err
			}
		}
	}
	s.old.obsolete.Store(of, obsolete)
	return obsolete, nil
}
