// Package sexp splits source text into tokens, parses it into a tree of brackets with positions and
// comments, and lays that tree out. It knows nothing of what a form means.
package sexp

import (
	"regexp"
	"strings"
	"sync"
)

// Kind is the class of a token.
type Kind uint8

// The kinds of token.
const (
	Space Kind = iota
	Comment
	Open  // ( [ {
	Close // ) ] }
	String
	Atom
	Unclosed // a string that never ends
)

// Token is a piece of source text.
type Token struct {
	Kind Kind
	Text string
}

const (
	// Spaces are the characters that separate tokens.
	Spaces = " \t\r\n"
	// Delimiters are the characters that end an atom.
	Delimiters = Spaces + `()[]{}";`
)

// Dialect says which tokens there are.
type Dialect struct {
	// Characters makes one atom of '(' and the like, whatever the quotes hold.
	Characters bool
}

var character = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^'(\\u\{[0-9a-fA-F]{1,8}\}|\\[^\t\r\n]|[^\\\t\r\n])'`)
})

// IsCharacter reports whether atom is one character or escape between single quotes.
func IsCharacter(atom string) bool {
	return strings.HasPrefix(atom, "'") && character().FindString(atom) == atom
}

// Scan returns the first token of text, which must not be empty.
func (d Dialect) Scan(text string) Token {
	upTo := func(end int) string {
		if end < 0 {
			return text
		}
		return text[:end]
	}
	switch text[0] {
	case ' ', '\t', '\r', '\n':
		return Token{Space, upTo(len(text) - len(strings.TrimLeft(text, Spaces)))}
	case ';':
		return Token{Comment, upTo(strings.IndexByte(text, '\n'))}
	case '(', '[', '{':
		return Token{Open, text[:1]}
	case ')', ']', '}':
		return Token{Close, text[:1]}
	case '"':
		return scanString(text)
	case '\'':
		end := len(character().FindString(text))
		if d.Characters && end > 0 && (end == len(text) || strings.IndexByte(Delimiters, text[end]) >= 0) {
			return Token{Atom, text[:end]}
		}
	}
	return Token{Atom, upTo(strings.IndexAny(text, Delimiters))}
}

func scanString(text string) Token {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return Token{String, text[:i+1]}
		}
	}
	return Token{Unclosed, text}
}

// End returns where the atom, string or bracket at pos ends. For a bracket that
// is never closed, that is just after the bracket itself.
func (d Dialect) End(text string, pos int) int {
	for end, depth := pos, 0; end < len(text); {
		token := d.Scan(text[end:])
		switch end += len(token.Text); token.Kind {
		case Open:
			depth++
		case Close:
			depth--
		}
		if depth <= 0 {
			return end
		}
	}
	return min(pos+1, len(text))
}

// SameTokens reports whether two texts differ only in white space. If not, pos is where in a they first differ.
func (d Dialect) SameTokens(a, b string) (pos int, same bool) {
	for rest := a; ; {
		rest, b = strings.TrimLeft(rest, Spaces), strings.TrimLeft(b, Spaces)
		if rest == "" || b == "" {
			return len(a) - len(rest), rest == b
		}
		x, y := d.Scan(rest).Text, d.Scan(b).Text
		if strings.TrimRight(x, Spaces) != strings.TrimRight(y, Spaces) {
			return len(a) - len(rest), false
		}
		rest, b = rest[len(x):], b[len(y):]
	}
}
