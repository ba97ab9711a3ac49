package syntax

import (
	"slices"
	"strings"
)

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
