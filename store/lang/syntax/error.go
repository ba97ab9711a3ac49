package syntax

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"oath/policy/plaintext"
	"oath/store/lang/internal/sexp"
)

// Error is a fault in source text. Its strings hold no hidden characters.
type Error struct {
	File string `json:"file,omitempty"`
	// Lines and columns count from 1, and columns count characters. The end is just past the fault.
	Line      int `json:"line"`
	Column    int `json:"column"`
	EndLine   int `json:"end_line"`
	EndColumn int `json:"end_column"`
	// SourceLine is the line, or the part of a long one around the fault.
	SourceLine string `json:"-"`
	Message    string `json:"message"`
	// Hint says how to repair it, and Name which definition it is in, if they are known.
	Hint string `json:"hint,omitempty"`
	Name string `json:"name,omitempty"`

	pos          int
	caret, width int    // the fault's place in SourceLine, from 1, and how much of it is there
	unknown      string // the name, if the fault is that it has no meaning
}

// Error returns the place and the message, then the source line with a mark
// under the fault, then the hint.
func (e *Error) Error() string {
	var out strings.Builder
	if e.File != "" {
		fmt.Fprintf(&out, "%s:%d:%d: ", e.File, e.Line, e.Column)
	} else {
		fmt.Fprintf(&out, "line %d, column %d: ", e.Line, e.Column)
	}
	out.WriteString(e.Message)
	if e.SourceLine != "" {
		out.WriteString("\n    " + e.SourceLine)
		if e.caret > 0 {
			out.WriteString("\n    " + strings.Repeat(" ", e.caret-1) + "^" + strings.Repeat("~", max(e.width-1, 0)))
		}
	}
	if e.Hint != "" {
		out.WriteString("\n  hint: " + e.Hint)
	}
	return out.String()
}

// A failure is the panic with which a pass reports an error. catch turns it back into that error.
type failure struct{ err error }

func catch(err *error) {
	switch caught := recover().(type) {
	case nil:
	case failure:
		*err = caught.err
	default:
		panic(caught)
	}
}

// must returns value, or fails with err. It is for errors from a Scope, which are not mistakes in the source.
func must[T any](value T, err error) T {
	if err != nil {
		panic(failure{err})
	}
	return value
}

// source is a text with the name of its file. Positions are byte offsets.
type source struct {
	sexp.Dialect
	file, text string
}

func (s source) fail(pos int, hint, format string, args ...any) {
	panic(failure{s.errorAt(pos, hint, fmt.Sprintf(format, args...))})
}

func (s source) lineAndColumn(pos int) (line, column int) {
	start := strings.LastIndexByte(s.text[:pos], '\n') + 1
	return 1 + strings.Count(s.text[:start], "\n"), 1 + utf8.RuneCountInString(s.text[start:pos])
}

func (s source) errorAt(pos int, hint, message string) *Error {
	const context = 72 // bytes shown on each side of the fault
	before := strings.TrimLeft(s.text[strings.LastIndexByte(s.text[:pos], '\n')+1:pos], " \t")
	if len(before) > context {
		before = "..." + strings.ToValidUTF8(before[len(before)-context:], "")
	}
	after, _, _ := strings.Cut(s.text[pos:], "\n")
	show := func(part string) string { return plaintext.Line(strings.ReplaceAll(part, "\t", " ")) }
	end := s.End(s.text, pos)
	after = clip(strings.TrimRight(after, " \t\r"), context)
	width := utf8.RuneCountInString(show(after[:min(end-pos, len(after))]))
	before, after = show(before), show(after)
	endLine, endColumn := s.lineAndColumn(end)
	line, column := s.lineAndColumn(pos)
	return &Error{
		File: plaintext.Line(s.file), Line: line, Column: column, EndLine: endLine, EndColumn: endColumn,
		pos: pos, width: width,
		SourceLine: before + after, caret: 1 + utf8.RuneCountInString(before),
		Message: plaintext.Line(message), Hint: plaintext.Line(hint),
	}
}

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "..."
}
