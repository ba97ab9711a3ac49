package proptest

import (
	"context"
	"math/big"
	"slices"

	"oath/store/internal/eval"
	"oath/store/lang/core"
)

const (
	maxCalls     = 4096 // that one run records
	maxChanged   = 4    // calls of one input whose results are changed, one at a time
	maxDigested  = 4096 // values in the arguments of one call
	maxInstances = 8    // of a generic function, whose results are changed
)

// probe runs a property with the function's result changed at some arguments.
// Its inputs have one more value for each instance of the function: a result to
// try, which the second pass draws and steers like any other value.
type probe struct {
	*tester
	own       int           // binders of the property itself
	arity     int           // of the function's type
	instances [][]core.Type // the type arguments at which the property calls the function
	claim     core.Term     // the property, without hooks
	hints     core.Term     // holds the constants worth trying
	hook      eval.Value    // sees each call, and gives its result
	args      []eval.Value

	// unchanged makes a witness of any input at which the property is true.
	unchanged       bool
	premiseOnResult bool // the guided search found that the premise calls the function
	wanted, found   int
	witnesses       [][]eval.Value
	spent           map[uint64]bool // the arguments that witnesses have used up, by call.exact
	listed          map[uint64]bool // the constants of the property, if arguments among them are examples
	// Where a function has few possible arguments, one input of a law such as
	// (== (f (f x)) x) may pass them all. Then placed is not nil, and a witness uses up
	// the arguments whose result it changed, but the rest only at the same position.
	placed map[placedCall]bool

	// accepts, if not nil, says which calls are witnesses, each by itself.
	accepts func(c call, input []eval.Value, fuel int64) bool

	calls     []call // see record
	recording bool
	changing  []call // their results are what the function now returns at their arguments
}

// call is one call of the function by the property.
type call struct {
	instance int
	// loose and exact are digests of the arguments. Functions cannot be compared,
	// so loose takes them all for one, and a change at loose is still a function.
	loose, exact uint64
	result       eval.Value
	listed       bool // its arguments are constants of the property
}

// placedCall is the arguments of a call, with its position among the calls of a run.
type placedCall struct {
	position int
	exact    uint64
}

func (s *suite) newProbe(ctx context.Context, index int, prop core.Prop, spend func(int64) bool) (*probe, error) {
	params, _ := core.Signature(s.body.Type, -1)
	p := &probe{own: len(prop.Binders), arity: len(params), claim: prop.Body, spent: map[uint64]bool{}}
	hooked, err := core.MapLeaves(s.program, prop.Body, p.own, p.hookCall)
	if err != nil {
		return nil, err
	}
	// The function's examples show what meets a premise that no search would.
	hints := &core.Record{Values: []core.Term{s.props[index].Body}}
	for _, other := range s.props {
		if len(other.Binders) == 0 && len(hints.Values) <= GeneralWitnesses*GeneralWitnesses {
			hints.Values = append(hints.Values, other.Body)
		}
	}
	binders := slices.Clone(prop.Binders)
	for _, typeArgs := range p.instances {
		_, result := core.Signature(core.Subst(s.body.Type, typeArgs), p.arity)
		binders = append(binders, result)
	}
	p.tester = s.openProp(ctx, index, core.Prop{Binders: binders, Body: &core.BoolLit{}}, spend)
	p.probe, p.hints, p.hook = p, hints, eval.Host(p.called)
	p.code, err = s.program.Code(s.self, 1+p.own, hooked)
	p.stop(err)
	return p, nil
}

