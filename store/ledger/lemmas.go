package ledger

// This file keeps the index from a function to the lemmas that mention it. It
// only tells the prover where to look: no verdict rests on it.

import (
	"cmp"
	"slices"

	"oath/policy/principal"
	"oath/store/lang/core"
)

// The limits of one function's index.
const (
	// Each author has room for this many lemmas whose Home is the function, and this many others. A
	// further one pushes out that author's oldest.
	maxHomeLemmas, maxOtherLemmas = 64, 16
	// Once the index has maxListed lemmas, only the owner of the function's name can add to it, and the
	// author whose put of the function is the next to be settled.
	maxListed = 256
	// maxMentions bounds the functions under which one lemma is listed, newest first.
	maxMentions = 16
)

// IndexedLemma is a lemma in the index of a function that its claim mentions.
type IndexedLemma struct {
	Hash core.Hash           `json:"hash"`
	Name string              `json:"name"`
	By   principal.Principal `json:"by"`
	// Home is the newest of the functions that the lemma mentions, and so probably the one that it is about.
	Home core.Hash `json:"home"`
}

func lemmasPath(h core.Hash) string { return hexPath(ObjectsDir, h.String(), ".lemmas") }

// Lemmas returns the index of a function, oldest first.
func (s State) Lemmas(function core.Hash) ([]IndexedLemma, error) {
	return readValue[[]IndexedLemma](s, lemmasPath(function))
}

// listLemma adds a lemma to the index of each function that it mentions, in place of its author's
// earlier lemma of that name. It does so even if the put is blocked, because a blocked function may
// need this very lemma for its proof.
func (t *transition) listLemma() error {
	l := core.LemmaOf(t.event.Def)
	if t.Schema < 2 || l == nil {
		return nil
	}
	about, records := l.About(), map[core.Hash]*Object{}
	for _, h := range about {
		record, err := t.state.Object(h)
		if record == nil {
			return err
		}
		records[h] = record
	}
	slices.SortStableFunc(about, func(a, b core.Hash) int { return cmp.Compare(records[b].Seq, records[a].Seq) })
	for _, h := range about[:min(len(about), maxMentions)] {
		if err := t.listUnder(h, records[h].Name, IndexedLemma{t.Object, t.Name, t.By, about[0]}); err != nil {
			return err
		}
	}
	return nil
}

func (t *transition) listUnder(function core.Hash, firstName string, lemma IndexedLemma) error {
	listed, err := t.state.Lemmas(function)
	if err != nil || slices.Contains(listed, lemma) {
		return err
	}
	name, err := t.state.Name(firstName)
	if err != nil {
		return err
	}
	listed = slices.DeleteFunc(listed, func(l IndexedLemma) bool { return l.Name == lemma.Name && SameAuthor(l.By, lemma.By) })
	alike := func(l IndexedLemma) bool {
		return SameAuthor(l.By, lemma.By) && (l.Home == function) == (lemma.Home == function)
	}
	room := maxOtherLemmas
	if lemma.Home == function {
		room = maxHomeLemmas
	}
	for _, l := range listed {
		if alike(l) {
			room--
		}
	}
	if room <= 0 {
		oldest := slices.IndexFunc(listed, alike)
		listed = slices.Delete(listed, oldest, oldest+1)
	}
	waits := len(name.Waiting) > 0 && name.Waiting[0].Hash == function && SameAuthor(name.Waiting[0].By, lemma.By)
	owns := name.Binding != nil && SameAuthor(name.Binding.Owner, lemma.By)
	if len(listed) >= maxListed && !waits && !owns {
		return nil
	}
	return writeRecord(t, lemmasPath(function), append(listed, lemma))
}

// Verdicts returns those of a stored object, or nil if there are none that can be read.
func (s State) Verdicts(h core.Hash) *Verdicts {
	if record, _ := s.Object(h); record != nil {
		return record.Verdicts
	}
	return nil
}

// exemptLemma turns off min_mutation_score for a lemma, which has no code of its own to mutate. The
// rule still applies if the lemma would replace something that is not a lemma.
func (t *transition) exemptLemma() error {
	if t.Schema < 2 || !t.rules.NeedsScore() || core.LemmaOf(t.event.Def) == nil {
		return nil
	}
	if held := t.name.Latest(); held != nil {
		if def, err := t.state.Def(held.Hash); core.LemmaOf(def) == nil {
			return err
		}
	}
	t.rules.MinMutationScore = 0
	return nil
}
