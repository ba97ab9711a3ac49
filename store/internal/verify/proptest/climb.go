package proptest

import (
	"cmp"
	"slices"

	"oath/store/internal/eval"
	"oath/store/lang/core"
)

// Climbing is for the gaps that steering cannot close, because they depend on
// the form of an input, like the height of a tree, or do not move in a line,
// like a remainder. It starts from the input that came nearest, changes one
// part at random, and keeps each change that narrows the gap, or leaves it as it
// is and makes the input no larger.
const (
	climbedRunsPerEffort = 300
	patience             = 120 // runs without progress, after which a goal is left
	maxClimbedNodes      = 1500
	maxEqualities        = 3 // that tell goals apart
)

// goal is the first comparison of two integers at some site, in the runs where
// a certain number of comparisons came out equal before it. So the last test of
// a conjunction is a goal of its own once the others hold.
type goal struct {
	side     int64 // the sign of its first gap
	distance int64 // the least gap on that side
	nearest  []eval.Value
	moves    bool // the gap is not always the same
	met      bool // the gap has closed, so other means suffice
}

// approach is how far one run stayed from a goal: less than 0 if it went past.
type approach struct {
	goal     *goal
	distance int64
}

// measure notes a comparison of the last run.
func (e *explorer) measure(g *goal, c eval.Comparison) {
	left, small := c.Left.Int64()
	right, alsoSmall := c.Right.Int64()
	if !small || !alsoSmall || max(magnitude(c.Left), magnitude(c.Right)) > 61 { // the gap must not overflow
		return
	}
	if g.side == 0 {
		g.side = int64(cmp.Or(cmp.Compare(left, right), 1))
		g.distance = g.side * (left - right)
		e.goals = append(e.goals, g)
	}
	e.approaches = append(e.approaches, approach{g, g.side * (left - right)})
}

// keepNearest records the input of the last run for each goal that it came nearest to.
func (e *explorer) keepNearest(input []eval.Value) {
	for _, a := range e.approaches {
		g := a.goal
		g.moves, g.met = g.moves || a.distance != g.distance, g.met || a.distance == 0
		if !g.met && g.moves && a.distance > 0 && (g.nearest == nil || a.distance < g.distance) {
			if own, ok := e.gen.clone(input, maxSteeredNodes); ok {
				g.nearest, g.distance = own, a.distance
			}
		}
	}
}

func (e *explorer) climb(effort int) {
	lastRun := e.runs + int64(effort*climbedRunsPerEffort)
	for i := len(e.goals) - 1; i >= 0 && e.searching(); i-- { // those found last lie deepest
		if g := e.goals[i]; !g.met && g.nearest != nil {
			e.pursue(g, lastRun)
		}
	}
}

func (e *explorer) pursue(g *goal, lastRun int64) {
	input, distance := g.nearest, g.distance
	slots := e.slots(input)
	for stale := 0; stale < patience && distance >= 0 && e.runs < lastRun && e.searching(); stale++ {
		at := pick(&e.gen.random, slots)
		old := *at.at
		now, reached := e.tryVaried(g, input, at, slots)
		if reached && now <= distance {
			if varied := e.slots(input); now < distance || len(varied) <= len(slots) {
				if now < distance {
					stale = 0
				}
				distance, slots = now, varied
				continue
			}
		}
		*at.at = old
	}
}

// tryVaried changes one slot, and returns the distance from g if the run reached it.
func (e *explorer) tryVaried(g *goal, input []eval.Value, at slot, slots []slot) (distance int64, reached bool) {
	if e.vary(at, slots) && e.rerun(input) {
		if i := slices.IndexFunc(e.approaches, func(a approach) bool { return a.goal == g }); i >= 0 {
			return e.approaches[i].distance, true
		}
	}
	return 0, false
}

func (e *explorer) slots(input []eval.Value) []slot {
	slots := make([]slot, 0, size(input))
	e.gen.walk(input, func(s slot) bool {
		slots = append(slots, s)
		return true
	})
	e.gen.cost += nodeCost * int64(len(slots))
	return slots
}

// vary changes one of the slots of an input, and reports whether it could.
func (e *explorer) vary(at slot, slots []slot) bool {
	g := e.gen
	e.startDrawing(1) // any input but 0, which is kept small
	switch choice := g.below(4); {
	case at.shape == intShape && choice > 0:
		step := eval.Int(1)
		if choice > 1 && len(e.pool.steps) > 0 {
			step = pick(&g.random, e.pool.steps)
		}
		reach := int64(1) << g.below(7)
		*at.at = e.prim(core.OpAdd, *at.at, e.prim(core.OpMul, step, eval.Int(g.between(-reach, reach))))
		return magnitude(*at.at) <= e.maxBits
	case at.shape.kind == eval.KindData && choice > 1:
		// A copy of an enclosing value repeats all that lies between the two, so
		// half of the time the donor is the outermost value of this shape.
		donors := slots
		if choice == 3 {
			donors = slots[g.below(len(slots)):]
		}
		if i := slices.IndexFunc(donors, func(s slot) bool { return s.shape == at.shape }); i >= 0 && donors[i] != at {
			return g.assign(at, *donors[i].at, maxClimbedNodes-len(slots))
		}
	}
	v := e.draw(at.shape, 1+g.below(3), 0)
	return e.finishDrawing() != nil && g.assign(at, v, maxClimbedNodes-len(slots))
}
