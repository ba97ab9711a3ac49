package ledger

// A proof from an entry of version 1 is obsolete if it left nonlinear arithmetic to the solver, or
// cites a proof that did. Old records still say "proven". So every read corrects the record, and the
// next entry about the object stores the correction.
//
// Version 2 stores its proofs under another file name, so the old files never change. An obsolete
// proof therefore stays obsolete even if the lemma that it cites is proven again. It must, because no
// audit has replayed it.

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

// Under returns s as an entry of the given version sees it. For version 1, obsolete proofs still count.
func (s State) Under(schema int) State {
	s.version1 = schema == 1
	return s
}

// withProofCache returns s with a cache of which old proofs are obsolete.
func (s State) withProofCache() State {
	if s.old == nil {
		s.old = new(oldProofs)
	}
	return s
}

// dropObsolete marks the properties in a record whose proofs are obsolete as not proven.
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

// isObsolete reports whether a proof of version 1 is obsolete. data is the proof, or nil to read it,
// and begun detects cycles. A proof also counts as obsolete if one that it cites is missing, is
// unreadable or cites itself. An audit reports those as faults.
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
