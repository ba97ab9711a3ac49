package syntax

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"oath/policy/plaintext"
	"oath/store/internal/check"
	"oath/store/lang/core"
	"oath/store/lang/internal/sexp"
)

func (e *elaborator) number(n *node, kind core.Base) core.Term {
	limit := func(exceeded bool) {
		if exceeded {
			e.fail(n.Pos, "", "this number is past the limit of %d bits", core.MaxLiteralBits)
		}
	}
	limit(len(n.Text) > sexp.MaxNumberBytes)
	switch kind {
	case core.Float:
		value, err := strconv.ParseFloat(strings.TrimSuffix(n.Text, "f"), 64)
		if err != nil {
			e.fail(n.Pos, "infinity is written inff", "this number is too large for a Float")
		}
		return &core.FloatLit{Value: value}
	case core.Int:
		value, ok := new(big.Int).SetString(n.Text, 10)
		limit(!ok || value.BitLen() > core.MaxLiteralBits)
		return &core.IntLit{Value: value}
	default:
		_, exponent := sexp.SplitExponent(n.Text)
		limit(exponent > core.MaxLiteralBits)
		value, ok := new(big.Rat).SetString(n.Text)
		limit(!ok || max(value.Num().BitLen(), value.Denom().BitLen()) > core.MaxLiteralBits)
		return &core.RatLit{Value: value}
	}
}

// literalBytes returns about how much room a number takes in the encoding.
func literalBytes(t core.Term) int {
	switch t := t.(type) {
	case *core.IntLit:
		return t.Value.BitLen() / 8
	case *core.RatLit:
		return (t.Value.Num().BitLen() + t.Value.Denom().BitLen()) / 8
	}
	return 0
}

func spellRat(value *big.Rat) string {
	const longest = 12 // decimal places that still read better than a fraction
	if places, exact := value.FloatPrec(); exact && places <= longest {
		return value.FloatString(max(places, 1))
	}
	return value.String()
}

func spellFloat(value float64) string {
	switch {
	case math.IsNaN(value):
		return "nanf"
	case math.IsInf(value, 1):
		return "inff"
	case math.IsInf(value, -1):
		return "-inff"
	}
	return strconv.FormatFloat(value, 'g', -1, 64) + "f"
}

// unquote returns the text that a string token stands for.
func (e *elaborator) unquote(n *node) string {
	var out strings.Builder
	for rest := n.Text[1 : len(n.Text)-1]; ; {
		plain, escape, found := strings.Cut(rest, `\`)
		for line := range strings.Lines(plain) {
			// However often its line ends are converted, a string means the same.
			if text, ended := strings.CutSuffix(line, "\n"); ended {
				line = strings.TrimRight(text, "\r") + "\n"
			}
			out.WriteString(line)
		}
		if !found {
			return out.String()
		}
		r, size := unescape(escape)
		if size == 0 {
			e.fail(n.Pos+len(n.Text)-len(escape)-2, `the escapes are \n, \t, \", \\ and \u{hex}, such as \u{d} for a carriage return`, "unknown escape in a string")
		}
		out.WriteRune(r)
		rest = escape[size:]
	}
}

// character reads 'a', which is its codepoint.
func (e *elaborator) character(n *node) *literal {
	inner := n.Text[1 : len(n.Text)-1]
	r, size := utf8.DecodeRuneInString(inner)
	if inner == `\'` {
		r = '\''
	} else if r == '\\' {
		if r, size = unescape(inner[size:]); size == 0 {
			e.fail(n.Pos, `the escapes are \n, \t, \', \", \\ and \u{hex}`, "unknown escape in a character")
		}
	}
	return codepoint(place{n.Pos}, r)
}

func codepoint(at place, r rune) *literal {
	return &literal{at, &core.IntLit{Value: big.NewInt(int64(r))}, core.Int}
}

// unescape reads what follows a backslash. Its size is 0 if that is no escape.
func unescape(text string) (r rune, size int) {
	if i := strings.IndexByte(`nt"\`, text[0]); i >= 0 {
		return rune("\n\t\"\\"[i]), 1
	}
	braced, _, closed := strings.Cut(text, "}")
	digits, opened := strings.CutPrefix(braced, "u{")
	code, err := strconv.ParseUint(digits, 16, 21)
	if !opened || !closed || err != nil || !utf8.ValidRune(rune(code)) {
		return 0, 0
	}
	return rune(code), len(braced) + 1
}

// Quote returns the string literal for text, with no hidden character in it.
func Quote(text string) string {
	var out strings.Builder
	out.WriteByte('"')
	for _, r := range text {
		switch i := strings.IndexRune("\n\t\"\\", r); {
		case i >= 0:
			out.WriteString(`\` + `nt"\`[i:i+1])
		case plaintext.Hidden(r):
			fmt.Fprintf(&out, `\u{%x}`, r)
		default:
			out.WriteRune(r)
		}
	}
	out.WriteByte('"')
	return out.String()
}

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
	return e.chain(at, s, of, each(args, e.expr))
}
