package syntax

// This file compares and rewrites definitions that differ only in which versions
// of other definitions they use.

import (
	"bytes"
	"slices"
	"strings"

	"oath/store/lang/core"
)

// Move is a place in which two definitions refer to different hashes.
type Move struct {
	From core.Hash `json:"from"`
	To   core.Hash `json:"to"`
}

// Moves returns the references in which two definitions differ, each once. It
// reports false if they differ in anything else.
func Moves(from, to core.Def) (moves []Move, alike bool) {
	erase := func(core.Hash) core.Hash { return core.Hash{} }
	if !bytes.Equal(core.Encode(Redirect(from, erase)), core.Encode(Redirect(to, erase))) {
		return nil, false
	}
	fromHashes, toHashes := references(from), references(to)
	seen := map[Move]bool{}
	for i, h := range fromHashes {
		if move := (Move{h, toHashes[i]}); move.From != move.To && !seen[move] {
			seen[move], moves = true, append(moves, move)
		}
	}
	return moves, true
}

// Redirect returns def with each of its references replaced.
func Redirect(def core.Def, replace func(core.Hash) core.Hash) core.Def {
	return rewriter(replace).def(def)
}

// BuiltInNames returns the derived forms and primitives whose names are also those of uses, or of the
// constructors that uses bring into reach. A pin hides such a form, and a name in a store does not.
func BuiltInNames(uses ...Binding) (names []string) {
	for _, b := range uses {
		names = append(append(names, b.Name), b.Ctors...)
		for _, d := range b.Datatypes.Reached() {
			names = append(names, d.Ctors...)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return !isDerived(name) && !isPrimitive(name) })
}

// Words returns the tokens of text, without its space and comments.
func Words(text string) (words []string) {
	for token := range Tokens(text) {
		if token.Kind != Space && token.Kind != Comment {
			words = append(words, token.Text)
		}
	}
	return words
}

// SplitWord splits Type#digest.Ctor into Type#digest and .Ctor. Any other word is returned whole, with no suffix.
func SplitWord(word string) (pinned, suffix string) {
	if typ, ctor, qualified := splitQualified(word); qualified {
		if _, _, spelled := Spelled(typ); spelled {
			return typ, "." + ctor
		}
	}
	return word, ""
}

// Respell returns text with some names or hash spellings replaced by others.
func Respell(text string, words map[string]string) string {
	var out strings.Builder
	for token := range Tokens(text) {
		if word, suffix := SplitWord(token.Text); token.Kind == Name && words[word] != "" {
			token.Text = words[word] + suffix
		}
		out.WriteString(token.Text)
	}
	return out.String()
}
