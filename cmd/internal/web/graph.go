package web

// This file finds a dependency graph and lays it out in columns, each definition to the left
// of all that it needs. Hashes cannot form a cycle, so such an order exists.

import (
	"cmp"
	"fmt"
	"slices"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"oath/store"
	"oath/store/ledger"
)

// Sizes in pixels. Labels are in a monospaced font, so their width is known.
const (
	labelLimit = 24
	charWidth  = 8
	// wideCharWidth is that of a Chinese, Japanese or Korean character, which is the font's size.
	wideCharWidth = 13
	boxPadding    = 40
	boxHeight     = 30
	rowPitch      = 42
	columnGap     = 40
	// maxShrunk is the widest drawing that stays legible when fitted to its card. Wider ones scroll.
	maxShrunk = 1000
)

type drawing struct {
	Width, Height int
	Boxes         []*box
	// Arrows are SVG paths.
	Arrows  []string
	Partial bool
	// Levels and HasSuperseded say what the legend must explain.
	Levels        []ledger.Level
	HasSuperseded bool
}

func (d *drawing) Shrinks() bool { return d.Width <= maxShrunk }

func (d *drawing) add(node store.Dependency) *box {
	if level := shownLevel(node.Kind, node.Level); !slices.Contains(d.Levels, level) {
		d.Levels = append(d.Levels, level)
	}
	b := &box{Dependency: node, Label: clip(labelLimit, node.Name)}
	d.Boxes, d.HasSuperseded = append(d.Boxes, b), d.HasSuperseded || node.Superseded
	return b
}

// A box is a definition, or with no Label, the place where arrows to it cross a column.
type box struct {
	store.Dependency
	Label       string
	X, Y, Width int
	from        []*box
}

// Fitted is the width to which the browser must fit the label, or 0. A script that the
// monospaced font lacks is drawn in another, whose widths are not known.
func (b *box) Fitted() int {
	if utf8.RuneCountInString(b.Label) == len(b.Label) {
		return 0
	}
	return textWidth(b.Label)
}

func textWidth(text string) (pixels int) {
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Me):
		case kind == width.EastAsianWide, kind == width.EastAsianFullwidth:
			pixels += wideCharWidth
		default:
			pixels += charWidth
		}
	}
	return pixels
}

func draw(graph *graph) *drawing {
	needs := withoutImplied(graph.Needs)
	depths := longestPaths(needs)
	d := &drawing{Partial: graph.Partial}
	columns := make([][]*box, slices.Max(depths)+1)
	// lanes[i][c] is node i, or the crossing on the way to it, in column c.
	lanes := make([][]*box, len(needs))
	for i, node := range graph.Nodes {
		b := d.add(node)
		columns[depths[i]] = append(columns[depths[i]], b)
		lanes[i] = append(make([]*box, depths[i]), b)
	}
	for i, targets := range needs {
		for _, target := range targets {
			from, lane := d.Boxes[i], lanes[target]
			for c := depths[i] + 1; c < len(lane); from, c = lane[c], c+1 {
				if lane[c] == nil {
					lane[c] = new(box)
					columns[c] = append(columns[c], lane[c])
				}
				if !slices.Contains(lane[c].from, from) {
					lane[c].from = append(lane[c].from, from)
				}
			}
		}
	}
	d.place(columns)
	return d
}

// longestPaths returns each node's greatest distance from the first.
func longestPaths(needs [][]int) []int {
	depths := make([]int, len(needs))
	for range needs { // a path has fewer steps than there are nodes
		for i, targets := range needs {
			for _, target := range targets {
				depths[target] = max(depths[target], depths[i]+1)
			}
		}
	}
	return depths
}

// withoutImplied leaves out each edge that a longer path implies. Nearly
// everything needs List, and those arrows would hide the rest.
func withoutImplied(needs [][]int) [][]int {
	kept := make([][]int, len(needs))
	for i, targets := range needs {
		implied := map[int]bool{}
		for queue := slices.Clone(targets); len(queue) > 0; queue = queue[1:] {
			for _, next := range needs[queue[0]] {
				if !implied[next] {
					implied[next], queue = true, append(queue, next)
				}
			}
		}
		kept[i] = slices.DeleteFunc(slices.Clone(targets), func(target int) bool { return implied[target] })
	}
	return kept
}

// place puts each box level with those that point to it, as far as its column allows.
func (d *drawing) place(columns [][]*box) {
	for _, column := range columns {
		d.Height = max(d.Height, len(column)*rowPitch)
	}
	x := 1 // leaves room for the stroke
	for _, column := range columns {
		slices.SortStableFunc(column, func(a, b *box) int { return cmp.Compare(a.pull(), b.pull()) })
		width := 0
		for _, b := range column {
			width = max(width, textWidth(b.Label)+boxPadding)
		}
		top := (d.Height - len(column)*rowPitch + rowPitch - boxHeight) / 2
		for row, b := range column {
			b.X, b.Y, b.Width = x, top+row*rowPitch, width
			for _, from := range b.from {
				d.Arrows = append(d.Arrows, arrow(from, b))
			}
		}
		d.Width, x = x+width+1, x+width+columnGap
	}
}

// pull is the mean height of the boxes that point to b.
func (b *box) pull() int {
	sum := 0
	for _, from := range b.from {
		sum += from.Y
	}
	return sum / max(len(b.from), 1)
}

func arrow(from, to *box) string {
	const straight = 8 // before the tip
	x, y := from.X+from.Width, from.Y+boxHeight/2
	endX, endY := to.X-straight, to.Y+boxHeight/2
	middle := (x + endX) / 2
	curve := fmt.Sprintf("M%d %dC%d %d %d %d %d %d", x, y, middle, y, middle, endY, endX, endY)
	if to.Label == "" {
		return fmt.Sprintf("%sH%d", curve, to.X+to.Width)
	}
	return fmt.Sprintf("%sH%dm-5 -4l5 4l-5 4", curve, to.X-2)
}

// A graph is a definition and what it depends on, directly or not.
type graph struct {
	// Nodes starts with the definition, and goes on nearest first.
	Nodes []store.Dependency
	// Needs has for each node the indexes of those that it refers to.
	Needs [][]int
	// Partial says that there are more dependencies than nodes.
	Partial bool
}

// graphOf follows the dependencies of a definition, up to limit nodes. The definition itself is always one.
func graphOf(view *store.View, root *store.Explanation, limit int) (_ *graph, err error) {
	g := &graph{Nodes: []store.Dependency{{Name: root.Name, Hash: root.Hash, Kind: root.Kind, Level: root.Level}}}
	for i := 0; i < len(g.Nodes); i++ {
		user := root
		if i > 0 {
			if user, err = view.Explain(versionRef(g.Nodes[i].Name, g.Nodes[i].Hash)); err != nil {
				return nil, err
			}
		}
		var needs []int
		for _, dep := range user.Dependencies {
			at := slices.IndexFunc(g.Nodes, func(node store.Dependency) bool { return node.Hash == dep.Hash && node.Name == dep.Name })
			if at < 0 && len(g.Nodes) >= limit {
				g.Partial = true
				continue
			}
			if at < 0 {
				at, g.Nodes = len(g.Nodes), append(g.Nodes, dep)
			}
			needs = append(needs, at)
		}
		g.Needs = append(g.Needs, needs)
	}
	return g, nil
}
