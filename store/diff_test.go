package store_test

import (
	"strings"
	"testing"

	"oath/store"
	"oath/store/internal/defs"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
)

func TestADifferenceIsInTheAuthorsWordsUnlessThoseHideIt(t *testing.T) {
	objects := core.Defs{}
	elaborate := func(s *store.PinnedSource) core.Hash {
		def, err := defs.WithBody.Only(syntax.Pinned(objects, s.Uses), "", s.Text)
		if err != nil {
			t.Fatal(err)
		}
		objects[def.Hash] = def.Def
		return def.Hash
	}
	own := syntax.Binding{Name: ">", Hash: elaborate(&store.PinnedSource{Text: `(defn > [] [(a Int) (b Int)] Bool true)`})}
	const text = "(defn f [] [(n Int)] Bool\n  ; It is safe.\n  (&& (> n 1) (!= n 5)) (ensures (|| result (< n 9))))"
	for want, before := range map[string]*store.PinnedSource{
		"-  (&& (> n 1) (!= n 4)))": {Text: strings.Replace(text, "5", "4", 1)},
		"(< 1 n)":                   {Text: text, Uses: []syntax.Binding{own}},
	} {
		r := store.Review{Before: before, After: &store.PinnedSource{Text: text}}
		r.Parent, r.Hash = elaborate(r.Before), elaborate(r.After)
		if err := r.Recompute(objects); err != nil {
			t.Fatal(err)
		}
		if d := r.Difference; !d.BodyChanged || d.Spec != "" || !strings.Contains(d.Body, want) || strings.Contains(d.Body, "safe") {
			t.Errorf("want only a changed body with %q, got %+v", want, d)
		}
	}
}
