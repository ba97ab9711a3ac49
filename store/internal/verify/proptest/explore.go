package proptest

import (
	"slices"

	"oath/store/internal/eval"
	"oath/store/lang/core"
)

// The second pass is short for code without notable constants, which the
// standard cases cover well, and grows with each one up to maxEffort times.
const (
	maxEffort        = 16
	casesPerEffort   = 160
	countedPerEffort = 200
	costPerEffort    = 200_000
	maxInheritedCost = 4_000_000 // added for a property whose standard cases are costly
	forgiven         = 2         // unfinished cases before inputs are kept smaller
)

// explorer is the second pass over one property.
type explorer struct {
	*tester
	round     int
	pool      pool
	uses      [eval.KindTable + 1]bool // the kinds of value that inputs hold
	recursive bool                     // they hold a recursive datatype
	constants map[*shape][]eval.Value  // closed data in the code
	drawing
	steering
	goals      []*goal
	approaches []approach // of the last run

	fuel       int64 // of one case
	allowance  int64 // the cost that this stage has left
	unfinished int
	found      []eval.Value
	failure    verdict
}

// secondPass returns a failing input and its verdict, if it finds one. Each
// round draws other inputs.
func (t *tester) secondPass(round int) ([]eval.Value, verdict) {
	e := &explorer{tester: t, round: round}
	e.maxBits, e.maxItems, e.wanted = maxSeedBits, maxLength, drawnPerPath
	effort := min(1+e.prepare(), maxEffort)
	allowance := int64(effort)*costPerEffort + min(t.cost, maxInheritedCost)
	seeksPremise := t.probe != nil && !isEquation(t.props[t.index].Claim())
	if seeksPremise {
		effort, allowance = max(effort, probeEffort), probeRuns*allowance
	}
	e.fuel, e.allowance = allowance/8, allowance
	t.settle()
	t.gen.random = random(t.caseSeed(Cases + round))

	t.machine.Watch(true)
	for c := 0; c < effort*casesPerEffort && e.searching(); c++ {
		e.tryDrawn(c)
	}
	e.allowance = allowance / 2
	e.sweep()
	e.allowance = allowance / 2
	e.steer(effort)
	e.allowance = 2 * allowance
	e.climb(effort - 1)
	e.count(countedPerEffort * (effort - 1))
	t.machine.Watch(false)
	if seeksPremise || t.probe == nil && t.version > 1 {
		e.guide()
	}
	return e.found, e.failure
}

func (e *explorer) searching() bool { return e.found == nil && e.allowance > 0 && !e.stopped }

// prepare gathers the constants of the property and of the function, and
// returns how many are notable. The characters of a string count for little.
func (e *explorer) prepare() int {
	claim := e.prop.Body
	if e.probe != nil {
		claim = e.probe.hints
	}
	all, err := collectLiterals(e.program, claim)
	e.stop(err)
	body, err := e.bodyLiterals()
	if e.stop(err); e.stopped {
		return 0
	}
	seen := map[*shape]bool{}
	for _, s := range e.gen.binders {
		e.survey(s, seen)
	}
	e.gen.cost += nodeCost * int64(all.nodes+body.nodes)
	numbers, items := notable(all.numbers, body.numbers), notable(all.items, body.items)
	e.fillPool(slices.Concat(numbers, items))
	e.pool.counts = numbers
	if len(items) == 0 {
		e.pool.counts = slices.Concat(numbers, e.pool.derived[:min(len(e.pool.derived), 24)])
	}
	for _, constant := range slices.Concat(all.constants, body.constants) {
		e.addConstant(constant)
	}
	return len(numbers) + (len(items)+3)/4
}

const maxSurveyed = 64

// survey notes the kinds of value that a value of shape s may hold.
func (e *explorer) survey(s *shape, seen map[*shape]bool) {
	if e.uses[s.kind] = true; s.kind < eval.KindData || seen[s] {
		return
	}
	if len(seen) == maxSurveyed {
		e.uses[eval.KindTable] = true // for all that is known
		return
	}
	seen[s], e.recursive = true, e.recursive || s.isRecursive()
	for _, part := range s.parts {
		e.survey(part, seen)
	}
	for i := 0; s.kind == eval.KindData && i < len(s.forms) && e.gen.shaped < maxShaped; i++ {
		for _, field := range e.gen.ctorFields(s, i) {
			e.survey(field, seen)
		}
	}
}

func (e *explorer) addConstant(t *core.Ctor) {
	if core.TypeHas[core.TypeVar](t.TypeArgs...) {
		return
	}
	if e.constants == nil {
		e.constants = map[*shape][]eval.Value{}
	}
	s := e.gen.shapeOf(&core.DataType{Hash: t.Data, Args: t.TypeArgs}, nil)
	e.constants[s] = append(e.constants[s], constantValue(t))
}

func constantValue(t core.Term) eval.Value {
	ctor, ok := t.(*core.Ctor)
	if !ok {
		v, _ := eval.Scalar(t)
		return v
	}
	fields := make([]eval.Value, len(ctor.Args))
	for i, arg := range ctor.Args {
		fields[i] = constantValue(arg)
	}
	return eval.CtorForm(ctor.Data, ctor.Index).With(fields...)
}

// attempt runs the property on an input, and reports whether that finished.
func (e *explorer) attempt(input []eval.Value) bool {
	before := e.cost
	var v verdict
	if e.probe != nil {
		v = e.probe.try(input, e.fuel)
	} else {
		v = e.try(input, e.fuel)
	}
	e.allowance -= min(e.cost-before, e.fuel)
	switch v.outcome {
	case Falsified:
		e.found, _ = e.gen.clone(input, maxNodes) // a partial copy will do, as the search ends here
		e.failure = v
	case Passed:
		e.remember(input)
		e.keepNearest(input)
	}
	return v.outcome != Indeterminate
}

// tryDrawn tries a random input. When such inputs keep running out of fuel,
// later ones are kept below the size that did.
func (e *explorer) tryDrawn(c int) {
	input := e.drawInput(c)
	if input == nil || e.attempt(input) {
		return
	}
	if e.unfinished++; e.unfinished > forgiven {
		if e.longest > shortList {
			e.maxItems = e.longest / 2
		} else {
			e.maxBits = max(min(e.widest-1, 10), smallBits)
		}
	}
}

// sweep gives each numeric binder every suggested value, so that none is left
// to chance. One that runs out of fuel rules out the larger ones.
func (e *explorer) sweep() {
	for i, s := range e.gen.binders {
		tooWide := maxSeedBits + 1
		for _, values := range [...][]eval.Value{e.pool.of(s), extremes().of(s)} {
			for _, v := range values {
				if !e.searching() {
					return
				}
				if magnitude(v) >= tooWide {
					continue
				}
				if input := e.drawInput(0); input != nil {
					if input[i] = v; !e.attempt(input) && magnitude(v) > smallBits {
						tooWide = magnitude(v)
					}
				}
			}
		}
	}
}

// count gives a property of one number every whole value up to last, since a
// square or a digit sum can single out one that no constant suggests.
func (e *explorer) count(last int) {
	if len(e.gen.binders) != 1 || !e.gen.binders[0].isNumber() {
		return
	}
	input := make([]eval.Value, 1)
	only := knob{slot: slot{at: &input[0], shape: e.gen.binders[0]}}
	for n := 1; n <= last; n++ {
		if e.set(only, eval.Rat(int64(n), 1)); !e.rerun(input) {
			return
		}
	}
}