// hookCall replaces the function f by (fn (a b ...) (hook {instance (f a b ...) a b ...})).
// The hook is the variable just outside the depth that are bound.
func (p *probe) hookCall(leaf core.Term, depth int) core.Term {
	self, ok := leaf.(*core.Self)
	if !ok {
		return leaf
	}
	instance := slices.IndexFunc(p.instances, func(args []core.Type) bool { return slices.EqualFunc(args, self.TypeArgs, core.EqualTypes) })
	if instance < 0 {
		if instance = len(p.instances); instance == maxInstances {
			return leaf
		}
		p.instances = append(p.instances, self.TypeArgs)
	}
	parts := []core.Term{&core.IntLit{Value: big.NewInt(int64(instance))}, leaf}
	for i := p.arity - 1; i >= 0; i-- {
		parts = append(parts, &core.Var{Index: i})
		parts[1] = &core.App{Fn: parts[1], Arg: &core.Var{Index: i}}
	}
	var hooked core.Term = &core.App{Fn: &core.Var{Index: depth + p.arity}, Arg: &core.Ctor{Args: parts}}
	for range p.arity {
		hooked = &core.Lam{Body: hooked}
	}
	return hooked
}

// called is the hook.
func (p *probe) called(tuple eval.Value) eval.Value {
	parts := tuple.Fields()
	if p.unchanged {
		return parts[1]
	}
	instance, _ := parts[0].Int64()
	c := call{instance: int(instance), result: parts[1], loose: p.digest(parts[2:], false)}
	for _, changed := range p.changing {
		if c.instance == changed.instance && c.loose == changed.loose {
			return changed.result
		}
	}
	if p.recording && len(p.calls) < maxCalls {
		c.exact, c.listed = p.digest(parts[2:], true), p.areListed(parts[2:])
		p.calls = append(p.calls, c)
	}
	return c.result
}

// digest is the same for equal values, and on every computer.
func (p *probe) digest(values []eval.Value, functions bool) uint64 {
	var sum random
	add := func(n uint64) { sum = random(sum.next() ^ n) }
	addBig := func(n *big.Int) {
		add(uint64(n.Sign()))
		p.gen.cost += int64(n.BitLen() / 8)
		for _, b := range n.Bytes() {
			add(uint64(b))
		}
	}
	left := maxDigested
	var walk func([]eval.Value)
	walk = func(values []eval.Value) {
		for i := 0; i < len(values) && left > 0; i++ {
			left--
			switch v := values[i]; {
			case v.Kind() == eval.KindRat:
				addBig(v.Rat().Num())
				addBig(v.Rat().Denom())
			case v.Kind() < eval.KindClosure || functions:
				n, small := v.Int64()
				if add(uint64(n)); v.Kind() == eval.KindInt && !small {
					addBig(v.Int())
				}
				walk(v.Fields())
			}
		}
	}
	walk(values)
	p.gen.cost += nodeCost * int64(maxDigested-left)
	return sum.next()
}

// run evaluates the property with some results changed.
func (p *probe) run(input []eval.Value, fuel int64, changing ...call) verdict {
	p.changing, p.args = changing, append(append(p.args[:0], p.hook), input[:p.own]...)
	return p.evaluate(p.code, p.args, fuel)
}

// record is run, and lists in p.calls the calls that it left alone.
func (p *probe) record(input []eval.Value, fuel int64, changing ...call) verdict {
	p.calls, p.recording = nil, true
	defer func() { p.recording = false }()
	return p.run(input, fuel, changing...)
}

// try notes whether an input is a witness. To end a second pass, it says
// Falsified once there are enough.
func (p *probe) try(input []eval.Value, fuel int64) verdict {
	v := p.record(input, fuel)
	if v.outcome == Indeterminate {
		return v
	}
	if v.outcome == Passed && p.accepts != nil {
		p.countCalls(input, fuel)
	} else if v.outcome == Passed && (p.unchanged && p.isNew(input) || !p.unchanged && p.dependsOnACall(input, fuel)) {
		p.found++
		for i, c := range p.calls {
			if p.placed != nil {
				p.placed[placedCall{i, c.exact}] = true
			} else {
				p.spent[c.exact] = true
			}
		}
		if own, ok := p.gen.clone(input, maxClimbedNodes); ok {
			p.witnesses = append(p.witnesses, own)
		}
	}
	if p.found >= p.wanted {
		return verdict{outcome: Falsified}
	}
	return verdict{outcome: Passed}
}

