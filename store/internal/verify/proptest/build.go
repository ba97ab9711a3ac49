package proptest

import (
	"slices"

	"oath/store/internal/eval"
	"oath/store/lang/core"
)

// builder is a function of the code under test that returns data. What it makes of
// valid data is mostly valid, whatever that means: a balanced tree, or a sorted list.
type builder struct {
	code   *eval.Code
	params []*shape
	result *shape
}

// findBuilders lists the functions that the property reaches, under the shape that
// each returns and under the type arguments of that.
func (g *guide) findBuilders() {
	type instance struct {
		f        *core.Func
		typeArgs []core.Type
	}
	g.builders = map[*shape][]builder{}
	queue, nodes := []instance{{f: &core.Func{Body: g.props[g.index].Body}}}, 0
	add := func(f *core.Func, head core.Term, typeArgs, within []core.Type) {
		next := instance{f, nil}
		for _, arg := range typeArgs {
			next.typeArgs = append(next.typeArgs, core.Subst(arg, within))
		}
		if len(queue) < maxCallees && typeSize(next.typeArgs) <= maxSurveyed && !slices.ContainsFunc(queue, func(known instance) bool {
			return known.f == f && slices.EqualFunc(known.typeArgs, next.typeArgs, core.EqualTypes)
		}) {
			queue = append(queue, next)
			g.addBuilder(head, core.Subst(f.Type, next.typeArgs))
		}
	}
	loaded := map[core.Hash]*core.Func{}
	for i := 0; i < len(queue) && nodes < maxScanned && !g.stopped; i++ {
		core.AnyPart(queue[i].f.Body, func(t core.Term) bool {
			nodes++
			if self, ok := t.(*core.Self); ok && i == 0 {
				add(g.body, t, self.TypeArgs, nil)
			} else if ref, ok := t.(*core.Ref); ok {
				if loaded[ref.Hash] == nil {
					f, err := core.Load[*core.Func](g.program, ref.Hash)
					if g.stop(err); err != nil {
						return true
					}
					loaded[ref.Hash] = f
				}
				add(loaded[ref.Hash], t, ref.TypeArgs, queue[i].typeArgs)
			}
			return false
		})
	}
	g.gen.cost += nodeCost * int64(nodes)
}

// typeSize counts the parts of some types. Each call of a chain may double them.
func typeSize(types []core.Type) (parts int) {
	for i := 0; i < len(types) && parts <= maxSurveyed; i++ {
		parts += 1 + typeSize(core.TypeParts(types[i]))
	}
	return parts
}

func (g *guide) addBuilder(call core.Term, t core.Type) {
	params, result := core.Signature(t, maxKnobs)
	// A function that the code returns may fail, and so is no input.
	if _, data := result.(*core.DataType); !data || len(params) == 0 || g.uses[eval.KindTable] {
		return
	}
	b := builder{result: g.gen.shapeOf(result, nil)}
	for i, param := range params {
		call = &core.App{Fn: call, Arg: &core.Var{Index: len(params) - 1 - i}}
		b.params = append(b.params, g.gen.shapeOf(param, nil))
	}
	var err error
	b.code, err = g.program.Code(g.self, len(params), call)
	g.stop(err)
	for _, s := range append([]*shape{b.result}, b.result.parts...) {
		if s.kind == eval.KindData {
			g.builders[s] = append(g.builders[s], b)
		}
	}
}

// build gives the value in a slot to a builder, and puts the result in its place.
// In turn, it also gives the values of the other binders, and then draws those anew: so each call
// of an operation is tested, on what the calls before it have built.
func (g *guide) build(b builder, at slot, all []slot, inTurn bool) bool {
	r := &g.gen.random
	args := make([]eval.Value, len(b.params))
	var given []slot
	for i, param := range b.params {
		other, ok := g.pickSlot(all, func(s slot) bool {
			return s.shape == param && s.role.owner == nil && s.at != at.at && !slices.Contains(given, s)
		})
		switch {
		case param == at.shape && (inTurn || r.below(4) > 0) && !slices.Contains(given, at):
			args[i], given = *at.at, append(given, at)
		case ok && inTurn:
			args[i], given = *other.at, append(given, other)
		case param.isNumber() && r.below(2) == 0:
			args[i] = g.number(param)
		default:
			args[i] = g.part(param, all)
		}
	}
	if g.gen.err != nil {
		return false
	}
	v, err := g.machine.Run(b.code, g.fuel, args...)
	if err != nil || !g.gen.assign(slot{at: &v, shape: b.result}, v, 2*maxKeptNodes) {
		return false
	}
	for _, s := range given {
		if inTurn && s != at {
			g.put(s, g.draw(s.shape, r.below(3), 0))
		}
	}
	return !g.gen.walkFrom(slot{at: &v, shape: b.result}, func(s slot) bool {
		if s.shape == at.shape {
			*at.at = *s.at
		}
		return s.shape != at.shape
	})
}

// buildUp calls one builder again and again, for as long as that makes a binder's value larger.
func (g *guide) buildUp(at *sample, binder int) {
	r, s := &g.gen.random, g.gen.binders[binder]
	builders := g.builders[s]
	b, ceiling := builders[r.below(1+r.below(len(builders)))], pick(r, []int64{0, 100, 100}) // the first are nearest to the property
	for idle := 0; idle < 3 && at.nodes <= 2*g.room && g.going(); idle++ {
		input, _ := g.gen.clone(at.input, maxNodes)
		g.startDrawing(0)
		g.ceiling = ceiling
		built := g.build(b, slot{at: &input[binder], shape: s}, g.slots(input), true)
		if g.ceiling = 0; !built {
			continue
		}
		if next := g.visit(input, &input[binder], at.fuel); next != nil && next.nodes > at.nodes {
			at, idle = next, -1
		} else if next != nil {
			at = next
		}
	}
}
