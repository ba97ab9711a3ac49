package store

// Bundles, the standard library and migrated stores bring proofs with them. This file replays each
// with the checker, and records only those that hold.

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"oath/store/internal/parallel"
	"oath/store/internal/verify/proof"
	"oath/store/internal/verify/smt"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// newProofs returns the offered proofs that the store lacks, and that are about a candidate or a
// stored function. It also returns the records of those stored functions.
func (p *pipeline) newProofs(offered []ledger.Evidence) (wanted []ledger.Evidence, stored map[core.Hash]*ledger.Object, err error) {
	stored = map[core.Hash]*ledger.Object{}
	for _, evidence := range offered {
		record, err := p.view.state.Object(evidence.Hash)
		known, knownErr := p.view.state.Proof(evidence.Hash, evidence.Prop)
		if err := errors.Join(err, knownErr); err != nil {
			return nil, nil, err
		}
		_, submitted := p.named[evidence.Hash]
		if record != nil && record.Verdicts != nil {
			stored[evidence.Hash] = record
		} else if !submitted {
			continue
		}
		if evidence.Proof != nil && known == nil {
			wanted = append(wanted, evidence)
		}
	}
	return wanted, stored, nil
}

// replayOffered checks the offered proofs, and keeps those that hold. One that fails, or that cannot
// be checked because there is no solver, is dropped without an error: its property stays tested.
func (p *pipeline) replayOffered(ctx context.Context, offered []ledger.Evidence) error {
	wanted, stored, err := p.newProofs(offered)
	if err != nil {
		return err
	}
	lib := p.view.state.Library()
	if err := lib.Offer(wanted); err != nil {
		return err
	}
	replay := p.session.store.engine.Replayer(lib)
	if p.ofLibrary {
		replay = p.session.store.engine.LibraryReplayer(lib)
	}
	err = parallel.Each(ctx, wanted, func(ctx context.Context, i int, evidence ledger.Evidence) (err error) {
		wanted[i].Proof, err = replay(ctx, evidence)
		if errors.Is(err, proof.ErrInvalid) || errors.Is(err, proof.ErrObsolete) || errors.Is(err, smt.ErrNoSolver) {
			return nil
		}
		return err
	})
	if err != nil {
		return err
	}
	return p.addProofs(ctx, slices.DeleteFunc(wanted, func(e ledger.Evidence) bool { return e.Proof == nil }), stored)
}

// replayOfferedAndReport is replayOffered for a request that returns reports. Some proofs are
// journaled after their function, so it delays that function's report until they are.
func (p *pipeline) replayOfferedAndReport(ctx context.Context, offered []ledger.Evidence) error {
	err := p.replayOffered(ctx, offered)
	p.placeLateProofs()
	return err
}

// addProofs attaches proofs that the checker has accepted to the entries that will be written.
func (p *pipeline) addProofs(ctx context.Context, checked []ledger.Evidence, stored map[core.Hash]*ledger.Object) (err error) {
	proofs := map[core.Hash]map[int][]byte{}
	for _, evidence := range checked {
		if proofs[evidence.Hash] == nil {
			proofs[evidence.Hash] = map[int][]byte{}
		}
		proofs[evidence.Hash][evidence.Prop] = append(evidence.Proof.Clone(), '\n')
	}
	for h := range proofs {
		if record := stored[h]; record != nil {
			if record.Verdicts, err = p.session.store.upToDate(ctx, h, record.Verdicts); err != nil {
				return err
			}
		}
	}
	late, err := p.splitLateProofs(checked, proofs, stored)
	p.attachProofs(proofs, stored)
	p.candidates = append(p.candidates, late...)
	return err
}

// splitLateProofs removes from proofs each one that cannot be journaled with its function, because it
// cites a proof that is journaled later. That happens with lemmas, since a lemma is stored after the
// function that it is about. It returns a separate entry for each such proof, ordered so that every
// proof follows those that it cites.
func (p *pipeline) splitLateProofs(all []ledger.Evidence, proofs map[core.Hash]map[int][]byte, stored map[core.Hash]*ledger.Object) (late []*candidate, err error) {
	isLate, turn := map[proof.Property]bool{}, map[core.Hash]uint64{}
	for i, c := range slices.Backward(p.candidates) {
		if c.Text != nil {
			turn[c.Hash] = p.view.Checkpoint().Seq + uint64(i) + 1
		}
	}
	for h, record := range stored {
		turn[h] = record.Seq
	}
	var visit func(proof.Property) bool
	visit = func(of proof.Property) bool {
		encoded := proofs[of.Hash][of.Index]
		if is, seen := isLate[of]; seen || encoded == nil {
			return is
		}
		isLate[of] = false
		decoded, decodeErr := ledger.DecodeProof(encoded)
		if decodeErr != nil {
			err = decodeErr
			return false
		}
		for _, cited := range decoded.Cited() {
			isLate[of] = visit(cited) || isLate[of] || proofs[cited.Hash][cited.Index] != nil && turn[cited.Hash] > turn[of.Hash]
		}
		if isLate[of] {
			event := &ledger.Event{Proofs: map[int][]byte{of.Index: encoded},
				Entry: ledger.Entry{Kind: ledger.KindVerdict, Name: p.named[of.Hash].Name, Object: of.Hash, Note: "A proof that came with its lemmas."}}
			if record := stored[of.Hash]; record != nil {
				event.Name, event.Verdicts = record.Name, record.Verdicts
			}
			late = append(late, &candidate{other: event})
			delete(proofs[of.Hash], of.Index)
		}
		return isLate[of]
	}
	for _, evidence := range all {
		visit(proof.Property{Hash: evidence.Hash, Index: evidence.Prop})
	}
	return late, err
}

// attachProofs gives each candidate its proofs. Proofs about functions that are already stored get
// entries of their own. Those go first, oldest function first, because the others may cite them.
func (p *pipeline) attachProofs(proofs map[core.Hash]map[int][]byte, stored map[core.Hash]*ledger.Object) {
	for _, c := range p.candidates {
		if c.Text != nil {
			c.proofs = proofs[c.Hash]
		}
	}
	var lemmas []*candidate
	for _, h := range slices.SortedFunc(maps.Keys(stored), func(a, b core.Hash) int { return cmp.Compare(stored[a].Seq, stored[b].Seq) }) {
		if len(proofs[h]) > 0 {
			lemmas = append(lemmas, &candidate{other: &ledger.Event{Verdicts: stored[h].Verdicts, Proofs: proofs[h],
				Entry: ledger.Entry{Kind: ledger.KindVerdict, Name: stored[h].Name, Object: h, Note: "Proofs that came with other definitions."}}})
		}
	}
	p.candidates = append(lemmas, p.candidates...)
}
