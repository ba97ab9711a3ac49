package search

import (
	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/induct"
	"oath/store/lang/core"
	"oath/store/lang/prelude"
)

// folded reports whether f is a function of the library that this proof knows by its
// laws alone, so that a proof about a Map does not look into the tree. The proofs of
// those laws must unfold it.
func (t *trial) folded(f *logic.Func) bool {
	library := t.library()
	goal, ours := library[t.Hash]
	return f.Kind == logic.Definition && library[f.Hash].Folded && !goal.Folded && (!ours || t.lemma == nil)
}

// lawsFirst reports whether f is a function of the library that rounds of the style byLaws keep folded.
func (t *trial) lawsFirst(f *logic.Func) bool {
	_, ours := t.library()[t.Hash]
	return !ours && f.Kind == logic.Definition && t.library()[f.Hash].LawsFirst
}

func (t *trial) library() map[core.Hash]prelude.Function {
	if t.opts.Library != nil {
		return t.opts.Library
	}
	return prelude.Functions()
}

// keepFolded adds the library's folded functions to those that the goal's hints name.
func (t *trial) keepFolded(s *induct.Session, how style) {
	hinted := s.Folds
	s.Folds = func(f *logic.Func) bool {
		return t.folded(f) || how == byLaws && t.lawsFirst(f) || hinted != nil && hinted(f)
	}
}
