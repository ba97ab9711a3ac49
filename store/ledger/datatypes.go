package ledger

// A hash does not cover the names of datatypes and constructors, yet they change what source means. So
// since version 2 they are part of a binding, and this file compares them.

import (
	"oath/store/lang/core"
	"oath/store/lang/syntax"
)

// OldDatatypes returns the datatypes in the source that an entry of version 1 wrote. The records of
// that version do not list them, so the source has to be elaborated again.
type OldDatatypes func(seq uint64) (syntax.Datatypes, error)

// sameDatatypes reports whether the event has the recorded datatypes. If none are recorded, it reads
// those of the source in entry seq. Callers compare hashes too, so it only has to tell apart datatypes
// of one shape.
func (t *transition) sameDatatypes(recorded syntax.Datatypes, seq uint64) (_ bool, err error) {
	given := t.vocabulary().Datatypes
	if len(given) == 0 {
		return true, nil
	}
	if len(recorded) == 0 && t.event.OldDatatypes != nil {
		recorded, err = t.event.OldDatatypes(seq)
	}
	return given.Equal(recorded), err
}

// keepsDatatypes is sameDatatypes for what the name holds.
func (t *transition) keepsDatatypes() (bool, error) {
	held := t.name.Latest()
	if held == nil || len(t.vocabulary().Datatypes) == 0 {
		return true, nil
	}
	if len(held.Datatypes) > 0 {
		return t.sameDatatypes(held.Datatypes, 0)
	}
	if t.name.Binding == nil {
		return t.sameDatatypes(nil, held.Bound.Seq)
	}
	source, err := t.state.BoundSource(t.Name)
	if err != nil {
		return false, err
	}
	return t.sameDatatypes(nil, source.Seq)
}

// vocabulary returns the event's vocabulary, without the fields that the entry's version does not have.
func (t *transition) vocabulary() Vocabulary {
	v := t.event.Vocabulary
	if t.Schema < 2 {
		v.Datatypes = nil
	} else {
		v.Types = nil
	}
	return v
}

// meaning returns a digest of the event's object and datatypes, if it has any.
func (t *transition) meaning() (id core.Hash) {
	if all := t.vocabulary().Datatypes; len(all) > 0 {
		id = syntax.Binding{Hash: t.Object, Datatypes: all}.ID()
	}
	return id
}

// firstProposal returns the index of the first proposal that matches and has the
// event's datatypes, or -1.
func (t *transition) firstProposal(open []Proposal, matches func(Proposal) bool) (int, error) {
	for i, p := range open {
		if !matches(p) {
			continue
		}
		if same, err := t.sameDatatypes(p.Datatypes, p.Seq); same || err != nil {
			return i, err
		}
	}
	return -1, nil
}
