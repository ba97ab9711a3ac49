package syntax

import "strings"

// A doc is the Printer's output before layout: a word, or a group of docs.
type doc struct {
	word     string
	variable *printedVar // if set, its final name is the word

	brackets string // the opener and the closer, or none
	kids     []*doc
}

func word(text string) *doc { return &doc{word: text} }

func group(brackets string, kids ...*doc) *doc { return &doc{brackets: brackets, kids: kids} }

func (d *doc) write(out *strings.Builder) {
	if d.variable != nil {
		out.WriteString(d.variable.spelling())
	}
	out.WriteString(d.brackets[:len(d.brackets)/2] + d.word)
	for i, kid := range d.kids {
		if i > 0 {
			out.WriteByte(' ')
		}
		kid.write(out)
	}
	out.WriteString(d.brackets[len(d.brackets)/2:])
}

func render(d *doc) string {
	var out strings.Builder
	d.write(&out)
	return Latest.dialect().Format(out.String())
}

// Format returns a source file in the one layout, with its comments. It needs no
// Scope: the tokens stay as they are, and so every hash does.
func Format(file, text string) (_ string, err error) {
	defer catch(&err)
	s := must(Read(file, text))
	formatted := s.Format(text)
	if pos, same := s.SameTokens(text, formatted); !same {
		s.fail(pos, "rename it", "this name would read as part of a character once it is laid out")
	}
	return formatted, nil
}
