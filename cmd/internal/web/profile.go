package web

import (
	"slices"

	"oath/store"
)

// A profile is what the page of one definition reads from the journal. Nothing is run to make it.
type profile struct {
	Name string
	// Explanation is nil for a name that has entries but holds nothing.
	Explanation *store.Explanation
	// Source is the text as it was submitted, and Uses says what its words meant then.
	Source string
	Uses   map[string]store.Dependency
	// NameStatus is zero on the page of a version that the name does not hold.
	store.NameStatus
}

func profileOf(view *store.View, ref string) (*profile, error) {
	if status, err := view.NameStatus(ref); err != nil || status.Unbound {
		return &profile{Name: ref, NameStatus: status}, err
	}
	submitted, err := view.Submitted(ref)
	if err != nil {
		return nil, err
	}
	e, err := view.Explain(ref)
	if err != nil {
		return nil, err
	}
	p := &profile{Name: e.Name, Explanation: e, Source: submitted.Source, Uses: linkedWords(submitted)}
	if e.Bound {
		p.NameStatus, err = view.NameStatus(e.Name)
	}
	return p, err
}

// linkedWords maps the names and constructors in some source to their definitions. It
// leaves out a word that means two things there.
func linkedWords(text *store.Submitted) map[string]store.Dependency {
	uses, naming := map[string]store.Dependency{}, text.Naming
	unclear := slices.Concat(naming.TypeVars, naming.Ctors, naming.Params, slices.Concat(naming.PropVars...))
	for _, local := range slices.Concat(naming.Locals, slices.Concat(naming.PropLocals...)) {
		unclear = append(unclear, local.Name)
	}
	for _, pin := range text.Pins {
		words := []string{pin.Name}
		for _, ctor := range pin.Ctors {
			words = append(words, ctor, pin.Name+"."+ctor)
		}
		for _, word := range words {
			if other, taken := uses[word]; taken && other.Hash != pin.Hash {
				unclear = append(unclear, word)
			}
			uses[word] = pin.Dependency
		}
	}
	for _, word := range unclear {
		delete(uses, word)
	}
	return uses
}
