package proptest

import (
	"slices"

	"oath/store/internal/eval"
)

// A tree that gains a node breaks its premise until the heights above that node are
// put right, and its key is in order. The comparisons to blame are those that fell
// as they never have where the premise held, and each shows what a number should be.

const maxMends = 6

// mend changes the integers of an input on which the premise has just failed, and
// reports whether it now holds. The place that was changed last may be nil.
func (g *guide) mend(input []eval.Value, changed *eval.Value) bool {
	r, all := &g.gen.random, g.slots(input)
	var near []slot
	for i, s := range g.gen.binders {
		g.above(slot{at: &input[i], shape: s}, changed, &near)
	}
	used := map[eval.Site]role{}
	for round, before := 0, maxTraced; round < maxMends; round++ {
		blamed := slices.DeleteFunc(g.trace.compared, func(c compared) bool { return g.met.taken[c.edge] })
		if len(blamed) == 0 || len(blamed) > before+1 {
			return false
		}
		c := pick(r, blamed)
		gaps := slices.DeleteFunc([]int{-1, 0, 1}, func(sign int) bool { return !g.met.taken[edgeOf(c.site, sign)] })
		if before = len(blamed); len(gaps) == 0 {
			gaps = []int{-1, 0, 0, 1}
		}
		gap := int64(pick(r, gaps))
		known, learned := g.mended[c.site]
		learned = learned && r.below(8) > 0
		fits := func(s slot) bool {
			return (*s.at == eval.Int(c.left) || *s.at == eval.Int(c.right)) && (!learned || s.role == known)
		}
		at, ok := g.pickSlot(near, fits)
		if !ok {
			at, ok = g.pickSlot(all, fits)
		}
		switch {
		case !ok:
			return false
		case gap != 0 && at.role.owner != nil && r.below(2) == 0:
			g.renumber(input, at.role)
		default:
			g.equate(c, gap, []slot{at})
		}
		if used[c.site] = at.role; g.meetsPremise(input) {
			for site, role := range used {
				g.mended[site] = role
			}
			return true
		}
	}
	return false
}

// above lists the fields of the changed value and of those that enclose it, and reports whether s is one of them.
func (g *guide) above(s slot, changed *eval.Value, fields *[]slot) bool {
	encloses := s.at == changed
	for i := 0; s.open() && i < len(s.at.Fields()) && !encloses; i++ {
		encloses = g.above(g.gen.field(s, i), changed, fields)
	}
	for i := 0; s.open() && i < len(s.at.Fields()) && encloses; i++ {
		*fields = append(*fields, g.gen.field(s, i))
	}
	return encloses
}

// renumber puts the integers of one role in order, with room between them: from left
// to right as in a search tree, or from the top as in a heap or a list.
func (g *guide) renumber(input []eval.Value, of role) {
	r := &g.gen.random
	next, step, sideways := r.between(0, 4), pick(r, []int64{2, 2, 3, -2}), r.below(3) > 0
	var number func(slot)
	number = func(s slot) {
		if s.role == of {
			*s.at, next = eval.Int(next), next+step
		}
		var fields []slot
		for i := 0; s.open() && i < len(s.at.Fields()); i++ {
			fields = append(fields, g.gen.field(s, i))
		}
		branches := slices.DeleteFunc(slices.Clone(fields), func(f slot) bool { return f.shape != s.shape })
		if sideways && len(branches) > 1 {
			number(branches[0])
			branches = branches[1:]
		}
		for _, f := range append(slices.DeleteFunc(fields, func(f slot) bool { return f.shape == s.shape }), branches...) {
			number(f)
		}
		g.gen.cost += 4 * nodeCost
	}
	for i, s := range g.gen.binders {
		number(slot{at: &input[i], shape: s})
	}
}
