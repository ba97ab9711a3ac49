package proptest

import (
	"cmp"
	"math/bits"
	"slices"

	"oath/store/internal/eval"
	"oath/store/lang/core"
)

// The guided search keeps each input that takes the code a new way, and makes the
// next from those by small changes (change.go). A change that breaks the premise is
// mended or undone (mend.go), so inputs grow while they go on meeting it.
const (
	maxGuidedCost = 40_000_000
	probeCost     = 3_000_000
	minGuidedFuel = 2000
	minSeeds      = 16
	rarePremise   = 8 // fewer than one in this many new inputs meet it
	maxKeptNodes  = 120
	maxVaried     = 256 // inputs kept only for their set of edges
	walkLength    = 6   // changes that build on each other
	keptCompared  = 16
)

type guide struct {
	*explorer
	trace   *trace
	premise *eval.Code // nil if the property has none
	own     int        // its binders, which a probe has more than

	claims, met, unmet corpus // by the runs of the property, and of its premise where true and where false
	least, room        int    // the values in the smallest input that met the premise, and the most in this walk
	lastEdge           int64  // the cost so far when the last new edge was found
	seeds, refused     int    // inputs drawn anew, and inputs of any kind that broke the premise
	seeded, seededMet  int    // the squares of the sizes of the seeds, so that trivial ones count for little
	sets               map[uint64]bool
	varied             []*sample
	builders           map[*shape][]builder
	mended             map[eval.Site]role
}

// sample is an input that no one writes to.
type sample struct {
	input    []eval.Value
	compared []compared // a few of the comparisons that it led to
	fuel     int64
	nodes    int
}

func (e *explorer) guide() {
	if e.found != nil || e.stopped || len(e.props[e.index].Binders) == 0 {
		return
	}
	g := &guide{explorer: e, trace: &trace{gen: e.gen}, own: len(e.props[e.index].Binders), sets: map[uint64]bool{}, mended: map[eval.Site]role{}}
	g.openPremise()
	g.findBuilders()
	e.machine.Trace(g.trace)
	defer e.machine.Trace(nil)
	for start := e.cost; e.cost-start < g.work() && g.going(); e.settle() {
		edges := g.claims.edges
		g.gen.cost += caseCost
		if g.walk(); g.claims.edges > edges {
			g.lastEdge = e.cost - start
		}
	}
	g.stretch()
}

func (g *guide) going() bool { return g.found == nil && !g.stopped }

// work is the cost that the search may have. It rises with the edges that it has found,
// since a fault can hide in any combination of them. It is small if chance meets the
// premise and the edges come at once, for then the earlier passes have done as well.
func (g *guide) work() int64 {
	if g.guidedWork > 0 {
		return g.guidedWork
	}
	if g.seeds < minSeeds {
		return costPerEffort
	}
	edges := int64(max(g.claims.edges, g.unmet.edges, 8))
	edges = min(edges, cmp.Or(g.mostEdges, edges))
	work := min(3*g.lastEdge+100*edges*edges, 40*edges*edges*edges)
	if g.seeded > rarePremise*g.seededMet {
		work = 160*edges*edges*edges + costPerEffort
	} else if g.refused > 0 && g.recursive {
		work += 25 * edges * edges * edges
	}
	if g.probe != nil {
		return min(work, maxGuidedCost/8) + probeCost
	}
	return min(work, maxGuidedCost, g.budget/8/int64(len(g.props)))
}

func (g *guide) openPremise() {
	guards, claim := asGuards{src: g.program}, g.prop.Body
	if g.probe != nil {
		claim = g.probe.claim
	}
	premise, guarded := reachesClaim(guards.rewrite(claim, true))
	if g.probe != nil && g.probe.unchanged {
		premise, guarded = claim, true
	} else if g.probe != nil && core.MentionsSelf(premise) {
		// A witness may meet it only once a result is changed, so every other round leaves it out.
		g.probe.premiseOnResult, guarded = true, g.round%2 == 1
	}
	if g.stop(guards.err); guarded && !g.stopped {
		var err error
		g.premise, err = g.program.Code(g.self, g.own, premise)
		g.stop(err)
	}
}

// walk draws an input or takes a kept one, and changes it a few times.
func (g *guide) walk() {
	r := &g.gen.random
	at := g.claims.pick(r)
	switch choice := r.below(8); {
	case choice < 2 && len(g.varied) > 0:
		at = pick(r, g.varied)
	case at == nil || choice == 2:
		at = g.unmet.pick(r)
	}
	// Small inputs are cheap to try and show most faults, so few walks may go far.
	g.room = g.least + pick(r, []int{12, 12, 16, 24, 24, 32, 32, 48, 64, maxKeptNodes})
	if at != nil && at.nodes > g.room && r.below(8) > 0 {
		return
	}
	if at == nil || g.seeds < minSeeds || r.below(4) == 0 {
		g.seed()
		return
	}
	if binder := r.below(g.own); r.below(8) == 0 && len(g.builders[g.gen.binders[binder]]) > 0 {
		g.buildUp(at, binder)
		return
	}
	for i := 0; i < walkLength && g.going(); i++ {
		input, _ := g.gen.clone(at.input, maxNodes)
		changed := g.change(input, at)
		if r.below(4) == 0 {
			changed = g.change(input, at)
		}
		if changed != nil && size(input) <= max(g.room, at.nodes+4) {
			if next := g.visit(input, changed, at.fuel); next != nil {
				at = next
			}
		}
	}
}

