package proptest

import (
	"cmp"
	"slices"

	"oath/store/lang/core"
	"oath/store/lang/eval"
)

// Steering looks for inputs that chance would not find, such as the one n at
// which 3n+7 is 6370. It nudges one number of an input, sees how the gap
// between the two sides of each comparison moves, and follows the secant to
// where the gap closes. An input whose comparisons fall in a new way is kept
// to be steered in turn, so conditions are met one after another.
const (
	steeredRunsPerEffort = 150
	maxRepeats           = 3  // of one comparison in a run; later ones are a loop's
	maxSteeredNumbers    = 6  // of one input
	maxSteeredNodes      = 64 // of an input that is kept
	maxKept              = 128
	maxSecantSteps       = 24
	maxMisses            = 6 // times that a gap may fail to close before it is left
)

type steering struct {
	sites  map[eval.Site]*siteState
	last   []gap // of the last run
	paths  map[uint64]bool
	queue  []candidate
	active bool // drawing is over
}

type siteState struct {
	run     int64 // the last run that came here
	visits  int   // in that run
	targets [maxRepeats]target
}

// target is one comparison: the first, second or third that a site makes.
type target struct {
	key    uint64
	sides  [3]bool // seen less, equal, greater
	misses int
}

// gap is how a target fell in one run.
type gap struct {
	target      *target
	left, right eval.Value
	sign        int
}

type candidate struct {
	input []eval.Value
	merit int
}

// sign compares two numbers, of one kind or else with the integer 0.
func (e *explorer) sign(a, b eval.Value) int {
	x, small := a.Int64()
	y, alsoSmall := b.Int64()
	switch {
	case small && alsoSmall:
		return cmp.Compare(x, y)
	case a.Kind() == eval.KindFloat && alsoSmall:
		return cmp.Compare(a.Float(), 0)
	case a.Kind() == eval.KindFloat:
		return cmp.Compare(a.Float(), b.Float())
	case a.Kind() == eval.KindRat && alsoSmall:
		b = eval.Rat(0, 1)
	}
	if e.prim(core.OpLess, a, b) == eval.Bool(true) {
		return -1
	}
	if e.prim(core.OpEq, a, b) == eval.Bool(true) {
		return 0
	}
	return 1
}

// observe fills e.last, and returns a digest of it and how much was new.
func (e *explorer) observe() (path uint64, news int) {
	if e.sites == nil {
		e.sites, e.paths = map[eval.Site]*siteState{}, map[uint64]bool{}
	}
	e.last = e.last[:0]
	for _, c := range e.machine.Comparisons() {
		e.gen.cost += nodeCost
		site := e.sites[c.Site]
		if site == nil {
			site = &siteState{}
			for i := range site.targets {
				key := random(len(e.sites)*maxRepeats + i)
				site.targets[i].key = key.next()
			}
			e.sites[c.Site] = site
		}
		if site.run != e.runs {
			site.run, site.visits = e.runs, 0
		}
		if site.visits == maxRepeats {
			continue
		}
		g := gap{&site.targets[site.visits], c.Left, c.Right, e.sign(c.Left, c.Right)}
		site.visits++
		if !g.target.sides[g.sign+1] {
			g.target.sides[g.sign+1] = true
			news++
		}
		path += g.target.key * uint64(g.sign+2)
		e.last = append(e.last, g)
	}
	return path, news
}

// remember keeps the input of the last run if it went a new way. Merit favours
// a comparison that fell as never before, and then equalities, which are rare.
func (e *explorer) remember(input []eval.Value) {
	path, news := e.observe()
	if len(e.last) == 0 || e.paths[path] || e.gen.nodes > maxSteeredNodes && !e.active {
		return
	}
	e.paths[path] = true
	merit := 1000 * min(news, 1)
	for _, g := range e.last {
		if g.sign == 0 {
			merit++
		}
	}
	at, _ := slices.BinarySearchFunc(e.queue, merit, func(c candidate, merit int) int { return cmp.Compare(merit, c.merit) })
	if at >= maxKept || news == 0 && !e.active && at > 8 {
		return
	}
	if own, ok := e.gen.clone(input); ok {
		e.queue = slices.Insert(e.queue[:min(len(e.queue), maxKept-1)], at, candidate{own, merit})
	}
}

