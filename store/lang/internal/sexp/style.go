package sexp

import "slices"

// style says how a bracket breaks when it does not fit on its line.
type style struct {
	keep   int  // kids that stay on the first line
	align  bool // whether the rest line up under the last of those
	fill   bool // whether a line takes as many kids as fit
	pairs  bool // whether each line after those kept takes a name and its value
	always bool // whether it breaks even if it would fit
	result bool // whether the last kid kept is a result type, which moves down rather than break
}

// role is what a node's place says about it.
type role uint8

const (
	anywhere role = iota
	bindings      // the list of a let
	binding
	clause // of a cond or a match
)

func (n *Node) head() string {
	if n.Headed() {
		return n.Kids[0].Text
	}
	return ""
}

func (n *Node) roleOf(kid int, own role) role {
	switch head := n.head(); {
	case own == bindings:
		return binding
	case own != anywhere:
		return anywhere
	case head == "let" && kid == 1 && n.Kids[1].Is('['):
		return bindings
	case head == "let" && kid == 1:
		return binding
	case head == "cond", head == "match" && kid > 1:
		return clause
	}
	return anywhere
}

// header counts the kids that open a declaration: a word, a name and some square
// brackets. It is 0 for anything else, since a call has those straight after its word.
func (n *Node) header() int {
	count := 2
	for count < len(n.Kids) && n.Kids[count].Is('[') {
		count++
	}
	if count == 2 || !n.Headed() || !n.Kids[1].IsAtom() {
		return 0
	}
	return count
}

func (n *Node) style(own role) style {
	words := !slices.ContainsFunc(n.Kids, func(kid *Node) bool { return kid.closer() != "" })
	switch head, header := n.head(), n.header(); {
	case own == bindings:
		return style{keep: 1, align: true, always: len(n.Kids) > 1 && slices.ContainsFunc(n.Kids, isLong)}
	case own == binding:
		return style{keep: len(n.Kids), align: true}
	case n.Is('['):
		return style{keep: 1, align: true, fill: true}
	case n.Is('{'):
		return style{keep: 1, align: true, pairs: true}
	case own == clause, head == "":
		return style{keep: 1, align: true}
	case head == "defn":
		return style{keep: 5, always: true, result: true}
	case head == "data":
		return style{keep: 3, always: len(n.Kids) > 4}
	case head == "type":
		return style{keep: len(n.Kids)}
	case header > 0:
		return style{keep: header}
	case head == "cond":
		return style{keep: 1, always: true}
	case head == "let", head == "match":
		return style{keep: 2, always: true}
	case head == "with":
		return style{keep: 2, pairs: true}
	case head == "fn", slices.ContainsFunc(n.Kids, func(kid *Node) bool { return kid.header() > 0 }):
		return style{keep: 2}
	case len(n.Kids) > 2 && n.Kids[1].Is('['):
		return style{keep: 3, align: true}
	}
	return style{keep: 2, align: true, fill: words}
}

// isLong reports whether a binding's value is more than one word.
func isLong(n *Node) bool { return len(n.Kids) > 0 && len(n.Kids[len(n.Kids)-1].Kids) > 0 }
