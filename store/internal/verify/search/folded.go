package search

import (
	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/induct"
	"oath/store/lang/prelude"
)

// folded reports whether f is a function of the library that this proof knows by its
// laws alone, so that a proof about a Map does not look into the tree. The proofs of
// those laws must unfold it.
func (t *trial) folded(f *logic.Func) bool {
	library := t.opts.Library
	if library == nil {
		library = prelude.Functions()
	}
	goal, ours := library[t.Hash]
	return f.Kind == logic.Definition && library[f.Hash].Folded && !goal.Folded && (!ours || t.lemma == nil)
}

// keepFolded adds the library's folded functions to those that the goal's hints name.
func (t *trial) keepFolded(s *induct.Session) {
	hinted := s.Folds
	s.Folds = func(f *logic.Func) bool { return t.folded(f) || hinted != nil && hinted(f) }
}
