package syntax

import "slices"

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
