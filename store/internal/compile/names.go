package compile

// This file makes identifiers of Oath names, which may hold almost any character.

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"oath/store/lang/core"
)

var symbolWords = strings.NewReplacer("->", " to ", "+", " plus ", "*", " star ", "<", " lt ", ">", " gt ", "=", " eq ",
	"%", " percent ", "&", " and ", "|", " or ", "'", " prime ")

// words splits a name at its punctuation. Of the letters beyond ASCII, it keeps
// those that every target takes as they are, and spells the others by number.
func words(name string) []string {
	var spelled strings.Builder
	for _, r := range symbolWords.Replace(name) {
		switch {
		case r < 0x80 && !unicode.IsLetter(r) && !unicode.IsDigit(r):
			spelled.WriteByte(' ')
		case r < 0x80, plainLetter(r):
			spelled.WriteRune(r)
		default:
			fmt.Fprintf(&spelled, " u%04x ", r)
		}
	}
	all := strings.Fields(spelled.String())
	if len(all) == 0 || unicode.IsDigit(rune(all[0][0])) {
		return append([]string{"x"}, all...)
	}
	return all
}

func plainLetter(r rune) bool {
	alphabetic := 0xc0 <= r && r < 0x180 || 0x386 <= r && r < 0x3cf || 0x400 <= r && r < 0x460
	return alphabetic && unicode.IsLetter(r) && unicode.ToUpper(r) != unicode.ToLower(r) && norm.NFKC.IsNormalString(string(r))
}

func withFirst(word string, change func(rune) rune) string {
	runes := []rune(word)
	runes[0] = change(runes[0])
	return string(runes)
}

func pascal(name string) string {
	return strings.Join(mapped(words(name), func(word string) string { return withFirst(word, unicode.ToUpper) }), "")
}

func camel(name string) string { return withFirst(pascal(name), unicode.ToLower) }

// namespace hands out the identifiers of one library, or of one function in it.
type namespace struct {
	taken map[string]bool
	next  map[string]int
	outer *namespace
	// inner has what functions took, which a later global must not.
	inner map[string]bool
}

func newNamespace(reserved ...string) *namespace {
	n := &namespace{taken: map[string]bool{}, next: map[string]int{}, inner: map[string]bool{}}
	for _, word := range strings.Fields(strings.Join(reserved, " ")) {
		n.taken[word] = true
	}
	return n
}

// declaredIn returns the first group of each match in some source.
func declaredIn(source string, declaration *regexp.Regexp) string {
	return strings.Join(mapped(declaration.FindAllStringSubmatch(source, -1), func(match []string) string { return match[1] }), " ")
}

func (n *namespace) local() *namespace {
	inner := newNamespace()
	inner.outer = n
	return inner
}

func (n *namespace) used(ident string) bool {
	return n.taken[ident] || n.inner[ident] || n.outer != nil && n.outer.taken[ident]
}

// fresh returns stem, with a number if that is needed.
func (n *namespace) fresh(stem string) string {
	ident := stem
	for n.used(ident) {
		n.next[stem]++
		ident = stem + strconv.Itoa(n.next[stem]+1)
	}
	if n.taken[ident] = true; n.outer != nil {
		n.outer.inner[ident] = true
	}
	return ident
}

// An identRequest is the identifier that something should have. key tells it from others that want the same one.
type identRequest struct{ ident, key string }

// allocate returns the identifiers of exported things. If several want the same one, each gets a
// suffix and none gets it plain. So adding a name to a library cannot silently change what a caller's
// code refers to.
func (n *namespace) allocate(requests []identRequest) []string {
	count := map[string]int{}
	for _, w := range requests {
		count[w.ident]++
	}
	return mapped(requests, func(w identRequest) string {
		if count[w.ident] > 1 {
			digest := sha256.Sum256([]byte(w.key))
			return n.fresh(fmt.Sprintf("%s_%x", w.ident, digest[:3]))
		} else if n.used(w.ident) {
			return n.fresh(w.ident + "_")
		}
		return n.fresh(w.ident)
	})
}

// fieldIdents returns the identifiers of a record's fields.
func fieldIdents(names []string, spell func(string) string, reserved string) []string {
	return newNamespace(reserved).allocate(mapped(names, func(name string) identRequest { return identRequest{spell(name), name} }))
}

