package ledger

// This file records that two functions return the same on every input, so that a
// spec can mention one in place of the other and keep its meaning.

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"oath/store/lang/core"
	"oath/store/lang/syntax"
)

func equalPath(move syntax.Move, suffix string) string {
	return hexPath("equal", core.Hash(sha256.Sum256(slices.Concat(move.From[:], move.To[:]))).String(), suffix)
}

// AllEqual reports whether each move is recorded to be between equal functions.
func (s State) AllEqual(moves []syntax.Move) (bool, error) {
	for _, move := range moves {
		if seq, err := s.readSeq(equalPath(move, "")); seq == 0 {
			return false, err
		}
	}
	return true, nil
}

// EqualityClaim returns the constant whose one property says that two functions
// are equal, or nil if their types differ.
func EqualityClaim(move syntax.Move, from, to *core.Func) *core.Func {
	if from.TypeVars != to.TypeVars || !core.EqualTypes(from.Type, to.Type) {
		return nil
	}
	return core.Equality(from, to, move.From, move.To)
}

// equal records that Other and Object are equal: by the proof in the payload, or
// because their bodies differ only in functions that are equal.
func (t *transition) equal() error {
	t.Object, t.Other = t.event.Object, t.event.Other
	move := syntax.Move{From: t.Other, To: t.Object}
	fromDef, fromErr := t.state.Def(move.From)
	toDef, toErr := t.state.Def(move.To)
	from, _ := fromDef.(*core.Func)
	to, _ := toDef.(*core.Func)
	if from == nil || to == nil || EqualityClaim(move, from, to) == nil {
		return errors.Join(errors.New("only stored functions of one type can be equal"), fromErr, toErr)
	}
	if known, err := t.state.AllEqual([]syntax.Move{move}); known || err != nil {
		return errors.Join(errors.New("the two are already recorded as equal"), err)
	}
	if proof := t.event.Payload; proof != nil {
		if err := t.checkCitations(proof); err != nil {
			return fmt.Errorf("the proof that two versions of %s are equal: %w", t.Name, err)
		}
		t.write(equalPath(move, ".proof"), proof)
	} else {
		moves, alike := syntax.Moves(from.WithoutProps(), to.WithoutProps())
		if equal, err := t.state.AllEqual(moves); !alike || !equal {
			return errors.Join(errors.New("the two bodies differ, and there is no proof that they are equal"), err)
		}
	}
	return writeRecord(t, equalPath(move, ""), t.Seq)
}
