package defs

import (
	"slices"
	"strings"

	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// The Printer loses comments and shorthand. So this file edits the author's own text where it can, and
// prints the definition only if the edited text no longer elaborates to it.

// SourceNow returns source that elaborates to text's definition in this state. A name that has moved
// since is written as NAME#HASH.
func (r *Reader) SourceNow(text *Text, f Form) (string, error) {
	now := r.State.Checkpoint()
	if then := text.unchangedAt.Load(); then != nil && *then == now {
		return text.Source.Text, nil
	}
	readsBack := func(source string) bool {
		def, err := f.Only(r.scopeOf(text), "", source)
		return err == nil && def.Hash == text.Hash && def.Datatypes.Equal(text.Datatypes)
	}
	if readsBack(text.Source.Text) {
		text.unchangedAt.Store(&now)
		return text.Source.Text, nil
	}
	renamed := map[string]string{}
	for _, pin := range text.Source.Pins {
		if name, err := r.State.CurrentName(pin.Name); err == nil && name != pin.Name && f == WithBody {
			renamed[pin.Name] = name
		}
	}
	if source := r.withRenames(text, renamed); len(renamed) > 0 && readsBack(source) {
		return source, nil
	}
	if source, ok := f.Respelled(r.Printer(text), text.Source.Text, text.Written); ok {
		return source, nil
	}
	printed, err := f.Print(r.Printer(text), text.Written, text.Naming)
	return text.Comment() + printed, err
}

// SpecNow is SourceNow without the body. It also drops the comments, which might give the body away.
func (r *Reader) SpecNow(text *Text) (string, error) {
	source, want := text.specText(), text.Written
	if f := text.WrittenFunc(); f != nil {
		want = f.Spec()
	}
	if source, ok := SpecOnly.Respelled(r.Printer(text), source, want); ok {
		return syntax.WithoutComments(source)
	}
	return SpecOnly.Print(r.Printer(text), text.Written, text.Naming)
}

func (t *Text) specText() string {
	if t.form == SpecOnly {
		return t.Source.Text
	}
	return syntax.WithoutBody(t.Source.Text)
}

// Respelled returns source in the printer's names, and whether it then elaborates to want.
func (f Form) Respelled(p syntax.Printer, source string, want core.Def) (string, bool) {
	source, err := p.Respell(source)
	if err != nil {
		return "", false
	}
	def, err := f.Only(p.Scope, "", source)
	if err != nil || core.HashOf(def.Written) != core.HashOf(want) {
		return "", false
	}
	return def.Text, true
}

// withRenames returns text's source with new names for some of its dependencies. The same word may
// also be a variable or a constructor there, so it keeps a replacement only if the result still
// elaborates to the same definition.
func (r *Reader) withRenames(text *Text, names map[string]string) string {
	if len(names) == 0 {
		return text.Source.Text
	}
	uses := usesOf(text.Source.Pins)
	for _, use := range uses {
		if use.Name = names[use.Name]; use.Name != "" {
			uses = append(uses, use)
		}
	}
	same := func(source string) bool {
		def, err := WithBody.Only(syntax.Pinned(r, uses), "", source)
		return err == nil && def.Hash == text.Hash && slices.Equal(def.Naming.Ctors, text.Naming.Ctors) && slices.Equal(def.Naming.Props, text.Naming.Props)
	}
	if source := syntax.Respell(text.Source.Text, names); same(source) {
		return source
	}
	var words []string
	for token := range syntax.Tokens(text.Source.Text) {
		words = append(words, token.Text)
	}
	for i, word := range words {
		if names[word] == "" {
			continue
		}
		if words[i] = names[word]; !same(strings.Join(words, "")) {
			words[i] = word
		}
	}
	return strings.Join(words, "")
}

// Renamed returns a stored text under another name, in its author's words where
// those still mean the same.
func (r *Reader) Renamed(text *Text, name string) (*Text, error) {
	text, err := r.Upgraded(text)
	if err != nil {
		return nil, err
	}
	naming := text.Naming
	source := ledger.Source{Pins: text.Source.Pins, Text: syntax.Respell(text.Source.Text, map[string]string{naming.Name: name}), Syntax: syntax.Latest}
	if same, err := r.Elaborate(source, WithBody, text.Hash); err == nil && same.Naming.Name == name &&
		slices.Equal(same.Naming.Ctors, naming.Ctors) && slices.Equal(same.Naming.Props, naming.Props) {
		return same, nil
	}
	naming.Name = name
	printed, err := r.Printed(text.Written, naming, text.Source.Pins, WithBody)
	if err != nil {
		return nil, err
	}
	if commented, err := r.elaborateWithUsedPins(text.Comment()+printed.Source.Text, printed.Uses, text.Hash); err == nil {
		return commented, nil
	}
	return printed, nil
}