// isNew reports whether no earlier witness is this input.
func (p *probe) isNew(input []eval.Value) bool {
	if p.wanted == 1 {
		return true
	}
	digest := p.digest(input[:p.own], true)
	seen := p.spent[digest]
	p.spent[digest] = true
	return !seen
}

// dependsOnACall reports whether the property becomes false when one of the
// calls of the last run, at arguments that are not spent, has another result.
// If so, it spends them.
func (p *probe) dependsOnACall(input []eval.Value, fuel int64) bool {
	fresh := p.freshCalls()
	if slices.ContainsFunc(fresh, func(c call) bool { return p.constrains(c, input, fuel) }) {
		return true
	}
	// Equality with one more pair in it is still transitive, so a relation may need two changes.
	defer func(calls []call) { p.calls = calls }(p.calls)
	for _, first := range fresh {
		if first.result.Kind() != eval.KindBool || p.arity < 2 || p.record(input, fuel, first.negated()).outcome != Passed {
			continue
		}
		for _, second := range p.freshCalls() {
			if second.result.Kind() == eval.KindBool && p.run(input, fuel, first.negated(), second.negated()) == (verdict{outcome: Falsified}) {
				p.spent[first.exact], p.spent[second.exact] = true, true
				return true
			}
		}
	}
	return false
}

// freshCalls returns a few of p.calls whose arguments are not spent. Listed arguments count only for the first witness.
func (p *probe) freshCalls() (fresh []call) {
	seen := map[uint64]bool{}
	for i, c := range p.calls {
		if !p.spent[c.exact] && !p.placed[placedCall{i, c.exact}] && !seen[c.exact] && (!c.listed || p.found == 0) {
			fresh = append(fresh, c)
		}
		seen[c.exact] = true
	}
	for i := 0; i < maxChanged && len(fresh) > maxChanged; i++ {
		other := i + p.gen.below(len(fresh)-i)
		fresh[i], fresh[other] = fresh[other], fresh[i]
	}
	return fresh[:min(len(fresh), maxChanged)]
}

func (c call) negated() call {
	c.result = eval.Bool(!c.result.Bool())
	return c
}

// constrains reports whether another result of one call makes the property false. If so, it spends its arguments.
func (p *probe) constrains(c call, input []eval.Value, fuel int64) bool {
	for _, c.result = range p.otherResults(c, input) {
		if p.run(input, fuel, c) == (verdict{outcome: Falsified}) {
			p.spent[c.exact] = true
			return true
		}
	}
	return false
}

// otherResults returns what to try in place of a call's result. The input's own
// comes last, since steering follows the comparisons of the last run.
func (p *probe) otherResults(c call, input []eval.Value) []eval.Value {
	s, drawn := p.gen.binders[p.own+c.instance], input[p.own+c.instance]
	if s == boolShape {
		return []eval.Value{c.negated().result}
	}
	var others []eval.Value
	p.gen.nodes, p.gen.err = 0, nil
	if v := p.gen.value(s, 1+p.gen.below(4)); p.gen.err == nil {
		others = append(others, v)
	}
	p.gen.cost += nodeCost * int64(p.gen.nodes)
	if v, ok := p.nearby(c.result, s); ok {
		others = append(others, v)
	}
	return append(others, drawn)
}

// nearby returns v with one part drawn again, for a claim that only a value much like v can break.
func (p *probe) nearby(v eval.Value, s *shape) (eval.Value, bool) {
	g, root := p.gen, slot{at: &v, shape: s}
	var slots []slot
	if !g.assign(root, v, maxSteeredNodes) {
		return v, false
	}
	g.walkFrom(root, func(part slot) bool {
		slots = append(slots, part)
		return true
	})
	at := pick(&g.random, slots)
	g.nodes, g.err = 0, nil
	if n, small := at.at.Int64(); small && at.shape == intShape && magnitude(*at.at) < 62 {
		*at.at = eval.Int(n + pick(&g.random, []int64{-1, 1, -1 << 10, 1 << 10}))
	} else {
		*at.at = g.value(at.shape, g.below(3))
	}
	return v, g.err == nil
}
