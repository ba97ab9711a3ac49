package store

import (
	"cmp"

	"oath/policy/principal"
	"oath/store/internal/defs"
	"oath/store/ledger"
)

// move is what an envelope states: that a name goes to artifact, from parent at revision.
type move struct {
	name, artifact string
	revision       uint64
	parent         string
}

// envelopes indexes the envelopes of one request by the move that each states. Each is also indexed
// under a move that has only its name, so that one which states the wrong move can be found.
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

// forText returns the envelope that moves text's name from its present version to text. If the request
// has envelopes for the name but not that one, it returns any of them, so that the ledger refuses it
// and says why. It returns nil if the request has none for the name.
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
