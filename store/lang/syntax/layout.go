package syntax

import (
	"strings"
	"unicode/utf8"
)

const (
	lineWidth = 88
	// Past maxAlign, arguments are indented rather than aligned. Past maxIndent
	// they are not even that, so the text stays linear in the size of the term.
	maxAlign  = 48
	maxIndent = 72
)

// doc is text that has not been broken into lines: a word, or a group of docs.
type doc struct {
	word     string
	variable *printedVar // if set, its final name is the word

	brackets string // the opener and the closer, or none
	kids     []*doc
	style    style
	width    int // on one line, once it is measured
}

// style says how a group breaks when it does not fit on its line.
type style struct {
	keep   int  // kids that stay on the first line
	align  bool // whether the rest line up under the last of those
	fill   bool // whether a line takes as many kids as fit
	always bool // whether it breaks even if it would fit
}

var (
	callStyle = style{keep: 2, align: true}
	rowStyle  = style{keep: 1, align: true}
)

func word(text string) *doc { return &doc{word: text} }

func group(brackets string, s style, kids ...*doc) *doc {
	return &doc{brackets: brackets, kids: kids, style: s}
}

func (d *doc) isWord() bool { return d.brackets == "" && d.kids == nil }

func (d *doc) text() string {
	if d.variable != nil {
		return d.variable.spelling()
	}
	return d.word
}

// measure returns d's width on one line, or more than a line if it must break.
func (d *doc) measure() int {
	if d.width == 0 {
		d.width = utf8.RuneCountInString(d.text()) + len(d.brackets) + max(len(d.kids)-1, 0)
		for _, kid := range d.kids {
			d.width += kid.measure()
		}
		if d.style.always {
			d.width += lineWidth
		}
	}
	return d.width
}

type page struct {
	strings.Builder
	column int
}

func render(d *doc) string {
	var p page
	p.place(d)
	return p.String() + "\n"
}

func (p *page) write(text string) {
	p.WriteString(text)
	p.column += utf8.RuneCountInString(text)
}

func (p *page) fits(d *doc) bool { return p.column+d.measure() <= lineWidth }

func (p *page) place(d *doc) {
	flat, indent := p.fits(d), p.column+2
	p.write(d.brackets[:len(d.brackets)/2] + d.text())
	for i, kid := range d.kids {
		switch {
		case i == 0:
		case flat || i < d.style.keep || d.style.fill && p.fits(kid):
			p.write(" ")
		default:
			p.WriteByte('\n')
			p.column = 0
			p.write(strings.Repeat(" ", min(indent, maxIndent)))
		}
		if i == d.style.keep-1 && d.style.align && p.column <= maxAlign {
			indent = p.column
		}
		p.place(kid)
	}
	p.write(d.brackets[len(d.brackets)/2:])
}
