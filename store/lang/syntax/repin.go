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
	erase := func(def core.Def) (encoded []byte, hashes []core.Hash) {
		encoded = core.Encode(Redirect(def, func(h core.Hash) core.Hash {
			hashes = append(hashes, h)
			return core.Hash{}
		}))
		return encoded, hashes
	}
	fromBytes, fromHashes := erase(from)
	toBytes, toHashes := erase(to)
	if !bytes.Equal(fromBytes, toBytes) {
		return nil, false
	}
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

// Bind makes d's name mean d in the forms that follow.
func (s *Submission) Bind(d *Definition) { s.view.bind(d) }

// Source returns the definitions of the forms so far, and those of their scope.
func (s *Submission) Source() core.Source { return s.view }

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

// Outline is one top-level form of a text.
type Outline struct {
	// Keyword and Name are its first two words, and Ctors those of a datatype.
	Keyword, Name string
	Ctors         []string
	// Start is where its Comment begins in the text, and Line is where the form does.
	Start, Line int
	// Comment is the lines above it, and Form runs from its first bracket to its last.
	Comment, Form string
	// aliases are the type forms of its text, by name.
	aliases map[string]Outline
}

// Text returns the form and its comment.
func (o Outline) Text() string { return o.Comment + o.Form }

// Outlines cuts text into its forms without elaborating them. It leaves out one that is never closed.
func Outlines(text string) (all []Outline) {
	var form Outline
	var pos, depth, start, parts int
	comment, line, blank, opened := -1, 1, true, false
	for token := range Tokens(text) {
		breaks := strings.Count(token.Text, "\n")
		switch {
		case token.Kind == Space:
			if blank = blank || breaks > 0; breaks > 1 && depth == 0 {
				comment = -1
			}
		case token.Kind == Comment:
			if depth == 0 && blank && comment < 0 {
				comment = pos
			}
		case token.Kind == Open:
			if depth++; depth == 1 {
				form, start, parts = Outline{Start: pos, Line: line}, pos, 0
				if comment >= 0 {
					form.Start = comment
				}
			}
		case token.Kind == Close:
			if depth--; depth == 0 {
				form.Comment, form.Form = text[form.Start:start], text[start:pos+1]
				all, comment, blank = append(all, form), -1, false
			}
		case depth == 1 && parts == 0:
			form.Keyword = token.Text
		case depth == 1 && parts == 1:
			form.Name = token.Text
		case depth == 2 && opened && form.Keyword == "data":
			form.Ctors = append(form.Ctors, token.Text)
		}
		pos, line = pos+len(token.Text), line+breaks
		if token.Kind == Space || token.Kind == Comment {
			continue
		}
		if opened = token.Text == "("; depth == 1 && !opened {
			parts++
		}
	}
	aliases := map[string]Outline{}
	for i, form := range all {
		if form.Keyword == "type" {
			aliases[form.Name] = form
		}
		if len(aliases) > 0 {
			all[i].aliases = aliases
		}
	}
	return slices.Clip(all)
}

// Aliases returns the type forms above o that it names, directly or through one another.
func (o Outline) Aliases() (needed []Outline) {
	seen := map[string]bool{}
	for queue := []Outline{o}; len(queue) > 0 && o.aliases != nil; queue = queue[1:] {
		for token := range Tokens(queue[0].Form) {
			if alias, named := o.aliases[token.Text]; named && alias.Start < queue[0].Start && !seen[alias.Name] {
				seen[alias.Name], needed, queue = true, append(needed, alias), append(queue, alias)
			}
		}
	}
	return needed
}
