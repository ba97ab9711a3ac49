package syntax

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"oath/policy/plaintext"
	"oath/store/lang/core"
	"oath/store/lang/internal/sexp"
)

const (
	// MaxNesting bounds how deep brackets may nest.
	MaxNesting = 512
	// maxTokens is more than any definition within core.MaxNodes needs.
	maxTokens = 8 * core.MaxNodes
)

// form is where one top-level form stands in the text.
type form struct {
	comment, start, end int // comment is where the comment lines above it begin
	line                int
	keyword, name       string // its first two atoms
}

// reader checks a text's tokens and brackets. It builds no tree, so that text
// past a limit costs one scan and no memory.
type reader struct {
	source
	pos, line  int
	indent     int  // of the current line
	blank      bool // whether the line has held only space so far
	comment    int  // where the current run of comment lines began, or -1
	open       []opener
	layoutHint string // where the layout says that a bracket or a quotation mark is missing
}

type opener struct{ pos, indent int }

func newReader(s source) *reader {
	r := &reader{source: s, line: 1, blank: true, comment: -1}
	if !utf8.ValidString(s.text) {
		valid := 0
		for c, size := utf8.DecodeRuneInString(s.text); c != utf8.RuneError || size > 1; c, size = utf8.DecodeRuneInString(s.text[valid:]) {
			valid += size
		}
		s.fail(valid, "save the file as UTF-8", "this text is not UTF-8")
	}
	return r
}

// more skips space and comments, and reports whether any text is left.
func (r *reader) more() bool {
	for r.pos < len(r.text) && strings.IndexByte(sexp.Spaces+";", r.text[r.pos]) >= 0 {
		token := r.Scan(r.text[r.pos:])
		switch breaks := strings.Count(token.Text, "\n"); {
		case token.Kind == sexp.Comment && strings.Contains(strings.TrimRight(token.Text, sexp.Spaces), "\r"):
			// An editor shows the rest on lines of its own, as code.
			r.fail(r.pos, "save the file with LF or CRLF line ends", "this comment runs on past a lone carriage return")
		case token.Kind == sexp.Comment && r.blank && r.comment < 0:
			r.comment = r.pos
		case breaks > 0:
			r.line, r.blank = r.line+breaks, true
			r.indent = len(token.Text) - 1 - strings.LastIndexByte(token.Text, '\n')
			if breaks > 1 {
				r.comment = -1
			}
		}
		r.pos += len(token.Text)
	}
	return r.pos < len(r.text)
}

// form reads one atom, or one bracket and all that is in it.
func (r *reader) form() form {
	f := form{comment: r.pos, start: r.pos, line: r.line}
	if r.comment >= 0 {
		f.comment = r.comment
	}
	r.layoutHint = ""
	for count := 0; ; count++ {
		token := r.token()
		switch {
		case count > maxTokens:
			r.fail(f.start, splitHint, "this form is past the limit of %d nodes", core.MaxNodes)
		case count == 1:
			f.keyword = token.Text
		case count == 2:
			f.name = token.Text
		}
		if len(r.open) == 0 {
			f.end = r.pos
			return f
		}
		if !r.more() {
			at := r.open[len(r.open)-1].pos
			r.fail(at, r.layoutHint, "this %c is never closed", r.text[at])
		}
	}
}

func (r *reader) token() sexp.Token {
	token := r.Scan(r.text[r.pos:])
	if token.Kind != sexp.Close {
		r.checkIndentation()
	}
	switch token.Kind {
	case sexp.Open:
		if len(r.open) == MaxNesting {
			r.fail(r.pos, splitHint, "brackets nest deeper than the limit of %d", MaxNesting)
		}
		r.open = append(r.open, opener{r.pos, r.indent})
	case sexp.Close:
		r.close(token.Text[0])
	case sexp.Unclosed:
		r.fail(r.pos, cmp.Or(r.layoutHint, `end it with ", and write a quotation mark inside it as \"`), "this string is never closed")
	case sexp.String:
		breaks := strings.Count(token.Text, "\n")
		if breaks > 0 && r.layoutHint == "" {
			r.layoutHint = fmt.Sprintf(`the string that starts on line %d runs past the end of that line; is its " missing?`, r.line)
		}
		r.line += breaks
	default:
		r.checkAtom(token.Text)
	}
	r.pos, r.blank, r.comment = r.pos+len(token.Text), false, -1
	return token
}

// checkIndentation notes the first line that is indented as if an open bracket were closed. A missing
// bracket is detected only at the end of the text, and this tells the author where it probably
// belongs.
func (r *reader) checkIndentation() {
	if !r.blank || r.layoutHint != "" || len(r.open) == 0 {
		return
	}
	if inner := r.open[len(r.open)-1]; r.indent <= inner.indent {
		from := r.line - strings.Count(r.text[inner.pos:r.pos], "\n")
		r.layoutHint = fmt.Sprintf("going by the indentation, a %c opened on line %d should be closed before line %d", r.text[inner.pos], from, r.line)
	}
}

func (r *reader) close(closer byte) {
	if len(r.open) == 0 {
		r.fail(r.pos, "remove it, or an earlier one that ends the form too soon", "this %c closes nothing", closer)
	}
	at := r.open[len(r.open)-1].pos
	if want := ")]}"[strings.IndexByte("([{", r.text[at])]; closer != want {
		line, column := r.lineAndColumn(r.pos)
		r.fail(at, fmt.Sprintf("it needs a %c before that, unless the %c is one too many", want, closer),
			"this %c meets a %c at line %d, column %d", r.text[at], closer, line, column)
	}
	r.open = r.open[:len(r.open)-1]
}

