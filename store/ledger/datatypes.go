package ledger

// A hash leaves out what a definition's datatypes and their constructors are
// called. Since schema 2 those names are part of what a name holds.

import (
	"oath/store/lang/core"
	"oath/store/lang/syntax"
)

// OldDatatypes returns the datatypes of the source that an entry of schema 1 wrote,
// which no record of that time lists.
type OldDatatypes func(seq uint64) (syntax.Datatypes, error)

// sameDatatypes reports whether the event has the datatypes that are recorded for
// the source of entry seq. The answer matters only where their shapes agree.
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

// vocabulary returns as much of the event's as the entry's schema has.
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
