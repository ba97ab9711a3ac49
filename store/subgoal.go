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

// subgoal returns the source of a lemma that would help to prove a property. That is the subgoal at
// which the search got stuck, if its names still mean in this store what the search meant by them.
// Otherwise it is the property itself, as its author wrote it.
func (v *View) subgoal(text *defs.Text, prop int, found string) string {
	name := text.Naming.Name + "-" + text.Naming.Props[prop]
	if core.LemmaOf(text.Def) != nil {
		name = text.Naming.Name
	}
	if name += "-step"; ledger.CheckName(name) != nil {
		name = search.Subgoal
	}
	if found = strings.Replace(found, search.Subgoal, name, 1); found != "" && v.elaboratesAfter(text, found) {
		return found
	}
	return syntax.AsLemma(text.Source.Text, prop, name)
}

// elaboratesAfter reports whether lemma elaborates when it is placed after the definition, and whether
// each name in it still refers to the version that the definition depends on.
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
