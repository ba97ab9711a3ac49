package defs

// This file finds what a name means or has meant in source: a hash, and the
// datatypes that it was written with.

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"oath/store/internal/history"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// Lookup implements syntax.Scope.
func (r *Reader) Lookup(word string) (syntax.Binding, bool, error) {
	if label, digest, spelled := syntax.Spelled(word); spelled {
		found, err := r.spelled(label, digest)
		if found == nil {
			return syntax.Binding{}, false, err
		}
		found.Name = word
		return found.Binding, true, nil
	}
	record, err := r.State.Name(word)
	if err != nil || record.Binding == nil {
		return syntax.Binding{}, false, err
	}
	meaning, err := r.MeaningOf(record)
	return meaning, err == nil, err
}

// MeaningOf returns what a bound name means in source.
func (r *Reader) MeaningOf(name *ledger.Name) (syntax.Binding, error) {
	bound := name.Binding
	meaning := syntax.Binding{Name: name.Name, Hash: bound.Hash, Ctors: bound.Ctors, Datatypes: bound.Datatypes, Revision: bound.Revision}
	if len(bound.Datatypes) > 0 {
		return meaning, nil
	}
	def, err := r.Def(bound.Hash)
	if err != nil || bound.Kind == ledger.Func && len(syntax.Places(def)) == 0 {
		return meaning, err
	}
	// A record of version 1 does not list the datatypes, so they are read from its source.
	source, err := r.State.BoundSource(name.Name)
	if err == nil {
		meaning.Datatypes, err = r.OldDatatypes(source.Seq)
	}
	return meaning, err
}

// OldDatatypes implements ledger.OldDatatypes.
func (r *Reader) OldDatatypes(seq uint64) (syntax.Datatypes, error) {
	if all, ok := r.cache.oldDatatypes.Get(seq); ok {
		return all, nil
	}
	text, err := r.ReadEntry(seq)
	if err != nil {
		return nil, err
	}
	r.cache.oldDatatypes.Add(seq, text.Datatypes)
	return text.Datatypes, nil
}

// pastMeaning is what a name meant in an earlier entry.
type pastMeaning struct {
	syntax.Binding
	at *history.Step
}

func (r *Reader) meaningAfter(past *history.Step) (*pastMeaning, error) {
	if !past.Binds() {
		text, err := r.ReadStep(past)
		if err != nil {
			return nil, err
		}
		return &pastMeaning{text.Binding(), past}, nil
	}
	name, err := past.After.Name(past.Name)
	if err != nil {
		return nil, err
	} else if name.Binding == nil {
		return nil, fmt.Errorf("entry %d is damaged: it binds %s, and its tree does not", past.Seq, past.Name)
	}
	meaning, err := r.cache.In(past.After).MeaningOf(name)
	return &pastMeaning{meaning, past}, err
}

// submissions yields the puts and binds of a name that have source, newest first.
// If h is not zero, they are those of that object.
func (r *Reader) submissions(name string, h core.Hash) iter.Seq2[*history.Step, error] {
	return func(yield func(*history.Step, error) bool) {
		record, err := r.State.Name(name)
		if err != nil {
			yield(nil, err)
			return
		}
		for past, err := range r.State.Past(record) {
			wanted := err != nil || past.HasSource() && past.Kind != ledger.KindPropose && (h.IsZero() || past.Object == h)
			if wanted && !yield(past, err) {
				return
			}
		}
	}
}

// newest returns the last of a name's submissions that matches, or nil.
func (r *Reader) newest(name string, h core.Hash, matches func(*pastMeaning) bool) (*pastMeaning, error) {
	for past, err := range r.submissions(name, h) {
		if err != nil {
			return nil, err
		}
		if found, err := r.meaningAfter(past); err != nil {
			return nil, err
		} else if matches(found) {
			return found, nil
		}
	}
	return nil, nil
}

// spelled returns what label#digest means, or nil.
func (r *Reader) spelled(label string, digest core.Hash) (*pastMeaning, error) {
	record, err := r.State.Object(digest)
	if err != nil {
		return nil, err
	} else if record == nil {
		return r.newest(label, core.Hash{}, func(m *pastMeaning) bool { return m.ID() == digest })
	}
	first, err := r.State.At(record.Seq)
	if err != nil {
		return nil, err
	}
	if first.Name != label || !first.Binds() {
		for past, err := range r.submissions(label, digest) {
			if err != nil {
				return nil, err
			} else if past.Binds() {
				first = past
			}
		}
	}
	return r.meaningAfter(first)
}

