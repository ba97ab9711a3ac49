package sexp

import (
	"strings"
	"unicode/utf8"
)

const (
	lineWidth = 88
	// Past maxAlign, arguments are indented rather than aligned. Past maxIndent
	// they are not even that, so the text stays linear in the size of the tree.
	maxAlign  = 48
	maxIndent = 72
)

// Format lays out text whose brackets balance. It changes only the space between
// tokens. A comment that stands directly above a form still does.
func (d Dialect) Format(text string) string {
	var p page
	afterLong := false
	for n := range d.forms(text, 0) {
		long := n.Text != "" && n.measure(anywhere) > lineWidth
		blank := long || afterLong
		line := func() {
			if blank && p.Len() > 0 {
				p.WriteByte('\n')
			}
			blank = false
		}
		for _, comment := range n.notes().Above {
			if blank = blank || comment == ""; comment != "" {
				line()
				p.write(comment + "\n")
			}
		}
		if n.Text != "" {
			line()
			p.place(n, anywhere, 0)
			p.write("\n")
		}
		afterLong = long
	}
	return p.String()
}

func (n *Node) notes() Comments {
	if n.Comments == nil {
		return Comments{}
	}
	return *n.Comments
}

// measure returns n's width on one line, or more than a line if it must break.
func (n *Node) measure(own role) int {
	if n.width > 0 {
		return n.width
	}
	n.width = utf8.RuneCountInString(n.Text) + len(n.closer()) + max(len(n.Kids)-1, 0)
	breaks := n.notes().Last != nil || strings.Contains(n.Text, "\n") || len(n.Kids) > 0 && n.style(own).always
	for i, kid := range n.Kids {
		n.width += kid.measure(n.roleOf(i, own))
		breaks = breaks || kid.Comments != nil
	}
	if breaks {
		n.width += lineWidth
	}
	return n.width
}

type page struct {
	strings.Builder
	column int
	// closed says that a comment has taken the rest of the line.
	closed bool
}

func (p *page) write(text string) {
	p.WriteString(text)
	if at := strings.LastIndexByte(text, '\n'); at >= 0 {
		p.column, p.closed, text = 0, false, text[at+1:]
	}
	p.column += utf8.RuneCountInString(text)
}

func (p *page) newLine(indent int) { p.write("\n" + strings.Repeat(" ", min(indent, maxIndent))) }

// place writes n, which tail closing brackets will follow.
func (p *page) place(n *Node, own role, tail int) {
	flat := p.column+n.measure(own)+tail <= lineWidth
	indent := p.column + 2
	p.write(n.Text)
	if n.closer() != "" {
		indent = p.placeKids(n, own, flat, indent, tail)
		for _, comment := range n.notes().Last {
			p.newLine(indent)
			p.write(comment)
			p.closed = true
		}
		if p.closed {
			p.newLine(indent)
		}
		p.write(n.closer())
	}
	if comment := n.notes().Beside; comment != "" {
		p.write(" " + comment)
		p.closed = true
	}
}

// placeKids returns the indentation that it settled on.
func (p *page) placeKids(n *Node, own role, flat bool, indent, tail int) int {
	s := n.style(own)
	for i, kid := range n.Kids {
		role, after, above := n.roleOf(i, own), 0, kid.notes().Above
		if i == len(n.Kids)-1 {
			after = tail + 1
		}
		stays := flat || i < s.keep || s.pairs && i%2 == 1 || s.fill && p.column+1+kid.measure(role)+after <= lineWidth
		switch {
		case i == 0:
		case s.result && i == s.keep-1 && above == nil && kid.closer() != "" && p.column+1+kid.measure(role)+after > lineWidth:
			p.newLine(indent + 2)
		case stays && !p.closed && above == nil:
			p.write(" ")
		default:
			p.newLine(indent)
		}
		if i == s.keep-1 && s.align && (p.column <= maxAlign || i == 0) {
			indent = p.column
		}
		for _, comment := range above {
			p.write(comment)
			p.newLine(indent)
		}
		p.place(kid, role, after)
	}
	return indent
}
