package proptest

import (
	"cmp"
	"math/bits"

	"oath/store/internal/eval"
)

const (
	edgeBits  = 12
	maxTraced = 256 // comparisons of one run
)

// edge is one way in which a branch or a comparison can fall. Two may share a number.
type edge uint16

func edgeOf(site eval.Site, way int) edge {
	return edge((uint32(site)*0x9E3779B1 + uint32(way)*0x632BE5AB) * 0x2C1B3C6D >> (32 - edgeBits))
}

// compared is a comparison of two integers whose difference fits in 64 bits.
type compared struct {
	site        eval.Site
	left, right int64
	edge        edge
}

// trace is an eval.Tracer that counts how often one run takes each edge.
type trace struct {
	gen      *Generator // pays for it
	counts   [1 << edgeBits]uint32
	taken    []edge
	compared []compared
}

func (t *trace) Branched(site eval.Site, way int) {
	e := edgeOf(site, way)
	if t.counts[e]++; t.counts[e] == 1 {
		t.taken = append(t.taken, e)
	}
	t.gen.cost += nodeCost
}

func (t *trace) Compared(c eval.Comparison) {
	left, small := c.Left.Int64()
	right, alsoSmall := c.Right.Int64()
	// The machine is in the middle of a run, and so cannot compare them.
	sign := cmp.Compare(left, right)
	switch kind := c.Left.Kind(); {
	case small && alsoSmall:
	case kind != c.Right.Kind(): // a divisor, against the integer 0
		sign = 1
	case kind == eval.KindInt:
		sign = c.Left.Int().Cmp(c.Right.Int())
	case kind == eval.KindFloat:
		sign = cmp.Compare(c.Left.Float(), c.Right.Float())
	case magnitude(c.Left)+magnitude(c.Right) < maxSeedBits:
		sign = c.Left.Rat().Cmp(c.Right.Rat())
		t.gen.cost += shapeCost
	default:
		sign = 1
	}
	t.Branched(c.Site, sign)
	if small && alsoSmall && max(magnitude(c.Left), magnitude(c.Right)) < 62 && len(t.compared) < maxTraced {
		t.compared = append(t.compared, compared{c.Site, left, right, edgeOf(c.Site, sign)})
	}
}

func (t *trace) reset() {
	for _, e := range t.taken {
		t.counts[e] = 0
	}
	t.taken, t.compared = t.taken[:0], t.compared[:0]
}

// corpus keeps a small input for each feature that some run has had. A feature is an
// edge and the power of two that its count reached.
type corpus struct {
	taken    [1 << edgeBits]bool
	edges    int
	index    map[uint32]*feature
	features []*feature
}

type feature struct {
	smallest *sample
	runs     int // that had it, or began from it
}

// mark notes the edges of a run, and returns a digest of them.
func (c *corpus) mark(t *trace) (set uint64) {
	for _, e := range t.taken {
		if !c.taken[e] {
			c.taken[e] = true
			c.edges++
		}
		key := random(e)
		set += key.next()
	}
	return set
}

// add offers the input of a run to each of its features, and reports whether one took it.
func (c *corpus) add(t *trace, s *sample) (kept bool) {
	if c.index == nil {
		c.index = map[uint32]*feature{}
	}
	for _, e := range t.taken {
		key := uint32(bits.Len32(t.counts[e]))<<edgeBits | uint32(e)
		f := c.index[key]
		if f == nil {
			f = &feature{smallest: s}
			c.index[key], c.features = f, append(c.features, f)
		}
		if f.runs++; s.nodes <= f.smallest.nodes {
			f.smallest, kept = s, true
		}
	}
	t.gen.cost += nodeCost * int64(len(t.taken))
	return kept
}

// pick returns the input of the rarest among a few features, or nil.
func (c *corpus) pick(r *random) *sample {
	if len(c.features) == 0 {
		return nil
	}
	rarest := pick(r, c.features)
	for range r.below(4) {
		if f := pick(r, c.features); f.runs < rarest.runs {
			rarest = f
		}
	}
	rarest.runs++
	return rarest.smallest
}