// versionOf returns the version that a definition was written with, given one of its Deps.
func (r *Reader) versionOf(dep syntax.Binding) (*history.Version, error) {
	name, err := r.State.Name(dep.Name)
	if err != nil {
		return nil, err
	}
	if holds, err := r.Holds(name, dep); err != nil {
		return nil, err
	} else if holds {
		return r.State.Held(name)
	}
	if len(dep.Datatypes) > 0 {
		found, err := r.newest(dep.Name, dep.Hash, func(m *pastMeaning) bool { return m.ID() == dep.ID() })
		if err != nil {
			return nil, err
		} else if found != nil {
			return r.State.SubmittedBy(found.at)
		}
	}
	return r.State.ByHash(dep.Hash)
}

// Holds reports whether a name means dep now. If dep names no datatypes, its hash decides.
func (r *Reader) Holds(name *ledger.Name, dep syntax.Binding) (bool, error) {
	if holds, _ := name.Head(); holds != dep.Hash || len(dep.Datatypes) == 0 {
		return holds == dep.Hash, nil
	}
	now, err := r.MeaningOf(name)
	return now.ID() == dep.ID(), err
}

// HasMeant reports whether the name in a pin of syntax 2 has ever meant what the pin says. A version
// that was blocked counts only if blocked is set, or if the pin has the form NAME#HASH.
func (r *Reader) HasMeant(pin ledger.Pin, blocked bool) (bool, error) {
	want := usesOf([]ledger.Pin{pin})[0]
	same := func(b syntax.Binding) bool {
		return b.Hash == want.Hash && b.ID() == want.ID() && slices.Equal(b.Ctors, want.Ctors)
	}
	if now, found, err := r.Lookup(pin.Name); err != nil || found && same(now) {
		return err == nil, err
	}
	name := pin.Name
	if label, digest, spelled := syntax.Spelled(name); spelled {
		if digest != want.Hash && digest != want.ID() {
			return false, nil
		}
		if first, err := r.spelled("", want.Hash); err != nil || first != nil && same(first.Binding) {
			return err == nil, err
		}
		name, blocked = label, true
	}
	found, err := r.newest(name, pin.Hash, func(m *pastMeaning) bool { return same(m.Binding) && (blocked || m.at.Status != ledger.StatusBlocked) })
	return found != nil, err
}

// withOldDatatypes adds to the pins of source of syntax 1 the datatypes that its names had when it was
// put. It does so for functions only if asked, since that means reading the source of all their
// callees.
func (r *Reader) withOldDatatypes(source ledger.Source, functions bool) (ledger.Source, error) {
	put, err := r.State.At(source.Seq)
	if err == nil && put.Kind == ledger.KindBind {
		put, err = r.State.At(put.Pending)
	}
	if err == nil {
		put, err = put.After.At(put.Seq - 1)
	}
	if err != nil {
		return source, err
	}
	then := r.cache.In(put.After)
	source.Pins = slices.Clone(source.Pins)
	for i, pin := range source.Pins {
		if len(pin.Datatypes) == 0 && (functions || len(pin.Ctors) > 0) {
			if source.Pins[i].Datatypes, err = then.datatypesOf(pin); err != nil {
				return source, err
			}
		}
	}
	seen := map[string]bool{}
	for token := range source.Syntax.Tokens(source.Text) {
		_, h, spelled := syntax.Spelled(token.Text)
		if token.Kind != syntax.Name || !spelled || seen[token.Text] {
			continue
		}
		seen[token.Text] = true
		if record, err := then.State.Object(h); err != nil {
			return source, err
		} else if record == nil || (record.Kind == ledger.Func) != functions {
			continue
		}
		meaning, _, err := then.Lookup(token.Text)
		if err != nil {
			return source, err
		}
		source.Pins = append(source.Pins, PinsOf(meaning)...)
	}
	return source, nil
}

// datatypesOf returns what a pin of syntax 1 stands for.
func (r *Reader) datatypesOf(pin ledger.Pin) (syntax.Datatypes, error) {
	name, err := r.State.Name(pin.Name)
	if err != nil {
		return nil, err
	}
	if name.Means(pin) {
		now, err := r.MeaningOf(name)
		return now.Datatypes, err
	}
	found, err := r.newest(pin.Name, pin.Hash, func(m *pastMeaning) bool { return slices.Equal(m.Ctors, pin.Ctors) })
	if found == nil {
		return nil, errors.Join(fmt.Errorf("%.140q has never meant %s", pin.Name, pin.Hash.Short()), err)
	}
	return found.Datatypes, nil
}

// OldDatatypes implements ledger.OldDatatypes, at the journal's tip.
func (c *Cache) OldDatatypes(seq uint64) (syntax.Datatypes, error) {
	tip, err := history.Tip(c.journal)
	if err != nil {
		return nil, err
	}
	return c.In(tip).OldDatatypes(seq)
}
