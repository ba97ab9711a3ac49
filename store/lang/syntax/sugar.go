package syntax

import (
	"slices"
	"unicode/utf8"

	"oath/store/internal/check"
	"oath/store/lang/core"
)

// sugar is a kind of literal that stands for a chain of constructors.
type sugar struct {
	what             string
	typ, empty, link string
	usual            func() core.Hash // of the datatype as it is usually declared
}

var (
	listSugar = &sugar{"list", "List", "Nil", "Cons", func() core.Hash { return check.Bytes().Hash }}
	strSugar  = &sugar{"string", "Str", "SNil", "SCons", check.Str}
)

// sugarFor returns the literal that writes the datatype h, or nil.
func sugarFor(h core.Hash) *sugar {
	for _, s := range [...]*sugar{listSugar, strSugar} {
		if s.usual() == h {
			return s
		}
	}
	return nil
}

func (e *elaborator) codepoints(n *node) []expr {
	text := e.unquote(n)
	e.grow(2*utf8.RuneCountInString(text), 0)
	var elements []expr
	for _, r := range text {
		elements = append(elements, codepoint(place{n.Pos}, r))
	}
	return elements
}

// chain links elements with the constructors of the datatype of, or, if that is
// nil, with those that have the sugar's names.
func (e *elaborator) chain(at place, s *sugar, of *symbol, elements []expr) expr {
	if of == nil {
		if named := e.view.datatype(s.typ); named != nil {
			e.mention(named)
		}
		if !e.mayBeConstructor(s.empty) || len(elements) > 0 && !e.mayBeConstructor(s.link) {
			e.fail(at.pos, preludeHint(s.typ), "a %s literal needs the datatype %s, with the constructors %s and %s", s.what, s.typ, s.empty, s.link)
		}
	}
	rest := &call{place: at, name: s.empty, sugar: s, ctor: constructor{of, 0}}
	for _, element := range slices.Backward(elements) {
		rest = &call{place: at, name: s.link, sugar: s, ctor: constructor{of, 1}, args: []expr{element, rest}}
	}
	return rest
}

// chainByHash reads (List#hash 1 2) and (Str#hash "text"), which are literals
// of a datatype whose name has moved.
func (e *elaborator) chainByHash(at place, of *symbol, args []*node) expr {
	s := sugarFor(of.Hash)
	if s == nil {
		e.fail(at.pos, "its first constructor is "+hashed{"C", of.Hash, 0}.String(), "this hash is a datatype, not a function")
	}
	if s == strSugar && len(args) == 1 && args[0].Is('"') {
		return e.chain(at, s, of, e.codepoints(args[0]))
	}
	return e.chain(at, s, of, e.exprs(args))
}