func (r *reader) checkAtom(atom string) {
	if at := strings.IndexFunc(atom, isForbiddenRune); at >= 0 {
		switch c, _ := utf8.DecodeRuneInString(atom[at:]); {
		case !plaintext.Hidden(c):
			r.fail(r.pos+at, `write a plain " instead`, "%c is a typographic quotation mark", c)
		case unicode.Is(unicode.Zs, c):
			r.fail(r.pos+at, "write a plain space instead", "%U is a non-breaking or other special space", c)
		default:
			r.fail(r.pos+at, "delete it", "%U is a hidden character", c)
		}
	}
	if len(atom) > maxSpellingBytes && sexp.NumberType(atom) == sexp.NotNumber {
		r.fail(r.pos, "", "this name is past the limit of %d bytes", maxNameBytes)
	}
}

func isForbiddenRune(c rune) bool {
	return plaintext.Hidden(c) || c == '“' || c == '”' || c == '„'
}

func (s source) requireDefinition(f form) {
	hint := "a module holds only (data ...), (defn ...) and (type ...) forms"
	switch {
	case s.text[f.start] != '(':
		if strings.IndexByte("#/-", s.text[f.start]) >= 0 {
			hint = "a comment starts with ;"
		} else if strings.HasPrefix(s.text[f.start:], "```") {
			hint = "send the source alone, with no Markdown fence"
		}
	case f.keyword == "data", f.keyword == "defn", f.keyword == "type", f.keyword == "lemma":
		return
	case slices.Contains([]string{"import", "require", "use", "module", "ns"}, f.keyword):
		hint = "there are no imports or modules: every name in the store can be used"
	case slices.Contains([]string{"prop", "test", "requires", "ensures"}, f.keyword):
		s.fail(f.start, "a property goes inside its defn, after the body; is there one ) too many above?", "this %s belongs to no definition", f.keyword)
	default:
		hint = cmp.Or(didYouMean(plaintext.Nearest(f.keyword, []string{"data", "defn", "type", "lemma"})), hint)
	}
	s.fail(f.start, hint, "expected a definition")
}

type node = sexp.Node

// parse builds the tree of a form that the reader has accepted.
func (s source) parse(f form) *node { return s.Parse(s.text[:f.end], f.start) }

// hasDefinitionShape reports whether a form looks like an Oath data, defn or type form. The keyword
// alone is not enough, since other languages use it too, as in Clojure's (defn f [x] ...).
func hasDefinitionShape(n *node) bool {
	if len(n.Kids) < 4 || !n.Kids[1].IsName() || !n.Kids[2].Is('[') || !every(n.Kids[2].Kids, (*node).IsName) {
		return false
	}
	switch rest := n.Kids[3:]; n.Kids[0].Text {
	case "data":
		return every(rest, (*node).Headed)
	case "type":
		return len(rest) == 1 && !rest[0].Is('"')
	default:
		// After the parameters come the result type, the body unless it is a spec, and the properties.
		return len(rest) > 1 && rest[0].Is('[') && every(rest[0].Kids, (*node).Headed) && every(n.Kids[min(bodyIndex(n)+1, len(n.Kids)):], isSpecPart)
	}
}

func every(nodes []*node, test func(*node) bool) bool {
	return !slices.ContainsFunc(nodes, func(n *node) bool { return !test(n) })
}

// Kind is the class of a token.
type Kind uint8

// The kinds of token.
const (
	Space Kind = iota
	Comment
	Open  // ( [ {
	Close // ) ] }
	String
	Number
	Keyword
	Primitive
	Name
	Invalid // a string that never ends
)

// String returns the kind as one lower-case word.
func (k Kind) String() string {
	return [...]string{"space", "comment", "open", "close", "string", "number", "keyword", "primitive", "name", "invalid"}[k]
}

// Token is a piece of source text.
type Token struct {
	Kind Kind
	Text string
}

// Tokens splits any text into tokens, which joined give the text back.
func Tokens(text string) iter.Seq[Token] { return Latest.Tokens(text) }

// Tokens splits text that was written under this version of the syntax.
func (v Version) Tokens(text string) iter.Seq[Token] {
	kinds := [...]Kind{sexp.Space: Space, sexp.Comment: Comment, sexp.Open: Open, sexp.Close: Close, sexp.String: String, sexp.Unclosed: Invalid}
	return func(yield func(Token) bool) {
		for rest := text; rest != ""; {
			scanned := v.dialect().Scan(rest)
			rest = rest[len(scanned.Text):]
			token := Token{kinds[scanned.Kind], scanned.Text}
			if scanned.Kind == sexp.Atom {
				token.Kind = classify(token.Text)
			}
			if !yield(token) {
				return
			}
		}
	}
}

func (v Version) dialect() sexp.Dialect { return sexp.Dialect{Characters: v != Version1} }

func classify(atom string) Kind {
	switch {
	case sexp.NumberType(atom) != sexp.NotNumber, sexp.IsCharacter(atom):
		return Number
	case isPrimitive(atom), atom == ">", atom == ">=", atom == "!=":
		return Primitive
	case isKeyword(atom), atom == "data", atom == "defn", atom == "type", atom == "prop", atom == "lemma", atom == "->":
		return Keyword
	}
	return Name
}
