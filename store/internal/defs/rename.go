package defs

import (
	"slices"
	"strings"

	"oath/store/lang/syntax"
	"oath/store/ledger"
)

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
