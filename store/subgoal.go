package store

import (
	"slices"
	"strings"

	"oath/store/internal/defs"
	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// subgoal returns a lemma that can be put, for a property that is unproven. It is
// the one that the search found, if that reads here as it was meant, and otherwise
// the property in its author's words.
func (v *View) subgoal(text *defs.Text, prop int, found string) string {
	name := text.Naming.Name + "-" + text.Naming.Props[prop]
	if core.LemmaOf(text.Def) != nil {
		name = text.Naming.Name
	}
	if name += "-step"; ledger.CheckNewName(name) != nil {
		name = search.Subgoal
	}
	if found = strings.Replace(found, search.Subgoal, name, 1); found != "" && v.elaboratesAfter(text, found) {
		return found
	}
	return syntax.AsLemma(text.Source.Text, prop, name)
}

// elaboratesAfter reports whether a lemma elaborates when it follows a definition in
// its file, and is then about no function whose name has moved since.
func (v *View) elaboratesAfter(text *defs.Text, lemma string) bool {
	submission, err := syntax.Read("", text.Source.Text+"\n"+lemma)
	if err != nil {
		return false
	}
	if again, err := submission.Next(v.defs); err != nil || again.Hash != text.Hash {
		return true // What it uses is pending or has moved, so only its own file could tell.
	}
	read, err := submission.Next(v.defs)
	if err != nil {
		return false
	}
	// A name has moved if it now holds something else than what was first put under it.
	moved := false
	err = logic.Dependencies(v.defs, []core.Hash{text.Hash}, func(h core.Hash, _ core.Def) error {
		name := text.Label(h).Name
		moved = moved || slices.ContainsFunc(read.Uses, func(use syntax.Binding) bool {
			return use.Name == name && use.Hash != h && !slices.Contains(core.Deps(text.Def), use.Hash) && use.Hash != text.Hash
		})
		return nil
	})
	return err == nil && !moved
}
