package store

import (
	"cmp"

	"oath/policy/principal"
	"oath/store/internal/defs"
	"oath/store/ledger"
)

// move is what an envelope states of a name.
type move struct {
	name, artifact string
	revision       uint64
	parent         string
}

// envelopes are those of one request, by the move that each states. Under a move
// that has only a name is one for that name, whatever it states.
type envelopes map[move]*principal.Signed

func indexEnvelopes(all []principal.Signed) (envelopes, error) {
	index := envelopes{}
	for i := range all {
		e, err := principal.ParseEnvelope(all[i].Octets)
		if err != nil {
			return nil, err
		}
		index[move{e.Name, e.Artifact, e.ParentRev, e.Parent}], index[move{name: e.Name}] = &all[i], &all[i]
	}
	return index, nil
}

// forText returns the envelope that moves text's name to it from where the name
// stands. Failing that it returns any for the name, so that the ledger refuses
// it and says why, or nil if there is none.
func (index envelopes) forText(state ledger.State, text *defs.Text) (*principal.Signed, error) {
	other := index[move{name: text.Naming.Name}]
	if other == nil {
		return nil, nil
	}
	name, err := state.Name(text.Naming.Name)
	if err != nil {
		return nil, err
	}
	head := headOf(name)
	return cmp.Or(index[move{name.Name, text.Hash.String(), head.ParentRev, head.Parent}], other), nil
}