func (e *explorer) steer(effort int) {
	e.active = true
	lastRun := e.runs + int64(effort*steeredRunsPerEffort)
	for len(e.queue) > 0 && e.searching() && e.runs < lastRun {
		input := e.queue[0].input
		e.queue = e.queue[1:]
		var numbers []slot
		e.gen.walk(input, func(s slot) bool {
			if s.shape.isNumber() {
				numbers = append(numbers, s)
			}
			return true
		})
		for len(numbers) > maxSteeredNumbers {
			i := e.gen.below(len(numbers))
			numbers = slices.Delete(numbers, i, i+1)
		}
		if len(numbers) == 0 || !e.rerun(input) {
			continue
		}
		gaps := slices.Clone(e.last)
		for _, number := range numbers {
			original := *number.at
			e.steerNumber(input, number, gaps)
			*number.at = original
		}
	}
}

// rerun tries an input that the explorer owns, and reports whether e.last now
// describes it and the search goes on.
func (e *explorer) rerun(input []eval.Value) bool {
	e.machine.Recycle()
	return e.searching() && e.attempt(input) && e.searching()
}

// point is a value of the steered number and the gap there, both as Rats.
type point struct{ x, gap eval.Value }

// steerNumber tries to close each gap that depends on one number. A long nudge
// follows the short one, as a quotient does not notice that.
func (e *explorer) steerNumber(input []eval.Value, number slot, gaps []gap) {
	x, ok := e.exact(*number.at)
	if !ok {
		return
	}
	open := slices.DeleteFunc(slices.Clone(gaps), func(g gap) bool { return g.target.misses >= maxMisses })
	for _, nudge := range [...]int64{1, 200} {
		nudged := e.place(number, e.prim(core.OpAdd, x, eval.Rat(nudge, 1)))
		if len(open) == 0 || !e.rerun(input) {
			return
		}
		after := slices.Clone(e.last)
		open = slices.DeleteFunc(open, func(g gap) bool {
			from, ok := e.width([]gap{g}, g.target)
			to, reached := e.width(after, g.target)
			if !ok || !reached || from == to {
				return !ok
			}
			if !e.close(input, number, g.target, point{x, from}, point{nudged, to}) {
				g.target.misses++
			}
			return true
		})
	}
}

// width returns left minus right at a target, if the run reached it.
func (e *explorer) width(gaps []gap, t *target) (eval.Value, bool) {
	i := slices.IndexFunc(gaps, func(g gap) bool { return g.target == t })
	if i < 0 {
		return eval.Value{}, false
	}
	left, finite := e.exact(gaps[i].left)
	right, alsoFinite := e.exact(gaps[i].right)
	if !finite || !alsoFinite {
		return eval.Value{}, false
	}
	return e.prim(core.OpSub, left, right), true
}

// place sets a number as near to the Rat x as its type allows, and returns
// what it then is.
func (e *explorer) place(number slot, x eval.Value) eval.Value {
	v := x
	switch number.shape {
	case intShape:
		v = e.prim(core.OpFloor, x, x)
	case floatShape:
		v = e.prim(core.OpToFloat, x, x)
	}
	placed, ok := e.exact(v)
	if !ok || v.Kind() != number.shape.kind {
		return x
	}
	*number.at = v
	return placed
}

// close follows the secant through a and b, tries the numbers on both sides of
// where it ends, and reports whether the gap closed.
func (e *explorer) close(input []eval.Value, number slot, t *target, a, b point) (closed bool) {
	steps := maxSecantSteps
	if number.shape != intShape {
		steps = 3 // exact fractions double in length with every step
	}
	for zero := eval.Rat(0, 1); steps > 0 && !closed; steps-- {
		rise := e.prim(core.OpSub, b.gap, a.gap)
		if rise == zero {
			break
		}
		slope := e.prim(core.OpDiv, e.prim(core.OpSub, b.x, a.x), rise)
		x := e.place(number, e.prim(core.OpSub, b.x, e.prim(core.OpMul, b.gap, slope)))
		if x == b.x && b.gap != zero {
			break
		}
		if !e.rerun(input) {
			t.misses++
			return false
		}
		width, reached := e.width(e.last, t)
		if !reached {
			break
		}
		a, b, closed = b, point{x, width}, width == zero
	}
	near := e.around(*number.at)
	for _, *number.at = range near[1:] {
		e.rerun(input)
	}
	return closed
}
