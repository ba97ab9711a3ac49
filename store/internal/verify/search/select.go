package search

import (
	"cmp"
	"maps"
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/lang/core"
	"oath/store/lang/prelude"
)

// The most standalone lemmas that serve one function.
const (
	maxOwn      = 128
	maxBorrowed = 32
)

// Offer is a standalone lemma that mentions some function.
type Offer struct {
	Hash core.Hash
	// Order is higher for a later lemma.
	Order uint64
	// Home is the newest function that its claim mentions.
	Home core.Hash
	// Own says that its author is one whom the proof's owner relies on anyway.
	Own bool
	// Direct says that its author asked for the proof or first put the function. Such lemmas have a limit of
	// their own, so that the author of a dependency cannot crowd them out.
	Direct bool
	Proven bool
}

// Select chooses the lemmas for the proofs of h, given those that mention each function.
//
// An own lemma serves if its home is among what h rests on. One with another home
// has a helper of its own, and serves if it mentions h or the home of a lemma that
// serves, unless that home is in the library, which most lemmas mention. The rest
// are borrowed, if they are proven.
func Select(src core.Source, h core.Hash, offers func(core.Hash) ([]Offer, error)) (Lemmas, error) {
	reached, subjects, mentions := map[core.Hash]bool{}, map[core.Hash]bool{h: true}, map[core.Hash][]core.Hash{}
	open, own := map[core.Hash]Offer{}, []Offer(nil)
	var direct, others int
	for roots := []core.Hash{h}; len(roots) > 0; {
		err := logic.Dependencies(src, roots, func(f core.Hash, _ core.Def) error {
			if reached[f] {
				return nil
			}
			reached[f] = true
			offered, err := offers(f)
			for _, o := range offered {
				o.Own, o.Direct = o.Own || open[o.Hash].Own, o.Direct || open[o.Hash].Direct
				open[o.Hash], mentions[o.Hash] = o, append(mentions[o.Hash], f)
				subjects[o.Home] = subjects[o.Home] || o.Hash == h
			}
			return err
		})
		if err != nil {
			return Lemmas{}, err
		}
		roots = nil
		for _, o := range slices.Backward(slices.SortedFunc(maps.Values(open), byOrder)) {
			serves := reached[o.Home] || slices.ContainsFunc(mentions[o.Hash], func(f core.Hash) bool { return subjects[f] })
			count := &others
			if o.Direct {
				count = &direct
			}
			if o.Own && serves && o.Hash != h && *count < maxOwn && !slices.ContainsFunc(own, func(old Offer) bool { return old.Hash == o.Hash }) {
				*count++
				_, inLibrary := prelude.Functions()[o.Home]
				own, roots, subjects[o.Home] = append(own, o), append(roots, o.Hash), subjects[o.Home] || !inLibrary
			}
		}
	}
	var lemmas Lemmas
	for _, o := range slices.SortedFunc(slices.Values(own), byOrder) {
		lemmas.Own = append(lemmas.Own, o.Hash)
		delete(open, o.Hash)
	}
	for _, near := range []bool{true, false} {
		for _, o := range slices.SortedFunc(maps.Values(open), byOrder) {
			if o.Proven && o.Hash != h && reached[o.Home] == near && len(lemmas.Borrowed) < maxBorrowed {
				lemmas.Borrowed = append(lemmas.Borrowed, o.Hash)
			}
		}
	}
	return lemmas, nil
}

func byOrder(a, b Offer) int { return cmp.Or(cmp.Compare(a.Order, b.Order), a.Hash.Compare(b.Hash)) }

// among returns an Options.Lemmas for the lemmas among some definitions, which
// are in the order in which they were written.
func among(src core.Source, written []core.Hash) (func(core.Hash) (Lemmas, error), error) {
	offers, position := map[core.Hash][]Offer{}, map[core.Hash]int{}
	for i, h := range written {
		def, err := src.Def(h)
		if err != nil {
			return nil, err
		}
		position[h] = i + 1
		if l := core.LemmaOf(def); l != nil && len(l.About()) > 0 {
			home := slices.MaxFunc(l.About(), func(a, b core.Hash) int { return position[a] - position[b] })
			for _, f := range l.About() {
				offers[f] = append(offers[f], Offer{Hash: h, Order: uint64(i), Home: home, Own: true})
			}
		}
	}
	if len(offers) == 0 {
		return nil, nil
	}
	return func(h core.Hash) (Lemmas, error) {
		return Select(src, h, func(f core.Hash) ([]Offer, error) { return offers[f], nil })
	}, nil
}