// nameInterface names the exported functions, and then the datatypes, their constructors and the records.
func (p *program) nameInterface(globals *namespace, spell func(string) string) {
	for i, ident := range globals.allocate(mapped(p.exports, func(e *export) identRequest {
		name := e.def.Naming.Name
		return identRequest{spell(name), name}
	})) {
		p.exports[i].ident = ident
	}
	for i, ident := range globals.allocate(mapped(p.public, func(d *datatype) identRequest { return identRequest{pascal(d.label.Name), d.id.String()} })) {
		p.public[i].public.Type = ident
	}
	for _, d := range p.public {
		d.public.Ctors = globals.allocate(mapped(d.label.Ctors, func(name string) identRequest {
			return identRequest{strings.TrimSuffix(d.public.Type, "_") + pascal(name), name}
		}))
	}
	p.nameRecords(globals)
}

// nameCode names the functions and constants that are not exported.
func (p *program) nameCode(globals *namespace, spell func(string) string) {
	for _, f := range p.functions {
		name := f.def.Naming.Name
		if f.lifted {
			name += " fn"
		}
		if f.ident = globals.fresh(spell(name)); f.deep {
			f.deepIdent = globals.fresh(spell(name + " deep"))
		}
	}
	p.nameConstants(globals, spell)
	for _, d := range p.ordered {
		if len(d.def.Ctors) > 1 && !d.shape.isList() && !d.shape.isStr() {
			d.tags = mapped(d.label.Ctors, func(name string) string { return globals.fresh(spell(d.label.Name + " " + name)) })
		}
	}
}

var wordsInText = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[A-Za-z][A-Za-z ]{0,23}`) })

// nameConstants names a short fraction or a text after its value, and keeps one of each.
func (p *program) nameConstants(globals *namespace, spell func(string) string) {
	const longestFraction = 16
	named := map[string]string{}
	p.constants = slices.DeleteFunc(p.constants, func(c *stmt) bool {
		name, value := c.v.name, ""
		if r, isRat := c.e.literal.(*core.RatLit); isRat && len(r.Value.RatString()) <= longestFraction {
			value = r.Value.RatString()
			// A numeric suffix would read as part of the fraction, so a word is added.
			for name = "rat " + strings.NewReplacer("-", "minus ", "/", " over ").Replace(value); globals.used(spell(name)); {
				name += " value"
			}
		} else if c.e.kind == eText {
			name, value = "text "+wordsInText().FindString(c.e.text), `"`+c.e.text
		}
		if c.v.ident = named[value]; value != "" && c.v.ident != "" {
			return true
		}
		c.v.ident = globals.fresh(spell(name))
		named[value] = c.v.ident
		return false
	})
}

// nameLocals names some parameters and the variables of a body, each differently.
func nameLocals(scope *namespace, spell func(string) string, params []*variable, body block) {
	name := func(vars ...*variable) {
		for _, v := range vars {
			if v != nil && v.ident == "" {
				v.ident = scope.fresh(spell(v.name))
			}
		}
	}
	name(params...)
	body.walk(func(s *stmt) { name(s.v) })
	body.exprs(func(e *expr) { name(e.params...) })
}

// typeVarNames returns the names of as many type variables as anything in p has.
func (p *program) typeVarNames(globals *namespace) []string {
	count := 0
	for _, f := range p.functions {
		count = max(count, f.typeVars)
	}
	for _, d := range p.ordered {
		count = max(count, d.def.TypeVars)
	}
	names := make([]string, count)
	for i := range names {
		names[i] = globals.fresh(string(rune('A' + i%26)))
	}
	return names
}

// primNames are what the runtimes call the primitives.
var primNames = map[core.Op]string{
	core.OpAdd: "add", core.OpSub: "sub", core.OpMul: "mul", core.OpDiv: "div", core.OpRem: "rem", core.OpNeg: "neg",
	core.OpLess: "less", core.OpLessEq: "atMost", core.OpFloatEq: "IEEE", core.OpToRat: "toRat", core.OpToFloat: "toFloat", core.OpFloor: "floor",
	core.OpHMAC: "hmacSHA256", core.OpBytesEq: "bytesEqual",
}