// seed tries a new, small input. Many have equal parts or only a few numbers, as premises often ask.
func (g *guide) seed() {
	r := &g.gen.random
	g.startDrawing(r.below(3))
	g.tied, g.ceiling = pick(r, []int{0, 0, 2, 8}), pick(r, []int64{0, 0, 3, 12})
	for i, s := range g.gen.binders {
		g.gen.input[i] = g.draw(s, r.below(2<<r.below(3)), 0)
	}
	g.tied, g.ceiling = 0, 0
	g.seeds++
	if input, ok := g.gen.clone(g.finishDrawing(), 4*maxKeptNodes); ok && input != nil {
		weight, refused := size(input)*size(input), g.refused
		if g.visit(input, nil, 0); g.refused == refused {
			g.seededMet += weight
		}
		g.seeded += weight
	}
}

// visit tries an input that it may write to, and returns it if it is fit to change further.
// The fuel is what the input took before it was changed.
func (g *guide) visit(input []eval.Value, changed *eval.Value, fuel int64) *sample {
	g.fuel = 4*fuel + minGuidedFuel + g.work()/256
	if !g.meetsPremise(input) {
		g.refused++
		g.unmet.mark(g.trace)
		if s := g.sample(input); s.nodes <= maxKeptNodes && g.unmet.add(g.trace, s) {
			s.input, _ = g.gen.clone(input, maxKeptNodes)
		}
		if !g.mend(input, changed) {
			return nil
		}
	}
	g.met.mark(g.trace)
	g.trace.reset()
	g.trace.Branched(0, bits.Len(uint(size(input)))/2) // Size is a feature too, even of code with no branch.
	if !g.attempt(input) {
		return nil
	}
	if g.guarded < enoughGuarded && !g.gen.trivial(input) {
		g.guarded++
	}
	s := g.sample(input)
	if s.nodes > maxKeptNodes {
		return nil
	}
	g.least = min(cmp.Or(g.least, s.nodes), s.nodes)
	g.claims.add(g.trace, s)
	if set := g.claims.mark(g.trace); !g.sets[set] {
		if g.sets[set] = true; len(g.varied) < maxVaried {
			g.varied = append(g.varied, s)
		} else {
			g.varied[g.gen.below(maxVaried)] = s
		}
	}
	return s
}

// meetsPremise is true too if the premise raises an error, which the property must then report.
func (g *guide) meetsPremise(input []eval.Value) bool {
	g.trace.reset()
	g.machine.Recycle()
	if g.premise == nil {
		return true
	}
	v := g.evaluate(g.premise, input[:g.own], g.fuel)
	return v.outcome == Passed || eval.IsFault(v.cause)
}

func (g *guide) sample(input []eval.Value) *sample {
	s := &sample{input: input, fuel: g.machine.FuelUsed(), nodes: size(input)}
	for range min(len(g.trace.compared), keptCompared) {
		s.compared = append(s.compared, pick(&g.gen.random, g.trace.compared))
	}
	return s
}

// size counts the values in an input.
func size(input []eval.Value) (nodes int) {
	for _, v := range input {
		nodes += 1 + size(v.Fields())
	}
	return nodes
}

// stretch makes the lists of kept inputs as long as each constant of the code, and a
// little longer. Their items repeat, or their numbers count up.
func (g *guide) stretch() {
	g.machine.Trace(nil)
	var lengths []int
	for _, v := range g.pool.counts {
		if n, whole := v.Int64(); whole && shortList/2 < n && n <= maxStretched && !slices.Contains(lengths, int(n)) {
			lengths = append(lengths, int(n))
		}
	}
	end := g.cost + min(g.work()+stretchCost, g.budget/8/int64(len(g.props)))
	for try := range stretchTries {
		for i := 0; i < len(lengths) && g.recursive && len(g.claims.features) > 0 && g.going() && g.cost < end; i++ {
			input, _ := g.gen.clone(g.claims.pick(&g.gen.random).input, maxNodes)
			at, ok := g.pickSlot(g.slots(input), func(s slot) bool {
				return s.shape.isList() && s.role.owner != s.shape && len(s.at.Fields()) > 0
			})
			if before := g.cost; ok && g.repeat(at, lengths[i]+[...]int{1, 0, 2}[try%3], try/3) {
				g.fuel = (end - g.cost) / 3
				g.machine.Recycle()
				// A costly length has had its turn, and must leave some work for the others.
				if g.attempt(input); g.cost-before > stretchCost/8 && len(lengths) > 1 && lengths[i] == slices.Max(lengths) {
					lengths, i = slices.Delete(lengths, i, i+1), i-1
				}
			}
		}
	}
}

const stretchTries, stretchCost, maxStretched = 18, 2_000_000, 5000

// repeat makes a list of n items from one or two of its own. The bits of way say whether their
// integers count up, whether the old list follows them, and how many there are.
func (g *guide) repeat(at slot, n, way int) bool {
	old, items := *at.at, appendItems(nil, *at.at)
	items = items[g.gen.below(len(items)):]
	g.resize(knob{at, items[:min(len(items), 1+way/4)]}, n)
	if !g.gen.assign(at, *at.at, maxNodes) {
		return false
	}
	for i := 0; len(at.at.Fields()) > 0; i, at = i+way%2, g.gen.field(at, 1) {
		g.gen.walkFrom(g.gen.field(at, 0), func(s slot) bool {
			if s.shape == intShape {
				*s.at = g.prim(core.OpAdd, *s.at, eval.Int(int64(i)))
			}
			return s.shape != intShape
		})
	}
	if way&2 != 0 {
		*at.at = old
	}
	return true
}
