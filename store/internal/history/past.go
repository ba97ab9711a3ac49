package history

import (
	"fmt"

	"oath/store/ledger"
)

// Restored returns the binding that a put brings back, or nil if it is no revert.
func (s Snapshot) Restored(put *ledger.Entry) (*ledger.Binding, error) {
	if put.Restores == 0 {
		return nil, nil
	}
	past, err := s.At(put.Restores)
	if err != nil {
		return nil, err
	} else if !past.Binds() || past.Name != put.Name {
		return nil, fmt.Errorf("entry %d did not bind %s", put.Restores, put.Name)
	}
	name, err := past.After.Name(past.Name)
	if err != nil {
		return nil, err
	}
	return name.Binding, nil
}

// Before returns the state that an entry was decided on.
func (step *Step) Before() (Snapshot, error) {
	parent, err := step.After.commit.Parent()
	if err != nil {
		return Snapshot{}, err
	}
	return Of(parent), nil
}

// SignedCommit returns the git commit of the entry seq.
func (s Snapshot) SignedCommit(seq uint64) ([]byte, error) {
	past, err := s.At(seq)
	if err != nil {
		return nil, err
	}
	return past.After.commit.SignedCommit()
}

// Together returns the moves that await approval as one, given the first. They
// were written in one batch, with only evidence and the outcomes of proofs between them.
func (s Snapshot) Together(first uint64) (moves []*Step, err error) {
	for step, err := range s.Since(first - 1) {
		if err != nil {
			return nil, err
		} else if step.Together == first && step.Kind != ledger.KindBind {
			moves = append(moves, step)
		} else if step.Together != first && step.Kind != ledger.KindEqual && step.Kind != ledger.KindVerdict {
			break
		}
	}
	return moves, nil
}
